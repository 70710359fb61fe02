"""What a reader finds in a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from retest.data.spaces import FeatureSpace

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows of text as a person laid them out. The core finds the header and the numbers."""

    rows: Iterable[Sequence[str]]
    """Blank rows included, so that messages give the right row."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark that is usual in such a file."""


@dataclass(frozen=True, eq=False)
class Array:
    """A NumPy or SciPy sparse array, with whatever names the file gives it."""

    values: Any
    rows: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    labels: Mapping[str, Any] = field(default_factory=dict)
    """Vectors that describe the rows, such as each one's subject."""
    space: FeatureSpace | None = None
    """Where the values lie, if the format says, as an image's `Voxels` do."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Weighted edges between named nodes."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    nodes: Sequence[str] = ()
    """Nodes that exist even if no edge touches them."""


Content: TypeAlias = "Cells | Array | Graph | pd.DataFrame | np.ndarray"
