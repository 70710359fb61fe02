"""The intraclass correlation of the first principal component."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import (
    BRIDGEFORD,
    Design,
    Details,
    Prepared,
    PreparedStatistic,
    progress,
    serial_blas,
    split_by,
)
from retest_plugins.statistics._anova import Anova

_DIRECT = 48  # up to this size a full eigendecomposition beats an iterative one


@dataclass(frozen=True)
class PICC(PreparedStatistic):
    """ICC(1,1) of the first principal component of the centred, unscaled features."""

    name: ClassVar[str] = "picc"
    reference: ClassVar[str] = BRIDGEFORD
    needs: ClassVar[Any] = "features"
    undefined_when: ClassVar[str] = "the measurements do not vary"

    @property
    def title(self) -> str:
        return "PICC"

    @property
    def definition(self) -> str:
        return "the ICC(1,1) of the first principal component of the centred, unscaled features"

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, 1.0

    def chance(self, design: Design) -> float:
        return 0.0

    def prepare(self, data: np.ndarray, design: Design) -> Prepared:
        return _Component(self, data, design)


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
    return float((between - within) / (between + ((n - sizes @ sizes / n) / (k - 1) - 1) * within))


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

    def _without(self, units: np.ndarray) -> np.ndarray:
        (variances, coordinates), items = self._spectrum, self.design.items
        first = (np.arange(len(variances)) == len(variances) - 1).astype(float)

        def axis_without(rows: np.ndarray) -> np.ndarray:
            own = coordinates[rows]
            lost = np.vstack([own, own.sum(axis=0) / np.sqrt(len(items) - len(rows))])
            return _leading(lambda v: (v.T * variances).T - lost.T @ (lost @ v), len(first), first)

        members, values = split_by(units), []
        with serial_blas():
            for start in progress(range(0, len(members), 64), "Jackknife"):
                axes = np.array([axis_without(rows) for rows in members[start : start + 64]])
                for unit, scores in enumerate(axes @ coordinates.T, start):
                    rest = scores[units != unit]
                    if np.var(rest) * len(rest) < 1e-8 * variances[-1]:  # it was all the variance
                        rows = np.flatnonzero(units != unit)
                        values.append(self.statistic(self.data[rows], self.design.take(rows)))
                    else:
                        values.append(_icc(rest, items[units != unit]))
        return np.array(values)

    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        variances = self._spectrum[0]
        if not variances[-1]:
            return Details()
        tied = len(variances) > 1 and variances[-2] > (1 - 1e-9) * variances[-1]
        warning = "The two largest components have equal variance, so PICC is not unique."
        return Details(
            {"variance_explained": variances[-1] / variances.sum()}, notes=(warning,) * int(tied)
        )
