"""Intervals and paired tests from leave-one-out values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

Alternative = Literal["two-sided", "greater", "less"]
Bounds = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)
_UNSEEN_LOSS = 0.25  # keeps the coverage when 1 to 3% of measurements are broken


class Interval(NamedTuple):
    low: float
    high: float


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
    unseen_loss: float = _UNSEEN_LOSS,
) -> Interval:
    """value ± t·SE, on the scale that stretches `bounds` to infinity: logit, log or plain.

    A sample of K = df + 1 units can miss a kind of failure that 1 − (α/2)^(1/K) of all units have,
    and its SE then says nothing of them. So the lower end for a share allows for that many units
    that lose `unseen_loss` of their score, or all of it if the estimate is exactly 1.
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
                ends[0] = min(ends[0], share * (1 - unseen_loss * (1 - sure)))
            else:
                ends = np.array([sure, 1] if share > 0.5 else [0, 1 - sure])
            ends = low + (high - low) * ends
        elif value < high < np.inf:
            # The log scale alone leaves the upper end too low when items are few.
            lower = high - (high - value) * np.exp(margin[1] / (high - value))
            ends = np.array([lower, min(value + margin[1], high)])
        elif value > low > -np.inf:
            ends = low + (value - low) * np.exp(margin / (value - low))
        else:
            ends = np.clip(value + margin, low, high)
    return Interval(float(ends[0]), float(ends[1]))


@dataclass(frozen=True, eq=False)
class Jackknife:
    """A value, and what it becomes with each sampling unit left out."""

    value: float
    replicates: np.ndarray
    unit: Literal["item", "measurement", "study"]
    df: float
    bounds: Bounds = UNBOUNDED
    groups: np.ndarray | None = None
    """Codes of fixed groups, if the units were sampled within such groups."""

    @cached_property
    def standard_error(self) -> float:
        """SE² = Σ over groups of (K − 1)/K · Σ(replicate − their mean)²."""
        if not np.isfinite(self.replicates).all():
            return np.nan
        return float(np.sqrt(np.sum(self._deviations**2)))

    @cached_property
    def _deviations(self) -> np.ndarray:
        groups = np.zeros(len(self.replicates), int) if self.groups is None else self.groups
        sizes = np.bincount(groups)[groups]
        spread = self.replicates - np.bincount(groups, self.replicates)[groups] / sizes
        return np.sqrt((sizes - 1) / sizes) * spread

    @property
    def caveats(self) -> tuple[str, ...]:
        if np.isnan(self.value):
            return ()
        if np.isinf(self.value):
            return ("The value is infinite, so it has no interval and cannot be compared.",)
        if np.isnan(self.standard_error):
            return (
                f"There is no interval or comparison, because leaving out one {self.unit} leaves "
                "the statistic without a finite value. More repeated items are needed.",
            )
        if self.unit == "measurement":
            return (
                "With two items none can be left out, so measurements were resampled within each "
                "item. The conclusion holds for these items only.",
            )
        return ()

    def interval(self, confidence_level: float = 0.95) -> Interval:
        low, high = np.isfinite(self.bounds)
        # Ratios of variances, which have only one bound, are the ones that outliers sway.
        df = min(self.df, self._effective_df) if low != high else self.df
        loss = 0 if self.unit == "study" else _UNSEEN_LOSS
        ends = t_interval(self.value, self.standard_error, df, self.bounds, confidence_level, loss)
        if high and not low and self.unit != "study" and self.standard_error > 0:
            return ends._replace(low=min(ends.low, self._low_with_one_more(confidence_level)))
        return ends

    def _low_with_one_more(self, confidence_level: float) -> float:
        """Had the sample one more unit like its worst, as in Fay and Feuer's gamma interval.

        Rare noisy units carry much of the noise, and a sample that is short of them looks tidy.
        """
        worst = float(self._deviations.max())
        error = float(np.hypot(self.standard_error, worst))
        return t_interval(self.value - worst, error, self.df, self.bounds, confidence_level).low

    @property
    def _effective_df(self) -> float:
        """Satterthwaite's, from the kurtosis: an SE that rests on a few units is itself unsure."""
        if not self.standard_error > 0:
            return self.df
        size, scaled = len(self.replicates), self._deviations / self.standard_error
        kurtosis = size * np.sum(scaled**4)
        return float(2 * size / (kurtosis - (size - 3) / (size - 1)))

    def __sub__(self, other: "Jackknife") -> "Jackknife":
        """The paired difference. What is only rounding becomes 0."""
        noise = rounding_error(self.value, self.bounds)
        with np.errstate(invalid="ignore"):
            both = np.append(self.replicates - other.replicates, self.value - other.value)
        both[np.abs(both) <= noise] = 0
        return replace(self, value=float(both[-1]), replicates=both[:-1], bounds=UNBOUNDED)

    def pvalue(self, alternative: Alternative = "two-sided") -> float:
        """Student's t test that the value is 0."""
        from scipy.special import stdtr

        if not (np.isfinite(self.value) and np.isfinite(self.standard_error) and self.df > 0):
            return np.nan
        if self.standard_error > 1e-11 * abs(self.value):
            t = self.value / self.standard_error
            less, greater = stdtr(self.df, t), stdtr(self.df, -t)
        else:  # every unit agrees, which is as much as a sign test could say
            unanimous = 0.5 ** (self.df + 1)
            less, greater = (unanimous if side > 0 else 1 for side in (-self.value, self.value))
        tails = {"less": less, "greater": greater, "two-sided": min(1, 2 * min(less, greater))}
        return float(tails[alternative])
