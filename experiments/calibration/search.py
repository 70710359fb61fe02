"""How often a search picks a pipeline within 0.005 of the best, beside its rivals at the same cost.

    python experiments/calibration/search.py [--seeds 100] [--budget 0.2] [--data FOLDER] [KIND ...]

The best is the best on all items. A seed orders the items; simulated kinds are drawn anew every 20.
Distances are computed once, and every method sees the same values. `retest.search` itself is run
on the first seed, and must make the pick that is counted here. Optuna is slow, and has every third.
"""

import argparse
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from search_spaces import KINDS, Space, bnu1, kirby21, simulated

import retest
from retest.interfaces import Design, Race, Round
from retest.reliability.search.racing import after, next_step
from retest.reliability.search.space import Roster

CLOSE, SEEDS_OF_A_DRAW, MOST_TRIALS = 0.005, 20, 300
STATISTIC = retest.component("statistic", "discriminability")


class Study:
    """A space with its items in one order."""

    def __init__(self, space: Space, whole: np.ndarray, seed: int, budget: float) -> None:
        self.space, self.whole, self.seed = space, whole, seed
        names = np.unique(space.items).astype(str).astype(object)
        self.rng = np.random.default_rng(seed)
        order = Roster(names).shuffled(self.rng).items
        self.rows = [np.flatnonzero(space.items.astype(str) == name) for name in order]
        self.cells = np.array(list(product(*map(range, space.shape))))
        self.n_items, self.runs = len(order), int(budget * len(order) * len(self.cells) + 1e-6)
        self.value, self._first = cache(self._value), cache(self._first_rows)

    def _first_rows(self, n_items: int) -> tuple[np.ndarray, Design]:
        rows = np.concatenate(self.rows[:n_items])
        return rows, Design.of(self.space.items[rows])

    def _value(self, pipeline: int, n_items: int) -> float:
        if n_items == self.n_items:
            return self.whole[pipeline]
        rows, design = self._first(n_items)
        return STATISTIC(self.space.distances[pipeline][np.ix_(rows, rows)], design)


def by_strategy(name: str, study: Study) -> int:
    strategy = retest.component("strategy", name)
    race = Race(study.cells, np.arange(len(study.cells)), study.n_items, study.runs)
    while step := next_step(strategy, race, study.rng):
        values = np.array([study.value(pipeline, step.n_items) for pipeline in step.pipelines])
        unknown = np.full((len(values), step.n_items), np.nan)  # neither strategy reads them
        race = after(race, Round(step.pipelines, step.n_items, values, unknown))
    return race.rounds[-1].pipelines[race.rounds[-1].values.round(12).argmax()]


def by_optuna(pruned: bool, study: Study) -> int:
    """TPE. A pipeline that it asks for again costs nothing. With pruning, the items double."""
    sizes = [study.n_items >> halvings for halvings in range(4 if pruned else 0, -1, -1)]
    sizes = [size for size in sizes if size >= 3]
    pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=sizes[0], reduction_factor=2)
    sampler = optuna.samplers.TPESampler(seed=study.seed)
    tuning = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    done, left, shape = np.zeros(len(study.cells), int), study.runs, study.space.shape
    for _ in range(MOST_TRIALS):
        trial = tuning.ask()
        cell = [trial.suggest_categorical(str(at), list(range(n))) for at, n in enumerate(shape)]
        pipeline = int(np.ravel_multi_index(cell, shape))
        for size in sizes:
            if (left := left - max(size - done[pipeline], 0)) < 0:
                return _furthest_best(study, done)
            done[pipeline] = max(size, done[pipeline])
            trial.report(study.value(pipeline, size), size)
            if size < study.n_items and trial.should_prune():
                tuning.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            tuning.tell(trial, study.whole[pipeline])
    return _furthest_best(study, done)


def _furthest_best(study: Study, done: np.ndarray) -> int:
    furthest = np.flatnonzero(done == done.max())
    return max(furthest, key=lambda pipeline: study.value(pipeline, done.max()))


METHODS: dict[str, Callable[[Study], int]] = {
    "Halving": partial(by_strategy, "halving"),
    "All, on fewer items": partial(by_strategy, "uniform"),
    "Optuna": partial(by_optuna, False),
    "Optuna, pruned": partial(by_optuna, True),
}


def by_search(space: Space, seed: int, budget: float) -> int:
    """Through the public function. A measurement is its pipeline's number and its row's."""

    def measure(item: str, **cell: int) -> list[list[int]]:
        pipeline = np.ravel_multi_index(list(cell.values()), space.shape)
        return [[pipeline, row] for row in np.flatnonzero(space.items.astype(str) == item)]

    class LookUp(retest.interfaces.Distance):
        name = "look_up"

        def __call__(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
            rows, columns = A[:, 1].astype(int), B[:, 1].astype(int)
            return space.distances[int(A[0, 0])][np.ix_(rows, columns)]

    stages = {f"stage{at}": range(size) for at, size in enumerate(space.shape)}
    items = np.unique(space.items).astype(str)
    found = retest.search(measure, stages, items, budget=budget, distance=LookUp(), rng=seed)
    return int(np.ravel_multi_index(list(found.best.values()), space.shape))


def losses(space: Space, seeds: range, budget: float) -> pd.DataFrame:
    """Seeds × methods: how far each pick is below the best."""
    design = Design.of(space.items)
    whole, rows = np.array([STATISTIC(each, design) for each in space.distances]), []
    for seed in seeds:
        study = Study(space, whole, seed, budget)
        tried = [name for name in METHODS if seed % 3 == 0 or not name.startswith("Optuna")]
        picks = {name: METHODS[name](study) for name in tried}
        assert seed or picks["Halving"] == by_search(space, seed, budget)
        rows.append({name: whole.max() - whole[pick] for name, pick in picks.items()})
    return pd.DataFrame(rows).assign(close=np.sum(whole.max() - whole <= CLOSE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=[*KINDS, "Kirby21", "BNU1"])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--budget", type=float, action="append")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments, real = parser.parse_args(), {"Kirby21": kirby21, "BNU1": bnu1}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print(f"| Data | Budget | Within {CLOSE} | {' | '.join(METHODS)} |\n{'|---' * 7}|")
    for kind in arguments.kinds:
        seeds, found = range(arguments.seeds), {budget: [] for budget in arguments.budget or [0.2]}
        step = len(seeds) if kind in real else SEEDS_OF_A_DRAW
        for start in seeds[::step]:
            space = real[kind](arguments.data) if kind in real else simulated(kind, start)
            for budget, own in found.items():
                own.append(losses(space, seeds[start : start + step], budget))
        for budget, own in found.items():
            table = pd.concat(own)
            cells = [
                f"{np.mean(table[m].dropna() <= CLOSE):.0%} ({table[m].mean():.4f})"
                for m in METHODS
            ]
            close = f"{table['close'].mean():.0f}"
            print(f"| {' | '.join([kind, f'{budget:.0%}', close, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
