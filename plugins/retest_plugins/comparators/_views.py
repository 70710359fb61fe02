"""Small pictures of where two images differ."""

import numpy as np

_MOST_PIXELS = 256


def gaps_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """|a − b|, which is infinite where just one is NaN."""
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf)
    gaps[(a == b) | (np.isnan(a) & np.isnan(b))] = 0
    return gaps


def shrunk(view: np.ndarray) -> np.ndarray:
    """The largest value in each square, with infinities drawn as the finite extremes."""
    step = -(-max(view.shape) // _MOST_PIXELS)
    for axis in (0, 1):
        view = np.maximum.reduceat(view, np.arange(0, view.shape[axis], step), axis)
    finite = view[np.isfinite(view)]
    return np.nan_to_num(view, posinf=finite.max(initial=0) or 1, neginf=finite.min(initial=0))
