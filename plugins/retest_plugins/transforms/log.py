"""Logarithms."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import (
    Measurements,
    NotApplicableError,
    Transform,
    by_rows,
    dense,
    is_sparse,
)
from retest_plugins.transforms._scaling import require_above


@dataclass(frozen=True)
class Log(Transform):
    """ln(x + offset). By default the offset is 1/100 of the data's smallest positive value."""

    name: ClassVar[str] = "log"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    offset: float | None = None

    def __post_init__(self) -> None:
        self.require(self.offset is None or np.isfinite(self.offset), "offset", "to be finite")

    def __call__(self, X: Any, about: Measurements) -> Any:
        if is_sparse(X) and self.offset != 1:
            X = dense(X, self.label)
        if self.offset is None:
            offset = by_rows(_smallest_positive, X).min() / 100
            if offset == np.inf:
                raise NotApplicableError("The transform 'log' needs a positive value; all are 0.")
            return by_rows(lambda rows: _shifted_log(rows, offset), X)
        offset = self.offset
        cure = f"The transform '{self.label}' needs x + offset above 0. Raise the offset."

        def logarithms(rows: Any) -> Any:
            require_above(rows, -offset, cure, strictly=True)
            return np.log1p(rows) if offset == 1 else _shifted_log(rows, offset)

        return by_rows(logarithms, X)


def _smallest_positive(X: np.ndarray) -> np.ndarray:
    require_above(X, 0, "The transform 'log' needs values from 0, or a transform.offset.")
    return np.where(X > 0, X, np.inf).min(axis=1)


def _shifted_log(X: np.ndarray, offset: float) -> np.ndarray:
    shifted = X + float(offset)
    return np.log(shifted, out=shifted)
