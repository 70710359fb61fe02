"""What a reader finds in a file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
    columns: Callable[[], Sequence[Any] | None] | None = None
    """An optional shortcut: the same cells as an Arrow array a column, if the rows are alike."""
    n_rows: int = 0
    """With `columns`, how many rows there are."""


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
    holds: Literal["matrix", "series", "values"] | None = None
    """What the array is, if the format says. A series has time along its first axis."""
    maps: Sequence[str] | None = None
    """The names along the first axis, if it holds several maps of one space."""
    places: np.ndarray | None = None
    """A name or code for each position on the last axis, if files may order them differently."""
    notes: tuple[str, ...] = ()
    """What the reader left out or assumed, in sentences that do not name the file."""


@dataclass(frozen=True, eq=False)
class Quantities:
    """A program's table for one measurement: a row per feature, and a column per quantity."""

    program: str
    columns: Mapping[str, Any]
    """Arrow or NumPy vectors, or lists of text."""
    key: str
    """The column that names the rows, unless `feature=` gives another."""
    measured: Sequence[str]
    """The columns to offer for `value=`."""
    usual: str | None = None
    """The one to take unasked, if the program has a main result."""
    overall: Mapping[str, float] = field(default_factory=dict)
    """Values of the whole measurement, such as a head's volume, which `value=` can also name."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Graph:
    """Weighted edges between named nodes."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    nodes: Sequence[str] = ()
    """Nodes that exist even if no edge touches them."""


Content: TypeAlias = "Cells | Array | Graph | pd.DataFrame | np.ndarray"
