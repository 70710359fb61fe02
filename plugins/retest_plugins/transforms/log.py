"""Logarithms."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import Measurements, NotApplicableError, Transform, dense, is_sparse
from retest_plugins.transforms._scaling import require_above


@dataclass(frozen=True)
class Log(Transform):
    """ln(x + offset). By default the offset is 1/100 of the data's smallest positive value."""

    name: ClassVar[str] = "log"
    accepts_sparse: ClassVar[bool] = True

    offset: float | None = None

    def __post_init__(self) -> None:
        self.require(self.offset is None or np.isfinite(self.offset), "offset", "to be finite")

    def __call__(self, X: Any, about: Measurements) -> Any:
        if not (is_sparse(X) and self.offset == 1):
            X = dense(X, self.label)
        if self.offset is None:
            require_above(X, 0, "The transform 'log' needs values from 0, or a transform.offset.")
            if not X.any():
                raise NotApplicableError("The transform 'log' needs a positive value; all are 0.")
            return np.log(X + X.min(where=X > 0, initial=np.inf) / 100)
        cure = f"The transform '{self.label}' needs x + offset above 0. Raise the offset."
        require_above(X, -self.offset, cure, strictly=True)
        return np.log1p(X) if self.offset == 1 else np.log(X + self.offset)
