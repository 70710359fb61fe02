"""Intervals for sums and ratios of variance components.

The Cholesky factor R of the information turns the components into uncorrelated *mean squares*,
Rθ, each with the variance 1 and so 2(Rθ)² degrees of freedom. On a balanced design they are those
of ANOVA. Their chi-square limits give an interval for normal data, however few levels a facet has.
It is widened to hold a jackknife's, over items or clusters, which needs no normality.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtrc, stdtrit

from retest.data.design import Design, effective_number
from retest.inference.jackknife import ratio_interval
from retest.reliability.variance.reml import Fit

FEWEST_UNITS = 3
_NEXT_OUTLIER = 1.5  # as in ratio_interval
_NEWTON_STEPS = 6
_LOG_DF = np.linspace(0, 25, 2001)


@dataclass(frozen=True)
class Sampling:
    """How the independent units of a design were drawn."""

    n_units: int
    df: float
    """Of the jackknife: the effective number of units that have repeats, less one."""
    items_per_unit: float
    most_bias: float
    """The share by which a mean square falls short if the items of a cluster are copies."""

    @classmethod
    def of(cls, design: Design) -> "Sampling":
        members = np.bincount(design.unit_of_item)
        repeats = np.bincount(design.unit_of_item, design.sizes - 1)
        effective, n_items = effective_number(members), design.n_items
        bias = (1 - 1 / n_items) / (1 - 1 / max(effective, 1.5)) - 1
        return cls(len(members), max(effective_number(repeats) - 1, 1), n_items / effective, bias)


class _Reach(NamedTuple):
    """How far each true mean square may lie from its estimate."""

    down: np.ndarray
    up: np.ndarray

    def above(self, weights: np.ndarray) -> np.ndarray:
        """Each mean square's part in raising their weighted sum."""
        return weights * np.where(weights > 0, self.up, -self.down)


@cache
def _chi_square_limits(level: float) -> tuple[np.ndarray, np.ndarray]:
    df, tail = np.exp(_LOG_DF), (1 - level) / 2
    return np.log(df / chdtri(df, tail)), np.log(df / chdtri(df, 1 - tail))


