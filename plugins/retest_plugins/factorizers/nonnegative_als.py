"""The `nonnegative_als` factorizer."""

from dataclasses import dataclass

import numpy as np

from retest_plugins.factorizers._alternating import AlternatingLeastSquares

_EFFORT = 6
"""Steps per √(condition number). Each such batch divides the distance to the optimum by about e."""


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
        """Nesterov's projected gradient on all rows at once: two matrix products a step."""
        seen = ~np.isnan(targets)
        counts = seen.sum(axis=1, keepdims=True)
        # A trace bounds each row's curvature, and closely so when no factor is negative.
        curvature = seen @ (fixed**2).sum(axis=1, keepdims=True) / counts + self.regularization
        root_condition = np.sqrt(curvature / self.regularization)

        solved = floor = np.zeros((len(targets), self.factors), dtype=np.float32)
        shrink = _single(floor + 1 - self.regularization / curvature)
        momentum = _single(floor + (root_condition - 1) / (root_condition + 1))
        weights = _single(seen / (counts * curvature))
        design, transposed = _single(fixed), _single(fixed.T)
        pull = _single(np.nan_to_num(targets) * weights) @ design
        ahead = solved
        for _ in range(int(_EFFORT * root_condition.max())):
            step = shrink * ahead + pull - (ahead @ transposed * weights) @ design
            previous, solved = solved, np.maximum(step, floor)
            ahead = solved + momentum * (solved - previous)
        return solved.astype(float)


def _single(array: np.ndarray) -> np.ndarray:
    """Single precision, which Spark also keeps its factors in."""
    return np.ascontiguousarray(array, dtype=np.float32)
