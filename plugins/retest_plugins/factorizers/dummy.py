"""The `dummy` baseline."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import Factorizer, is_binary


@dataclass(frozen=True)
class Dummy(Factorizer):
    """Baseline: the majority value of all known cells, or their mean if they are not 0/1."""

    name = "dummy"

    def __call__(self, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        mean = np.nanmean(known)
        return np.full(known.shape, mean > 0.5 if is_binary(known) else mean, dtype=float)
