"""The intraclass correlation of the first principal component."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from retest.interfaces import (
    BRIDGEFORD,
    Design,
    Details,
    Prepared,
    PreparedStatistic,
    Statistic,
    progress,
    serial_blas,
    split_by,
)
from retest_plugins.statistics._anova import Anova

_DIRECT = 48  # up to this size a full eigendecomposition beats an iterative one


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
        scores = _Component(self, data, design).held_out_scores()
        return _HeldOutScores(self, scores, design)


class _HeldOutScores(Prepared):
    """An item moves its own scores, and at least as much the others', through their axes."""

    @cached_property
    def value(self) -> float:
        return _icc(self.data, self.design.items)

    def _without(self, units: np.ndarray) -> np.ndarray:
        rests = (units != unit for unit in range(units.max() + 1))
        values = np.array([_icc(self.data[rest], self.design.items[rest]) for rest in rests])
        return self.value + 1.6 * (values - self.value)


def _leading(product: Any, size: int, start: np.ndarray | None = None) -> np.ndarray:
    """The leading eigenvector of the symmetric matrix that `product` multiplies by."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    if size <= _DIRECT:
        return np.linalg.eigh(product(np.eye(size)))[1][:, -1]
    noise = np.random.default_rng(0).normal(size=size)
    start = noise if start is None else start + 1e-4 * noise
    if not product(start).any():
        return start
    operator = LinearOperator((size, size), product, dtype=float)
    return eigsh(operator, 1, which="LA", v0=start, tol=1e-13)[1][:, 0]


def _icc(scores: np.ndarray, items: np.ndarray) -> float:
    """ICC(1,1) of one column. Some item codes may be unused."""
    sizes = np.bincount(items)
    n, k = len(items), np.count_nonzero(sizes)
    means = (np.bincount(items, scores) / np.maximum(sizes, 1))[items]
    if k < 2 or n == k or not np.ptp(scores):
        return np.nan
    between, within = np.var(means) * n / (k - 1), np.sum((scores - means) ** 2) / (n - k)
    total = between + ((n - sizes @ sizes / n) / (k - 1) - 1) * within
    return float((between - within) / total) if total else np.nan


class _Component(Prepared):
    """Permutations keep the component. The jackknife finds it afresh, by a low-rank downdate."""

    def __init__(self, statistic: PICC, X: np.ndarray, design: Design) -> None:
        super().__init__(statistic, X, design)
        self.is_wide = X.shape[1] > len(X)
        self.centred = X - X[0]
        self.centred -= self.centred.mean(axis=0)
        narrow = self.centred if self.is_wide else self.centred.T
        with serial_blas():
            self.scatter = narrow @ narrow.T
            axis = _leading(self.scatter.__matmul__, len(narrow))
            self.scores = self.scatter @ axis if self.is_wide else self.centred @ axis

    @cached_property
    def value(self) -> float:
        return _icc(self.scores, self.design.items)

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        return Anova(self.scores[:, None], self.design).permuted(orders).icc(1)[:, 0]

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvalues, rising, and the rows' coordinates on those axes."""
        with serial_blas():
            values, vectors = np.linalg.eigh(self.scatter)
            values = np.maximum(values, 0)
            return values, vectors * np.sqrt(values) if self.is_wide else self.centred @ vectors

    def _scores_without(self, units: np.ndarray) -> Iterator[np.ndarray]:
        """For each unit, every row's score on the axis that the other units give."""
        variances, coordinates = self._spectrum
        first = (np.arange(len(variances)) == len(variances) - 1).astype(float)

        def axis_without(rows: np.ndarray) -> np.ndarray:
            own = coordinates[rows]
            lost = np.vstack([own, own.sum(axis=0) / np.sqrt(len(units) - len(rows))])
            axis = _leading(lambda v: (v.T * variances).T - lost.T @ (lost @ v), len(first), first)
            return np.copysign(1, axis[-1]) * axis

        members = split_by(units)
        with serial_blas():
            for start in progress(range(0, len(members), 64), "Jackknife"):
                axes = np.array([axis_without(rows) for rows in members[start : start + 64]])
                yield from axes @ coordinates.T

    def _without(self, units: np.ndarray) -> np.ndarray:
        values = []
        for unit, scores in enumerate(self._scores_without(units)):
            rows = np.flatnonzero(units != unit)
            if np.var(scores[rows]) * len(rows) < 1e-8 * self._spectrum[0][-1]:  # it was all of it
                values.append(self.statistic(self.data[rows], self.design.take(rows)))
            else:
                values.append(_icc(scores[rows], self.design.items[rows]))
        return np.array(values)

    def without_clusters(self) -> np.ndarray:
        return self._without(self.design.units)

    def held_out_scores(self) -> np.ndarray:
        units, held_out = self.design.units, np.empty(len(self.design))
        for unit, scores in enumerate(self._scores_without(units)):
            held_out[units == unit] = scores[units == unit]
        return held_out

    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        variances = self._spectrum[0]
        if not variances[-1]:
            return Details()
        tied = len(variances) > 1 and variances[-2] > (1 - 1e-9) * variances[-1]
        warning = "The two largest components have equal variance, so PICC is not unique."
        return Details(
            {"variance_explained": variances[-1] / variances.sum()}, notes=(warning,) * int(tied)
        )
