"""The error in the measure's own units. Each figure is (value, low, high) × features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from retest.data.design import effective_number, encode
from retest.interfaces import Dataset, dense, group_sums, map_threads, ratio_interval
from retest.reliability.features.pairs import Pairs, compared_items

Figures = dict[str, np.ndarray]
_Z = 1.96  # by convention, whatever the level of the intervals
_OUTLIER_GROWTH = 1.25
_SKEW_GROWTH = 3.0
_BLOCK_CELLS = 2**18


def error_sizes(data: Dataset, level: float) -> Figures:
    """The SEM, the repeatability coefficient, and for positive features the CV."""
    items, units = compared_items(data.measurements), data.design.units
    sizes, first = np.bincount(items), np.unique(items, return_index=True)[1]
    df = np.bincount(units[first], sizes - 1)

    def within(X: np.ndarray) -> np.ndarray:
        changes = X - X[first][items]  # equal repeats give exactly 0
        changes -= (group_sums(changes, items) / sizes[:, None])[items]
        return _sums(changes**2, units) / _sums(df[:, None])

    def work(X: np.ndarray) -> Figures:
        squares, logs = within(X), np.log(X)
        mean = _sums(X, units) / _sums(np.bincount(units)[:, None])
        skewed, skewed_cv = _if_lognormal(logs, within(logs), squares[0], units)
        sem = _deviation(squares, skewed, df, level)
        cv = _deviation(squares / mean**2, skewed_cv, df, level)
        cv = np.where(X.min(axis=0) > 0, cv, np.nan)
        return {"sem": sem, "repeatability": _Z * np.sqrt(2) * sem, "cv": cv}

    return _by_blocks(data, work)


def between_sessions(data: Dataset, pairs: Pairs, level: float) -> Figures:
    """The bias of the second session, the limits of agreement, and Lin's concordance."""
    from scipy.special import stdtrit

    units, strata = encode(data.design.units[pairs.first])[0], data.measurements.strata
    groups = np.zeros(len(units), int) if strata is None else encode(strata[pairs.first])[0]
    sizes = np.bincount(units)
    n, df = _sums(sizes[:, None]), effective_number(sizes) - 1

    def mean(values: np.ndarray) -> np.ndarray:
        return _sums(values, units) / n

    def work(X: np.ndarray) -> Figures:
        change, middle = X[pairs.second] - X[pairs.first], (X[pairs.second] + X[pairs.first]) / 2
        middle -= middle[0].copy()
        middle -= (group_sums(middle, groups) / np.bincount(groups)[:, None])[groups]
        shift, centred = mean(change), change - change.mean(axis=0)
        change_spread = np.maximum(mean(centred**2) - mean(centred) ** 2, 0)
        variance, logs = change_spread * n / (n - 1), np.log([X[pairs.first], X[pairs.second]])
        ratios = logs[1] - logs[0]
        within = mean((ratios - ratios.mean(axis=0)) ** 2) * n / (n - 1) / 2
        skewed = _if_lognormal(np.vstack(logs), within, variance[0] / 2, np.tile(units, 2))[0]
        sd = _deviation(variance, 2 * skewed, sizes * (1 - 1 / len(units)), level)
        margin = stdtrit(df, (1 + level) / 2) * np.linalg.norm(_deviations(shift), axis=0)
        margin = np.where(sd[0] > 0, margin, np.nan)
        bias = np.array([shift[0], shift[0] - margin, shift[0] + margin])
        # Lin's 2s₁₂/(s₁² + s₂² + bias²), from each item's mean and change.
        spread = 2 * (mean(middle**2) - mean(middle) ** 2)
        lin = (spread - change_spread / 2) / (spread + change_spread / 2 + shift**2)
        unbiased = np.clip(lin[0] - (len(sizes) - 1) * (lin[1:].mean(axis=0) - lin[0]), -1, 1)
        both = [ratio_interval(at, _deviations(lin), df, level) for at in (lin[0], unbiased)]
        ends = np.where(sd[0] > 0, [np.minimum(*both)[0], np.maximum(*both)[1]], np.nan)
        return {
            "bias": bias,
            "lower_limit": _added(bias, -_Z * sd[[0, 2, 1]]),
            "upper_limit": _added(bias, _Z * sd),
            "concordance": np.array([lin[0], *ends]),
        }

    return _by_blocks(data, work)


