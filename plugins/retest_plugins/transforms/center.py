"""Centring of each measurement."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform, by_rows
from retest_plugins.transforms._scaling import centred


@dataclass(frozen=True)
class Center(Transform):
    """Each measurement minus the mean of its features."""

    name: ClassVar[str] = "center"
    accepts_disk: ClassVar[bool] = True

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return by_rows(lambda rows: centred(rows, axis=1), X)
