"""A table of features in a temporary file, which is read by blocks of rows or of columns."""

import sys
from collections.abc import Iterator
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from retest.errors import NotApplicableError
from retest.utils.limits import check_values
from retest.utils.progress import progress
from retest.utils.scratch import Scratch

MOST_HELD_CELLS = 100_000_000
"""A larger table goes to disk."""
MOST_DISK_ROWS = 5000
"""Unless it has more rows than this: its whole Gram matrix has to be held."""
MOST_LOADED_CELLS = 1_000_000_000
"""The most that is read back at once, for a method that cannot work by blocks."""
_WORKING_BYTES = 24  # for each of those cells: itself, a result and one step between
_BLOCK_CELLS = (2**19, 2**23)  # of rows, and of columns, which take a read for each row


def goes_to_disk(shape: tuple[int, ...]) -> bool:
    if sys.platform == "win32":  # It has no `os.preadv`.
        return False
    return len(shape) == 2 and prod(shape) > MOST_HELD_CELLS and shape[0] <= MOST_DISK_ROWS


def empty_table(shape: tuple[int, ...], dtype: Any = float) -> Any:
    """As `numpy.empty`, but on disk if it is large."""
    return DiskTable(shape, dtype) if goes_to_disk(shape) else np.empty(shape, dtype)


