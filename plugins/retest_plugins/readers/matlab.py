"""MATLAB files."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from retest.interfaces import Array, InputError, Reader, check_values, import_extra
from retest_plugins.readers.hdf5 import check_hdf5


@dataclass(frozen=True)
class Matlab(Reader):
    """The arrays and cell arrays of a .mat file, v7.3 included. A struct's fields are 's.field'."""

    name = "matlab"
    suffixes = (".mat",)

    def read(self, path: Path) -> dict[str, Array]:
        from scipy.io import matlab

        with warnings.catch_warnings(action="ignore"):  # Of variables that are skipped below.
            if matlab.matfile_version(path)[0] == 2:
                check_hdf5(path)
                variables = import_extra("pymatreader", "hdf5", path).read_mat(path)
            else:
                listed = matlab.whosmat(path)
                check_values(path, sum(prod(shape) for _, shape, of in listed if of != "sparse"))
                variables = matlab.loadmat(path, simplify_cells=True)
        if not (arrays := dict(_arrays(variables, ""))):
            raise InputError(
                f"{path} holds no plain array. Convert a table with table2array or writetable, "
                "and strings with cellstr."
            )
        return arrays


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
