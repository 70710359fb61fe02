"""Scaling along either axis. What is constant becomes exactly 0."""

import numpy as np


def centred(X: np.ndarray, axis: int) -> np.ndarray:
    shifted = X - X.take([0], axis)  # exact for constants, and for a large offset
    shifted -= shifted.mean(axis, keepdims=True)
    return shifted


def deviation(centred: np.ndarray, axis: int) -> np.ndarray:
    """The standard deviation, with divisor n − 1."""
    squares = np.einsum("ij,ij->j" if axis == 0 else "ij,ij->i", centred, centred)
    return np.expand_dims(np.sqrt(squares / max(centred.shape[axis] - 1, 1)), axis)


def standardised(X: np.ndarray, axis: int) -> np.ndarray:
    values = centred(X, axis)
    spread = deviation(values, axis)
    return np.divide(values, spread, out=values, where=spread > 0)


def stretched(X: np.ndarray, axis: int) -> np.ndarray:
    values = X - X.min(axis, keepdims=True)
    span = values.max(axis, keepdims=True)
    return np.divide(values, span, out=values, where=span > 0)
