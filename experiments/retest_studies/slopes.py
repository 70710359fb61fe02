"""The paper's test of a positive slope, and its combination over studies."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, ndtr

from retest.interfaces import NotApplicableError

MIN_POINTS = 4


def slope_test(x: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Test β > 0 in y = a + βx, after scaling both to run from 0 to 1.

    With residuals e and u = x − mean x, β is referred to the normal with White's variance,
    Σu²e²/(Σu²)². That rejects too often when the points are few.
    """
    if len(x) < MIN_POINTS:
        raise NotApplicableError(f"A slope needs at least {MIN_POINTS} pipelines, not {len(x)}.")
    u, v = _centred(x, "reliability"), _centred(y, "effect size")
    leverage = 1 / len(u) + u**2 / (u @ u)
    if leverage.max() > 1 - 1e-9:
        raise NotApplicableError("All pipelines but one have the same reliability.")
    slope = u @ v / (u @ u)
    error = np.linalg.norm(u * (v - slope * u)) / (u @ u)
    with np.errstate(divide="ignore"):
        return {"slope": slope, "standard_error": error, "pvalue": ndtr(-slope / error)}


def _centred(values: np.ndarray, what: str) -> np.ndarray:
    values = np.asarray(values, dtype=float)
    if not np.isfinite(values).all():
        raise NotApplicableError(f"A pipeline's {what} is undefined or infinite.")
    # Rescaling would turn differences that are only rounding into a trend.
    if np.ptp(values) <= 1e-10 * np.abs(values).max():
        raise NotApplicableError(f"Every pipeline has the same {what}.")
    return (values - values.mean()) / np.ptp(values)


def fisher(pvalues: Sequence[float]) -> float:
    """Fisher's combination of independent p-values: −2 Σ ln p against χ² on 2M degrees."""
    with np.errstate(divide="ignore"):
        return float(chdtrc(2 * len(pvalues), -2 * np.log(pvalues).sum()))
