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
    Comparator,
    Criteria,
    Difference,
    compare_bytes,
    compare_values,
    open_content,
    read_values,
    skip_bytes,
)


@dataclass(frozen=True)
class Npy(Comparator):
    """NumPy's .npy: shape, type and values. Pickled objects are compared as bytes, unloaded."""

    name = "npy"
    suffixes = (".npy",)
    ignores = "an array's byte order and memory layout"

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        with open_content(a) as x, open_content(b) as y:
            return compare_arrays(x, y, criteria)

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

    def blocks(self, reorder: bool) -> Iterator[np.ndarray]:
        """The values as they are stored, or in C order, which takes a copy on disk."""
        stored = read_values(self.stream, self.dtype, self.size)
        if not (reorder and self.fortran and self.size):
            yield from stored
            return
        with TemporaryFile() as copy:
            ends = np.cumsum([0, *(copy.write(block.tobytes()) for block in stored)])
            copy.flush()
            values = np.memmap(copy, self.dtype, "r", shape=self.shape, order="F").flat
            yield from (values[i:j] for i, j in pairwise(ends // self.dtype.itemsize))


def compare_arrays(a: IO[bytes], b: IO[bytes], criteria: Criteria) -> Difference:
    """Compare two streams in the .npy format."""
    x, y = _Array(a), _Array(b)
    if x.shape != y.shape or x.dtype.newbyteorder("=") != y.dtype.newbyteorder("="):
        x.skip()
        y.skip()
        return Difference.mismatch(f"{x.dtype.name} {x.shape} against {y.dtype.name} {y.shape}")
    reorder = x.fortran != y.fortran
    blocks = zip(x.blocks(reorder), y.blocks(reorder), strict=True)
    values = sum((compare_values(*pair, criteria) for pair in blocks), Difference())
    return values.named("values") + compare_bytes(a, b, criteria)
