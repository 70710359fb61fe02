"""Filling in the cells that were not computed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from retest.errors import InputError, PluginError
from retest.interfaces import Factorizer, is_binary, serial_blas
from retest.registry import resolve
from retest.reproducibility.predict.checks import as_matrix


@dataclass(frozen=True, eq=False)
class Forecast:
    """A filled matrix and how far to trust it. Arrays are files × subjects."""

    values: np.ndarray
    """The known values; elsewhere the probability of a difference, or its expected size."""
    observed: np.ndarray
    fallback: np.ndarray
    """The cells of files and subjects of which nothing is known, filled with a mean."""
    binary: bool
    expected_errors: float
    """Σ min(p, 1 − p). NaN for sizes, and for a factorizer that gives no true probabilities."""


def predict(
    known: Any, *, factorizer: str | Factorizer = "propagation", rng: Any = None
) -> np.ndarray:
    """Fill the NaN cells of a files × subjects matrix: with probabilities, if it is binary."""
    return forecast(known, factorizer=factorizer, rng=rng).values


def forecast(
    known: Any, *, factorizer: str | Factorizer = "propagation", rng: Any = None
) -> Forecast:
    """As `predict`, with the expected number of errors and the cells filled by a fallback.

    A subject with no value gets each file's mean over the other subjects. A file with no value
    gets the mean of all known cells.
    """
    values = as_matrix(known).values
    model: Factorizer = resolve("factorizer", factorizer)
    observed = ~np.isnan(values)
    if not observed.any():
        raise InputError("No cell of the matrix has a value. Compute at least one subject first.")
    binary = is_binary(values)
    files, subjects = observed.any(axis=1), observed.any(axis=0)
    core = np.ix_(files, subjects)

    fitted = np.where(observed[core], values[core], _fit(model, values[core], rng))
    if binary:
        fitted = fitted.clip(0, 1)
    # One more difference and one more match keep a guess from passing for a certainty.
    extra = int(binary)
    filled = np.full(values.shape, (np.nansum(values) + extra) / (observed.sum() + 2 * extra))
    filled[files] = (fitted.sum(axis=1, keepdims=True) + extra / 2) / (subjects.sum() + extra)
    filled[core] = fitted
    doubt = np.minimum(filled, 1 - filled).sum() if binary and model.calibrated else np.nan
    return Forecast(filled, observed, ~np.outer(files, subjects), binary, float(doubt))


def _fit(model: Factorizer, known: np.ndarray, rng: Any) -> np.ndarray:
    with serial_blas():
        fitted = np.asarray(model(known, np.random.default_rng(rng)), dtype=float)
    if fitted.shape != known.shape or not np.isfinite(fitted).all():
        raise PluginError(
            f"The factorizer '{model.name}' must return a finite value for every cell of the "
            f"{known.shape} matrix."
        )
    return fitted
