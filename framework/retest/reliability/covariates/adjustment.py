"""Residuals that are as independent as the measurements were.

Plain residuals are not: a fit takes some of each item's noise, which hides reliability, and a fit
to other items adds some, which makes it. So a few items are set aside, and the residuals of the
rest are rotated back to independence, as in Theil's (1965) BLUS residuals. What comes out is a
slightly smaller study without the covariates, and every test and interval applies to it as it is.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retest.data.design import Design, encode, group_sums, joint_codes, split_by
from retest.data.measurements import Measurements
from retest.errors import NotApplicableError
from retest.reliability.covariates.columns import numeric, regressors
from retest.utils.limits import check_values
from retest.utils.text import count, listing, natural_order
from retest.utils.threads import serial_blas

_ROUNDING = 1e-7
_FEWEST_LEFT = 3
_STANDS_OUT = 8  # times the square of a shift by chance
_MOST_OF_A_SHIFT = 0.2  # the share that covariates may explain, unless chance gives more
_FEWEST_TO_WEIGH = 3  # fewer features cannot tell a noisy measurement from an unusual one


class Adjustment:
    """Which items are set aside depends on the labels and covariates alone, so pipelines agree."""

    def __init__(
        self, data: Measurements, design: Design, names: Sequence[str], X: np.ndarray
    ) -> None:
        self.names, table = list(names), numeric(data, names)
        if not table.shape[1]:
            raise NotApplicableError(f"No covariate varies: {listing(names)}. Leave them out.")
        with serial_blas():
            means, shifts = _kept_groups(data, design, _basis(table))
            groups = np.hstack([means, shifts])
            fitted = _basis(_beside(regressors(table, data, design), groups))
            aside = _set_aside(fitted, design)
            self.set_aside = sorted(map(str, design.item_names[aside]), key=natural_order)
            self.rows = np.flatnonzero(~aside[design.items])
            """The measurements that are left to score."""
            self._require_enough(design)
            self.design, self._items = design.take(self.rows), design.items
            self._weights = _weights(_beside(X - X[0], np.hstack([groups, fitted])))
            self._prepare(*(self._weights * own for own in (table, means, shifts, fitted)))

    def _prepare(
        self, table: np.ndarray, means: np.ndarray, shifts: np.ndarray, fitted: np.ndarray
    ) -> None:
        rows, means = self.rows, _basis(means)
        shifts = _basis(_beside(shifts, means))
        self._groups = groups = np.hstack([means, shifts])
        self._fitted = _basis(_beside(fitted, groups))
        self._groups_left = _basis(groups[rows])
        # The rows that are left have too little variance along these axes.
        axes, lost, _ = np.linalg.svd(_beside(self._fitted[rows], self._groups_left), False)
        self._axes, self._gains = axes, 1 / np.sqrt(np.maximum(1 - lost**2, 1e-16)) - 1
        # From a feature to its coordinates along the groups, at equal covariates.
        self._to_groups = groups.T - (groups.T @ table) @ _inverse(_beside(table, groups))
        self._shifts = _beside(shifts[rows], _basis(means[rows]))

    def _require_enough(self, design: Design) -> None:
        left = design.take(self.rows).by_session if len(self.rows) else None
        if left is None or np.sum(left.sizes > 1) < _FEWEST_LEFT:
            raise NotApplicableError(
                f"Fitting {listing(self.names)} takes {len(self.set_aside):,} of the "
                f"{count(design.n_items, 'item')}, and {_FEWEST_LEFT} with repeats must be left to "
                "score. Each number takes an item, as does each group of a text but the first, "
                "and more if it changes between repeats. Use fewer covariates or more items."
            )

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """The adjusted `rows`. The mean, and the differences of sessions and strata, stay."""
        start, rows = X[0], self.rows
        X = X - start  # a constant feature is exactly 0
        X *= self._weights
        levels, sizes = self._to_groups @ X, np.linalg.norm(X, axis=0)
        both = np.hstack([self._groups, self._fitted])
        X -= both @ (both.T @ X)
        explained = np.linalg.norm(X, axis=0) < 1e-10 * sizes
        adjusted = _beside(X[rows], self._groups_left)
        adjusted += (self._axes * self._gains) @ (self._axes.T @ adjusted)
        if n_shifts := self._shifts.shape[1]:
            adjusted += self._shifts @ self._shift_noise(levels[-n_shifts:], adjusted)
        adjusted += self._groups[rows] @ levels
        adjusted /= self._weights[rows]
        # Of a copy of a covariate only rounding is left, which would look reliable.
        adjusted[:, explained] = adjusted[:, explained].mean(axis=0)
        return np.add(adjusted, start, out=adjusted)

    def _shift_noise(self, levels: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """What to add to the sessions' levels for their means to differ as in the smaller study.

        They come from all the items, so they agree too well, and that alone raises a value. But
        where covariates follow the sessions, they hold the error of the slopes, which lowers it.
        """
        design, shifts = self.design, self._shifts
        to_shifts, overlap = self._to_groups[-len(levels) :].T, shifts.T @ shifts
        n_shifts = _basis(shifts).shape[1]
        cells, items = (
            np.sum(group_sums(residuals, codes) ** 2 / np.bincount(codes)[:, None], axis=0)
            for codes in (design.cells, design.items)
        )
        df = max(len(design.n_runs) - design.n_items - n_shifts, 1)
        noise, squares = np.maximum(cells - items, 0) / df, np.sum(levels * (overlap @ levels), 0)
        signal = np.maximum(items / (design.n_items - 1) - noise, 0) / design.sizes.mean()
        by_item = group_sums(to_shifts, self._items)
        within, between = (np.sum(overlap * (own.T @ own)) for own in (to_shifts, by_item))
        by_chance = within * noise + between * signal
        return levels * (_rescaling(squares, by_chance, n_shifts * noise, df) - 1)

    def applied_to(self, data: Measurements) -> Measurements:
        values = self(data.values)
        left = replace(data, values=None).take(self.rows)
        return replace(left, values=values).noted(
            f"Took the linear effect of {listing(self.names)} out of each feature. That costs "
            f"{count(len(self.set_aside), 'item')}, used in the fit and not scored apart: "
            f"{listing(self.set_aside)}."
            if self.set_aside
            else f"The strata already account for {listing(self.names)}."
        )


def _rescaling(
    squares: np.ndarray, by_chance: np.ndarray, wanted: np.ndarray, df: int
) -> np.ndarray:
    """For each feature, the factor on its shifts that makes the chance part of `squares` `wanted`.

    That part is a share that the features have in common, unless a shift stands out. A feature's
    own share would tie its shifts to its noise, which the permutation test takes for signal.
    """
    factors, shifted = np.ones(len(squares)), (squares > 1e-20 * wanted) & (wanted > 0)
    if shifted.any():
        seen = squares[shifted] / by_chance[shifted] / (1 + 2 / df)  # about the mean of F
        usual = np.minimum(seen, _STANDS_OUT * max(float(np.median(seen)), 1)).mean()
        luck = np.minimum(1 / max(usual, 1), _STANDS_OUT / seen)
        factors[shifted] = 1 - luck * (1 - wanted[shifted] / by_chance[shifted])
    return np.sqrt(factors)


def _basis(columns: np.ndarray) -> np.ndarray:
    """Orthonormal, for columns no longer than about 1."""
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, lengths > _ROUNDING]


def _inverse(columns: np.ndarray) -> np.ndarray:
    vectors, lengths, turns = np.linalg.svd(columns, full_matrices=False)
    used = lengths > _ROUNDING
    return (turns[used].T / lengths[used]) @ vectors[:, used].T


def _beside(X: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What the basis does not explain."""
    return X - basis @ (basis.T @ X)


