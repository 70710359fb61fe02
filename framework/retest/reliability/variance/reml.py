"""Maximises the restricted likelihood, with no component below zero."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from retest.reliability.variance.likelihood import Evaluation, Likelihood

_MOST_STEPS = 200
_CLOSE = 1e-7  # the squared length of a last step, in standard errors
_NEAR = 2.0  # from here on, Newton's steps beat Fisher's
_BATCH_NUMBERS = 2**19


@dataclass(frozen=True, eq=False)
class Fit:
    """Estimates for values of unit variance, and what their intervals are made from.

    Features are the last axis. See `Evaluation` for the fields.
    """

    components: np.ndarray
    information: np.ndarray
    squares: np.ndarray
    unit_squares: np.ndarray
    unit_expectations: np.ndarray


class _Slopes(NamedTuple):
    deviance: np.ndarray
    squares: np.ndarray
    information: np.ndarray
    average_information: np.ndarray


def batch_size(likelihood: Likelihood) -> int:
    return max(1, _BATCH_NUMBERS // likelihood.numbers_per_feature)


def fit_each(likelihood: Likelihood, values: np.ndarray) -> Fit:
    """Each column on its own. They are adjusted, and have unit variance."""
    rotated = likelihood.rotated(values)

    def slopes(components: np.ndarray, features: np.ndarray) -> _Slopes:
        at = Evaluation(likelihood, components, rotated[features])
        return _Slopes(at.deviance, at.squares, at.information, at.average_information)

    components = _maximise(slopes, _start(likelihood, rotated), likelihood.least_residual)
    at = Evaluation(likelihood, components, rotated)
    information = np.moveaxis(at.information, 0, -1)
    return Fit(components.T, information, at.squares.T, at.unit_squares, at.unit_expectations)


def fit_together(likelihood: Likelihood, values: np.ndarray) -> Fit:
    """One set of components for all columns, which estimates the mean of their own.

    The estimating equations are linear in each column's covariance, so the columns need not be
    alike. The mean of their separate estimates would be biased, since none can be below zero.
    """
    step, n_columns = batch_size(likelihood), values.shape[1]
    batches = [likelihood.rotated(values[:, at : at + step]) for at in range(0, n_columns, step)]

    def means(components: np.ndarray, **axes: int) -> tuple[Evaluation, list[np.ndarray]]:
        sums = dict.fromkeys(axes, np.zeros(()))
        for batch in batches:
            at = Evaluation(likelihood, components, batch)
            for name, axis in axes.items():
                sums[name] = sums[name] + getattr(at, name).sum(axis, keepdims=True)
        return at, [total / n_columns for total in sums.values()]

    def slopes(components: np.ndarray, _: np.ndarray) -> _Slopes:
        at, (deviance, squares, average) = means(
            components, deviance=0, squares=0, average_information=0
        )
        return _Slopes(deviance, squares, at.information, average)

    equal = np.full((1, likelihood.n_terms), 1 / likelihood.n_terms)
    components = _maximise(slopes, equal, likelihood.least_residual)
    at, (squares, unit_squares) = means(components, squares=0, unit_squares=-1)
    information = np.moveaxis(at.information, 0, -1)
    return Fit(components.T, information, squares.T, unit_squares, at.unit_expectations)


def _start(likelihood: Likelihood, rotated: np.ndarray) -> np.ndarray:
    """Moment estimates, with the same weights for all. On a balanced design they are ANOVA's."""
    equal = np.full((1, likelihood.n_terms), 1 / likelihood.n_terms)
    at = Evaluation(likelihood, equal, rotated)
    components = np.maximum(np.linalg.solve(at.information[0], at.squares.T).T, 0)
    components[:, -1] = np.maximum(components[:, -1], 1e-3)
    return components


def _maximise(
    slopes: Callable[[np.ndarray, np.ndarray], _Slopes], start: np.ndarray, least_residual: float
) -> np.ndarray:
    """Fisher scoring, then Newton's method. A step that lowers the likelihood is shortened."""
    best, steps = start.copy(), np.zeros_like(start)
    deviances, lengths = np.full(len(start), np.inf), np.zeros(len(start))
    active = np.arange(len(start))
    for _ in range(_MOST_STEPS):
        trial = best[active] + steps[active]
        found = slopes(trial, active)
        is_better = found.deviance <= deviances[active]
        better, worse = active[is_better], active[~is_better]
        best[better], deviances[better] = trial[is_better], found.deviance[is_better]
        steps[better], lengths[better] = _step(
            best[better], _Slopes(*(part[is_better] for part in found)), least_residual
        )
        steps[worse] /= 3
        lengths[worse] /= 9
        if not len(active := active[lengths[active] > _CLOSE]):
            break
    return best + steps


def _applied(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.vecdot(matrices, vectors[:, None])


def _step(
    components: np.ndarray, at: _Slopes, least_residual: float
) -> tuple[np.ndarray, np.ndarray]:
    """The next step, and its squared length in standard errors."""
    identity = np.eye(components.shape[1])
    roots = np.sqrt(np.abs(np.einsum("fii->fi", at.information)))
    scales = roots[:, :, None] * roots[:, None]
    expected = at.information / scales
    gradient = (at.squares - _applied(at.information, components)) / roots
    room = components.copy()
    room[:, -1] -= np.maximum(components[:, -1] / 100, least_residual)
    lowest = -room * roots
    step = _bounded_step(expected, gradient, lowest)
    lengths = np.vecdot(step, _applied(expected, step))

    near = np.flatnonzero(lengths < _NEAR)
    free = (step[near] > lowest[near]) | (room[near] > 0)
    observed = 2 * at.average_information[near] / scales[near] - expected[near]
    observed = np.where(free[:, :, None] & free[:, None], observed, identity)
    is_convex = np.linalg.eigvalsh(observed)[:, 0] > 1e-9
    near, free = near[is_convex], free[is_convex]
    step[near] = _bounded_step(observed[is_convex], gradient[near] * free, lowest[near])
    return np.where(step > lowest, step / roots, -room), lengths


def _bounded_step(curvature: np.ndarray, gradient: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """Maximises g's − ½ s'Cs over s ≥ lowest, by principal pivoting (Murty's rule)."""
    size = gradient.shape[1]
    steps, held = np.zeros_like(gradient), (lowest >= 0) & (gradient < 0)
    active = np.arange(len(gradient))
    for attempt in range(10 * size):
        C, g, low, fixed = curvature[active], gradient[active], lowest[active], held[active]
        system = np.where(fixed[:, :, None], np.eye(size), C + 1e-13 * np.eye(size))
        step = np.linalg.solve(system, np.where(fixed, low, g)[..., None])[..., 0]
        steps[active] = np.where(fixed, low, np.maximum(step, low))
        wrong = np.where(fixed, g - _applied(C, step) > 1e-12, step < low)
        if attempt >= 2:  # Changing only the first is slower, but cannot go in circles.
            wrong &= wrong.cumsum(axis=1) == 1
        held[active] ^= wrong
        if not len(active := active[wrong.any(axis=1)]):
            break
    return steps
