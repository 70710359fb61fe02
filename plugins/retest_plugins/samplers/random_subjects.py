"""The `random_subjects` sampler."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import BARGHI, Budget, Sampler


@dataclass(frozen=True)
class RandomSubjects(Sampler):
    """Pick a subject at random and add its next file, until the ratio is reached."""

    name = "random_subjects"
    reference = BARGHI

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        # With exponential waits, every unfinished subject is as likely to be next.
        waits = rng.exponential(size=budget.shape) * ~budget.taken
        return budget.spend(waits.cumsum(axis=0))
