"""From a partly computed matrix to a verdict on each file."""

import numpy as np

from retest.errors import InputError
from retest.interfaces import CellState, Factorizer, FileMatrix, is_binary
from retest.registry import resolve
from retest.reproducibility.predict.prediction import forecast
from retest.reproducibility.predict.ranges import differing_range
from retest.results.predict import Verdicts


def predict_files(
    known: FileMatrix, *, factorizer: str | Factorizer = "propagation", rng: int | None = None
) -> Verdicts:
    """Fill the empty cells, and say of each file whether it is reproducible.

    Parameters
    ----------
    known : FileMatrix
        The `.matrix` of `diff_trees` or `execute_plan`.
    factorizer, rng
        As for `predict`.

    Returns
    -------
    Verdicts
        `.files()` has each file's verdict and range, and `.probabilities` every cell.

    Examples
    --------
    >>> predict_files(FileMatrix.of([[0, 0], [0, np.nan]])).files()["verdict"].tolist()
    ['reproducible', 'no_difference_seen']
    """
    model: Factorizer = resolve("factorizer", factorizer)
    if np.any(known.values < 0):
        raise InputError("The matrix has negative cells. Give 0 and 1, or sizes of 0 and more.")
    empty = known.states == CellState.NOT_COMPUTED
    has_value = empty | ~np.isnan(known.values)
    # Whether a subject has a file tells which branch it took, so that is a row of its own.
    absent = known.states == CellState.ABSENT
    optional = np.flatnonzero(absent.any(axis=1))
    branches = np.where(empty, np.nan, ~absent)[optional]
    added = optional + np.arange(len(optional))
    sizes = None
    if not is_binary(known.values):
        filled = forecast(known, factorizer=model, rng=rng)
        sizes = np.where(has_value, filled.values.clip(0), np.nan)
    differs = np.insert(np.sign(known.values), optional, branches, axis=0)
    filled = forecast(differs, factorizer=model, rng=rng)
    written = np.ones(empty.shape)
    written[optional] = filled.values[added]
    probabilities = np.where(has_value, np.delete(filled.values, added, axis=0), np.nan)
    fallback = np.delete(filled.fallback, added, axis=0) & empty
    return Verdicts(known, probabilities, written, sizes, fallback, model, *differing_range(known))
