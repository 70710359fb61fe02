"""The `complete_rows` sampler."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import BARGHI, Budget, Sampler


@dataclass(frozen=True)
class CompleteRows(Sampler):
    """The first files of every subject; the last row may be partial."""

    name = "complete_rows"
    reference = BARGHI

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        n_files, n_subjects = budget.shape
        return budget.spend(np.arange(n_files)[:, None] + rng.random(n_subjects))
