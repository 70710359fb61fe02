"""Statistics, and the power of their tests, against noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd

from retest.errors import InputError, NotApplicableError, PluginError
from retest.interfaces import Dataset, Distance, Question, Simulation, Statistic, Tester, Transform
from retest.registry import component, installed, resolve
from retest.reliability.inputs import (
    DistanceLike,
    Seed,
    TransformLike,
    as_dataset,
    as_distance,
    as_transform,
    require_resamples,
    seeded,
)
from retest.reliability.scoring.permutation import as_tester
from retest.results.simulate import SimulationResult
from retest.utils.citations import references
from retest.utils.processes import map_processes
from retest.utils.text import count, listing

MOST_REPETITIONS = 100_000
MOST_DRAWS = 1_000_000
MOST_MEASUREMENTS = 20_000
MOST_VALUES = 50_000_000
MOST_SHOWN = 256


def _drawn(simulation: Simulation, repeats: int, rng: np.random.Generator) -> np.ndarray:
    signal = np.asarray(simulation(repeats, rng), dtype=float)
    if signal.ndim != 3 or signal.shape[1] != repeats:
        raise PluginError(
            f"The simulation '{simulation.name}' must return items × repeats × features. Asked "
            f"for {repeats} repeats, it gave the shape {signal.shape}."
        )
    return signal


def draw_twice(simulation: Simulation, rng: np.random.Generator) -> list[np.ndarray]:
    """Two samples from the same items, and standard noise: each items × repeats × features."""
    clean, fresh = np.split(_drawn(simulation, 2 * simulation.repeats, rng), 2, axis=1)
    return [clean, fresh, rng.normal(size=fresh.shape)]


@dataclass(frozen=True)
class _Trial:
    simulation: Simulation
    noise: np.ndarray
    distance: Distance
    transform: Transform
    n_resamples: int
    tester: Tester | None

    def dataset(self, draws: np.ndarray) -> Dataset:
        return as_dataset(draws, self.distance, self.transform)

    def __call__(self, statistics: list[Statistic], rng: np.random.Generator) -> np.ndarray:
        """Statistics × noise levels × (value, p against chance, p of the comparison)."""
        signal, fresh, errors = draw_twice(self.simulation, rng)
        clean, permutation = self.dataset(signal), component("tester", "permutation")
        found = np.full((len(statistics), len(self.noise), 3), np.nan)
        for level, seed in enumerate(rng.integers(2**63, size=len(self.noise))):
            noisy = self.dataset(fresh + self.noise[level] * errors)
            for cell, statistic in zip(found[:, level], statistics, strict=True):
                cell[0] = noisy.estimate(statistic).value
                # A generator each, so that no statistic's numbers depend on the others.
                question = Question(np.random.default_rng(seed), self.n_resamples or 99, "greater")
                if self.n_resamples:
                    cell[1] = permutation(statistic, [noisy], question).pvalue
                if self.tester:
                    cell[2] = self.tester(statistic, [clean, noisy], question).pvalue
        return found


def simulate(
    simulation: str | Simulation = "gaussian",
    statistics: Sequence[str | Statistic] = (),
    *,
    noise: Sequence[float] | np.ndarray = (),
    repetitions: int = 100,
    n_resamples: int = 99,
    tester: str | Tester | None = "paired_jackknife",
    alpha: float = 0.05,
    distance: DistanceLike = "euclidean",
    transform: TransformLike = "raw",
    rng: Seed = None,
) -> SimulationResult:
    """Each statistic's mean, and the power of both tests, at each standard deviation of noise.

    Parameters
    ----------
    simulation, statistics, noise
        By default: every installed statistic, and 6 levels from 0 to the simulation's `max_noise`.
    n_resamples, tester
        The tester compares a sample without noise with a fresh, noisy one from the same items, so
        at noise 0 its power is its size. `n_resamples=0` and `tester=None` each skip a test.

    Returns
    -------
    SimulationResult
        With a `table` by statistic and noise.

    Examples
    --------
    >>> simulate("gaussian", ["i2c2"], noise=[0], repetitions=3, rng=0).table["power"].item()
    1.0
    """
    setting = resolve("simulation", simulation)
    given = [statistics] if isinstance(statistics, str | Statistic) else statistics
    methods = [resolve("statistic", name) for name in given] or sorted(
        installed("statistic"), key=lambda each: not each.screens
    )
    levels = np.unique(noise if np.size(noise) else np.linspace(0, setting.max_noise, 6).round(12))
    _check(levels, repetitions, n_resamples, alpha)
    test = None if tester is None else as_tester(tester, n_datasets=2)
    trial = _Trial(
        setting, levels, as_distance(distance), as_transform(transform), n_resamples, test
    )
    _check_size(setting, len(levels) * repetitions)
    _, example, errors = draw_twice(setting, np.random.default_rng(0))
    methods, notes = _applicable(methods, trial.dataset(example + levels[-1] * errors))
    generator, seed = seeded(rng)
    found = np.array(
        map_processes(partial(trial, methods), generator.spawn(repetitions), setting.name)
    )

    index = pd.MultiIndex.from_product([[m.label for m in methods], levels])
    values = pd.DataFrame(found[..., 0].reshape(repetitions, -1), columns=index)
    with np.errstate(invalid="ignore"):
        table = pd.DataFrame(
            {"value": values.mean(), "sd": values.std(), "standard_error": values.sem()}
        )
    for column, (name, ran) in enumerate({"power": n_resamples, "comparison_power": test}.items()):
        table[name] = (found[..., column + 1] <= alpha).mean(axis=0).ravel() if ran else np.nan
    table["bayes_error"] = [setting.bayes_error(level) for level in levels] * len(methods)
    undefined = np.isnan(found[..., [True, bool(n_resamples), bool(test)]]).any(axis=3)
    notes += [
        f"'{method.label}' had no value or no p-value in {count(int(times), 'draw')}. A missing "
        "value is left out of the mean, and a missing p-value counts as no rejection."
        for method, times in zip(methods, undefined.sum(axis=(0, 2)), strict=True)
        if times
    ]
    return SimulationResult(
        table.rename_axis(["statistic", "noise"]).reset_index(),
        setting,
        repetitions,
        alpha,
        seed,
        example[:MOST_SHOWN, :MOST_SHOWN, :2],
        tuple(notes),
        len(example),
        trial.transform,
        trial.distance,
        n_resamples,
        test,
        references(setting, *methods, *filter(None, [test])),
    )


def _check(levels: np.ndarray, repetitions: int, n_resamples: int, alpha: float) -> None:
    require_resamples(n_resamples, least=0)
    if not (np.isfinite(levels).all() and levels[0] >= 0):
        raise InputError(f"noise holds standard deviations, from 0 up, not {listing(levels)}.")
    if not (isinstance(repetitions, Integral) and 1 <= repetitions <= MOST_REPETITIONS):
        raise InputError(f"repetitions must be from 1 to {MOST_REPETITIONS:,}, not {repetitions}.")
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha}.")
    if n_resamples and 1 / (1 + n_resamples) > alpha:
        raise InputError(
            f"With n_resamples={n_resamples}, no p-value can reach alpha={alpha:g}. "
            f"Use at least {int(np.ceil(1 / alpha)) - 1}."
        )


def _check_size(simulation: Simulation, n_draws: int) -> None:
    """From a draw with the fewest repeats, before the real one is made."""
    n_items, _, n_features = _drawn(simulation, 2, np.random.default_rng(0)).shape
    size = n_items * simulation.repeats
    if size > MOST_MEASUREMENTS or size * n_features > MOST_VALUES:
        raise InputError(
            f"'{simulation.label}' draws {size:,} measurements of {n_features:,} features. The "
            f"limits are {MOST_MEASUREMENTS:,} measurements and {MOST_VALUES:,} values."
        )
    if n_draws > MOST_DRAWS:
        raise InputError(f"repetitions × noise levels is {n_draws:,}; the limit is {MOST_DRAWS:,}.")


def _applicable(statistics: list[Statistic], data: Dataset) -> tuple[list[Statistic], list[str]]:
    kept, reasons = [], {}
    for label, statistic in {each.label: each for each in statistics}.items():
        try:
            data.estimate(statistic).value  # noqa: B018  (a plain statistic refuses only here)
            kept.append(statistic)
        except NotApplicableError as error:
            reasons[label] = str(error)
    if not kept:
        raise NotApplicableError(" ".join(reasons.values()))
    return kept, [f"Skipped '{label}'. {reason}" for label, reason in reasons.items()]
