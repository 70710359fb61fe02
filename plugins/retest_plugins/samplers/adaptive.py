"""The `adaptive` sampler."""

from dataclasses import dataclass, replace

import numpy as np

from retest.interfaces import Budget, Sampler


@dataclass(frozen=True)
class Adaptive(Sampler):
    """Works in rounds."""

    name = "adaptive"
    in_rounds = True

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        total = min(budget.total, budget.cost(budget.taken) + budget.total / 4)
        return replace(budget, total=total).spend(rng.permutation(budget.shape[1]))
