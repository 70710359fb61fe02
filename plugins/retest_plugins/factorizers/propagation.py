"""The `propagation` factorizer."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import Factorizer


@dataclass(frozen=True)
class Propagation(Factorizer):
    """Each file follows an earlier file."""

    name = "propagation"
    calibrated = True

    def __call__(self, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.broadcast_to(np.nanmean(known, axis=1, keepdims=True), known.shape).copy()
