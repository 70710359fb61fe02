"""R's .rds and .RData."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from retest.interfaces import Array, InputError, Reader, check_values, import_extra, listing
from retest_plugins.readers.labelled import apply_labels

_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}


@dataclass(frozen=True)
class RData(Reader):
    """The data frames, matrices and vectors that R saved. A list's elements are 'list.name'."""

    name = "r"
    suffixes = (".rds", ".rda", ".rdata")

    codes: bool = False
    """Keep every column that haven labelled as its numbers."""
    encoding: str | None = None

    def read(self, path: Path) -> dict[str, Any]:
        rdata = import_extra("rdata", "statfiles", path)
        classes = {
            **rdata.conversion.DEFAULT_CLASS_MAP,
            "data.frame": self._frame,
            "factor": _factor,
            "ordered": _factor,
            "Date": lambda days, _: _dates(_numbers(days) * 86_400),
            "POSIXct": lambda seconds, _: _dates(_numbers(seconds)),
            "dgCMatrix": _sparse,
            "dist": _distances,
            "integer64": _integer64,
            "haven_labelled": _Labelled,
            "haven_labelled_spss": _Labelled,
        }
        with warnings.catch_warnings(action="ignore"):  # Of classes that are plain underneath.
            parsed = rdata.parser.parse_data(_unpacked(path), extension=path.suffix.lower())
            _forget_code(parsed.object, rdata.parser.RObjectType)
            saved = rdata.conversion.convert(parsed, classes, default_encoding=self.encoding)
        found = dict(_parts(saved, ""))
        parts = {name: part for name, part in found.items() if part is not None}
        if not parts:
            raise InputError(f"{path} holds no data frame or matrix. Save one with saveRDS().")
        if others := [name for name in found if name not in parts]:
            note = f"Passed over {listing(others)}: neither data frames nor arrays."
            for name, part in parts.items():
                if isinstance(part, Array):
                    parts[name] = replace(part, notes=(note,))
                else:
                    part.attrs["notes"] = [*part.attrs.get("notes", ()), note]
        return parts

    def _frame(self, columns: Mapping[str, Any], attrs: Mapping[str, Any]) -> Any:
        import pandas as pd

        names = [str(name) for name in attrs["names"]]
        if len(set(names)) < len(names):
            raise ValueError("two columns of a data frame have the same name")
        vectors, labels, nested = {}, {}, []
        for name in names:
            if isinstance(column := columns[name], _Labelled):
                labels[name], column = column.labels, column.codes
            if not isinstance(column, list | Mapping) and np.shape(column)[1:] == (1,):
                column = np.asanyarray(column)[:, 0]  # as scale() leaves it
            if isinstance(column, list | Mapping) or np.ndim(column) != 1:
                nested.append(name)
            else:
                vectors[name] = _plain(column)
        row_names = np.asarray(attrs["row.names"])
        frame = pd.DataFrame(vectors, row_names if row_names.dtype.kind in "UO" else None)
        frame.attrs["notes"] = [] if self.codes else apply_labels(frame, labels, {}, self.name)
        if nested:
            frame.attrs["notes"].append(f"Left out {listing(nested)}: lists or matrices.")
        return frame


def _unpacked(path: Path) -> bytes:
    """R packs its files in one of three ways, whatever their suffix."""
    with path.open("rb") as file:
        opener = _PACKED.get(file.read(2), open)
    pieces, size = [], 0
    with opener(path, "rb") as file:
        while piece := file.read(2**24):
            check_values(path, (size := size + len(piece)) // 8, bytes_each=32)
            pieces.append(piece)
    return b"".join(pieces)


def _forget_code(saved: Any, kinds: Any) -> None:
    """Blank a workspace's functions and environments, some of which rdata cannot convert."""
    while saved.info.type is kinds.LIST:
        variable, saved = saved.value
        if variable.info.type in (kinds.CLO, kinds.ENV):
            variable.info.type, variable.info.object = kinds.NILVALUE, False
            variable.attributes = None


def _sparse(matrix: Any, _: Mapping[str, Any]) -> Array:
    from scipy.sparse import csc_array

    values = csc_array((matrix.x, matrix.i, matrix.p), tuple(matrix.Dim))
    values.check_format()
    sides = matrix.Dimnames.values() if isinstance(matrix.Dimnames, Mapping) else matrix.Dimnames
    rows, columns = (names.tolist() if isinstance(names, np.ndarray) else None for names in sides)
    return Array(values, rows, columns)


def _distances(triangle: Any, attrs: Mapping[str, Any]) -> Any:
    import pandas as pd
    from scipy.spatial.distance import squareform

    square, names = squareform(_numbers(triangle)), attrs.get("Labels")
    return Array(square) if names is None else pd.DataFrame(square, list(names), list(names))


class _Labelled:
    """A column that haven read from SPSS or Stata. Its user-missing codes become gaps."""

    def __init__(self, codes: Any, attrs: Mapping[str, Any]) -> None:
        self.codes, self.labels = _plain(codes), {}
        if self.codes.dtype.kind in "if":
            low, high = attrs.get("na_range", (np.inf, np.inf))
            gaps = np.isin(self.codes, attrs.get("na_values", ()))
            gaps |= (low <= self.codes) & (self.codes <= high)
            self.codes = np.where(gaps, np.nan, self.codes)
            if (named := attrs.get("labels")) is not None:
                texts = named[named.dims[0]].values.tolist()
                self.labels = dict(zip(named.values.tolist(), texts, strict=True))


def _parts(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Each object by name, with None for one that holds no data."""
    import pandas as pd
    from xarray import DataArray

    if type(value) is dict:
        for key, inner in value.items():
            yield from _parts(inner, f"{name}.{key}" if name else str(key))
    elif isinstance(value, pd.DataFrame | Array):
        yield name, value
    elif isinstance(value, DataArray):
        names = [
            value[side].values.tolist() if side in value.coords else None for side in value.dims
        ]
        if value.ndim == 2 and names[1]:
            yield name, pd.DataFrame(value.values, *names)
        else:
            yield name, Array(value.values, names[0] if value.ndim < 3 else None)
    else:
        yield name, Array(_plain(value)) if isinstance(value, np.ndarray) else None


def _plain(values: Any) -> np.ndarray:
    """Without a mask: an integer's or a logical's NA becomes NaN or None."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return np.array(values.tolist(), object) if values.dtype == bool else _numbers(values)


def _numbers(values: Any) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(values).astype(float), np.nan)


def _factor(codes: Any, attrs: Mapping[str, Any]) -> np.ndarray:
    return np.array([None, *attrs["levels"]], object)[np.nan_to_num(_numbers(codes)).astype(int)]


def _dates(seconds: np.ndarray) -> np.ndarray:
    texts = np.datetime_as_string(seconds.astype("datetime64[s]"), "auto")
    return np.where(np.isnan(seconds), "", texts)


def _integer64(doubles: Any, _: Mapping[str, Any]) -> np.ndarray:
    """bit64 keeps each integer in the bytes of a double."""
    whole = np.asarray(doubles, float).view(np.int64)
    return np.array(np.ma.masked_equal(whole, np.iinfo(np.int64).min).tolist(), object)