def _transformed(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("jk...,k...->j...", matrices, vectors)


class Uncertainty:
    """Features are the last axis throughout. With one feature, it may hold many `weights` instead.

    `n_features` is how many independent features a fit to several would be worth.
    """

    def __init__(
        self, fit: Fit, sampling: Sampling, confidence_level: float, n_features: float = 1.0
    ) -> None:
        self.fit, self.sampling, self.level = fit, sampling, confidence_level
        self.item = len(fit.components) - len(fit.unit_squares)
        """The place of the item's component. Those that items share come before it."""
        self._n_features = n_features
        self._factor, self._inverse = _cholesky(fit.information)
        self._squares = _transformed(self._factor, fit.components)
        self._observed = _transformed(self._inverse.swapaxes(0, 1), fit.squares)
        """The mean squares without the constraint that no component is negative."""

    def ratio(self, error: np.ndarray) -> np.ndarray:
        """The low and high end for item/(item + the sum of the components weighted by `error`)."""
        top = self._inverse[self.item]
        bottom = top + _transformed(self._inverse.swapaxes(0, 1), error)
        signal, total = (np.sum(part * self._squares, axis=0) for part in (top, bottom))
        value = signal / total
        left_out = self._pull(bottom) + total
        np.maximum(left_out, 1e-9 * total, out=left_out)
        np.divide(self._pull(top) + signal, left_out, out=left_out)
        np.maximum(left_out, -1, out=left_out)
        robust = ratio_interval(value, self._deviations(left_out), self.sampling.df, self.level)
        normal = [_fieller(top, bottom, self._squares, reach) for reach in self._reaches]
        ends = _widened(value, normal[0], normal[-1], robust)
        return np.clip(ends + self._bias((top - value * bottom) / total), 0, 1)

    def total(self, weights: np.ndarray) -> np.ndarray:
        """The low and high end for a weighted sum of the components."""
        parts = _transformed(self._inverse.swapaxes(0, 1), weights)
        terms = parts * self._squares
        value = terms.sum(axis=0)
        normal = [
            np.array([value - _norm(reach.above(-parts)), value + _norm(reach.above(parts))])
            for reach in self._reaches
        ]
        deviations = self._deviations(self._pull(parts))
        error, t = _norm(deviations), stdtrit(self.sampling.df, (1 + self.level) / 2)
        # A sample that is short of the rare, large values looks tidy, so allow for one more.
        unseen = _NEXT_OUTLIER * np.array([deviations.max(axis=0), -deviations.min(axis=0)])
        margins = unseen + t * np.hypot(error, unseen)
        # What is added is taken on the log scale. What is taken away may grow as much.
        added = np.maximum(terms[self.item :], 0).sum(axis=0) + 1e-300
        taken = np.maximum(-terms[self.item :], 0).sum(axis=0)
        down = added * -np.expm1(-t * error / added)
        down = np.where(taken > 0, np.maximum(down, margins[0]), down)
        up = np.maximum(margins[1], added * np.expm1(np.minimum(margins[1] / added, 3)))
        ends = _widened(value, normal[0], normal[-1], np.array([value - down, value + up]))
        return np.maximum(ends + self._bias(parts), 0)

    def pvalue(self) -> np.ndarray:
        """Satterthwaite's F test that the item's component is 0."""
        item = self.item
        finer = -self._inverse[item, item + 1 :] * self._factor[item, item]
        chance = np.sum(finer * self._squares[item + 1 :], axis=0)
        df = 2 * np.array([self._squares[item] ** 2, chance**2 / np.sum(finer**2, axis=0)])
        ratio = np.maximum(self._observed[item] / chance, 0)
        return fdtrc(*np.maximum(df / self.sampling.items_per_unit, 1), ratio)

    @cached_property
    def covariance(self) -> np.ndarray:
        """Of one fit's components: the jackknife's, raised to that of normal data where it is less."""
        item, deviations = self.item, self._deviations(self._pulls.swapaxes(0, 1)[..., 0].copy())
        of_squares, own = np.eye(len(self._squares)), deviations.T @ deviations
        np.fill_diagonal(own, np.maximum(np.diag(own), 1 / self._n_features))
        of_squares[item:, item:] = own
        return self._inverse[..., 0] @ of_squares @ self._inverse[..., 0].T

    @cached_property
    def _reaches(self) -> list[_Reach]:
        """For normal data; and, if that differs, with what the items share taken as known."""
        item, size = self.item, np.maximum(self._squares, np.sqrt(0.5))
        log_df = np.log(2 * size**2)
        log_df[item:] += np.log(self._n_features)
        low, high = (np.exp(np.interp(log_df, _LOG_DF, y)) for y in _chi_square_limits(self.level))
        full = _Reach(size * (1 - low), size * (high - 1))
        if not item:
            return [full]
        # The upper limit of a few levels' variance is huge. Start it from what they really showed.
        seen = np.clip(self._observed[:item] - self._squares[:item] + size[:item], 0, None)
        full.up[:item] = np.maximum(seen * high[:item] - size[:item], 0)
        is_own = np.arange(len(size))[:, None] >= item
        return [full, _Reach(full.down * is_own, full.up * is_own)]

    @cached_property
    def _pulls(self) -> np.ndarray:
        """How the mean squares that hold the item change without each unit: terms × units × features.

        Each is a sum over units, which is scaled up by the share of it that the unit should have.
        """
        item = self.item
        to_squares = self._inverse[item:, item:].swapaxes(0, 1)
        seen = _transformed(to_squares, self.fit.unit_squares)
        shares = _transformed(to_squares, self.fit.unit_expectations)
        expected = shares.sum(axis=1, keepdims=True)
        shares /= expected
        # The mean and the covariates take degrees of freedom that the expectations leave in.
        lost = np.clip(expected / self._squares[item:, None], 1, 3)
        seen -= shares * seen.sum(axis=1, keepdims=True)
        np.clip(shares, 0, 0.9, out=shares)
        shares -= 1
        seen /= shares
        seen *= lost
        return seen

    def _pull(self, weights: np.ndarray) -> np.ndarray:
        return np.einsum("k...,ku...->u...", weights[self.item :], self._pulls)

    def _deviations(self, left_out: np.ndarray) -> np.ndarray:
        """As in `Jackknife`, in place."""
        left_out -= left_out.mean(axis=0)
        left_out *= np.sqrt(1 - 1 / len(left_out))
        return left_out

    def _bias(self, weights: np.ndarray) -> np.ndarray:
        """How far down and up a weighted sum of mean squares may be off because items are related.

        Related items leave their own mean squares short, and add noise to those of the facets.
        """
        item, sampling = self.item, self.sampling
        up, down = sampling.most_bias * self._squares, np.zeros_like(self._squares)
        noise = _transformed(self._factor[:item, item:], self.fit.components[item:])
        up[:item], down[:item] = 0, (sampling.items_per_unit - 1) * np.abs(noise)
        reach = _Reach(np.minimum(down, np.abs(self._squares)), np.abs(up))
        return np.array([-reach.above(-weights).sum(axis=0), reach.above(weights).sum(axis=0)])


def _norm(parts: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("k...,k...->...", parts, parts))


def _cholesky(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upper factor and its inverse. Unlike LAPACK's, one bad feature spoils only itself."""
    size, factor, inverse = len(matrices), np.zeros_like(matrices), np.zeros_like(matrices)
    for row in range(size):
        rest = matrices[row, row:] - np.sum(factor[:row, row, None] * factor[:row, row:], axis=0)
        factor[row, row:] = rest / np.sqrt(rest[0])
    for row in reversed(range(size)):
        inverse[row, row] = 1
        inverse[row] -= np.sum(factor[row, row + 1 :, None] * inverse[row + 1 :], axis=0)
        inverse[row] /= factor[row, row]
    return factor, inverse


def _fieller(top: np.ndarray, bottom: np.ndarray, squares: np.ndarray, reach: _Reach) -> np.ndarray:
    """The ratios ρ at which a limit of (top − ρ·bottom)·squares is 0.

    A lower limit is concave in ρ and an upper one convex, so Newton's method does not overshoot.
    """
    signal, total = np.sum(top * squares, axis=0), np.sum(bottom * squares, axis=0)
    ends = []
    for side in (-1, 1):
        ratio = signal / total
        for _ in range(_NEWTON_STEPS):
            weights = side * (top - ratio * bottom)
            distances = np.where(weights > 0, reach.up, reach.down) ** 2 * weights
            margin = np.sqrt(np.sum(distances * weights, axis=0))
            slope = np.maximum(total + np.sum(distances * bottom, axis=0) / margin, 1e-9 * total)
            ratio = np.clip(ratio + (signal - ratio * total + side * margin) / slope, 0, 1)
        ends.append(ratio)
    return np.array(ends)


def _widened(
    value: np.ndarray, normal: np.ndarray, of_items: np.ndarray, robust: np.ndarray
) -> np.ndarray:
    """The normal interval, plus what the jackknife finds beyond the items' part in it."""
    beyond = np.maximum((robust - value) ** 2 - (of_items - value) ** 2, 0)
    return value + np.array([[-1], [1]]) * np.sqrt((normal - value) ** 2 + beyond)
