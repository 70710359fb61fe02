"""Whether an item on which all remaining pipelines fail is broken, or only hard for them.

Pipelines that avoid hard items would otherwise be scored without them, once their rivals had gone.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from retest.interfaces import Race
from retest.reliability.search.judging import Judge, Score
from retest.reliability.search.space import Roster

_MOST_WITNESSES, _ITEMS_EACH = 8, 2  # in one round


def reviewed(
    scores: dict[int, Score],
    dropped: Mapping[int, Score],
    race: Race,
    seen: Roster,
    judge: Judge,
    most_runs: int,
) -> dict[int, Score]:
    """A round's scores, with the new items on which all failed counted if they are only hard.

    A dropped pipeline that works there rejoins the race, if `most_runs` in all allow it.
    """
    doubtful = [item for item in seen.items[race.n_done :] if item not in judge.most_repeats]
    if not (doubtful and dropped):
        return scores
    pipelines, asked = list(scores), doubtful[:_ITEMS_EACH]
    have_failed_together = any(
        all(item in score.failures for score in scores.values()) for item in judge.most_repeats
    )
    for witness in islice(_witnesses(race, pipelines, dropped), _MOST_WITNESSES):
        variant = int(race.variants[witness])
        if judge.n_runs + len(asked) > most_runs:
            break
        judge.run([variant], asked)
        known = seen.take(seen.places(judge.items_run[variant]))
        if set(asked) - judge.usable(variant, known)[1].keys():
            lacking = np.setdiff1d(seen.items, known.items).tolist()
            if judge.n_runs + len(lacking) <= most_runs:
                judge.run([variant], lacking)
                return judge.scores(sorted([*pipelines, witness]), seen)
            have_failed_together = True
            break
    if not have_failed_together:
        return scores
    judge.presume_possible(doubtful)
    return judge.scores(pipelines, seen)


def _witnesses(race: Race, failed: Sequence[int], dropped: Mapping[int, Score]) -> Iterator[int]:
    """For each stage in turn, the best dropped pipeline with an option that has not failed."""
    best_first = sorted(
        (pipeline for pipeline, score in dropped.items() if not score.reason),
        key=lambda p: (dropped[p].failed_share, -round(dropped[p].jackknife.value, 12)),
    )
    waiting, tried = np.array(best_first, int), list(failed)
    for _ in range(race.options.max()):
        for taken in race.options.T:
            is_new = ~np.isin(taken[waiting], taken[tried])
            is_new &= ~np.isin(race.variants[waiting], race.variants[tried])
            if is_new.any():
                tried.append(int(waiting[is_new][0]))
                yield tried[-1]
