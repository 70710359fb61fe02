"""The `complete_columns` sampler."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import BARGHI, Budget, Sampler


@dataclass(frozen=True)
class CompleteColumns(Sampler):
    """Whole subjects at random; the last may be partial."""

    name = "complete_columns"
    reference = BARGHI

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        return budget.spend(rng.permutation(budget.shape[1]))
