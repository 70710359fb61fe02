"""What image formats share: a header of fields, then voxels."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import IO

import numpy as np

from retest.interfaces import (
    ContentComparator,
    Criteria,
    DifferenceMap,
    Numbers,
    Part,
    Raw,
    fields,
    is_ignored,
    open_content,
    read_chunks,
    read_values,
    skip_bytes,
)
from retest_plugins.comparators._views import gaps_between, shrunk


@dataclass(frozen=True)
class Header:
    shape: tuple[int, ...]
    dtype: np.dtype
    fields: dict[str, np.ndarray]
    """Every other field that counts, by its name."""
    scaling: tuple[float, float] = (1.0, 0.0)
    extensions: Iterable[Part] = ()

    def __post_init__(self) -> None:
        if min(self.shape, default=-1) < 0 or not self.dtype.itemsize:
            raise ValueError("the header holds no valid shape and type")

    def parts(self, criteria: Criteria) -> Iterator[Part]:
        texts = {}
        for name, value in sorted(self.fields.items()):
            if value.dtype.kind == "S":
                texts[name] = value.item().decode("latin-1")
            elif not is_ignored(name, criteria.ignore_keys):
                yield Numbers.of(name, value, geometry=True)
        yield fields("header", texts, criteria)
        yield from (p for p in self.extensions if not is_ignored(p.name, criteria.ignore_keys))

    def voxels(self, stream: IO[bytes]) -> Numbers:
        blocks = read_values(stream, self.dtype, prod(self.shape))
        return Numbers("voxels", self.shape, self.dtype, blocks, True, self.scaling)


@dataclass(frozen=True)
class Volume(ContentComparator):
    @abstractmethod
    def header(self, stream: IO[bytes], path: Path) -> Header:
        """Read up to the first voxel."""

    def trailer(self, stream: IO[bytes]) -> Iterator[Part]:
        """What the format keeps after the voxels."""
        yield Raw("data after the voxels", read_chunks(stream))

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        with open_content(path) as stream:
            header = self.header(stream, path)
            yield from header.parts(criteria)
            yield header.voxels(stream)
            yield from self.trailer(stream)

    def check(self, path: Path) -> None:
        with open_content(path) as stream:
            header = self.header(stream, path)
            skip_bytes(stream, prod(header.shape) * header.dtype.itemsize)
            for part in self.trailer(stream):
                for _ in part.chunks if isinstance(part, Raw) else ():
                    pass

    def difference_map(self, a: Path, b: Path) -> DifferenceMap | None:
        """The largest gap along each axis, over all volumes."""
        with open_content(a) as x, open_content(b) as y:
            one, other = self.header(x, a), self.header(y, b)
            nx, ny, nz = (*one.shape, 1, 1)[:3]
            plain = one.dtype.kind in "iuf" and other.dtype.kind in "iuf"
            if one.shape != other.shape or min(nx, ny) < 2 or not plain:
                return None
            gaps = [np.zeros(shape) for shape in ((nz, ny), (nz, nx), (ny, nx))]
            backgrounds = [np.full(view.shape, -np.inf) for view in gaps]
            for k in range(prod(one.shape) // (nx * ny)):
                first, second = (_slice(h, s, nx, ny) for h, s in ((one, x), (other, y)))
                for views, values in ((gaps, gaps_between(first, second)), (backgrounds, first)):
                    for axis in (0, 1):
                        row = views[axis][k % nz]
                        np.fmax(row, np.fmax.reduce(values, axis=1 - axis), out=row)
                    np.fmax(views[2], values, out=views[2])
        return DifferenceMap(
            tuple(f"Along axis {axis}" for axis in (1, 2, 3)),
            tuple(shrunk(view[::-1]) for view in gaps),
            tuple(shrunk(view[::-1]) for view in backgrounds),
        )


def _slice(header: Header, stream: IO[bytes], nx: int, ny: int) -> np.ndarray:
    stored = np.concatenate(list(read_values(stream, header.dtype, nx * ny)))
    return stored.reshape(ny, nx).astype(float) * header.scaling[0] + header.scaling[1]
