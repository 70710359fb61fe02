"""How much the measurements say about a covariate."""

from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Dataset


def distance_correlation(data: Dataset, covariate: Any, *, categorical: bool) -> float:
    """Unbiased DCorr between the measurements and a covariate with a value per measurement.

    Two labels are 0 apart if equal and 1 if not; two numbers are |y − y′| apart. Rows where the
    covariate is NaN, None or '' are left out. If either side is constant, the result is 0.
    """
    values = pd.Series(np.asarray(covariate, dtype=object))
    if len(values) != len(data.design):
        raise InputError(f"The covariate has {len(values):,} values for {len(data.design):,} rows.")
    known = np.flatnonzero(values.notna() & (values != ""))
    if len(known) < 4:
        raise InputError(f"DCorr needs the covariate in 4 measurements or more, not {len(known)}.")
    y = pd.factorize(values[known])[0] if categorical else values[known].to_numpy(float)
    gaps = np.abs(y[:, None] - y)
    A = u_centred(data.distances.take(known).whole())
    B = u_centred((gaps > 0).astype(float) if categorical else gaps)
    scale = np.sqrt(np.sum(A * A) * np.sum(B * B))
    return float(np.sum(A * B) / scale) if scale else 0.0


def u_centred(distances: np.ndarray) -> np.ndarray:
    """Székely and Rizzo's U-centring. What is only rounding becomes 0."""
    size, sums = len(distances), distances.sum(axis=1)
    centred = distances - (sums[:, None] + sums - sums.sum() / (size - 1)) / (size - 2)
    np.fill_diagonal(centred, 0)
    return centred * (np.abs(centred).max() > 1e-12 * distances.max())


def correlations_without_each(distances: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Unbiased DCorr of two distance matrices: without each row, and last with them all."""
    A, B = u_centred(distances), u_centred(gaps)
    cross, own, other = (_products_without_each(*pair) for pair in ((A, B), (A, A), (B, B)))
    varies = (own > 1e-10 * own[-1]) & (other > 1e-10 * other[-1])
    return np.divide(cross, np.sqrt(np.abs(own * other)), out=np.zeros(len(cross)), where=varies)


def _products_without_each(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """⟨A, B⟩, U-centred afresh each time. Both are U-centred already, so their rows add up to 0."""
    by_row = np.einsum("ij,ij->i", A, B)
    return np.append(by_row.sum() - 2 * by_row * (len(A) - 2) / (len(A) - 3), by_row.sum())
