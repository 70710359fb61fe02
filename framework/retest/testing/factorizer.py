"""The conformance check for factorizers."""

from contextlib import suppress

import numpy as np

from retest.errors import NotApplicableError
from retest.interfaces import Factorizer, is_binary, serial_blas
from retest.reproducibility import synthetic_matrix
from retest.testing._measurements import require


def check_factorizer(factorizer: Factorizer) -> None:
    """Raise AssertionError unless the factorizer fills matrices of several shapes with finite
    values, obeys its seed, leaves its input alone, and does not read "not computed" as 0.

    It may refuse values other than 0 and 1 with `NotApplicableError`.
    """
    rng = np.random.default_rng(0)
    bits = synthetic_matrix(4, (12, 16), noise=0.05, rng=rng)
    lengths = np.r_[12, 12, rng.integers(1, 13, 14)]
    known = np.where(np.arange(12)[:, None] < lengths, bits, np.nan)
    holed = known.copy()
    holed[2:5, 1] = np.nan

    def fill(matrix: np.ndarray) -> np.ndarray:
        given = matrix.copy()
        with serial_blas():
            filled = np.array(factorizer(given, np.random.default_rng(0)), dtype=float)
        require(np.array_equal(given, matrix, equal_nan=True), factorizer, "changes its input")
        require(filled.shape == matrix.shape, factorizer, f"returns the shape {filled.shape}")
        require(bool(np.isfinite(filled).all()), factorizer, "leaves NaN or infinite values")
        if factorizer.calibrated and is_binary(matrix):
            inside = bool(((filled >= 0) & (filled <= 1)).all())
            require(inside, factorizer, "claims to be calibrated but leaves [0, 1]")
        return filled

    for matrix in (known, holed, known.T, known[:1], known[:, :1], known[:1, :1], 0 * known):
        same = np.array_equal(fill(matrix), fill(matrix))
        require(same, factorizer, "ignores its seed: one seed gives two predictions")
    guesses = fill(0 * known + 1)[np.isnan(known)]
    require(
        bool((guesses > 0.5).mean() > 0.75),
        factorizer,
        "predicts 'same' where every known cell differs. Does it read NaN as 0?",
    )
    with suppress(NotApplicableError):
        fill(known * rng.lognormal(size=known.shape))
