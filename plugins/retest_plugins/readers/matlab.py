"""MATLAB files."""

import struct
import warnings
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from retest.interfaces import Array, InputError, Reader, check_values, import_extra, listing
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
                with suppress(TypeError):  # SciPy cannot list a string, table or datetime.
                    listed = matlab.whosmat(path)
                    check_values(path, sum(prod(size) for _, size, of in listed if of != "sparse"))
                if version == 1:
                    check_values(path, _unpacked_bytes(path) // 8)
                variables = matlab.loadmat(path, simplify_cells=True)
        found = dict(_arrays(variables, ""))
        if not (arrays := {name: array for name, array in found.items() if array}):
            raise InputError(
                f"{path} holds no plain array. Convert a table with table2array or writetable, "
                "and strings with cellstr."
            )
        if others := [name for name in found if name not in arrays]:
            note = f"Passed over {listing(others)}: not arrays. Convert strings with cellstr."
            return {name: replace(array, notes=(note,)) for name, array in arrays.items()}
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


def _arrays(variables: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Array | None]]:
    """Each variable by name, with None for one that is no array."""
    from scipy.io.matlab import MatlabOpaque
    from scipy.sparse import issparse

    for name, value in variables.items():
        if name.startswith("__"):
            continue
        if isinstance(value, MatlabOpaque):  # SciPy calls each 'None', and keeps the name inside.
            own = value.flat[0][0] if name == "None" else name
            yield prefix + (own.decode() if isinstance(own, bytes) else name), None
        elif isinstance(value, Mapping):
            yield from _arrays(value, f"{prefix}{name}.")
        elif issparse(value) or (isinstance(value, np.ndarray) and value.dtype.kind in "biufcU"):
            yield prefix + name, Array(value)
        elif not np.isscalar(value):
            yield prefix + name, _cells(value)


def _cells(value: Any) -> Array | None:
    """A cell array whose cells are alike, as one array."""
    with suppress(TypeError, ValueError):
        if (cells := np.array(list(value))).dtype.kind in "biufU" and cells.size:
            return Array(cells)
    return None
