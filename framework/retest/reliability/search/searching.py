"""A whole search, from its candidates to its result."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Design, Statistic, Strategy
from retest.registry import resolve
from retest.reliability.checks.forms import scale_name
from retest.reliability.checks.scales import check_scales
from retest.reliability.checks.sessions import one_session
from retest.reliability.inputs import Seed, as_distance, require_level, seeded
from retest.reliability.ranking.stages import stage_effects
from retest.reliability.search.conclusions import Winner, honest_winner, pvalues, unseen_loss
from retest.reliability.search.failures import has_only_copies
from retest.reliability.search.judging import Judge, Score
from retest.reliability.search.racing import Heat, last_scores, run_race, starting_race
from retest.reliability.search.space import Candidate, Roster, Runner
from retest.results.search import SearchResult

_MANY_REPEATS = 4


def search_pipelines(
    candidates: Sequence[Candidate],
    runner: Runner,
    roster: Roster,
    *,
    budget: float = 0.2,
    statistic: str | Statistic = "discriminability",
    strategy: str | Strategy = "halving",
    confidence_level: float = 0.95,
    rng: Seed = None,
) -> SearchResult:
    """As `search`, for pipelines that any `Runner` runs."""
    require_level(confidence_level)
    planner: Strategy = resolve("strategy", strategy)
    race = starting_race(candidates, len(roster.items), budget)
    judge = Judge(candidates, runner, resolve("statistic", statistic), confidence_level)
    generator, seed = seeded(rng)
    roster = roster.shuffled(generator)
    heats = run_race(race, roster, judge, planner, generator)
    honest = honest_winner(heats, roster, judge)

    names, last = [each.name for each in candidates], heats[-1]
    winner, seen = candidates[last.leader], roster.take(slice(last.n_items))
    latest = last_scores(heats)
    stages = pd.DataFrame([dict(each.options) for each in candidates], names)
    # Only the rounds before the first drop are not chosen by their own values.
    whole = [heat for heat in heats if len(heat.scores) == len(candidates)][-1]
    entrants = {names[pipeline]: score.entrant for pipeline, score in whole.scores.items()}
    effects, option_means = stage_effects(entrants, stages, confidence_level)
    failures = [
        (names[pipeline], item, cause)
        for pipeline, score in latest.items()
        for item, cause in score.failures.items()
    ]
    return SearchResult(
        best=dict(winner.options),
        value=honest.value,
        interval=honest.interval,
        n_calls=sum(heat.n_runs for heat in heats),
        table=_standings(heats, honest, latest, names, confidence_level),
        race=_race(heats, names),
        runs_by_round=tuple(heat.n_runs for heat in heats),
        stages=stages,
        effects=(_widened(effects, unseen_loss(whole, heats)), option_means),
        failures=pd.DataFrame(failures, columns=["pipeline", "item", "cause"]),
        undefined={names[pipeline]: own.reason for pipeline, own in latest.items() if own.reason},
        hopeless=tuple(item for item in seen.items if item not in judge.most_repeats),
        n_possible=len(np.unique(race.variants)) * race.n_items,
        n_reused=runner.n_reused,
        n_items=race.n_items,
        n_fresh=honest.n_fresh,
        n_for_stages=whole.n_items,
        statistic=judge.statistic,
        strategy=planner,
        scale=scale_name(judge.statistic, as_distance(winner.distance)),
        confidence_level=confidence_level,
        is_held_out=any("held out" in entrant.forms for entrant in entrants.values()),
        seed=seed,
        warnings=_warnings(judge, winner, seen, honest, race.n_items),
        notes=tuple(dict.fromkeys(latest[last.leader].notes)),
    )


def _widened(effects: pd.DataFrame, loss: float) -> pd.DataFrame:
    """Failures that showed only later could move any difference by this much."""
    if not loss:
        return effects
    margin = loss if np.isfinite(loss) else np.nan
    effects = effects.assign(low=effects["low"] - margin, high=effects["high"] + margin)
    effects.loc[effects["best"].notna() & ~(effects["low"] > 0), ["best", "pvalue"]] = np.nan
    return effects


def _warnings(
    judge: Judge, winner: Candidate, seen: Roster, honest: Winner, n_items: int
) -> tuple[str, ...]:
    """Where the winner's measurements make its value mean less than it seems to."""
    data, _ = judge.usable(winner.variant, seen)
    assert data is not None
    prepared = judge.dataset(winner, data)
    found = [one_session(prepared)]
    chance, chance_of_all = (_chance(judge.statistic, n) for n in (honest.n_fresh, n_items))
    if abs(chance - chance_of_all) > 1e-9:
        found.append(
            f"{judge.statistic.title} changes with the number of items, so this value holds among "
            f"{honest.n_fresh:,} of them and not among all {n_items:,}."
        )
    if honest.interval.low <= chance and data.values.shape[0] > _MANY_REPEATS * len(seen.items):
        found.append(
            "The winner is not shown to beat chance. Check that each of an item's "
            f"{data.values.shape[0] / len(set(data.items)):.0f} rows is a repeat, not a feature."
        )
    if judge.runner.runs_users_code and has_only_copies(data):
        found.append(
            "The winner's repeats are exactly equal for every item. Check that it does not give "
            "one scan twice, or pool an item's scans."
        )
    if winner.transform is None:
        try:
            found.append(check_scales(prepared, judge.statistic))
        except InputError as refusal:  # The runs are spent, so the answer stands with its words.
            found.append(" ".join(str(refusal).split()))
    return tuple(filter(None, found))


def _chance(statistic: Statistic, n_items: int) -> float:
    return statistic.chance(Design.of(*np.indices((max(n_items, 2), 2)).reshape(2, -1)))


def _standings(
    heats: Sequence[Heat], winner: Winner, latest: dict[int, Score], names: list[str], level: float
) -> pd.DataFrame:
    """Those that went furthest first, and among them the best."""
    n_items = {pipeline: heat.n_items for heat in heats for pipeline in heat.scores}
    table = pd.DataFrame(
        {
            "pipeline": names,
            "n_items": pd.Series(n_items),
            "measured": pd.Series({p: score.jackknife.value for p, score in latest.items()}),
            "n_failed": pd.Series({p: len(score.failures) for p, score in latest.items()}),
            "pvalue": pvalues(heats, winner),
        }
    )
    table["tied_with_best"] = table["measured"].notna() & ~(table["pvalue"] < 1 - level)
    order = np.lexsort((-table["measured"].round(12), -table["n_items"]))
    return table.iloc[order].reset_index(drop=True)


def _race(heats: Sequence[Heat], names: list[str]) -> pd.DataFrame:
    rows = [
        (number, heat.n_items, names[pipeline], score.jackknife.value)
        for number, heat in enumerate(heats, 1)
        for pipeline, score in heat.scores.items()
    ]
    return pd.DataFrame(rows, columns=["round", "n_items", "pipeline", "measured"])
