"""NumPy's .npy and .npz."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from retest.interfaces import Array, InputError, Reader, check_values


@dataclass(frozen=True)
class NumpyArrays(Reader):
    """An .npy array, the arrays of an .npz, or a matrix saved by `scipy.sparse.save_npz`."""

    name = "numpy"
    suffixes = (".npy", ".npz")

    def read(self, path: Path) -> Array | dict[str, Array]:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return Array(_read(path, file, "the array"))
        arrays = {}
        with ZipFile(path) as archive:
            for member in archive.namelist():
                name = member.removesuffix(".npy")
                with archive.open(member) as stream:
                    arrays[name] = Array(_read(path, stream, f"'{name}'"))
        if {"format", "shape", "data"} <= arrays.keys():
            from scipy.sparse import load_npz

            return Array(load_npz(path))
        return arrays


def _read(path: Path, file: IO[bytes], name: str) -> np.ndarray:
    first_version = npy.read_magic(file) == (1, 0)
    header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = header(file)
    if dtype.hasobject:
        raise InputError(
            f"{path}: {name} holds pickled Python objects, which could run code and are never "
            "loaded. Save it again with .astype(str) for labels or .astype(float) for numbers."
        )
    check_values(path, prod(shape), dtype.itemsize)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