def spans(shape: tuple[int, ...], axis: int) -> list[slice]:
    """Blocks of rows or of columns that are small enough to work on."""
    step = max(1, _BLOCK_CELLS[axis] // max(shape[1 - axis], 1))
    return [slice(start, start + step) for start in range(0, shape[axis], step)]


class DiskTable(NDArrayOperatorsMixin):
    """Indexing gives NumPy arrays, and reductions go by blocks. Anything else loads it all."""

    ndim = 2

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.dtype = self._stored = np.dtype(dtype)
        self._file = Scratch(prod(shape) * self._stored.itemsize)
        self._rows, self._width = np.arange(shape[0]), shape[1]
        self._ends = np.zeros((2, shape[0]), dtype)
        """The least and the largest value of each of the file's rows, where `_has_ends`."""
        self._has_ends = np.zeros(shape[0], bool)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self._width

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[row] for row in progress(range(len(self)), "Measurements"))

    def __getitem__(self, key: Any) -> Any:
        rows, span, chosen = self._located(key)
        line = np.empty(len(span), self._stored)
        shape = line[chosen].shape
        if rows.size * prod(shape) > MOST_HELD_CELLS:
            _require_loadable(rows.size, prod(shape), "This step")
        block = np.empty((rows.size, *shape), self.dtype)
        for place, row in enumerate(np.ravel(rows).tolist()):
            self._file.read(self._offset(row, span), line)
            block[place] = line[chosen]
        return block if rows.ndim else block[0]

    def __setitem__(self, key: Any, values: Any) -> None:
        rows, span, chosen = self._located(key)
        if isinstance(chosen, np.ndarray) and chosen.ndim:
            raise IndexError("Only a column, or a span of columns, can be written.")
        shape = (*rows.shape, len(span)) if isinstance(chosen, slice) else rows.shape
        lines = np.broadcast_to(np.asarray(values, self._stored), shape)
        for row, line in zip(np.ravel(rows), lines.reshape(rows.size, len(span)), strict=True):
            self._file.write(self._offset(int(row), span), line)
            self._has_ends[row] = len(span) == self._width
            if self._has_ends[row]:
                self._ends[:, row] = line.min(), line.max()

    def _located(self, key: Any) -> tuple[Any, range, Any]:
        """The file's rows, the span of columns to read, and which of those are wanted."""
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if np.ndim(rows) and np.ndim(columns):
            raise IndexError("Give a list of rows or a list of columns, but not both.")
        if isinstance(columns, slice) and columns.step is None:
            return self._rows[rows], range(self._width)[columns], slice(None)
        columns = np.arange(self._width)[columns] if not np.isscalar(columns) else columns
        columns = np.asarray(columns) % self._width
        span = range(columns.min(), columns.max() + 1) if columns.size else range(0)
        return self._rows[rows], span, columns - span.start

    def _offset(self, row: int, span: range) -> int:
        return (row * self._width + span.start) * self._stored.itemsize

    def astype(self, dtype: Any, **_: Any) -> "DiskTable":
        """The same file, which keeps its own precision. Blocks are converted as they are read."""
        return self._view(dtype=np.dtype(dtype))

    def _view(self, **changes: Any) -> "DiskTable":
        other = object.__new__(DiskTable)
        vars(other).update(vars(self) | changes)
        return other

    def take(self, indices: np.ndarray, axis: int) -> Any:
        """Some rows, which share the file, or a copy of some columns."""
        if axis == 0:
            return self._view(_rows=self._rows[indices])
        table = empty_table((len(self), len(indices)), self.dtype)
        for place, row in enumerate(self):
            table[place] = row[indices]
        return table

    def min(self, axis: int | None = None, **more: Any) -> Any:
        return self._end(0, np.minimum, axis, **more)

    def max(self, axis: int | None = None, **more: Any) -> Any:
        return self._end(1, np.maximum, axis, **more)

    def sum(self, axis: int | None = None, dtype: Any = None) -> Any:
        return np.add.reduce(self, axis, dtype)

    def any(self, axis: int | None = None) -> Any:
        return np.logical_or.reduce(self, axis)

    def _end(self, which: int, ufunc: np.ufunc, axis: int | None, **more: Any) -> Any:
        if axis == 0 or not self._has_ends[self._rows].all():
            return ufunc.reduce(self, axis, **more)
        return ufunc.reduce(self._ends[which, self._rows, None].astype(self.dtype), axis, **more)

    def loaded(self, user: str) -> np.ndarray:
        """All of it in memory, if the limits allow. `user` is what needs that."""
        _require_loadable(*self.shape, user)
        return self[:]

    def __getattr__(self, name: str) -> Any:
        """An array's other attributes come from a copy, which cannot be changed."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"A table on disk has no '{name}'.")
        whole = np.asarray(self)
        whole.flags.writeable = False
        return getattr(whole, name)

    def __reduce__(self) -> Any:
        """A pickle or a copy is an array, since the file ends with this process."""
        return np.asarray, (np.asarray(self),)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.loaded("This step"), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **more: Any) -> Any:
        if any(isinstance(out, DiskTable) for out in more.get("out", ())):
            return NotImplemented
        if method == "reduce" and _goes_by_rows(ufunc, **more):
            blocks = progress(spans(self.shape, 0), "Measurements")
            parts = (ufunc.reduce(self[rows], **more) for rows in blocks)
            return np.concatenate(list(parts)) if more.get("axis") == 1 else reduce(ufunc, parts)
        arrays = (np.asarray(x) if isinstance(x, DiskTable) else x for x in inputs)
        return getattr(ufunc, method)(*arrays, **more)


def _goes_by_rows(ufunc: np.ufunc, axis: Any = 0, dtype: Any = None, **more: Any) -> bool:
    """Whether the reductions of blocks of rows can be joined."""
    is_extreme = ufunc in (np.minimum, np.maximum, np.fmin, np.fmax, np.logical_or)
    suits = more.keys() <= {"initial"} if is_extreme else ufunc is np.add and not more
    return suits and axis in (0, 1, None)


def _require_loadable(n_rows: int, width: int, user: str) -> None:
    if n_rows * width > MOST_LOADED_CELLS:
        raise NotApplicableError(
            f"{user} needs all {n_rows:,} × {width:,} values in memory, and the limit for that is "
            f"{MOST_LOADED_CELLS:,}. Keep at most {MOST_LOADED_CELLS // n_rows:,} features, or "
            "choose a method that works by blocks, as the defaults do."
        )
    check_values(user, n_rows * width, _WORKING_BYTES)
