"""Intervals for sums and ratios of variance components.

The Cholesky factor R of the information turns the components into uncorrelated *mean squares*,
Rθ, each with the variance 1 and so 2(Rθ)² degrees of freedom. On a balanced design they are those
of ANOVA. Each gets chi-square limits, which hold however few levels a facet has, widened to those
of a jackknife over items or clusters, which need no normality. The distances to these limits then
add up as standard errors do.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import chdtri, fdtrc, stdtr, stdtrit

from retest.data.design import Design, effective_number
from retest.reliability.variance.reml import Fit

FEWEST_UNITS = 3
# Times the pull of the worst unit seen. In a ratio, an outlier raises both sides.
_NEXT_OUTLIER_IN_A_RATIO, _NEXT_OUTLIER_IN_A_SUM = 1.0, 2.0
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


class Uncertainty:
    """Features are the last axis throughout. With one feature, it may hold many weights instead.

    `n_features` is how many features the fit is worth if they are independent.
    """

    def __init__(
        self, fit: Fit, sampling: Sampling, confidence_level: float, n_features: float = 1.0
    ) -> None:
        self.components, self.sampling, self.level = fit.components, sampling, confidence_level
        self._item = len(fit.components) - len(fit.unit_squares)
        """The place of the item's component. Those that items share come before it."""
        self._n_features = n_features
        self._factor, self._inverse = _cholesky(fit.information)
        self._squares = _transformed(self._factor, fit.components)
        self._observed = self._for_squares(fit.squares)
        """The mean squares without the constraint that no component is negative."""
        pulls = self._pulls(fit)
        self._jackknife = np.einsum("juf,kuf->jkf", pulls, pulls)
        self._errors = np.sqrt(np.einsum("kkf->kf", self._jackknife))
        self._correlations = self._jackknife / (self._errors * self._errors[:, None] + 1e-300)
        self._worst = np.maximum(-pulls.min(axis=1), 0)

    def ratio(self, error: np.ndarray) -> np.ndarray:
        """The low and high end for item/(item + the components weighted by `error`).

        They are the ratios r at which a limit of item − r·(item + error) is 0, as in Fieller's
        method. A lower limit is concave in r and an upper one convex, so Newton's steps are safe.
        """
        top = self._inverse[self._item]
        bottom = top + self._for_squares(error)
        signal, total = (_dot(part, self._squares) for part in (top, bottom))
        ends, reach = [], self._reach(_NEXT_OUTLIER_IN_A_RATIO)
        for side in (-1, 1):
            ratio = signal / total
            for _ in range(_NEWTON_STEPS):
                margin, rates = self._margin(side * (top - ratio * bottom), *reach)
                slope = np.maximum(total + _dot(rates, bottom), 1e-9 * total)
                ratio = np.clip(ratio + (signal - ratio * total + side * margin) / slope, 0, 1)
            ends.append(ratio)
        return np.array(ends)

    def total(self, weights: np.ndarray) -> np.ndarray:
        """The low and high end for a weighted sum of the components."""
        parts = self._for_squares(weights)
        value, reach = _dot(parts, self._squares), self._reach(_NEXT_OUTLIER_IN_A_SUM)
        ends = [value + side * self._margin(side * parts, *reach)[0] for side in (-1, 1)]
        return np.maximum(ends, 0)

    def pvalues(self) -> np.ndarray:
        """That the item's component is 0: Satterthwaite's F test, and a guarded one.

        Skewed data fatten the far tail of F, where a correction for many tests looks. The guarded
        test also needs the jackknife's t test of log F.
        """
        item = self._item
        finer = -self._inverse[item, item + 1 :] * self._factor[item, item]
        chance = _dot(finer, self._squares[item + 1 :])
        df = 2 * np.array([self._squares[item] ** 2, chance**2 / _dot(finer, finer)])
        ratio = np.maximum(self._observed[item] / chance, 0)
        plain = fdtrc(*np.maximum(df / self.sampling.items_per_unit, 1), ratio)
        rates = np.vstack([1 / self._squares[item], -finer / chance])
        error = np.sqrt(np.abs(_dot(rates, _transformed(self._jackknife, rates))))
        return np.array([plain, np.fmax(plain, stdtr(self.sampling.df, -np.log(ratio) / error))])

    @cached_property
    def covariance(self) -> np.ndarray:
        """Of one fit's components: the jackknife's, or that for normal data where that is more."""
        of_squares, own = np.eye(len(self._squares)), self._jackknife[..., 0].copy()
        np.fill_diagonal(own, np.maximum(np.diag(own), 1 / self._n_features))
        of_squares[self._item :, self._item :] = own
        return self._inverse[..., 0] @ of_squares @ self._inverse[..., 0].T

    def _for_squares(self, weights: np.ndarray) -> np.ndarray:
        """From weights of the components, those of the mean squares that give the same sum."""
        return _transformed(self._inverse.swapaxes(0, 1), weights)

    def _margin(
        self, weights: np.ndarray, down: np.ndarray, up: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How far a weighted sum of mean squares may lie above its estimate, and the gradient.

        Correlations between them are noisy, so they count only if they widen the margin.
        """
        reach = np.where(weights > 0, up, down)
        parts = weights * reach
        own = parts[self._item :]
        linked, partners = _transformed(self._correlations, own), parts.copy()
        partners[self._item :] = np.where(_dot(own, linked) > _dot(own, own), linked, own)
        margin = np.sqrt(_dot(parts, partners))
        return margin, partners * reach / margin

    def _pulls(self, fit: Fit) -> np.ndarray:
        """The jackknife's deviations of the mean squares with the item: terms × units × features.

        Each is a sum over units. Without one, it is scaled up by that unit's expected share.
        """
        item = self._item
        to_squares = self._inverse[item:, item:].swapaxes(0, 1)
        pulls = _transformed(to_squares, fit.unit_squares)
        shares = _transformed(to_squares, fit.unit_expectations)
        expected = shares.sum(axis=1, keepdims=True)
        shares /= expected
        pulls -= shares * pulls.sum(axis=1, keepdims=True)
        # The mean and the covariates take degrees of freedom that the expectations leave in.
        lost = np.clip(expected / self._squares[item:, None], 1, 3)
        pulls *= lost * np.sqrt(1 - 1 / self.sampling.n_units)
        np.clip(shares, 0, 0.9, out=shares)
        shares -= 1
        pulls /= shares
        return pulls

    def _reach(self, next_outlier: float) -> tuple[np.ndarray, np.ndarray]:
        """How far each true mean square may lie below and above its estimate."""
        item, sampling = self._item, self.sampling
        shared, own = slice(item), slice(item, None)
        size = np.maximum(self._squares, np.sqrt(0.5))  # One degree of freedom at the least.
        log_df = np.log(2 * size**2)
        log_df[own] += np.log(self._n_features)
        low, high = (np.exp(np.interp(log_df, _LOG_DF, y)) for y in _chi_square_limits(self.level))

        # Rare, large values carry much of a variance, and a sample that is short of them looks
        # tidy. So the upper limit allows for one more unit, as bad as the worst or worse.
        t, error = stdtrit(sampling.df, (1 + self.level) / 2), self._errors / size[own]
        unseen = next_outlier * self._worst / size[own]
        above = np.minimum(unseen + t * np.hypot(error, unseen), 10)
        low[own] = np.minimum(low[own], np.exp(-t * error))
        high[own] = np.maximum(high[own], np.exp(above)) * (1 + sampling.most_bias)

        # The upper limit for a few levels is huge, so it starts from what they really showed.
        high[shared] *= 1 + (self._observed - self._squares)[shared] / size[shared]
        # Related items may add noise of their own to a facet's mean square.
        noise = np.abs(_transformed(self._factor[shared, own], self.components[own]))
        low[shared] -= (sampling.items_per_unit - 1) * noise / size[shared]
        return size * (1 - np.maximum(low, 0)), size * np.maximum(high - 1, 0)


@cache
def _chi_square_limits(level: float) -> tuple[np.ndarray, np.ndarray]:
    df, tail = np.exp(_LOG_DF), (1 - level) / 2
    return np.log(df / chdtri(df, tail)), np.log(df / chdtri(df, 1 - tail))


def _transformed(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("jk...,k...->j...", matrices, vectors)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("k...,k...->...", left, right)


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
