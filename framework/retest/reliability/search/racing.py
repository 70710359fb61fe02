"""The rounds of a search. The strategy plans each, and is held to the rules and the budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from retest.data.design import encode
from retest.errors import InputError, PluginError
from retest.interfaces import Race, Round, Step, Strategy
from retest.reliability.search.judging import Judge, Score
from retest.reliability.search.space import Candidate, Roster
from retest.reliability.search.witnesses import reviewed
from retest.utils.text import count

FEWEST_ITEMS = 3  # with fewer, none can be left out


@dataclass(frozen=True)
class Heat:
    """A round, with all that was found in it."""

    n_items: int
    n_runs: int
    scores: dict[int, Score]

    @property
    def leader(self) -> int:
        values = [score.jackknife.value for score in self.scores.values()]
        return list(self.scores)[np.nanargmax(np.round(values, 12))]


def last_scores(heats: Sequence[Heat]) -> dict[int, Score]:
    """Each pipeline's, from the last round that it was in."""
    return {pipeline: score for heat in heats for pipeline, score in heat.scores.items()}


def starting_race(candidates: Sequence[Candidate], n_items: int, budget: float) -> Race:
    """`budget` is a share of all runs, or above 1 their number."""
    if len(candidates) < 2:
        raise InputError("This is one pipeline. Give some stage two options or more.")
    if n_items < FEWEST_ITEMS:
        raise InputError(f"A search needs {FEWEST_ITEMS} items or more, not {n_items}.")
    if not (isinstance(budget, Real) and (0 < budget <= 1 or (budget > 1 and budget % 1 == 0))):
        raise InputError(
            f"budget must be a share up to 1, or a whole number of runs, not {budget!r}."
        )
    variants = np.array([each.variant for each in candidates])
    n_variants = len(np.unique(variants))
    runs = int(budget * n_variants * n_items + 1e-6) if budget <= 1 else int(budget)
    if runs < (least := FEWEST_ITEMS * n_variants):
        raise InputError(
            f"budget={budget:g} allows {count(runs, 'run')}, too few to try every pipeline on "
            f"{FEWEST_ITEMS} items. Give budget={least} or more, or fewer options."
        )
    stages = zip(*(each.options.values() for each in candidates), strict=True)
    options = np.column_stack([encode(stage)[0] for stage in stages])
    return Race(options, variants, n_items, min(runs, n_variants * n_items))


def run_race(
    race: Race, roster: Roster, judge: Judge, strategy: Strategy, rng: np.random.Generator
) -> list[Heat]:
    heats: list[Heat] = []
    most_runs = race.runs_left
    while step := next_step(strategy, race, rng):
        step = _in_whole_clusters(step, race, roster)
        if not step:
            break
        variants = np.unique(race.variants[step.pipelines]).tolist()
        seen, n_before = roster.take(slice(step.n_items)), judge.n_runs
        judge.run(variants, list(seen.items[race.n_done :]))
        scores = judge.scores(step.pipelines.tolist(), seen)
        dropped = {p: score for p, score in last_scores(heats).items() if p not in scores}
        scores = reviewed(scores, dropped, race, seen, judge, most_runs)
        _require_a_value(scores, judge, step.n_items)
        heats.append(Heat(step.n_items, judge.n_runs - n_before, scores))
        jackknives = [score.jackknife for score in scores.values()]
        values = np.array([jackknife.value for jackknife in jackknives])
        deviations = np.array([jackknife.deviations for jackknife in jackknives])
        race = after(race, Round(np.array(list(scores)), step.n_items, values, deviations))
        race = replace(race, runs_left=most_runs - judge.n_runs)
    if not heats:
        raise InputError("The budget does not run every pipeline on one cluster. Raise it.")
    return heats


def after(race: Race, done: Round) -> Race:
    return replace(race, runs_left=race.runs_left - race.cost(done), rounds=(*race.rounds, done))


def next_step(strategy: Strategy, race: Race, rng: np.random.Generator) -> Step | None:
    """The strategy's step, if it keeps the rules."""
    step = strategy(race, rng)
    if step is None and race.rounds:
        return None
    allowed = race.rounds[-1].pipelines if race.rounds else np.arange(len(race.options))
    chosen = np.unique(step.pipelines if step else [])
    if step is None or not (race.rounds or np.array_equal(chosen, allowed)):
        fault = "does not begin with every pipeline"
    elif not len(chosen) or not np.isin(chosen, allowed).all():
        fault = "does not choose among the pipelines of the last round"
    elif not race.n_done < step.n_items <= race.n_items:
        fault = f"asks for {step.n_items} items, after {race.n_done} of {race.n_items}"
    elif race.cost(step) > race.runs_left:
        fault = f"asks for {race.cost(step):,} runs, and {race.runs_left:,} are left"
    else:
        return Step(chosen, int(step.n_items))
    raise PluginError(f"The strategy '{strategy.label}' {fault}.")


def _in_whole_clusters(step: Step, race: Race, roster: Roster) -> Step | None:
    """Later items must be unrelated to earlier ones, so a round ends where a cluster does."""
    ends = np.cumsum(np.bincount(roster.units))
    ends = ends[ends > race.n_done]
    step = Step(step.pipelines, int(ends[ends <= step.n_items].max(initial=ends[0])))
    return step if race.cost(step) <= race.runs_left else None


def _require_a_value(scores: dict[int, Score], judge: Judge, n_items: int) -> None:
    if all(np.isnan(score.jackknife.value) for score in scores.values()):
        pipeline, score = next(iter(scores.items()))
        raise InputError(
            f"No pipeline has a value on {count(n_items, 'item')}. "
            f"For '{judge.candidates[pipeline].name}', {score.reason}."
        )
