"""REML with the item as the only random effect. One decomposition serves every feature.

In the singular vectors of the adjusted item columns, the covariance is diagonal: residual + d·item,
with d a squared singular value. The likelihood is then a function of the ratio item/residual alone.
"""

import numpy as np

from retest.reliability.variance.blocks import summing
from retest.reliability.variance.likelihood import LEAST_RESIDUAL, Likelihood, column_basis
from retest.reliability.variance.reml import Fit

MOST_CELLS = 2**22
"""Of the matrix of rows × items."""
_SPACING = 0.4
_NEWTON_STEPS = 4


class OneWay:
    """Gives what `fit_each` gives, if the residual has degrees of freedom of its own."""

    def __init__(self, likelihood: Likelihood) -> None:
        items = likelihood.model.terms[0].codes
        sizes = np.bincount(items)
        self._basis, roots = column_basis(likelihood.adjusted(np.eye(len(sizes))[items]))
        _, first, self._groups, counts = np.unique(
            roots.round(10), return_index=True, return_inverse=True, return_counts=True
        )
        self._df = len(items) - likelihood.fixed.shape[1]
        # The last entries are for the directions within items.
        self._d = np.append(roots[first] ** 2, 0)[:, None]
        self._counts = np.append(counts, self._df - len(roots))
        units = likelihood.units
        item_units = units[np.unique(items, return_index=True)[1]]
        self._to_groups, self._to_items = summing(self._groups), summing(items)
        self._to_units, self._items_to_units = summing(units), summing(item_units)
        distinct, kinds = np.unique(sizes, return_inverse=True)
        self._sizes = distinct[:, None]
        self._unit_sizes = self._items_to_units @ np.eye(len(distinct))[kinds]

    def __call__(self, values: np.ndarray) -> Fit:
        projections = self._basis.T @ values
        between = self._to_groups @ projections**2
        sums = np.vstack([between, np.maximum(len(values) - between.sum(axis=0), 0)])
        ratio = self._ratio(sums)
        residual = (sums / (1 + ratio * self._d)).sum(axis=0) / self._df
        residual = np.maximum(residual, LEAST_RESIDUAL)
        item = ratio * residual
        # With no error, the best ratio lies beyond any grid.
        exact = sums[-1] <= LEAST_RESIDUAL * self._counts[-1]
        item[exact] = (between[:, exact] / self._d[:-1]).sum(axis=0) / len(projections)
        residual[exact] = LEAST_RESIDUAL

        variances = residual + item * self._d
        powers, weights = self._d.T ** [[2], [1], [0]], 0.5 / variances**2
        information = ((powers * self._counts) @ weights)[[[0, 1], [1, 2]]]
        squares = powers[1:] @ (sums * weights)
        projections *= (1 - residual / variances)[self._groups]
        errors = self._basis @ projections
        errors -= values
        by_item = self._to_items @ errors
        by_item **= 2
        errors **= 2
        seen = np.array([self._items_to_units @ by_item, self._to_units @ errors])
        seen *= 0.5 / residual**2
        of_mean = 0.5 / (residual + item * self._sizes)
        traces = np.array([self._sizes * of_mean, (self._sizes - 1) * 0.5 / residual + of_mean])
        return Fit(
            np.array([item, residual]), information, squares, seen, self._unit_sizes @ traces
        )

    def _ratio(self, sums: np.ndarray) -> np.ndarray:
        """The best of a grid, refined by Newton's method, in t = log(1 + ratio · typical d)."""
        d, counts, df = self._d, self._counts, self._df
        typical = d[:-1].mean()
        grid = np.arange(0, np.log(typical / LEAST_RESIDUAL) + 2 * _SPACING, _SPACING)
        spreads = 1 + d * np.expm1(grid) / typical
        # The deviance is df times the logarithm of this.
        misfits = sums.T @ (np.exp(counts @ np.log(spreads) / df) / spreads)
        t = grid[misfits.argmin(axis=1)]
        lowest, highest = np.maximum(t - _SPACING, 0), np.minimum(t + _SPACING, grid[-1])
        for _ in range(_NEWTON_STEPS):
            shrunk = 1 / (1 + d * (np.expm1(t) / typical))
            rates, parts = d * shrunk * (np.exp(t) / typical), sums * shrunk
            parts *= rates / parts.sum(axis=0)
            first, second = parts.sum(axis=0), np.einsum("gf,gf->f", parts, rates)
            slope = counts @ rates - df * first
            curvature = df * (2 * second - first**2) - counts @ rates**2 + slope
            t = np.clip(t - slope / np.maximum(curvature, 1e-12), lowest, highest)
        return np.expm1(t) / typical
