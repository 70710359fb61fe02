"""Made-up measurements, and assertions, for the checks of the reliability components."""

from typing import Any

import numpy as np

from retest.data.measurements import Measurements
from retest.interfaces import Component, Names


def example(sizes: tuple[int, ...], noise: float = 0.5, *, whole: bool = False) -> Measurements:
    """Items with six positive features, in shuffled rows. Whole numbers give ties and zeros."""
    rng = np.random.default_rng(0)
    items = np.repeat(np.arange(len(sizes)), sizes)
    sessions = np.concatenate([np.arange(size) for size in sizes])
    X = rng.normal(size=(len(sizes), 6))[items] + noise * rng.normal(size=(len(items), 6))
    X = np.rint(np.abs(X)) + np.eye(1, 6) * 3 if whole else np.exp(X / 2)
    order = rng.permutation(len(items))
    names = np.array([f"chr1:{300_000 * column}" for column in range(6)])
    return Measurements(X[order], items[order], sessions[order], space=Names(names))


def require(holds: Any, component: Component, fault: str) -> None:
    if not holds:
        raise AssertionError(f"The {component.kind} '{component.label}' {fault}.")


def agree(found: Any, expected: Any) -> bool:
    """Equal in shape, and in value up to rounding."""
    found, expected = (x.toarray() if hasattr(x, "toarray") else x for x in (found, expected))
    return np.shape(found) == np.shape(expected) and np.allclose(
        found, expected, rtol=1e-7, atol=1e-9, equal_nan=True
    )
