"""How well a forecast matches the truth."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import is_binary
from retest.reproducibility.predict.prediction import Forecast


@dataclass(frozen=True, eq=False)
class Measures:
    """Taken on the cells not computed. NaN where there is no such cell to take one on.

    Only `rmse` applies to a matrix of sizes.
    """

    accuracy: float
    errors: float
    """The number of wrong cells in the whole filled matrix."""
    expected_errors: float
    """The factorizer's own estimate of `errors`, made without the truth."""
    sensitivity: float
    """The share of the cells that differ that are predicted to."""
    specificity: float
    varying_accuracy: float
    """Accuracy on the files that differ for some subjects and not for others."""
    rmse: float


def measure(truth: np.ndarray, guess: Forecast) -> Measures:
    """Score the cells that have a value in `truth` and that the forecast had not observed."""
    scored = ~guess.observed & ~np.isnan(truth)
    predicted = guess.values[scored]
    rmse = np.sqrt(_mean((predicted - truth[scored]) ** 2))
    if not is_binary(truth):
        return Measures(np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, float(rmse))
    differs = truth[scored] == 1
    right = (predicted > 0.5) == differs
    varies = (truth == 0).any(axis=1) & (truth == 1).any(axis=1)
    doubt = np.minimum(predicted, 1 - predicted).sum()
    return Measures(
        accuracy=_mean(right),
        errors=int((~right).sum()),
        expected_errors=np.nan if np.isnan(guess.expected_errors) else float(doubt),
        sensitivity=_mean(right[differs]),
        specificity=_mean(right[~differs]),
        varying_accuracy=_mean(right[varies[np.nonzero(scored)[0]]]),
        rmse=float(rmse),
    )


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else np.nan
