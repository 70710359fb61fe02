"""The robust test of a positive slope, and its combination over studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from retest.errors import InputError, NotApplicableError

Covariance = Literal["hc3", "hc0"]
MIN_POINTS = 4


@dataclass(frozen=True)
class Slope:
    slope: float
    standard_error: float
    pvalue: float


def slope_test(x: np.ndarray, y: np.ndarray, covariance: Covariance = "hc3") -> Slope:
    """Test β > 0 in y = a + βx, after scaling both to run from 0 to 1.

    With residuals e, u = x − mean x, S = Σu² and leverage h = 1/m + u²/S:
    hc3 refers β to Student's t on m − 2 degrees of freedom, with var β = Σu²e²/(1 − h)²/S²;
    hc0 refers it to the normal, with var β = Σu²e²/S², and rejects too often when m is small.
    """
    from scipy.special import ndtr, stdtr

    if covariance not in ("hc3", "hc0"):
        raise InputError(f"covariance must be 'hc3' or 'hc0', not {covariance!r}.")
    if len(x) < MIN_POINTS:
        raise NotApplicableError(f"A slope needs at least {MIN_POINTS} pipelines, not {len(x)}.")
    u, v = _centred(x, "reliability"), _centred(y, "effect size")
    leverage = 1 / len(u) + u**2 / (u @ u)
    if leverage.max() > 1 - 1e-9:
        raise NotApplicableError("All pipelines but one have the same reliability.")
    slope = u @ v / (u @ u)
    residuals = (v - slope * u) / (1 - leverage if covariance == "hc3" else 1)
    error = np.linalg.norm(u * residuals) / (u @ u)
    with np.errstate(divide="ignore"):
        ratio = slope / error
    pvalue = stdtr(len(u) - 2, -ratio) if covariance == "hc3" else ndtr(-ratio)
    return Slope(float(slope), float(error), float(pvalue))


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
    from scipy.stats import combine_pvalues

    with np.errstate(divide="ignore"):
        return float(combine_pvalues(pvalues, method="fisher").pvalue)
