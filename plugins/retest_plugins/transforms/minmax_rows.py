"""Each measurement scaled to the range 0 to 1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform, by_rows
from retest_plugins.transforms._scaling import stretched


@dataclass(frozen=True)
class MinMaxRows(Transform):
    """Each measurement as (x − min)/(max − min). A constant one becomes 0."""

    name: ClassVar[str] = "minmax_rows"
    accepts_disk: ClassVar[bool] = True

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return by_rows(lambda rows: stretched(rows, axis=1), X)
