"""The conformance check for strategies."""

from copy import deepcopy
from itertools import product

import numpy as np

from retest.errors import PluginError
from retest.interfaces import Race, Round, Strategy
from retest.reliability.search.racing import after, next_step
from retest.testing._measurements import require


def check_strategy(strategy: Strategy) -> None:
    """Raise AssertionError unless the strategy keeps the rules and the budget on several spaces,
    keeps a clear best, copes with ties and NaN, obeys its seed, and leaves its input alone."""
    for shape, sharing, n_items, runs in [
        ((2, 3, 4), 1, 100, 480),
        ((2, 3, 4), 4, 100, 120),
        ((2, 3, 4), 1, 20, 72),
        ((3,), 1, 10, 30),
        ((2,), 1, 3, 6),
        ((4,), 4, 50, 10),
    ]:
        options = np.array(list(product(*map(range, shape))))
        race = Race(options, np.arange(len(options)) // sharing, n_items, runs)
        truths = np.random.default_rng(0).permutation(np.linspace(0.5, 0.9, len(options)))
        with_gap = np.where(truths == truths.min(), np.nan, truths)
        for values in (truths, with_gap):
            finalists = _steps(strategy, race, values)[-1][0]
            require(truths.argmax() in finalists, strategy, "drops a pipeline that is clearly best")
        tied = np.ones(len(options))
        repeats = _steps(strategy, race, tied) == _steps(strategy, race, tied)
        require(repeats, strategy, "ignores its seed: one seed gives two searches")


def _steps(strategy: Strategy, race: Race, values: np.ndarray) -> list[tuple[list[int], int]]:
    rng = np.random.default_rng(0)
    while True:
        given = deepcopy(race)
        try:
            step = next_step(strategy, given, rng)
        except PluginError as error:  # the rules and the budget are checked on every call
            raise AssertionError(str(error)) from None
        require(_contents(given) == _contents(race), strategy, "changes its input")
        if step is None:
            return [(done.pipelines.tolist(), done.n_items) for done in race.rounds]
        errors = np.random.default_rng(step.n_items).normal(
            size=(len(step.pipelines), step.n_items)
        )
        race = after(
            race, Round(step.pipelines, step.n_items, values[step.pipelines], 1e-5 * errors)
        )


def _contents(race: Race) -> list[bytes]:
    arrays = [race.options, race.variants]
    arrays += [
        part for done in race.rounds for part in (done.pipelines, done.values, done.deviations)
    ]
    return [array.tobytes() for array in arrays]
