"""The image intraclass correlation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from retest.interfaces import (
    Design,
    NotApplicableError,
    PairSums,
    Prepared,
    PreparedStatistic,
    RowMatrix,
    Statistic,
    Sums,
    between_cells,
    dense,
    group_sums,
    split_by,
)
from retest_plugins.distances._gram import squared_distances


@dataclass(frozen=True)
class I2C2(PreparedStatistic):
    """Image ICC: the share of the total variance, over all features, that lies between items.

    1 − [SSW/(N − n)]/[SST/(N − 1)], with sums of squares within items and in total. `two_way`
    first subtracts each session's mean, as the R package I2C2 does by default.
    """

    name = "i2c2"
    bounds = (-np.inf, 1.0)
    reference = (
        "Shou et al. (2013), Quantifying the reliability of image replication studies: the image "
        "intraclass correlation coefficient (I2C2), Cognitive, Affective, & Behavioral Neuroscience"
    )
    needs = "features"
    accepts_sparse = True
    undefined_when = "the measurements do not vary"
    bias = "allowed for"

    two_way: bool = False

    @property
    def title(self) -> str:
        return f"I2C2 ({'two' if self.two_way else 'one'}-way)"

    @property
    def definition(self) -> str:
        means = "removed" if self.two_way else "kept"
        return f"1 − within-item variance / total variance over all features, session means {means}"

    @property
    def uses_sessions(self) -> bool:
        return self.two_way

    def chance(self, design: Design) -> float:
        return np.nan if self.two_way else 0.0

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        return sizes - 1

    def within_sessions(self) -> Statistic | None:
        return self if self.two_way else None

    def prepare(self, data: Any, design: Design) -> Prepared:
        if self.two_way:
            return _TwoWay(self, dense(data, self.label), design)
        return PairSums(self, _squares(data), design, _i2c2, np.reciprocal)

    def prepare_runs(self, data: Any, design: Design) -> Prepared:
        if self.two_way:
            return super().prepare_runs(data, design)
        squares = between_cells(_squares(data), design)
        return PairSums(self, squares, design.by_session, _i2c2, np.reciprocal)


def _squares(X: Any) -> RowMatrix:
    return RowMatrix(X.shape[0], squared_distances(X)).kept()


def _i2c2(sums: Sums) -> Any:
    return 1 - (sums.weighted / (sums.n - sums.k)) / (sums.total / sums.n / (sums.n - 1))


class _TwoWay(PairSums):
    """Permuting within sessions leaves their means alone. Leaving rows out moves them."""

    def __init__(self, statistic: I2C2, X: np.ndarray, design: Design) -> None:
        if design.sessions is None:
            raise NotApplicableError("Two-way I2C2 removes session means. Name the sessions.")
        self.features, self.sessions, self.residuals = X, design.sessions, np.empty_like(X)
        for rows in split_by(design.sessions):
            shifted = X[rows] - X[rows[0]]
            self.residuals[rows] = shifted - shifted.mean(axis=0)
        super().__init__(statistic, _squares(self.residuals), design, _i2c2, np.reciprocal)

    def without_measurements(self) -> np.ndarray:
        return Prepared(self.statistic, self.features, self.design).without_measurements()

    def without_clusters(self) -> np.ndarray:
        return Prepared.without_clusters(self)

    def without_items(self) -> np.ndarray:
        design, sessions, residuals = self.design, self.sessions, self.residuals
        within = (
            residuals - (group_sums(residuals, design.items) / design.sizes[:, None])[design.items]
        )
        counts, pull = np.bincount(sessions), group_sums(within, sessions)
        present = np.zeros((design.n_items, len(counts)))
        present[design.items, sessions] = 1
        overlap = np.diag(counts) - present.T @ (present / design.sizes[:, None])
        total_squares, within_squares = np.sum(residuals**2), np.sum(within**2)
        values = np.full(design.n_items, np.nan)
        for item, rows in enumerate(split_by(design.items)):
            own, n, k = sessions[rows], len(design) - len(rows), design.n_items - 1
            # What the other items' residuals gain when the session means are taken afresh.
            shift = residuals[rows] / np.maximum(counts[own, None] - 1, 1)
            shared = overlap[np.ix_(own, own)] - np.eye(len(rows)) + 1 / len(rows)
            sst = total_squares - np.sum(residuals[rows] * (residuals[rows] + shift))
            ssw = within_squares - np.sum(within[rows] ** 2)
            ssw += np.sum(shift * (2 * (pull[own] - within[rows]) + shared @ shift))
            if k < 2 or n == k or not total_squares:
                continue
            if sst > 1e-6 * total_squares:
                values[item] = 1 - (ssw / (n - k)) / (sst / (n - 1))
            else:  # the item held nearly all the variance, so only rounding error is left
                rest = np.flatnonzero(design.items != item)
                values[item] = self.statistic(self.features[rest], design.take(rest))
        return values
