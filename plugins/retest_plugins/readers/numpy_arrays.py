"""NumPy's .npy and .npz."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import IO
from zipfile import ZipFile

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
                check_values(path, *_size(path, file, "the array"))
                file.seek(0)
                return Array(npy.read_array(file, allow_pickle=False))
        with ZipFile(path) as archive:
            members = {member.removesuffix(".npy"): member for member in archive.namelist()}
            sizes = {
                name: _size(path, archive.open(members[name]), f"'{name}'") for name in members
            }
            sparse = {"format", "shape", "data"} <= members.keys()
            values = sizes["data"][0] if sparse else sum(size for size, _ in sizes.values())
            values, memory = max(values, 1), sum(map(prod, sizes.values()))
            check_values(path, values, bytes_each=-(-memory // values))
            if sparse:
                from scipy.sparse import load_npz

                return Array(load_npz(path))
            return {
                name: Array(npy.read_array(archive.open(member), allow_pickle=False))
                for name, member in members.items()
            }


def _size(path: Path, file: IO[bytes], name: str) -> tuple[int, int]:
    """The number of values, and the bytes of each, from the header."""
    first_version = npy.read_magic(file) == (1, 0)
    header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = header(file)
    if dtype.hasobject:
        raise InputError(
            f"{path}: {name} holds pickled Python objects, which could run code and are never "
            "loaded. Save it again with .astype(str) for labels or .astype(float) for numbers."
        )
    return prod(shape), dtype.itemsize
