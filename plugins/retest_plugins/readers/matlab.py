"""MATLAB files."""

import struct
import warnings
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from retest.interfaces import Array, InputError, Reader, check_values, import_extra
from retest_plugins.readers.hdf5 import check_hdf5

_COMPRESSED = 15


@dataclass(frozen=True)
class Matlab(Reader):
    """The arrays and cell arrays of a .mat file, v7.3 included. A struct's fields are 's.field'."""

    name = "matlab"
    suffixes = (".mat",)

    def read(self, path: Path) -> dict[str, Array]:
        from scipy.io import matlab

        with warnings.catch_warnings(action="ignore"):  # Of variables that are skipped below.
            if (version := matlab.matfile_version(path)[0]) == 2:
                check_hdf5(path)
                variables = import_extra("pymatreader", "hdf5", path).read_mat(path)
            else:
                listed = matlab.whosmat(path)
                check_values(path, sum(prod(shape) for _, shape, of in listed if of != "sparse"))
                if version == 1:
                    check_values(path, _unpacked_bytes(path) // 8)
                variables = matlab.loadmat(path, simplify_cells=True)
        if not (arrays := dict(_arrays(variables, ""))):
            raise InputError(
                f"{path} holds no plain array. Convert a table with table2array or writetable, "
                "and strings with cellstr."
            )
        return arrays


def _unpacked_bytes(path: Path) -> int:
    """The size of a v5 to v7 file's variables. Shapes say nothing of what is in a struct."""
    total = 0
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(128).endswith(b"IM") else ">II")
        while head := file.read(tag.size):
            kind, size = tag.unpack(head)
            end = file.tell() + size
            if kind == _COMPRESSED:
                _, size = tag.unpack(zlib.decompressobj().decompress(file.read(1024), tag.size))
            total += size
            file.seek(end)
    return total


def _arrays(variables: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Array]]:
    from scipy.sparse import issparse

    for name, value in variables.items():
        if name.startswith("__"):
            continue
        if isinstance(value, Mapping):
            yield from _arrays(value, f"{prefix}{name}.")
        elif issparse(value) or (isinstance(value, np.ndarray) and value.dtype.kind in "biufcU"):
            yield prefix + name, Array(value)
        elif isinstance(value, list | np.ndarray) and len({np.shape(cell) for cell in value}) == 1:
            cells = np.array(list(value))
            if cells.dtype.kind in "biufU":
                yield prefix + name, Array(cells)
