"""Centring of each measurement."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform
from retest_plugins.transforms._scaling import centred


@dataclass(frozen=True)
class Center(Transform):
    """Each measurement minus the mean of its features."""

    name: ClassVar[str] = "center"

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return centred(X, axis=1)
