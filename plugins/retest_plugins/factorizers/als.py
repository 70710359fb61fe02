"""The `als` factorizer."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import is_binary
from retest_plugins.factorizers._alternating import AlternatingLeastSquares


@dataclass(frozen=True)
class Als(AlternatingLeastSquares):
    """Alternating least squares on the known cells, with the `implicit` library.

    Minimises Σ over known cells (U[i, j] − qᵢ·pⱼ)² + λ(Σ‖qᵢ‖² + Σ‖pⱼ‖²). With `biases`, it fits
    what `biases_only` leaves. `implicit` fits only 0 and 1; NumPy solves for other targets.
    """

    name = "als"

    def solve(self, targets: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        ridge = self.regularization * np.eye(self.factors)
        solved = np.empty((len(targets), self.factors))
        for index, (row, seen) in enumerate(zip(targets, ~np.isnan(targets), strict=True)):
            design = fixed[seen]
            solved[index] = np.linalg.solve(design.T @ design + ridge, row[seen] @ design)
        return solved

    def factorize(self, targets: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not is_binary(targets):
            return super().factorize(targets, subjects)
        from implicit.cpu.als import AlternatingLeastSquares as ImplicitAls
        from scipy.sparse import csr_matrix
        from threadpoolctl import threadpool_limits

        # implicit reads a cell that is not stored as a known 0. So every cell is stored, with
        # the confidence +1 for a 1, −1 for a 0, and 0 for an unknown.
        confidences = csr_matrix(np.ones(targets.shape, dtype=np.float32))
        confidences.data[:] = np.nan_to_num(2 * targets - 1).ravel()
        with threadpool_limits(1, "blas"):  # the import may have loaded SciPy's own BLAS
            model = ImplicitAls(
                factors=self.factors,
                regularization=self.regularization,
                iterations=self.iterations,
                dtype=np.float64,
                use_cg=False,
                num_threads=1,
            )
            model.user_factors = np.zeros((len(targets), self.factors))
            model.item_factors = subjects.copy()
            model.fit(confidences, show_progress=False)
        return model.user_factors, model.item_factors
