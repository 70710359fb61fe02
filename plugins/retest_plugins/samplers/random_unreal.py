"""The `random_unreal` sampler."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import BARGHI, Budget, Sampler


@dataclass(frozen=True)
class RandomUnreal(Sampler):
    """Cells uniformly at random. A baseline only: no pipeline can skip files."""

    name = "random_unreal"
    reference = BARGHI
    in_order = False

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        return budget.spend(rng.random(budget.shape), in_order=False)
