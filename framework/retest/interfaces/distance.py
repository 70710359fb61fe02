"""The distance interface."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.inference.row_matrix import RowSource
from retest.interfaces.component import Component


@dataclass(frozen=True)
class Distance(Component):
    """How far apart two measurements are: symmetric, not negative, and 0 from itself."""

    kind: ClassVar[str] = "distance"
    accepts_sparse: ClassVar[bool] = False
    accepts_disk: ClassVar[bool] = False
    """Whether the features may be a table on disk, which it then reads by blocks."""
    takes_text: ClassVar[bool] = False
    takes_distances: ClassVar[bool] = False
    """Whether the input is already the matrix of distances."""
    is_plain: ClassVar[bool] = False
    """Whether it is the straight-line distance, so that choosing it asks for nothing special."""
    gap_power: ClassVar[float | None] = None
    """If it adds up the features' gaps: their power. A feature on a large scale then decides it."""

    @abstractmethod
    def __call__(self, A: Any, B: Any) -> np.ndarray:
        """The distance from each row of `A` to each row of `B`, as SciPy's `cdist` gives it."""

    def prepare(self, X: Any) -> RowSource:
        """A source of rows of the distance matrix of `X`. Override it to share work among them."""
        return lambda rows: self(X[rows], X)


@dataclass(frozen=True)
class PreparedDistance(Distance):
    """A distance that is written as its prepared form."""

    @abstractmethod
    def prepare(self, X: Any) -> RowSource: ...

    def __call__(self, A: Any, B: Any) -> np.ndarray:
        from scipy import sparse

        both = sparse.vstack([A, B], "csr") if sparse.issparse(A) else np.concatenate([A, B])
        return self.prepare(both.astype(float))(np.arange(A.shape[0]))[:, A.shape[0] :]
