"""Doubts that the model cannot learn from a small sample. No cell moves across one half."""

import numpy as np

_MISSED_FILES = 1.4
_COINCIDENCE = 2.0


def with_doubts(known: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Allow for a coincidence among few subjects, and for a kind of subject that none of them is.

    A call against a file's majority rests on the m subjects that were seen to go against it, so
    its doubt grows up to 1 + `_COINCIDENCE` / m times. And after k subjects, the next is of a new
    kind with chance 1 / (k + 1). It then defies the call in `_MISSED_FILES` files on average.
    """
    seen = ~np.isnan(known)
    n_seen, n_different = seen.sum(axis=1, keepdims=True), np.nansum(known, axis=1, keepdims=True)
    differs = probabilities > 0.5
    doubt = np.minimum(probabilities, 1 - probabilities)

    witnesses = np.where(differs, n_different, n_seen - n_different)
    growth = np.where(2 * witnesses <= n_seen, _COINCIDENCE / witnesses.clip(1), 0)
    doubt = doubt * (1 + growth) / (1 + 2 * growth * doubt)

    missed = min(_MISSED_FILES / len(known), 0.5) / (n_seen + 1)
    doubt += missed * (1 - 2 * doubt)
    return np.where(seen, known, np.where(differs, 1 - doubt, doubt))
