"""The `biases_only` factorizer."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import BARGHI, Factorizer


def bias_matrix(known: np.ndarray) -> np.ndarray:
    """μ + bᵢ + bⱼ for every cell."""
    return np.nanmean(known, axis=1)[:, None] + np.nanmean(known, axis=0) - np.nanmean(known)


@dataclass(frozen=True)
class BiasesOnly(Factorizer):
    """The mean, plus a bias for the file and one for the subject.

    U[i, j] ≈ μ + bᵢ + bⱼ, where μ is the mean of the known cells and a bias is the mean
    deviation of its row or column from μ.
    """

    name = "biases_only"
    reference = BARGHI

    def __call__(self, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return bias_matrix(known)
