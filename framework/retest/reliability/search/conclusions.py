"""What can be said after a race, although pipelines were dropped by looking at their values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit, stdtr

from retest.inference.contest import Contest
from retest.inference.jackknife import Interval
from retest.interfaces import Jackknife
from retest.reliability.checks.forms import forms_among
from retest.reliability.search.judging import Judge, Score
from retest.reliability.search.racing import Heat, last_scores
from retest.reliability.search.space import Roster


@dataclass(frozen=True)
class Winner:
    value: float
    """Without its luck."""
    interval: Interval
    standard_error: float
    n_fresh: int
    """The items on which these rest."""


def honest_winner(heats: Sequence[Heat], roster: Roster, judge: Judge) -> Winner:
    """From the items that came after the last drop, and so had no say in who the finalists are.

    They did help to choose among the finalists, and that luck is taken off as in a ranking.
    """
    last, leader = heats[-1], heats[-1].leader
    before_a_drop = (heat.n_items for heat in heats if heat.scores.keys() != last.scores.keys())
    n_old = max(before_a_drop, default=0)
    n_fresh, fresh = last.n_items - n_old, last.scores
    if n_old:
        fresh = judge.scores(list(last.scores), roster.take(slice(n_old, last.n_items)))
    own = fresh[leader].jackknife
    if not _is_testable(fresh[leader]):
        value = own.value if len(fresh) == 1 else np.nan
        return Winner(value, Interval(np.nan, np.nan), np.nan, n_fresh)
    finalists = [leader, *(p for p, score in fresh.items() if p != leader and _is_testable(score))]
    whole = np.array([last.scores[pipeline].jackknife.value for pipeline in finalists])
    final = _Final(
        [fresh[pipeline].jackknife for pipeline in finalists],
        np.where(np.isnan(whole), -np.inf, whole) * last.n_items / n_fresh,
    )
    value = float(np.clip(own.value - max(final.luck[0], 0), *own.bounds))
    interval = final.winners_interval(fresh[leader].entrant.interval, judge.level)
    return Winner(value, interval, own.standard_error, n_fresh)


def _is_testable(score: Score) -> bool:
    return score.jackknife.is_testable and not np.isnan(score.entrant.interval.low)


class _Final(Contest):
    """The winner first. Each has a head start from the earlier items: its total less its value."""

    def __init__(self, jackknives: Sequence[Jackknife], totals: np.ndarray) -> None:
        super().__init__(jackknives)
        self._head_starts = totals - self.values

    def _likely_truths(self) -> np.ndarray:
        order = np.argsort(-self.values, kind="stable")
        truths = Contest([self.jackknives[at] for at in order])._likely_truths()
        return truths[np.argsort(order)] + self._head_starts


def pvalues(heats: Sequence[Heat], winner: Winner) -> np.ndarray:
    """For each pipeline, the test that no other is better. NaN if it could not be tested.

    Each is tested in its last round. That of the truly best could be any, so the level is divided
    among the rounds: half equally, and half by the number of pipelines that end in each.
    """
    n_pipelines, leader = len(heats[0].scores), heats[-1].leader
    found = np.full(n_pipelines, np.nan)
    for heat, later in zip(heats, [*heats[1:], None], strict=True):
        ending = [p for p in heat.scores if not (later and p in later.scores)]
        own = _against_rivals(heat, ending, n_pipelines - 1)
        if doubt := 2 * unseen_loss(heat, heats):  # A lead that it half explains proves nothing.
            top = heat.scores[heat.leader].jackknife.value
            own[np.array([top - heat.scores[p].jackknife.value < doubt for p in ending], bool)] = 1
        if later and np.isfinite(winner.standard_error):
            beside = heat.scores.get(leader, heat.scores[heat.leader])
            alone = [_below_winner(heat.scores[p], beside, winner) for p in ending]
            own = 2 * np.minimum(own, alone)
        found[ending] = own / ((1 / len(heats) + len(ending) / n_pipelines) / 2)
    found[leader] = 1
    return np.minimum(found, 1)


def unseen_loss(heat: Heat, heats: Sequence[Heat]) -> float:
    """What this round's leader would have lost, had it failed as often as it did later on.

    A share of failed items costs twice that share of comparisons.
    """
    then, later = heat.scores[heat.leader], last_scores(heats)[heat.leader]
    low, high = then.jackknife.bounds
    unseen = later.failed_share - then.failed_share
    return 2 * unseen * (high - low) if unseen > 0 else 0.0


def _against_rivals(heat: Heat, tested: list[int], n_rivals: int) -> np.ndarray:
    """Paired, in every form. A dropped rival counts as p = 1, so why it went does not matter."""
    entrants = {p: score.entrant for p, score in heat.scores.items() if _is_testable(score)}
    by_form = []
    for form in forms_among(entrants.values()):
        own = {p: entrant.jackknife(form) for p, entrant in entrants.items()}
        places = {p: at for at, p in enumerate(p for p in own if own[p].is_testable)}
        rivals = _Rivals([own[p] for p in places]) if places else None
        by_form.append(
            [
                rivals.simes(places[p], n_rivals) if rivals and p in places else np.nan
                for p in tested
            ]
        )
    return np.max(by_form, axis=0) if by_form else np.full(len(tested), np.nan)


def _below_winner(dropped: Score, beside: Score, winner: Winner) -> float:
    """Against one rival whose value is well known, from other items.

    The winner counts for no more than it scored `beside` this pipeline, on the same items.
    """
    own = max(dropped.entrant.forms.values(), key=lambda jackknife: jackknife.value)
    value, mark = own.value - min(own.bias, 0), min(winner.value, beside.jackknife.value)
    if not (_is_testable(dropped) and own.standard_error > 1e-9 and value < mark):
        return 1.0 if _is_testable(dropped) else np.nan
    values, errors = np.array([value, mark]), np.array([own.standard_error, winner.standard_error])
    if np.isfinite(own.bounds).all():  # Near its ceiling, a share varies less.
        span = own.bounds[1] - own.bounds[0]
        shares = (values - own.bounds[0]) / span
        if shares[1] > 1 - 1e-9:
            shares[1], errors[1] = (winner.interval.low - own.bounds[0]) / span, 0
        if shares.min() <= 0:
            return 1.0
        values, errors = logit(shares), errors / (span * shares * (1 - shares))
    return float(
        stdtr(min(own.df, winner.n_fresh - 1), (values[0] - values[1]) / np.hypot(*errors))
    )


class _Rivals(Contest):
    @cached_property
    def _df(self) -> np.ndarray:
        return np.array([jackknife.df for jackknife in self.jackknives])

    def simes(self, index: int, n_rivals: int) -> float:
        """Simes's test gains from each rival that is ahead, and a dropped pipeline has many."""
        own, errors = self.jackknives[index], self._gap_errors[index]
        gaps, df = self.values - own.value, np.minimum(self._df, own.df)
        t = np.divide(gaps, errors, out=np.zeros(self.size), where=errors > 0)
        each = np.where(errors > 0, stdtr(df, -t), 0.5 ** ((df + 1) * (gaps > 1e-11)))
        order = np.argsort(each, kind="stable")
        place = int(np.argmin(each[order] / np.arange(1, self.size + 1)))
        # The paired test itself may allow fewer degrees of freedom.
        exact = (self.jackknives[order[place]] - own).pvalue("greater")
        return max(exact, each[order[place]]) * n_rivals / (place + 1)
