"""The `nonnegative_als` factorizer."""

from dataclasses import dataclass

import numpy as np

from retest_plugins.factorizers._alternating import AlternatingLeastSquares


@dataclass(frozen=True)
class NonnegativeAls(AlternatingLeastSquares):
    """The paper's model: Spark's explicit ALS with non-negative factors, and its settings.

    Each row or column with n known cells minimises Σ (U[i, j] − qᵢ·pⱼ)² + λn‖x‖² over its
    factors x ≥ 0. With `biases`, it fits what `biases_only` leaves.
    """

    name = "nonnegative_als"

    factors: int = 50
    iterations: int = 5

    def solve(self, targets: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        from scipy.optimize import nnls

        solved = np.empty((len(targets), self.factors))
        for index, (row, seen) in enumerate(zip(targets, ~np.isnan(targets), strict=True)):
            ridge = np.sqrt(self.regularization * seen.sum()) * np.eye(self.factors)
            solved[index] = nnls(np.r_[fixed[seen], ridge], np.r_[row[seen], 0 * ridge[0]])[0]
        return solved
