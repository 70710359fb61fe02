"""What the samplers of Barghi et al. share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from retest.interfaces import BARGHI, Budget, Sampler


@dataclass(frozen=True)
class RandomFileNumbers(Sampler):
    """Draws each subject's number of files from a distribution that grows with the ratio α.

    A subject gets a rank v, uniform on (0, 1), and reaches the share x of its files once
    P(draw ≥ x) ≥ v. Raising α until the budget is spent meets the ratio to the cell. The ranks
    are stratified, one in each of as many intervals as there are subjects, so that α hardly moves.
    """

    reference = BARGHI

    @abstractmethod
    def least_ratio(self, x: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The α at which P(draw ≥ x) = v."""

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        n_files, n_subjects = budget.shape
        shares = (np.arange(n_files)[:, None] + 0.5) / n_files
        ranks = (rng.permutation(n_subjects) + rng.uniform(1e-9, 1, n_subjects)) / n_subjects
        return budget.spend(self.least_ratio(shares, ranks))
