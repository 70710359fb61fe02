"""Intervals and paired tests from leave-one-out values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

Alternative = Literal["two-sided", "greater", "less"]
Bounds = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)
_UNSEEN_LOSS = 0.25  # keeps the coverage when 1 to 3% of measurements are broken
_NEXT_OUTLIER = (
    1.5  # times the pull of the worst unit seen; under heavy tails, records keep growing
)
_NEAR_CEILING = 0.9
BIAS_LEFT = 0.3  # the standard error of a bias correction, as a share of it


class Interval(NamedTuple):
    low: float
    high: float


def hull(*intervals: tuple[float, float]) -> Interval:
    """The shortest interval that holds them all. If one is missing, so is this."""
    lows, highs = np.transpose(intervals)
    return Interval(float(lows.min()), float(highs.max()))


def rounding_error(value: float, bounds: Bounds) -> float:
    """How far apart two computations of one value may be."""
    size = abs(value) if np.isfinite(value) else 0.0
    return 1e-11 * (size if bounds == UNBOUNDED else max(size, 1.0))


def t_interval(
    value: float,
    standard_error: float,
    df: float,
    bounds: Bounds,
    confidence_level: float = 0.95,
) -> Interval:
    """value ± t·SE, on the scale that stretches `bounds` to infinity: logit, log or plain.

    A sample of K = df + 1 units can miss a kind of failure that 1 − (α/2)^(1/K) of all units have,
    and its SE then says nothing of them. So the lower end for a share allows for that many units
    that lose a quarter of their score, or all of it if the estimate is exactly 1.
    """
    from scipy.special import expit, logit, stdtrit

    if not (np.isfinite(value) and np.isfinite(standard_error) and df > 0):
        return Interval(np.nan, np.nan)
    low, high = bounds
    tail = (1 - confidence_level) / 2
    sides = stdtrit(df, 1 - tail) * np.array([-1.0, 1.0])
    margin = sides * standard_error
    with np.errstate(over="ignore"):
        if np.isfinite(low) and np.isfinite(high):
            share, sure = (value - low) / (high - low), tail ** (1 / (df + 1))
            variance = share * (1 - share)
            if variance > 1e-12:
                error = standard_error / (high - low)
                if error < 1e-9:  # agreement by luck: take the most that shares can vary
                    error = np.sqrt(variance / (df + 1))
                ends = expit(logit(share) + sides * error / variance)
                ends[0] = min(ends[0], share * (1 - _UNSEEN_LOSS * (1 - sure)))
            else:
                ends = np.array([sure, 1] if share > 0.5 else [0, 1 - sure])
            ends = low + (high - low) * ends
        elif value < high < np.inf:
            ends = np.array([_below(value, margin[1], high), min(value + margin[1], high)])
        elif value > low > -np.inf:
            ends = low + (value - low) * np.exp(margin / (value - low))
        else:
            ends = np.clip(value + margin, low, high)
    return Interval(float(ends[0]), float(ends[1]))


def _below(value: Any, margin: Any, top: float) -> Any:
    """value − margin, on Fisher's z scale where it is above 0 and the plain scale below."""
    share = value / top
    positive = np.clip(share, 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.arctanh(positive) + np.minimum(share, 0) - margin / top / (1 - positive**2)
    return top * np.where(z > 0, np.tanh(z), z)


def _sum_of_squares(values: np.ndarray) -> Any:
    return np.einsum("i...,i...->...", values, values)


def _effective_df(deviations: np.ndarray, df: float) -> Any:
    """Satterthwaite's, from the kurtosis: an SE that rests on a few units is itself unsure."""
    size, squares = np.float64(len(deviations)), deviations**2
    with np.errstate(divide="ignore", invalid="ignore"):
        kurtosis = size * _sum_of_squares(squares) / np.sum(squares, axis=0) ** 2
        return np.fmin(df, 2 * size / (kurtosis - (size - 3) / (size - 1)))


def ratio_interval(
    value: Any, deviations: np.ndarray, df: float, confidence_level: float, top: float = 1.0
) -> np.ndarray:
    """The ends for a ratio of variances, from a row of `deviations` per unit. Columns are ratios.

    Rare noisy units carry much of the noise, and a sample that is short of them looks tidy. So the
    lower end allows for one more unit beyond the worst, as in Fay and Feuer's gamma interval.
    """
    from scipy.special import stdtrit

    level = (1 + confidence_level) / 2
    error = np.sqrt(_sum_of_squares(deviations))
    dfs, places = np.unique_inverse(_effective_df(deviations, df))  # many are `df` itself
    margin = error * stdtrit(dfs, level)[places]
    unseen = _NEXT_OUTLIER * deviations.max(axis=0)
    with_unseen = _below(value - unseen, np.hypot(error, unseen) * stdtrit(df, level), top)
    low = np.maximum(
        np.fmin(_below(value, margin, top), with_unseen), np.where(value > -1, -1, -np.inf)
    )
    return np.array([np.where(error == 0, value, low), np.minimum(value + margin, top)])


@dataclass(frozen=True, eq=False)
class Jackknife:
    """A value, and what it becomes with each sampling unit left out."""

    value: float
    replicates: np.ndarray
    unit: Literal["item", "cluster", "measurement", "study"]
    df: float
    bounds: Bounds = UNBOUNDED
    groups: np.ndarray | None = None
    """Codes of fixed groups, if the units were sampled within such groups."""
    bias: float = 0.0
    """The estimated bias that is still in the value. The interval allows for it."""
    doubt: float = 0.0
    """The standard error of a bias correction that was made, with the correction's sign."""
    unseen: tuple[float, float] = (0.0, 0.0)
    """Of a difference: how far down and up failures that no unit showed could move it."""

    @cached_property
    def deviations(self) -> np.ndarray:
        """√((K − 1)/K) · (replicate − their mean) in each group, and last the `doubt`.

        The product of two values' deviations is their covariance.
        """
        groups = np.zeros(len(self.replicates), int) if self.groups is None else self.groups
        sizes = np.bincount(groups)[groups]
        with np.errstate(invalid="ignore"):
            spread = self.replicates - np.bincount(groups, self.replicates)[groups] / sizes
        return np.append(np.sqrt((sizes - 1) / sizes) * spread, self.doubt)

    @cached_property
    def standard_error(self) -> float:
        if not np.isfinite(self.replicates).all():
            return np.nan
        return float(np.linalg.norm(self.deviations))

    @property
    def df_of_error(self) -> float:
        """How well the standard error itself is known: less, if it rests on a few units."""
        return float(_effective_df(self.deviations, self.df))

    @property
    def is_testable(self) -> bool:
        return bool(np.isfinite(self.value) and np.isfinite(self.standard_error) and self.df > 0)

    def corrected(self) -> "Jackknife":
        """With the bias taken off the value."""
        value = float(np.clip(self.value - self.bias, *self.bounds))
        replicates = self.replicates + (value - self.value)
        doubt = self.doubt + BIAS_LEFT * self.bias
        return replace(self, value=value, replicates=replicates, bias=0.0, doubt=doubt)

    @property
    def caveats(self) -> tuple[str, ...]:
        if np.isnan(self.value):
            return ()
        if np.isinf(self.value):
            return ("The value is infinite, so it has no interval and cannot be compared.",)
        if not self.is_testable:
            needed = "clusters" if self.unit == "cluster" else "repeated items"
            return (
                f"There is no interval or comparison, because too little is left without one "
                f"{self.unit}. More {needed} are needed.",
            )
        if self.unit == "measurement":
            return (
                "With two items none can be left out, so measurements were resampled within each "
                "item. The conclusion holds for these items only.",
            )
        return ()

    def interval(self, confidence_level: float = 0.95) -> Interval:
        if not self.is_testable:
            return Interval(np.nan, np.nan)
        centres = [self, self.corrected()] if self.bias else [self]
        low, high = hull(*(centre._interval(confidence_level) for centre in centres))
        down, up = self.unseen
        # They may make a difference larger, but do not overrule the test of its sign.
        return Interval(
            low if low > 0 else min(low, self.value - down),
            high if high < 0 else max(high, self.value + up),
        )

    @property
    def _unseen_loss(self) -> float:
        """Near the ceiling, rare failures are most of what pipelines differ by."""
        if not (self.value > _NEAR_CEILING * self.bounds[1] and self.df > 0):
            return 0.0
        return self.value * _UNSEEN_LOSS * (1 - 0.025 ** (1 / (self.df + 1)))

    def _interval(self, level: float) -> Interval:
        low, high = np.isfinite(self.bounds)
        # Ratios of variances, which have only one bound, are the ones that outliers sway.
        if high and not low:
            ends = ratio_interval(self.value, self.deviations, self.df, level, self.bounds[1])
            return Interval(*map(float, ends))
        df = self.df_of_error if low != high else self.df
        return t_interval(self.value, self.standard_error, df, self.bounds, level)

    def __sub__(self, other: "Jackknife") -> "Jackknife":
        """The paired difference. What is only rounding becomes 0."""
        noise = rounding_error(self.value, self.bounds)
        with np.errstate(invalid="ignore"):
            both = np.append(self.replicates - other.replicates, self.value - other.value)
        both[np.abs(both) <= noise] = 0
        df, (low, high) = self.df, np.isfinite(self.bounds)
        if low != high and np.isfinite(both).all():  # outliers sway ratios of variances
            df = float(_effective_df(both[:-1] - both[:-1].mean(), df))
        # Like pipelines have a like bias, so all of a gap between their corrections may be noise.
        bias, doubt = self.bias - other.bias, (self.doubt - other.doubt) / BIAS_LEFT
        bias, doubt = (bias, doubt) if both.any() else (0, 0)
        return replace(
            self,
            value=float(both[-1]),
            replicates=both[:-1],
            df=df,
            bounds=UNBOUNDED,
            bias=bias,
            doubt=doubt,
            unseen=(0.0, 0.0) if other is self else (self._unseen_loss, other._unseen_loss),
        )

    def pvalue(self, alternative: Alternative = "two-sided") -> float:
        """Student's t test that the value is 0."""
        from scipy.special import stdtr

        if not self.is_testable:
            return np.nan
        if self.standard_error > 1e-11 * abs(self.value):
            t = self.value / self.standard_error
            less, greater = stdtr(self.df, t), stdtr(self.df, -t)
        else:  # every unit agrees, which is as much as a sign test could say
            unanimous = 0.5 ** (self.df + 1)
            less, greater = (unanimous if side > 0 else 1 for side in (-self.value, self.value))
        tails = {"less": less, "greater": greater, "two-sided": min(1, 2 * min(less, greater))}
        return float(tails[alternative])


def combination(jackknives: Sequence[Jackknife], weights: np.ndarray) -> Jackknife:
    """A weighted sum of values that come from the same units."""

    def total(name: str) -> Any:
        return weights @ np.array([getattr(jackknife, name) for jackknife in jackknives])

    sums = {name: total(name) for name in ("value", "replicates", "bias", "doubt")}
    return replace(jackknives[0], **sums)


def pooled(studies: Sequence[Jackknife], weights: np.ndarray) -> Jackknife:
    """The weighted mean of independent studies, with Satterthwaite's degrees of freedom."""
    if len(studies) == 1:
        return studies[0]
    shares = weights / weights.sum()
    value, bias, doubt = shares @ [(study.value, study.bias, study.doubt) for study in studies]
    replicates, groups, start = [], [], 0
    for share, study in zip(shares, studies, strict=True):
        replicates.append(value + share * (study.replicates - study.value))
        own = np.zeros(len(study.replicates), int) if study.groups is None else study.groups
        groups.append(start + own)
        start += own.max() + 1
    # A study's variance is taken as inversely proportional to its weight.
    df = 1 / np.sum(shares**2 / [max(study.df, 1) for study in studies])
    return replace(
        studies[0],
        value=float(value),
        replicates=np.concatenate(replicates),
        df=df,
        groups=np.concatenate(groups),
        bias=bias,
        doubt=doubt,
    )
