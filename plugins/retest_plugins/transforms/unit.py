"""Each measurement scaled to length 1."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform, by_rows
from retest_plugins.transforms._scaling import divided_rows


@dataclass(frozen=True)
class Unit(Transform):
    """Each measurement over its Euclidean norm. All zeros stay zeros."""

    name: ClassVar[str] = "unit"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    def __call__(self, X: Any, about: Measurements) -> Any:
        return by_rows(_of_length_one, X)


def _of_length_one(X: Any) -> Any:
    norms = np.sqrt((X * X).sum(axis=1))
    return divided_rows(X, np.where(norms > 0, norms, 1))
