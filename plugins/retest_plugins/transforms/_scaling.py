"""Scaling along either axis. What is constant becomes exactly 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from retest.interfaces import MeasurementError, first_cell, is_sparse, stored


@dataclass(frozen=True)
class Scale:
    """(x − origin − centre)/spread for each feature, and 0 where the spread is 0."""

    origin: Any
    centre: Any
    spread: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        values = X - self.origin
        values -= self.centre
        values /= np.where(self.spread > 0, self.spread, np.inf)
        return values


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


def divided_rows(X: Any, divisors: np.ndarray) -> Any:
    """Each row over its divisor, dense or sparse."""
    if not is_sparse(X):
        return X / divisors[:, None]
    scaled = X.copy()
    scaled.data /= np.repeat(divisors, np.diff(X.indptr))
    return scaled


def require_above(X: Any, floor: float, cure: str, *, strictly: bool = False) -> None:
    if (wrong := stored(X) <= floor if strictly else stored(X) < floor).any():
        row, column = first_cell(X, wrong)
        raise MeasurementError(row, f"is {X[row, column]:g}. {cure}", column)
