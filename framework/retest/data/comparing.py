"""Building blocks for comparators: reading and comparing content in bounded memory."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Context, Decimal, localcontext
from io import SEEK_END
from pathlib import Path
from typing import IO, cast

import numpy as np
from isal.igzip import IGzipFile

from retest.data.difference import Criteria, Difference

CHUNK = 1 << 18
_COMPRESSED = {".gz": "", ".bgz": "", ".mgz": ".mgh", ".tgz": ".tar", ".svgz": ".svg"}
_BGZF_FIELD = b"\x06\x00BC\x02\x00"
_BGZF_END = _BGZF_FIELD + b"\x1b\x00\x03" + bytes(9)


def plain_name(name: str) -> str:
    """The name that a file has when it is not gzipped."""
    if name[-1:] not in "zZ":
        return name
    stem, dot, ending = name.rpartition(".")
    plain = _COMPRESSED.get(dot + ending.lower())
    return name if plain is None else stem + plain


@contextmanager
def open_content(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unzipped if its name says so. On leaving, all of a gzip is verified."""
    with path.open("rb") as file:
        if plain_name(path.name) == path.name:
            yield file
            return
        check_bgzip(file)
        with IGzipFile(fileobj=file) as content:  # two to three times as fast as zlib
            yield cast(IO[bytes], content)
            while content.read(CHUNK):
                pass


def check_bgzip(file: IO[bytes]) -> None:
    """A bgzip file that is cut between two blocks is still valid gzip, but lacks its marker."""
    start, end = read_ends(file, 16, len(_BGZF_END))
    if start[10:] == _BGZF_FIELD and end != _BGZF_END:
        raise EOFError("the file is cut short: it lacks bgzip's end marker")


def read_ends(file: IO[bytes], first: int, last: int) -> tuple[bytes, bytes]:
    """The first bytes of a file, which must exist, and up to `last` of its last."""
    start = read_exactly(file, first)
    file.seek(max(file.seek(0, SEEK_END) - last, 0))
    end = file.read()
    file.seek(0)
    return start, end


def read_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK), b"")


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError("the file is cut short" if stream.tell() else "the file is empty")
    return data


def skip_bytes(stream: IO[bytes], size: int) -> None:
    """Move on by `size` bytes, which must exist."""
    if size < 0:
        raise ValueError("the header holds a negative size")
    if size:
        stream.seek(stream.tell() + size - 1)
        read_exactly(stream, 1)


def compare_bytes(a: IO[bytes], b: IO[bytes], criteria: Criteria) -> Difference:
    """Compare what is left of two streams. Each byte is a value."""
    n_different = n_values = 0
    while (size := max(len(x := a.read(CHUNK)), len(y := b.read(CHUNK)))) > 0:
        n_values += size
        if x != y:
            if not criteria.sizes:
                return Difference.mismatch("bytes")
            shared = min(len(x), len(y))
            equal = np.frombuffer(x, np.uint8, shared) == np.frombuffer(y, np.uint8, shared)
            n_different += size - int(np.count_nonzero(equal))
    gap = math.inf if n_different else 0.0
    return Difference(n_different, n_values, gap, gap).named("bytes")


def read_values(stream: IO[bytes], dtype: np.dtype, size: int) -> Iterator[np.ndarray]:
    """The next `size` values of a stream, a block at a time."""
    if dtype.itemsize:
        step = max(1, CHUNK // dtype.itemsize)
        for start in range(0, size, step):
            data = read_exactly(stream, min(step, size - start) * dtype.itemsize)
            yield np.frombuffer(data, dtype)


def compare_values(a: np.ndarray, b: np.ndarray, criteria: Criteria) -> Difference:
    """Compare two arrays of one shape and type. A complex number is two values."""
    if a.dtype.names:
        return sum((compare_values(a[f], b[f], criteria) for f in a.dtype.names), Difference())
    if a.dtype.kind == "c":
        return compare_values(a.real, b.real, criteria) + compare_values(a.imag, b.imag, criteria)
    return sized(beyond_tolerance(a.ravel(), b.ravel(), criteria)[1], a.size)


def beyond_tolerance(
    a: np.ndarray, b: np.ndarray, criteria: Criteria
) -> tuple[np.ndarray, np.ndarray]:
    """Where two flat arrays of real numbers or texts differ, and their gaps there."""
    kind = a.dtype.kind
    with np.errstate(all="ignore"):
        where = np.flatnonzero(a != b)
        if kind in "fmM":
            where = where[~(np.isnan(a[where]) & np.isnan(b[where]))]
        if kind not in "iubf" or not len(where):
            return where, np.full(len(where), np.inf)
        a, b = a[where], b[where]
        wide = np.result_type(a, np.float64)
        if kind == "f":
            gaps = np.abs(a.astype(wide) - b)
        else:  # exact even where floats cannot tell the integers apart
            gaps = np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
        gaps = np.where(np.isfinite(gaps), gaps, np.inf)
        if criteria.exact:
            return where, gaps
        larger = np.maximum(np.abs(a.astype(wide)), np.abs(b.astype(wide)))
        beyond = np.isinf(gaps) | (gaps > criteria.atol + criteria.rtol * larger)
    return where[beyond], gaps[beyond]


def sized(gaps: np.ndarray, n_values: int) -> Difference:
    """The difference that these gaps make."""
    with np.errstate(all="ignore"):
        largest = float(gaps.max(initial=0))
        scaled = float(np.square(gaps / largest).sum()) if 0 < largest < math.inf else 1.0
    return Difference(gaps.size, n_values, largest, largest * math.sqrt(scaled))


def compare_numbers(a: Decimal, b: Decimal, criteria: Criteria) -> Difference:
    """Compare two numbers that were read from text, without rounding them to floats."""
    if a == b or (a.is_nan() and b.is_nan()):
        return Difference(0, 1)
    if not (a.is_finite() and b.is_finite()):
        return Difference.mismatch("")
    with localcontext(Context(traps=[])):
        gap = abs(a - b)
        allowed = Decimal(str(criteria.atol)) + Decimal(str(criteria.rtol)) * max(abs(a), abs(b))
    if not criteria.exact and gap <= allowed:
        return Difference(0, 1)
    return Difference(1, 1, float(gap), float(gap))
