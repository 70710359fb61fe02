"""NumPy arrays."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from retest.interfaces import (
    ContentComparator,
    Criteria,
    Part,
    Raw,
    open_content,
    read_chunks,
    read_values,
    skip_bytes,
)
from retest_plugins.comparators._shared import array_parts


@dataclass(frozen=True)
class Npy(ContentComparator):
    """NumPy's .npy: shape, type and values. Pickled objects are compared as bytes, unloaded."""

    name = "npy"
    suffixes = (".npy",)
    ignores = "an array's byte order and memory layout"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        with open_content(path) as stream:
            yield from npy_parts("values", stream)

    def check(self, path: Path) -> None:
        with open_content(path) as stream:
            _Array(stream).skip()


class _Array:
    """An array whose header has been read."""

    def __init__(self, stream: IO[bytes]) -> None:
        npy = np.lib.format
        # Version 3 is version 2 with field names in UTF-8.
        old = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        self.shape, self.fortran, self.dtype = read_header(stream, max_header_size=1 << 20)
        self.size = 0 if self.dtype.hasobject else math.prod(self.shape)
        self.stream = stream

    def skip(self) -> None:
        skip_bytes(self.stream, self.size * self.dtype.itemsize)

    def blocks(self) -> Iterator[np.ndarray]:
        """The values in C order, which may take a copy on disk."""
        stored = read_values(self.stream, self.dtype, self.size)
        if not (self.fortran and self.size):
            yield from stored
            return
        with TemporaryFile() as copy:
            ends = np.cumsum([0, *(copy.write(block.tobytes()) for block in stored)])
            copy.flush()
            values = np.memmap(copy, self.dtype, "r", shape=self.shape, order="F").flat
            yield from (values[i:j] for i, j in pairwise(ends // self.dtype.itemsize))


def npy_parts(name: str, stream: IO[bytes]) -> Iterator[Part]:
    """A stream in the .npy format."""
    array = _Array(stream)
    if array.dtype.hasobject:
        yield Raw(name, read_chunks(stream), "it holds pickled objects, which are never loaded")
        return
    yield from array_parts(name, array.shape, array.dtype, array.blocks())
    yield Raw(f"{name} and what follows", read_chunks(stream))
