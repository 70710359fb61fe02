"""No transform."""

from dataclasses import dataclass
from typing import Any

from retest.interfaces import Measurements, Transform


@dataclass(frozen=True)
class Raw(Transform):
    """The values as they are."""

    name = "raw"
    is_identity = True
    accepts_sparse = True
    accepts_disk = True

    def __call__(self, X: Any, about: Measurements) -> Any:
        return X
