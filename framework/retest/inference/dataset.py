"""Measurements made ready for statistics, which then share one distance matrix."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from retest.data.design import Design
from retest.data.features import as_accepted
from retest.data.measurements import Measurements
from retest.errors import InputError, NotApplicableError
from retest.inference.estimate import Estimate
from retest.inference.row_matrix import RowMatrix
from retest.inference.tiles import Tiles

if TYPE_CHECKING:
    from retest.interfaces import Distance, Statistic


@dataclass(frozen=True, eq=False)
class Dataset:
    """Checked and transformed measurements. `retest.reliability.dataset` builds one."""

    measurements: Measurements
    design: Design
    distance: Distance
    within_sessions: bool = False
    """Whether the transform used the sessions, so that permutations must keep them."""
    refit: Callable[[np.ndarray], Any] | None = None
    """If the transform was fitted: given some rows, all the features under a fit to those alone."""
    covariates: tuple[str, ...] = ()
    """The names of those that were taken out of the features."""
    unadjusted: Dataset | None = None
    """With covariates: all the measurements, before those were taken out."""
    _estimates: dict[int, tuple[Statistic, Estimate]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def features(self) -> Any:
        if self.measurements.values.ndim == 1 or self.distance.takes_distances:
            raise NotApplicableError(
                "This needs numeric features, but the input holds only distances or text. "
                "Give features, or choose a method that needs only distances."
            )
        return self.measurements.values

    def with_features(self, X: Any) -> Dataset:
        """Other values under the same labels and distance. They are not checked."""
        return replace(self, measurements=replace(self.measurements, values=X), refit=None)

    def with_strata(self, strata: np.ndarray | None) -> Dataset:
        """The same measurements and distances in other strata."""
        other = replace(self, measurements=replace(self.measurements, strata=strata))
        if "distances" in vars(self):
            vars(other)["distances"] = self.distances
        return other

    @cached_property
    def distances(self) -> RowMatrix:
        X, distance = self.measurements.values, self.distance
        with self.measurements.locating():
            source = distance.prepare(as_accepted(X, distance))

        def checked(rows: np.ndarray) -> np.ndarray:
            block = np.require(source(rows), float, ["C", "W"])
            own, largest = (np.arange(len(rows)), rows), block.max()
            slack = 1e-6 * largest + 1e-12
            if not (np.isfinite(largest) and (least := block.min()) >= -slack):
                row, column = np.argwhere(~np.isfinite(block) | (block < -slack))[0]
                raise self._refusal(rows[row], column, block[row, column], "finite, not negative")
            if block[own].max() > slack:
                row = block[own].argmax()
                raise self._refusal(rows[row], rows[row], block[own][row], "0 from itself")
            block[own] = 0
            return np.maximum(block, 0, out=block) if least < 0 else block

        tiles = source if isinstance(source, Tiles) else None
        matrix = RowMatrix(len(self.design), checked, tiles=tiles).kept()
        if matrix.tiles:
            checked(np.arange(1))  # Tiles go unchecked, and an overflow shows in every row.
        return matrix

    def _refusal(self, a: int, b: int, value: float, rule: str) -> InputError:
        return InputError(
            f"The distance '{self.distance.label}' from {self.measurements.place(a)} to "
            f"{self.measurements.place(b)} is {value:g}. A distance must be {rule}: check these "
            "measurements, and turn a similarity s into a distance such as 1 − s."
        )

    def estimate(self, statistic: Statistic, usual: Estimate | None = None) -> Estimate:
        """The statistic on these data. Asking again with the same instance costs nothing."""
        if id(statistic) not in self._estimates:
            data, strata = self._input(statistic), self.measurements.strata
            estimate = Estimate(statistic, data, self.design, strata, self.within_sessions, usual)
            self._estimates[id(statistic)] = statistic, estimate
        return self._estimates[id(statistic)][1]

    def _input(self, statistic: Statistic) -> Any:
        if statistic.needs == "distances":
            return self.distances
        if not self.distance.is_plain:
            raise NotApplicableError(
                f"The statistic '{statistic.name}' needs numeric features, so it cannot use the "
                f"distance '{self.distance.name}'. Give features with the default distance, or "
                "choose a statistic of distances, such as 'discriminability' or 'dbicc'."
            )
        X = as_accepted(self.features, statistic)
        if isinstance(X, np.ndarray):
            X = X.view()
            X.flags.writeable = False
        return X
