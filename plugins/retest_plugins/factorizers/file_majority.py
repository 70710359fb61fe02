"""The `file_majority` baseline."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import Factorizer, is_binary


@dataclass(frozen=True)
class FileMajority(Factorizer):
    """Baseline: each file's own majority value, or its mean if the values are not 0/1.

    A tie goes to the majority of all known cells.
    """

    name = "file_majority"

    def __call__(self, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        means: np.ndarray = np.nanmean(known, axis=1, keepdims=True)
        if is_binary(known):
            means = np.where(means == 0.5, np.nanmean(known), means) > 0.5
        return np.broadcast_to(means, known.shape).astype(float)
