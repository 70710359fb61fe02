"""Filling in the cells that were not computed."""

from typing import Any

import numpy as np

from retest.errors import InputError, PluginError
from retest.interfaces import Factorizer, is_binary, serial_blas
from retest.registry import resolve
from retest.reproducibility.predict.checks import as_matrix
from retest.results.predict import Forecast


def predict(
    known: Any, *, factorizer: str | Factorizer = "propagation", rng: Any = None
) -> np.ndarray:
    """Fill the NaN cells of a files × subjects matrix: with probabilities, if it is binary.

    Parameters
    ----------
    known : array or DataFrame
        0 and 1, or sizes. A DataFrame may be a `matrix.csv`, as `pandas.read_csv` reads it.
    factorizer, rng
        The model, as a name or an instance, and the seed of one that draws.

    Returns
    -------
    ndarray
        The known values, and a prediction for every other cell.

    Examples
    --------
    >>> predict([[0, 1, 0, 1], [0, 1, 0, 1], [0, 1, 0, np.nan]])[2].round().tolist()
    [0.0, 1.0, 0.0, 1.0]
    """
    return forecast(known, factorizer=factorizer, rng=rng).values


def forecast(
    known: Any, *, factorizer: str | Factorizer = "propagation", rng: Any = None
) -> Forecast:
    """As `predict`, with the expected number of errors and the cells filled by a fallback.

    Parameters
    ----------
    known, factorizer, rng
        As for `predict`.

    Returns
    -------
    Forecast
        `.values`, `.expected_errors` and `.fallback`. A subject with no value gets each file's
        mean, and a file with no value the mean of all known cells.

    Examples
    --------
    >>> forecast([[0, 1, np.nan]]).fallback.tolist()
    [[False, False, True]]
    """
    values = as_matrix(known).values
    model: Factorizer = resolve("factorizer", factorizer)
    observed = ~np.isnan(values)
    if not observed.any():
        raise InputError("No cell of the matrix has a value. Compute at least one subject first.")
    binary = is_binary(values)
    files, subjects = observed.any(axis=1), observed.any(axis=0)
    core, shape = np.ix_(files, subjects), (int(files.sum()), int(subjects.sum()))

    with serial_blas():
        fitted = np.asarray(model(values[core], np.random.default_rng(rng)), dtype=float)
    if fitted.shape != shape or not np.isfinite(fitted).all():
        raise PluginError(
            f"The factorizer '{model.name}' must return a finite value for every cell of the "
            f"{shape} matrix."
        )
    fitted = np.where(observed[core], values[core], fitted)
    if binary:
        fitted = fitted.clip(0, 1)
    # One more difference and one more match keep a guess from passing for a certainty.
    extra = 1 if binary else 0
    filled = np.full(values.shape, (np.nansum(values) + extra) / (observed.sum() + 2 * extra))
    filled[files] = (fitted.sum(axis=1, keepdims=True) + extra / 2) / (subjects.sum() + extra)
    filled[core] = fitted
    doubt = np.minimum(filled, 1 - filled).sum() if binary and model.calibrated else np.nan
    return Forecast(filled, observed, ~np.outer(files, subjects), binary, float(doubt))