def _by_blocks(data: Dataset, work: Callable[[np.ndarray], Figures]) -> Figures:
    X = data.features
    width = max(16, _BLOCK_CELLS // X.shape[0])

    def block(start: int) -> Figures:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return work(dense(X[:, start : start + width], "agreement"))

    each = map_threads(block, range(0, X.shape[1], width), "Agreement")
    return {name: np.hstack([own[name] for own in each]) for name in each[0]}


def _sums(values: np.ndarray, units: Any = None) -> np.ndarray:
    """The sum of all rows, and below it the sum without each unit."""
    own = values if units is None else group_sums(values, units)
    total = own.sum(axis=0)
    return np.vstack([total, total - own])


def _deviations(figure: np.ndarray) -> np.ndarray:
    """The jackknife's, from a figure and below it the same without each unit."""
    left = figure[1:]
    return (left - left.mean(axis=0)) * np.sqrt(1 - 1 / len(left))


def _if_lognormal(
    logs: np.ndarray, within: np.ndarray, raw_within: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The squared SEM and CV of lognormal values, and below them the same without each unit.

    NaN for a feature that is not positive, or whose errors are likelier on the raw scale.
    """
    sizes, centre = np.bincount(units), logs.mean(axis=0)
    n, centred = _sums(sizes[:, None]), logs - centre
    shift = _sums(centred, units) / n
    spread = (_sums(centred**2, units) / n - shift**2) / (1 - 1 / effective_number(sizes))
    proportional = np.log(within[0]) + 2 * centre < np.log(raw_within)
    relative = np.where(proportional, -np.expm1(-within) * np.exp(spread), np.nan)
    return relative * np.exp(2 * (centre + shift) + spread), relative


def _deviation(
    variance: np.ndarray, if_lognormal: np.ndarray, unit_df: np.ndarray, level: float
) -> np.ndarray:
    """The root of a variance. Its interval spans the χ² one and the jackknife's on a log scale.

    A sample that is short of rare noisy units looks tidy, so the upper end allows for one more.
    It lies beyond the worst one seen, and the farther the heavier the sample's tails are.
    Where errors grow with the values, a small sample lacks the largest of both, so the upper end
    also reaches towards that of a lognormal model.
    """
    from scipy.special import chdtri, stdtrit

    value, deviations, tail = variance[0], _deviations(variance), (1 - level) / 2
    error, df = np.linalg.norm(deviations, axis=0), unit_df.sum()
    t = stdtrit(effective_number(unit_df) - 1, 1 - tail)
    tails = df / 2 * (error / value) ** 2  # about 1 for normal data
    unseen = -(1 + _OUTLIER_GROWTH * tails) * deviations.min(axis=0)
    low = np.minimum(value * df / chdtri(df, tail), value * np.exp(-t * error / value))
    high = (value + unseen) * np.exp(t * np.hypot(error, unseen) / (value + unseen))
    high = np.maximum(value * df / chdtri(df, 1 - tail), high)
    skewed = if_lognormal[0] * np.exp(t * np.linalg.norm(_deviations(np.log(if_lognormal)), axis=0))
    # Bounded, since two distant groups of values would give that model an absurd tail.
    reach = np.clip(skewed, high, _SKEW_GROWTH**2 * high)
    return np.sqrt([value, low, np.where(np.isnan(reach), high, reach)])


def _added(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of two unrelated figures, with the interval of Zou and Donner (2008)."""
    value, (down, up) = a[0] + b[0], np.hypot(a[1:] - a[0], b[1:] - b[0])
    return np.array([value, value - down, value + up])
