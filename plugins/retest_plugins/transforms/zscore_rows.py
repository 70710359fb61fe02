"""Z-scores within each measurement."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform, by_rows
from retest_plugins.transforms._scaling import standardised


@dataclass(frozen=True)
class ZScoreRows(Transform):
    """Each measurement as (x − mean)/SD over its features. A constant one becomes 0."""

    name: ClassVar[str] = "zscore_rows"
    accepts_disk: ClassVar[bool] = True

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return by_rows(lambda rows: standardised(rows, axis=1), X)
