"""The reader interface: a reader opens a format, and the core makes sense of what it holds."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np
from isal.igzip import IGzipFile

from retest.errors import InputError
from retest.interfaces.component import Component

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 2**31
"""The most text, or unpacked workbook, that one file may hold."""
MAX_VALUES = 2 * 10**9
"""The most values that one input may hold. The zeros of a sparse matrix do not count."""
MAX_ROWS = 30_000_000
"""The most rows of one table: enough for a row per CpG of the human genome."""
MAX_ROW_BYTES = 2**27
_ALWAYS_FITS = 2**26
_PIECE = 2**24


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
    affine: np.ndarray | None = None
    """For an image, the map from voxels to space."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Weighted edges between named nodes."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    nodes: Sequence[str] = ()
    """Nodes that exist even if no edge touches them."""


Content: TypeAlias = "Cells | Array | Graph | pd.DataFrame | np.ndarray"


@dataclass(frozen=True)
class Reader(Component):
    """Opens the files that end in one of `suffixes`, alone or in a folder."""

    kind: ClassVar[str] = "reader"
    suffixes: ClassVar[tuple[str, ...]] = ()
    """In lower case with the dot, as ('.nii', '.nii.gz'). The longest match wins."""

    @abstractmethod
    def read(self, path: Path) -> "Content | Mapping[str, Content]":
        """What the file holds, or its sheets or variables by name. Never unpickle."""

    def read_numbers(self, path: Path) -> np.ndarray | None:
        """An optional shortcut for folders: the file as a 2-D array if it is only numbers."""
        return None


class TooLargeError(InputError):
    """An input is over a limit, or would not fit in memory. It is never left out as damaged."""


def check_values(path: Path, values: int, bytes_each: int = 8, *, rows: int = 0) -> None:
    """Refuse to load this many values, or rows of a table, if over the limits or the memory."""
    if rows > MAX_ROWS:
        raise TooLargeError(
            f"{path} has more than {MAX_ROWS:,} rows, the limit. Use fewer features, or save an "
            "array of measurements × features as .npz or .h5ad."
        )
    if values > MAX_VALUES:
        raise TooLargeError(
            f"{path} holds {values:,} values, and the limit is {MAX_VALUES:,}. "
            "Use fewer features, a mask or a sparse format."
        )
    if (needed := values * bytes_each) > _ALWAYS_FITS and needed > (free := _free_memory()):
        raise TooLargeError(
            f"{path} needs {needed / 2**30:.1f} GiB of memory, and {free / 2**30:.1f} GiB is "
            "free. Use fewer features, a mask, a sparse format or a larger machine."
        )


def check_bytes(path: Path, size: int) -> None:
    """Refuse to parse this much text or markup."""
    if size > MAX_BYTES:
        raise TooLargeError(
            f"{path} holds more than {MAX_BYTES / 2**30:g} GiB of text once unpacked, the limit. "
            "Save its numbers as Parquet, .npz or .h5ad."
        )
    check_values(path, size // 2, bytes_each=8)


def read_bytes(path: Path, *, lines: bool = False) -> bytes:
    """The file's content, unpacked if it is named .gz. With `lines`, its rows are limited too.

    A large file is measured before any of it is kept.
    """
    packed = path.suffix.lower() == ".gz"
    if not packed:
        check_bytes(path, path.stat().st_size)
    with IGzipFile(path) if packed else path.open("rb") as file:
        start = file.read(min(_PIECE, MAX_BYTES) if packed else min(_PIECE, path.stat().st_size))
        if not (more := file.read(1)):
            return start
        _measure(path, chain([start + more], iter(lambda: file.read(_PIECE), b"")), lines)
    with IGzipFile(path) if packed else path.open("rb") as file:
        return file.read()


def _measure(path: Path, pieces: Iterable[bytes], lines: bool) -> None:
    size = rows = in_row = 0
    for piece in pieces:
        check_bytes(path, size := size + len(piece))
        if not lines:
            continue
        ending = b"\n" if b"\n" in piece else b"\r"
        check_values(path, 0, rows=(rows := rows + piece.count(ending)))
        last = piece.rfind(ending)
        in_row = in_row + len(piece) if last < 0 else len(piece) - last
        if in_row > MAX_ROW_BYTES:
            raise TooLargeError(
                f"{path}, row {rows + 1:,} is longer than {MAX_ROW_BYTES // 2**20} MiB, the limit. "
                "Save it as .npz or .h5ad."
            )


def import_extra(module: str, extra: str, path: Path) -> Any:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs {module}. Install it with: pip install 'retest[{extra}]'"
        ) from error


def _free_memory() -> int:
    import psutil

    return psutil.virtual_memory().available
