"""What the two kinds of alternating least squares share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from retest.interfaces import BARGHI, Factorizer
from retest_plugins.factorizers.biases_only import bias_matrix

_MOST = 5000


@dataclass(frozen=True)
class AlternatingLeastSquares(Factorizer):
    """U ≈ Q Pᵀ on the known cells, solving for the files Q and the subjects P in turn."""

    reference = BARGHI

    factors: int = 16
    regularization: float = 0.01
    iterations: int = 10
    biases: bool = False

    def __post_init__(self) -> None:
        for name in ("factors", "iterations"):
            value = getattr(self, name)
            whole = isinstance(value, int | np.integer)
            self.require(whole and 1 <= value <= _MOST, name, f"from 1 to {_MOST:,}")
        self.require(1e-6 <= self.regularization < np.inf, "regularization", "of 1e-6 or more")

    @abstractmethod
    def solve(self, targets: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """The best factors for each row of `targets`, given those of its columns."""

    def starting_factors(self, n_subjects: int, rng: np.random.Generator) -> np.ndarray:
        """|Normal| vectors of unit norm, as in Spark."""
        start = np.abs(rng.normal(size=(n_subjects, self.factors)))
        return start / np.linalg.norm(start, axis=1, keepdims=True)

    def factorize(self, targets: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Q and P, from starting factors for P. The files are solved first."""
        for _ in range(self.iterations):
            files = self.solve(targets, subjects)
            subjects = self.solve(targets.T, files)
        return files, subjects

    def __call__(self, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        base = bias_matrix(known) if self.biases else 0
        # The penalty then means the same for sizes in any unit as for 0 and 1.
        unit = np.nanmax(np.abs(known)) or 1
        start = self.starting_factors(known.shape[1], rng)
        files, subjects = self.factorize((known - base) / unit, start)
        return base + unit * (files @ subjects.T)
