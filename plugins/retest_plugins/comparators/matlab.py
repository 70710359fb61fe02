"""MATLAB's files, and the text matrices that share their ending."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from retest.interfaces import (
    ContentComparator,
    Criteria,
    NotUnderstoodError,
    Numbers,
    Part,
    Raw,
    fields,
    is_ignored,
    is_provenance,
    open_content,
    read_chunks,
    skip_bytes,
)
from retest_plugins.comparators._shared import array_parts
from retest_plugins.comparators.bytes import Bytes
from retest_plugins.comparators.hdf5 import Hdf5

_TEXT, _HEADER = 116, 128
_ORDERS = {b"\0\1IM": "<", b"\1\0MI": ">"}
_HDF5 = (b"\0\2IM", b"\2\0MI")


@dataclass(frozen=True)
class Matlab(ContentComparator):
    """MATLAB's .mat, variable by variable. FSL's matrices, which end alike, are text."""

    name = "matlab"
    suffixes = (".mat",)
    ignores = "the date, platform, compression and order of variables in MATLAB's files"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        with open_content(path) as stream:
            self.check(path)
            start = stream.read(_HEADER)
            if start[-4:] in _HDF5:
                yield from Hdf5().parts(path, criteria)
            elif b"\0" in start:
                yield from _variables(stream, start[-4:] in _ORDERS, criteria)
            else:
                yield from Bytes().parts(path, criteria)

    def check(self, path: Path) -> None:
        with open_content(path) as stream:
            start = stream.read(_HEADER)
            if start[-4:] in _HDF5:
                Hdf5().check(path)
            elif order := _ORDERS.get(start[-4:]):
                while tag := stream.read(8):
                    skip_bytes(stream, *struct.unpack(f"{order}4xI", tag))
            elif b"MATLAB".startswith(start[:6]) and len(start) < _HEADER:
                raise EOFError("the file is empty or cut short")


def _variables(stream: IO[bytes], has_header: bool, criteria: Criteria) -> Iterator[Part]:
    from scipy.io import loadmat, whosmat

    try:
        listed = sorted(whosmat(stream))
    except Exception as error:
        if not has_header:
            raise NotUnderstoodError("it is neither text nor MATLAB's format") from error
        listed = None
    names = [name for name, _, _ in listed or ()]
    if listed is None or "__function_workspace__" in names or len(set(names)) < len(names):
        stream.seek(_TEXT * has_header)
        yield Raw("variables", read_chunks(stream), "it holds objects that SciPy cannot read")
        return
    for name, _, kind in listed:
        if not is_ignored(name, criteria.ignore_keys):
            value = loadmat(stream, variable_names=[name])[name]
            if kind == "double" and value.dtype.kind in "iu":  # MATLAB packs whole numbers
                value = value.astype(float)
            elif kind == "logical":
                value = value.astype(bool)
            yield from _parts((name,), value, criteria)


def _parts(keys: tuple[str, ...], value: Any, criteria: Criteria) -> Iterator[Part]:
    from scipy.sparse import issparse

    name = "/".join(keys)
    if is_ignored(name, criteria.ignore_keys):
        return
    if issparse(value):
        matrix = value.tocsc()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        places = np.hstack([matrix.shape, matrix.indptr, matrix.indices]).astype(np.int64)
        yield Numbers.of(name, places, geometry=True)
        yield Numbers.of(name, matrix.data)
    elif not isinstance(value, np.ndarray):
        yield fields(name, value, criteria)
    elif value.dtype.hasobject:
        yield fields(name, [value.shape, getattr(value, "classname", "")], criteria)
        for index, item in enumerate(value.flat):
            here = keys if value.size == 1 else (*keys, f"[{index}]")
            if not value.dtype.names:
                yield from _parts((*here, "{}"), item, criteria)
            for field in sorted(value.dtype.names or ()):
                yield from _parts((*here, field), item[field], criteria)
    elif not _is_provenance(keys, value):
        yield from array_parts(name, value.shape, value.dtype, [np.asarray(value).ravel()])


def _is_provenance(keys: tuple[str, ...], value: np.ndarray) -> bool:
    parents = tuple("[]" if key.startswith("[") else key for key in keys[:-1])
    is_text = value.dtype.kind == "U" and value.size == 1
    return is_text and is_provenance(keys[-1], value.item(), parents)
