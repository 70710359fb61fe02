"""Where the contents of a large folder's files wait, until all are read and can be lined up."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from retest.data.disk import goes_to_disk
from retest.interfaces import Array, Graph, check_values
from retest.utils.scratch import Pages, Scratch

_ALIGNMENT = 64


class Shelf:
    """Keeps each file's content within the limits: in memory, or else in a temporary file."""

    def __init__(self, path: Path, n_files: int) -> None:
        self._path, self._n_files = path, n_files
        self._contents: list[Array | Graph | str] = []
        self._file: Scratch | None = None
        self._shelved: list[tuple[int, Array, int]] = []
        """Each one's place among the contents, what stands in for it, and its offset."""
        self.n_values = self._n_bytes = 0

    def add(self, content: Array | Graph | str) -> None:
        if not isinstance(content, str):
            values = content.values if isinstance(content, Array) else content.weights
            is_large = isinstance(content, Array) and goes_to_disk((self._n_files, values.size))
            bytes_each = 0 if is_large else values.itemsize
            if not self.n_values and isinstance(content, Array):  # the others are probably as large
                check_values(self._path, values.size * self._n_files, bytes_each)
            self.n_values += values.size
            check_values(self._path, self.n_values, bytes_each)
            if is_large and isinstance(content, Array):
                content = self._put_away(content)
        self._contents.append(content)

    def _put_away(self, array: Array) -> Array:
        values = array.values
        self._file = self._file or Scratch(values.nbytes * self._n_files)
        self._file.write(self._n_bytes, values)
        shared = _shared(array, self._shelved[-1][1]) if self._shelved else {}
        blank = np.broadcast_to(np.zeros((), values.dtype), values.shape)
        array = replace(array, values=blank, **shared)
        self._shelved.append((len(self._contents), array, self._n_bytes))
        self._n_bytes += values.nbytes + -values.nbytes % _ALIGNMENT
        return array

    def contents(self) -> list[Array | Graph | str]:
        """Arrays in the file take memory only between their use and `release`."""
        contents, pages = list(self._contents), self._file.mapped() if self._file else None
        for place, array, offset in self._shelved:
            values = np.ndarray(array.values.shape, array.values.dtype, pages, offset)
            contents[place] = replace(array, values=values)
        return contents


def release(array: Array) -> None:
    """Give back the memory that reading from its shelf has taken."""
    owner = array.values
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, Pages):
        owner.release()


def _shared(array: Array, last: Array) -> dict[str, Any]:
    """The last file's names, where these are the same. They outweigh the values many times."""
    shared: dict[str, Any] = {
        axis: names
        for axis in ("rows", "columns")
        if isinstance(names := getattr(last, axis), list) and names == getattr(array, axis)
    }
    if last.places is not None and _are_equal(array.places, last.places):
        shared["places"] = last.places
        if last.space and array.values.shape == last.values.shape:
            shared["space"] = last.space
    shared["labels"] = {
        name: last.labels[name] if _are_equal(own, last.labels.get(name)) else own
        for name, own in array.labels.items()
    }
    return shared


def _are_equal(first: Any, second: Any) -> bool:
    return first is second or np.array_equal(first, second)