def _indicators(codes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(codes)
    check_values("The fit of covariates", len(codes) * len(sizes), bytes_each=64)
    return (codes[:, None] == np.arange(len(sizes))) / np.sqrt(sizes)


def _kept_groups(
    data: Measurements, design: Design, covariates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Bases of the strata's means and the sessions' shifts, which the fit allows for and keeps.

    A shift between sessions that is itself a covariate, such as a new scanner, is removed.
    """
    strata = np.zeros(len(design), int) if data.strata is None else encode(data.strata)[0]
    means = _indicators(strata)
    if design.shared_sessions is None:
        return means, means[:, :0]
    shifts = _basis(_beside(_indicators(joint_codes(strata, design.shared_sessions)), means))
    unexplained = _beside(shifts, _basis(_beside(covariates, means)))
    _, lengths, turns = np.linalg.svd(unexplained, full_matrices=False)
    if (kept := lengths > _ROUNDING).any():
        _require_apart(1 - lengths[kept].min() ** 2, covariates, shifts, design)
    return means, shifts @ turns[kept].T


def _require_apart(
    share: float, covariates: np.ndarray, shifts: np.ndarray, design: Design
) -> None:
    """The more of a shift the covariates explain, the more of their slopes' error it holds."""
    steady, steady_shifts = (
        np.sum(group_sums(basis, design.items) ** 2 / design.sizes[:, None])
        for basis in (covariates, shifts)
    )
    n_free = max(covariates.shape[1] - steady * (1 - steady_shifts / shifts.shape[1]), 1)
    # About the largest squared canonical correlation of unrelated columns.
    by_chance = (np.sqrt(n_free) + np.sqrt(shifts.shape[1])) ** 2 / len(design.n_runs)
    if share > max(_MOST_OF_A_SHIFT, 3 * by_chance):
        raise NotApplicableError(
            f"The covariates follow the sessions so closely (R² = {share:.2f}) that their effect "
            "cannot be told from a shift between sessions. To take out both, add the sessions' "
            "column to covariates=, and to categorical= if it holds numbers."
        )


def _weights(residuals: np.ndarray) -> np.ndarray:
    """A column that is 1, or less for a wild measurement, which a fit would spread."""
    squares = np.einsum("ij,ij->i", residuals, residuals)
    first, middle, third = np.quantile(squares, [0.25, 0.5, 0.75])
    fence = max(middle + 4 * (third - first), 2 * middle)
    if residuals.shape[1] < _FEWEST_TO_WEIGH or middle <= 1e-12 * squares.max():
        return np.ones((len(squares), 1))
    shares = np.where(squares > fence, middle / np.maximum(squares, fence), 1)
    return np.sqrt(np.maximum(shares, 1e-6))[:, None]


def _set_aside(fitted: np.ndarray, design: Design) -> np.ndarray:
    """A mask of a few items that alone could fix the fit: in turn, that with the most leverage."""
    aside, members = np.zeros(design.n_items, bool), split_by(design.items)
    n_open = fitted.shape[1]
    while n_open > 0:
        leverage = np.bincount(design.items, np.sum(fitted**2, axis=1)) / design.sizes
        most = np.flatnonzero(leverage > (1 - 1e-6) * leverage.max())
        item = min(most, key=lambda item: natural_order(str(design.item_names[item])))
        _, lengths, turns = np.linalg.svd(fitted[members[item]], full_matrices=False)
        fixed = turns[lengths > 1e-3 * lengths[0]]
        fitted = _beside(fitted.T, fixed.T).T
        aside[item], n_open = True, n_open - len(fixed)
    return aside
