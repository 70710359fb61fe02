"""What image formats share: a header of fields, then voxels."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from math import prod
from pathlib import Path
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
class Header:
    shape: tuple[int, ...]
    dtype: np.dtype
    fields: dict[str, np.ndarray]
    """Every other field that counts, by the name that a report gives it."""
    scaling: tuple[float, float] = (1.0, 0.0)

    def __post_init__(self) -> None:
        if min(self.shape, default=-1) < 0 or not self.dtype.itemsize:
            raise ValueError("the header holds no valid shape and type")

    @property
    def layout(self) -> str:
        return f"{self.dtype.name} {self.shape}"

    def voxels(self, stream: IO[bytes]) -> Iterator[np.ndarray]:
        return read_values(stream, self.dtype, prod(self.shape))

    def scale(self, block: np.ndarray) -> np.ndarray:
        return block.astype(np.result_type(block, np.float64)) * self.scaling[0] + self.scaling[1]


@dataclass(frozen=True)
class Volume(Comparator):
    @abstractmethod
    def header(self, stream: IO[bytes]) -> Header:
        """Read up to the first voxel."""

    def trailer(self, stream: IO[bytes]) -> bytes:
        """Read what the format keeps after the voxels, and return the part that counts."""
        return b""

    def check(self, path: Path) -> None:
        with open_content(path) as stream:
            header = self.header(stream)
            skip_bytes(stream, prod(header.shape) * header.dtype.itemsize)
            self.trailer(stream)

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        with open_content(a) as x, open_content(b) as y:
            one, other = self.header(x), self.header(y)
            if one.layout == other.layout:
                fields = _compare_fields(one, other, criteria.for_geometry())
                voxels = _compare_voxels(one, other, x, y, criteria)
                trailers = BytesIO(self.trailer(x)), BytesIO(self.trailer(y))
                rest = compare_bytes(*trailers, criteria)
                rest += compare_bytes(x, y, criteria)
                after = Difference.mismatch("data after the voxels") if rest else Difference()
                return fields + voxels + after
        self.check(a)
        self.check(b)
        return Difference.mismatch(f"{one.layout} against {other.layout}")


def _compare_fields(a: Header, b: Header, criteria: Criteria) -> Difference:
    """Only the fields that differ add to the count of values."""
    if a.fields.keys() != b.fields.keys():
        return Difference.mismatch("format version")
    parts = (
        compare_values(np.ravel(value), np.ravel(b.fields[name]), criteria).named(name)
        for name, value in a.fields.items()
    )
    return sum(filter(None, parts), Difference())


def _compare_voxels(
    a: Header, b: Header, x: IO[bytes], y: IO[bytes], criteria: Criteria
) -> Difference:
    scaled = not (a.scaling == b.scaling == (1, 0) or a.dtype.names)
    total = Difference()
    for one, other in zip(a.voxels(x), b.voxels(y), strict=True):
        pair = (a.scale(one), b.scale(other)) if scaled else (one, other)
        part = compare_values(*pair, criteria)
        if scaled and criteria.exact and not part:  # scaling may round a change away
            part = compare_values(one, other, criteria)
        total += part
    return total.named("voxels")
