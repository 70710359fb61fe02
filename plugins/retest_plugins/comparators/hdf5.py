"""HDF5, and the formats that are built on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from retest.interfaces import (
    CHUNK,
    ContentComparator,
    Criteria,
    NotUnderstoodError,
    Numbers,
    Part,
    Records,
    fields,
    is_ignored,
    is_provenance,
    open_content,
)
from retest_plugins.comparators._shared import array_parts, is_gzipped, library

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_SLAB_BYTES, _CACHE_BYTES = 4 * CHUNK, 1 << 26


@dataclass(frozen=True)
class Hdf5(ContentComparator):
    """HDF5 and h5ad: groups, datasets, attributes and links. Links are not followed."""

    name = "hdf5"
    suffixes = (".h5", ".hdf5", ".h5ad", ".h5mu", ".loom", ".nwb")
    ignores = "HDF5's times, chunks, compression, order and attributes of provenance"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        self.check(path)
        h5py = library("h5py", "hdf5")
        with (
            open_content(path) as stream,
            h5py.File(
                stream if is_gzipped(path) else path, "r", rdcc_nbytes=_CACHE_BYTES, locking=False
            ) as file,
        ):
            reader = _Reader(h5py, file, criteria)
            for name, link in sorted(reader.names(file, "", ()), key=lambda pair: pair[0]):
                yield from [fields(name, link, criteria)] if link else reader.parts(name)

    def check(self, path: Path) -> None:
        with open_content(path) as stream:
            end = _stated_size(stream)
            stream.seek(max(end - 1, 0))
            if not stream.read(1):
                raise EOFError("the file is cut short")


def _stated_size(stream: IO[bytes]) -> int:
    """The superblock is at 0, 512, 1024 and so on. Its third address is the end of the file."""
    start = 0
    while len(block := stream.read(64)) == 64:
        if block.startswith(_SIGNATURE):
            version = block[8]
            size, first = (block[13], 24 + 4 * version) if version < 2 else (block[9], 12)
            return int.from_bytes(block[first + 2 * size : first + 3 * size], "little")
        start = max(512, 2 * start)
        stream.seek(start)
    raise ValueError("it is empty, or not an HDF5 file")


@dataclass(frozen=True)
class _Reader:
    h5py: Any
    file: Any
    criteria: Criteria

    def names(self, group: Any, name: str, above: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
        """Each path, and where it leads if it is a link."""
        yield name or "/", None
        for key in group if isinstance(group, self.h5py.Group) else ():
            path, link = f"{name}/{key}", group.get(key, getlink=True)
            if is_ignored(path[1:], self.criteria.ignore_keys):
                continue
            if not isinstance(link, self.h5py.HardLink):
                yield path, {"link": [getattr(link, "filename", ""), link.path]}
            elif (item := group[key]) in (line := (*above, group)):
                yield path, {"loop": line.index(item)}
            else:
                yield from self.names(item, path, line)

    def parts(self, name: str) -> Iterator[Part]:
        item, parents = self.file[name], tuple(filter(None, name.split("/")))
        is_data = isinstance(item, self.h5py.Dataset)
        is_text = is_data and item.shape in ((), (1,)) and item.dtype.kind in "SO"
        if is_text and is_provenance(parents[-1], self.plain(np.ravel(item[()])[0]), parents[:-1]):
            return
        told = {key: self.plain(value) for key, value in item.attrs.items()}
        if is_data and (labels := self.h5py.check_enum_dtype(item.dtype)):
            told["<labels>"] = labels
        if isinstance(item, self.h5py.Datatype) or (is_data and item.shape is None):
            told["<type>"] = str(item.dtype)
        yield replace(fields(name, told, self.criteria, parents), geometry=False)
        if not is_data or item.shape is None:
            return
        if item.dtype.hasobject:
            values = (self.plain(value) for block in _slabs(item) for value in block)
            lines = (line for v in values for line in fields("", v, self.criteria).lines)
            yield Numbers.of(name, item.shape, geometry=True)
            yield Records(name, lines, ("key", "value"), printed=False, named_values=True)
        else:
            shape = item.shape + item.dtype.shape
            yield from array_parts(name, shape, item.dtype.base, _slabs(item))

    def plain(self, value: Any) -> Any:
        """As lists, numbers and texts. A reference becomes the path that it leads to."""
        if isinstance(value, self.h5py.Reference):
            if not value:
                return None
            target = self.file[value]
            is_region = isinstance(value, self.h5py.RegionReference)
            region = is_region and self.h5py.h5r.get_region(value, target.id).encode()
            return {"reference": target.name, "region": region}
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, list | tuple):
            return [self.plain(item) for item in value]
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def _slabs(dataset: Any) -> Iterator[np.ndarray]:
    """The values in C order."""
    shape, most = dataset.shape, max(_SLAB_BYTES // max(dataset.dtype.itemsize, 8), 1)
    try:
        if prod(shape) <= most:
            yield np.ravel(dataset[...])
            return
        axis = next(i for i in range(len(shape)) if prod(shape[i + 1 :]) <= most)
        step = most // prod(shape[axis + 1 :])
        for index in np.ndindex(*shape[:axis]):
            for start in range(0, shape[axis], step):
                yield dataset[(*index, slice(start, start + step))].ravel()
    except OSError as error:
        if "plugin" in str(error) or "not registered" in str(error):
            raise NotUnderstoodError(f"h5py lacks a filter of {dataset.name}") from error
        raise
