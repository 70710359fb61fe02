"""Counts per million."""

from dataclasses import dataclass
from typing import Any, ClassVar

from retest.interfaces import MeasurementError, Measurements, Transform, by_rows
from retest_plugins.transforms._scaling import divided_rows, require_above


@dataclass(frozen=True)
class CPM(Transform):
    """Counts per million: 10⁶ × each count over its measurement's total."""

    name: ClassVar[str] = "cpm"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    def __call__(self, X: Any, about: Measurements) -> Any:
        return by_rows(_per_million, X)


def _per_million(X: Any) -> Any:
    require_above(X, 0, "The transform 'cpm' needs counts: apply it before any other.")
    totals = X.sum(axis=1)
    if not totals.all():
        raise MeasurementError(totals.argmin(), "has no counts, so it has no CPM. Remove it.")
    return divided_rows(X, totals) * 1e6
