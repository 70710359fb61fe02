"""No transform."""

from dataclasses import dataclass
from typing import Any, ClassVar

from retest.interfaces import Measurements, Transform


@dataclass(frozen=True)
class Raw(Transform):
    """The values as they are."""

    name: ClassVar[str] = "raw"
    accepts_sparse: ClassVar[bool] = True

    @property
    def is_identity(self) -> bool:
        return True

    def __call__(self, X: Any, about: Measurements) -> Any:
        return X
