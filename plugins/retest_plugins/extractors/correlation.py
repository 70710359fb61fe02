"""Functional connectomes."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import Extractor


@dataclass(frozen=True)
class Correlation(Extractor):
    """The Pearson correlation of each pair of regions."""

    name = "correlation"

    def __call__(self, series: np.ndarray) -> np.ndarray:
        centred = series - series.mean(axis=0)
        centred /= np.linalg.norm(centred, axis=0)
        return centred.T @ centred
