"""The intraclass correlation of the first principal component."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from retest.interfaces import (
    BRIDGEFORD,
    Design,
    Details,
    Prepared,
    PreparedStatistic,
    Statistic,
    group_sums,
    map_threads,
    serial_blas,
)
from retest_plugins.distances._gram import whole_gram
from retest_plugins.statistics._anova import Anova, Squares
from retest_plugins.statistics._downdate import leading_without

_DIRECT = 48  # up to this size a full eigendecomposition beats an iterative one
_BATCH_CELLS = 2**18


@dataclass(frozen=True)
class PICC(PreparedStatistic):
    """ICC(1,1) of the first principal component of the centred, unscaled features."""

    name = "picc"
    title = "PICC"
    definition = "the ICC(1,1) of the first principal component of the centred, unscaled features"
    bounds = (-np.inf, 1.0)
    reference = BRIDGEFORD
    needs = "features"
    undefined_when = "the measurements do not vary"

    def chance(self, design: Design) -> float:
        return 0.0

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        return sizes - 1

    def held_out(self) -> Statistic:
        return _HeldOut()

    def prepare(self, data: np.ndarray, design: Design) -> Prepared:
        return _Component(self, data, design)


@dataclass(frozen=True)
class _HeldOut(PICC):
    def prepare(self, data: np.ndarray, design: Design) -> Prepared:
        return _Component(self, data, design).in_form(self)


class _Scores(Prepared):
    """ICC(1,1) of a score per measurement."""

    @cached_property
    def anova(self) -> Anova:
        return Anova(self.data[:, None], self.design)

    @cached_property
    def value(self) -> float:
        return self.anova.squares.icc(1).item()

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        return self.anova.permuted(orders).icc(1)[:, 0]


class _HeldOutScores(_Scores):
    """An item moves its own scores, and at least as much the others', through their axes."""

    def without_items(self) -> np.ndarray:
        return self._widened(self.anova.without(self.design.items))

    def without_measurements(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):  # an item may have no repeat
            return self._widened(self.anova.without_measurements())

    def _widened(self, squares: Squares) -> np.ndarray:
        return self.value + 1.6 * (squares.icc(1)[:, 0] - self.value)


def _leading(scatter: np.ndarray) -> np.ndarray:
    from scipy.sparse.linalg import eigsh

    if len(scatter) <= _DIRECT or not scatter.any():
        return np.linalg.eigh(scatter)[1][:, -1]
    start = np.random.default_rng(0).normal(size=len(scatter))
    return eigsh(scatter, 1, which="LA", v0=start, tol=1e-13)[1][:, 0]


class _Refits(NamedTuple):
    """On the axis that the other units give."""

    values: np.ndarray
    """Of the others, for each unit."""
    scores: np.ndarray
    """Of each row, when its own unit is the one left out."""


class _Component(Prepared):
    """Permutations keep the component. The jackknife finds it afresh, by a low-rank downdate."""

    def __init__(self, statistic: Statistic, X: np.ndarray, design: Design) -> None:
        super().__init__(statistic, X, design)
        self.is_wide = X.shape[1] > len(X)
        self.centred = X - X[0]
        self.centred -= self.centred.mean(axis=0)
        self.scatter = whole_gram(self.centred if self.is_wide else self.centred.T)
        with serial_blas():
            axis = _leading(self.scatter)
            scores = self.scatter @ axis if self.is_wide else self.centred @ axis
        self.scores = _Scores(statistic, scores, design)

    @cached_property
    def value(self) -> float:
        return self.scores.value

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        return self.scores.permuted(orders)

    def in_form(self, statistic: Statistic) -> Prepared:
        return _HeldOutScores(statistic, self._by_unit.scores, self.design)

    def without_items(self) -> np.ndarray:
        if self.design.clusters is None:
            return self._by_unit.values
        return self._refits(self.design.items).values

    def without_clusters(self) -> np.ndarray:
        return self._by_unit.values

    def without_measurements(self) -> np.ndarray:
        return self._refits(np.arange(len(self.design))).values

    @cached_property
    def _by_unit(self) -> _Refits:
        return self._refits(self.design.units)

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvalues, falling, and the rows' coordinates on those axes."""
        with serial_blas():
            values, vectors = np.linalg.eigh(self.scatter)
        values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1].copy()
        if self.is_wide:
            return values, vectors * np.sqrt(values)
        blocks = np.array_split(self.centred, 1 + self.centred.size // _BATCH_CELLS)
        return values, np.vstack(map_threads(lambda rows: rows @ vectors, blocks, "Components"))

    def _refits(self, units: np.ndarray) -> _Refits:
        """A unit is whole items, or one measurement."""
        design, (variances, coordinates) = self.design, self._spectrum
        sizes = design.sizes[design.items]
        means = group_sums(coordinates, design.items) / design.sizes[:, None]
        residuals = coordinates - means[design.items]
        scatter_within = whole_gram(residuals.T)
        is_row = units.max() + 1 == len(design)
        scores, (total, within) = np.empty(len(design)), np.empty((2, units.max() + 1))

        def work(rows: np.ndarray) -> None:
            """`rows` has a row per unit."""
            own, unit = coordinates[rows], units[rows[:, 0]]
            mean_moves = own.sum(axis=1, keepdims=True) / np.sqrt(len(design) - rows.shape[1])
            total[unit], axes = leading_without(variances, np.hstack([own, mean_moves]))
            scores[rows] = np.einsum("urj,uj->ur", own, axes)
            lost = np.einsum("urj,uj->ur", residuals[rows], axes) ** 2
            if is_row:
                lost *= sizes[rows] / np.maximum(sizes[rows] - 1, 1)
            within[unit] = np.einsum("uj,uj->u", axes @ scatter_within, axes) - lost.sum(axis=1)

        batches = [
            batch
            for rows in Design.of(units).members
            for batch in np.array_split(
                rows, min(len(rows), 1 + rows.size * len(variances) // _BATCH_CELLS)
            )
        ]
        map_threads(work, batches, "Jackknife")
        within = np.where(within > 1e-14 * total, within, 0)
        rows = len(design) - np.bincount(units)
        items = design.n_items - np.bincount(units, sizes == 1 if is_row else 1 / sizes).round()
        sizes2 = sizes.sum() - np.bincount(units, 2 * sizes - 1 if is_row else sizes)
        values = Squares(rows, items, sizes2, total - within, within).icc(1)
        scorable = (items > 1) & (rows > items)
        for unit in np.flatnonzero(scorable & (total < 1e-8 * variances[0])):  # it was all of it
            rest = np.flatnonzero(units != unit)
            values[unit] = _Component(self.statistic, self.data[rest], design.take(rest)).value
        return _Refits(np.where(scorable, values, np.nan), scores)

    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        variances = self._spectrum[0]
        if not variances[0]:
            return Details()
        tied = len(variances) > 1 and variances[1] > (1 - 1e-9) * variances[0]
        warning = "The two largest components have equal variance, so PICC is not unique."
        return Details(
            {"variance_explained": variances[0] / variances.sum()}, notes=(warning,) * int(tied)
        )
