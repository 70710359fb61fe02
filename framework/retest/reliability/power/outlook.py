"""Interval width and power of future studies, each with the range that the pilot leaves open."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri, ndtr, ndtri, stdtrit

from retest.inference.jackknife import BIAS_LEFT, Bounds, t_interval
from retest.reliability.power.precision import Precision

Ranged = tuple[np.ndarray, np.ndarray, np.ndarray]
"""At the planning value; lowest; highest."""
_INSIDE, _NEAR_THE_TOP = 1e-9, 1e-4
_STEPS = 12
_LOWER, _UPPER = 0, 1


@dataclass(frozen=True)
class Outlook:
    """A value, and its estimates in designs of `items` × `repeats`."""

    value: float
    limits: Bounds
    """Where the pilot's interval puts the true value."""
    bounds: Bounds
    precision: Precision
    pilot_df: float
    """Of its standard error. Infinite if the value is assumed."""
    items: np.ndarray
    repeats: np.ndarray
    confidence_level: float
    pilot_bias: float = 0.0
    """What is already in the value."""
    shift: float = 0.0
    """From the value at the pilot's size to that at these designs'."""
    error_factor: float = 1.0

    def width(self) -> Ranged:
        """The range joins two doubts: where the value lies, and how large its variance is."""
        width, *ends = (self._width(value) for value in self._values)
        if np.isinf(self.pilot_df):
            return width, width, width
        down, up = self._log_doubts
        less, more = np.log(np.sort([width, *ends], axis=0)[[0, -1]] / width)
        widest = np.maximum(width, self.bounds[1] - max(self.bounds[0], -1))
        high = np.minimum(width * np.exp(np.hypot(more, up)), widest)
        return width, width / np.exp(np.hypot(less, down)), high

    def power_above_chance(self, chance: float, null_sd: np.ndarray) -> Ranged:
        """Of the one-sided permutation test, whose null is taken as normal."""

        def power(value: float) -> np.ndarray:
            gain = max(value - chance, 0)
            share = min(gain / (self.value - chance), 1) if self.value > chance else 0
            error = null_sd + share * (self._error - null_sd)
            return ndtr((gain - ndtri(self.confidence_level) * null_sd) / error)

        return _ranged(*map(power, self._values))

    def power_above(self, threshold: float) -> Ranged:
        """The chance that the whole interval lies above the threshold.

        Near the top, power stops rising with the value, so a smaller error than the pilot's counts.
        """
        planned, low, high = _ranged(*self._powers_above(threshold))
        if np.isinf(self.pilot_df):
            return planned, low, high
        steadier = replace(self, error_factor=np.exp(-self._log_doubts[0]))
        return planned, low, np.max([high, *steadier._powers_above(threshold)], axis=0)

    def _powers_above(self, threshold: float) -> list[np.ndarray]:
        designs = range(len(self.items))
        needed = _stretched(
            np.array([self._lowest_to_clear(threshold, d) for d in designs]), self.bounds
        )
        perfect_clears = self._perfect_intervals()[:, 0] > threshold

        def power(value: float) -> np.ndarray:
            error = self._error * self._scale(value) * _slope(value, self.bounds)
            drift = (self._biases[0] - self.pilot_bias) * self._scale(value)
            estimate = _stretched(value, self.bounds) + drift * _slope(value, self.bounds)
            found = self._passes((estimate - needed) / error)
            return found + self._perfect_share(value) * (perfect_clears - found)

        return list(map(power, self._values))

    def power_nonzero(self) -> Ranged:
        """Of the two-sided t test of a difference."""

        def power(value: float) -> np.ndarray:
            shifts = np.outer([1, -1], value / self._error)
            return self._passes(shifts - self._critical).sum(axis=0)

        planned, low, high = _ranged(*map(power, self._values))
        # Without a difference, the test may reject less often than its level.
        return planned, low * (np.prod(self._limits) > 0), high

    @property
    def _limits(self) -> Bounds:
        """The shift is itself an estimate, so they also hold half of it."""
        (low, high), shifts = self.limits, (self.shift, self.shift / 2)
        return low + min(shifts), min(high + max(shifts), self.bounds[1])

    @property
    def _values(self) -> np.ndarray:
        """The planning value first. A perfect score has a wide interval, so width and power turn
        back near the top, and their extremes may lie between the limits."""
        (low, high), top, between = self._limits, self.bounds[1], np.array([])
        if low < high and low < top < np.inf:
            between = top - np.geomspace(top - low, max(top - high, _NEAR_THE_TOP), _STEPS)[1:-1]
        values = [self.value + self.shift, low, high, *np.clip(between, low, high)]
        return np.clip(values, self.bounds[0] + _INSIDE, top - _INSIDE)

    @property
    def _log_doubts(self) -> np.ndarray:
        """Of the pilot's standard error over the true one: the most, and the least."""
        tail = (1 - self.confidence_level) / 2
        return np.log(chdtri(self.pilot_df, [tail, 1 - tail]) / self.pilot_df) / 2

    @cached_property
    def _error(self) -> np.ndarray:
        return self.error_factor * self.precision.standard_error(self.items, self.repeats)

    @cached_property
    def _biases(self) -> np.ndarray:
        return self.precision.bias_and_doubt(self.items, self.repeats)

    @cached_property
    def _df(self) -> np.ndarray:
        return self.precision.grouping.units(self.items) - 1

    @cached_property
    def _critical(self) -> np.ndarray:
        return stdtrit(self._df, (1 + self.confidence_level) / 2)

    def _passes(self, lead: np.ndarray) -> np.ndarray:
        """For a lead over the critical value, in standard errors that are themselves estimated."""
        return ndtr(lead / np.sqrt(1 + self._critical**2 / (2 * self._df)))

    def _scale(self, value: float) -> float:
        """An error shrinks towards a bound, a little more slowly than the distance to it."""
        return (_slope(self.value, self.bounds) / _slope(value, self.bounds)) ** 0.8

    @cached_property
    def _margin_factors(self) -> list[np.ndarray]:
        return list(map(self.precision.margin_factors, self.items, self.repeats))

    def _end(self, estimate: float, design: int, side: int) -> float:
        """One end of the interval that this estimate would get."""
        scale, df, level = self._scale(estimate), self._df[design], self.confidence_level
        bias, doubt = self._biases[:, design] * scale
        error = np.hypot(self._error[design] * scale * self._margin_factors[design][side], doubt)
        if bias > 0 if side == _LOWER else bias < 0:
            estimate = min(estimate - bias, self.bounds[1] - _INSIDE)
            error = np.hypot(error, BIAS_LEFT * bias)
        end = t_interval(estimate, error, df, self.bounds, level)[side]
        is_ratio = np.isinf(self.bounds[0]) and np.isfinite(self.bounds[1])
        return max(end, min(estimate, -1)) if is_ratio else end

    def _lowest_to_clear(self, threshold: float, design: int) -> float:
        """By bisection. If no estimate clears it, the highest."""
        low, top = threshold, self.bounds[1]
        high = threshold + 100 * self._error[design] if np.isinf(top) else top - _INSIDE
        for _ in range(24):
            middle = (low + high) / 2
            clears = self._end(middle, design, _LOWER) > threshold
            low, high = (low, middle) if clears else (middle, high)
        return high

    def _width(self, value: float) -> np.ndarray:
        designs = range(len(self.items))
        usual = np.array(
            [self._end(value, d, _UPPER) - self._end(value, d, _LOWER) for d in designs]
        )
        return usual + self._perfect_share(value) * (
            np.ptp(self._perfect_intervals(), axis=1) - usual
        )

    def _perfect_share(self, value: float) -> np.ndarray:
        """How often a study scores the top value: its log scales with the distance from the top."""
        if not self.precision.flawless:
            return np.zeros(len(self.items))
        nearness = (self.bounds[1] - value) / (self.bounds[1] - self.value)
        return self.precision.flawless ** (self.items * self.repeats * nearness)

    def _perfect_intervals(self) -> np.ndarray:
        top = self.bounds[1] if np.isfinite(self.bounds[1]) else self.value
        return np.array(
            [t_interval(top, 0, df, self.bounds, self.confidence_level) for df in self._df]
        )


def _ranged(*powers: np.ndarray) -> Ranged:
    return powers[0], np.min(powers, axis=0), np.max(powers, axis=0)


def _stretched(value: np.ndarray | float, bounds: Bounds) -> np.ndarray | float:
    """The scale on which estimates are nearly normal: logit, log or plain."""
    low, high = bounds
    if np.isinf(low) and np.isinf(high):
        return value
    return np.log(1 if np.isinf(low) else value - low) - np.log(
        1 if np.isinf(high) else high - value
    )


def _slope(value: float, bounds: Bounds) -> float:
    return 1 / (value - bounds[0]) + 1 / (bounds[1] - value) or 1.0
