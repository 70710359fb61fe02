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
_SKEW_UNITS = 40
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
        squares, mean = within(X), _sums(X, units) / _sums(np.bincount(units)[:, None])
        skewed = _if_lognormal(X, units, within)
        sem = _deviation(squares, skewed, df, level)
        cv = _deviation(squares / mean**2, skewed / mean**2, df, level)
        cv = np.where(X.min(axis=0) > 0, cv, np.nan)
        return {"sem": sem, "repeatability": _Z * np.sqrt(2) * sem, "cv": cv}

    return _by_blocks(data, work)


def between_sessions(data: Dataset, pairs: Pairs, level: float) -> Figures:
    """The bias of the second session, the limits of agreement, and Lin's concordance."""
    units, strata = encode(data.design.units[pairs.first])[0], data.measurements.strata
    groups = np.zeros(len(units), int) if strata is None else encode(strata[pairs.first])[0]
    sizes = np.bincount(units)
    n, df = _sums(sizes[:, None]), effective_number(sizes) - 1

    def mean(values: np.ndarray) -> np.ndarray:
        return _sums(values, units) / n

    def within(both: np.ndarray) -> np.ndarray:
        return mean((both[len(units) :] - both[: len(units)]) ** 2) / 2

    def work(X: np.ndarray) -> Figures:
        change, middle = X[pairs.second] - X[pairs.first], (X[pairs.second] + X[pairs.first]) / 2
        middle -= middle[0].copy()
        middle -= (group_sums(middle, groups) / np.bincount(groups)[:, None])[groups]
        shift, centred = mean(change), change - change.mean(axis=0)
        change_spread = np.maximum(mean(centred**2) - mean(centred) ** 2, 0)
        both = X[np.r_[pairs.first, pairs.second]]
        rounding = 8 * np.finfo(float).eps * np.abs(both).max(axis=0)
        change_spread *= np.sqrt(change_spread[0]) > rounding
        skewed = 2 * _if_lognormal(both, np.tile(units, 2), within)
        sd = _deviation(change_spread * n / (n - 1), skewed, sizes * (1 - 1 / len(units)), level)
        bias = _mean_interval(shift, df, level)
        bias[1:, ~(sd[0] > 0)] = np.nan
        a, b = _deviations(shift), _deviations(change_spread)
        correlation = np.nan_to_num(
            (a * b).sum(axis=0) / np.linalg.norm(a, axis=0) / np.linalg.norm(b, axis=0)
        )
        # Lin's 2s₁₂/(s₁² + s₂² + bias²), from each item's mean and change.
        spread = 2 * (mean(middle**2) - mean(middle) ** 2)
        lin = (spread - change_spread / 2) / (spread + change_spread / 2 + shift**2)
        unbiased = np.clip(lin[0] - (len(sizes) - 1) * (lin[1:].mean(axis=0) - lin[0]), -1, 1)
        spans = [ratio_interval(at, _deviations(lin), df, level) for at in (lin[0], unbiased)]
        ends = np.where(sd[0] > 0, [np.minimum(*spans)[0], np.maximum(*spans)[1]], np.nan)
        return {
            "bias": bias,
            "lower_limit": _added(bias, -_Z * sd[[0, 2, 1]], -correlation),
            "upper_limit": _added(bias, _Z * sd, correlation),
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


def _mean_interval(mean: np.ndarray, df: float, level: float) -> np.ndarray:
    """Student's, stretched on the side of the long tail by Hall's (1992) transformation."""
    from scipy.special import stdtrit

    deviations, t = _deviations(mean), stdtrit(df, (1 + level) / 2)
    error = np.linalg.norm(deviations, axis=0)
    skew = -((deviations / error) ** 3).sum(axis=0) * np.array([[-1], [1]])
    root = np.cbrt(1 - skew * (t + skew / 6))
    down, up = error * np.maximum(t, 3 * (t + skew / 6) / (1 + root + root**2))
    return np.array([mean[0], mean[0] - down, mean[0] + up])


def _if_lognormal(
    X: np.ndarray, units: np.ndarray, within: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """What `within` would be for lognormal values, and below it the same without each unit.

    The logarithm's origin puts the median midway between the extremes, or is 0 if that lies nearer
    and below all values. NaN for a feature whose errors are likelier on the raw scale.
    """
    median, positive = np.median(X, axis=0), X.min(axis=0) > 0
    X = X - median
    bend = -1 / X.min(axis=0) - 1 / X.max(axis=0)  # 1 / (median − origin)
    bend = np.where(positive & (np.abs(bend) < 1 / median), 1 / median, bend)
    logs, sizes = np.log1p(bend * X), np.bincount(units)
    n, errors = _sums(sizes[:, None]), within(logs)
    centre = _sums(logs, units) / n
    spread = (_sums(logs**2, units) / n - centre**2) / (1 - 1 / effective_number(sizes))
    proportional = errors[0] * np.exp(2 * centre[0]) < within(bend * X)[0]
    return np.where(
        proportional, -np.expm1(-errors) * np.exp(2 * (centre + spread)) / bend**2, np.nan
    )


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
    # The more units, the less of the tail is unseen, and the less a wrong model may cost.
    reach = np.clip(skewed, high, (1 + _SKEW_UNITS / len(unit_df)) ** 2 * high)
    return np.sqrt([value, low, np.where(np.isnan(reach), high, reach)])


def _added(a: np.ndarray, b: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """With the interval of Zou and Donner (2008). A correlation may only widen it."""
    value, from_a, from_b = a[0] + b[0], a[1:] - a[0], b[1:] - b[0]
    down, up = np.sqrt(from_a**2 + from_b**2 + 2 * np.maximum(correlation, 0) * from_a * from_b)
    return np.array([value, value - down, value + up])
