"""A plain function of two measurements as a distance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.errors import InputError
from retest.interfaces import Distance, RowSource
from retest.utils.progress import progress

_MOST_MEASUREMENTS = 20_000


@dataclass(frozen=True)
class FunctionDistance(Distance):
    """`function(u, v)`, as SciPy's `pdist` takes it. It may compare numbers or text."""

    name: ClassVar[str] = "function"

    function: Callable[[Any, Any], float]

    @property
    def label(self) -> str:
        return getattr(self.function, "__name__", self.name)

    def __call__(self, A: Any, B: Any) -> np.ndarray:
        values = np.array([[self.function(a, b) for b in B] for a in A], float)
        if values.size != len(A) * len(B):
            raise InputError(f"The distance '{self.label}' must return one number for two rows.")
        return values.reshape(len(A), len(B))

    def prepare(self, X: Any) -> RowSource:
        if len(X) > _MOST_MEASUREMENTS:
            raise InputError(
                f"A function's distances are all kept, so the limit for '{self.label}' is "
                f"{_MOST_MEASUREMENTS:,} measurements; there are {len(X):,}. "
                "Name a built-in distance."
            )
        matrix = np.zeros((len(X), len(X)))
        for row in progress(range(len(X)), "Distances"):
            matrix[row, row:] = matrix[row:, row] = self(X[row : row + 1], X[row:])[0]
        if not np.allclose(self(X, X[:1])[:, 0], matrix[0], atol=0, rtol=1e-6, equal_nan=True):
            raise InputError(
                f"The distance '{self.label}' depends on the order of its two arguments. "
                "Use a symmetric one, such as the mean of both directions."
            )
        return matrix.__getitem__
