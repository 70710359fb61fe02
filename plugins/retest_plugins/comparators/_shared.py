"""Small steps that several formats share."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np

from retest.interfaces import (
    CHUNK,
    NotUnderstoodError,
    Numbers,
    Part,
    Raw,
    Records,
    cell,
    open_content,
    plain_name,
    read_chunks,
    read_ends,
    without_provenance,
)

_NEAR_TOP = 50


def library(module: str, extra: str) -> Any:
    """An optional library. Without it, files are compared as bytes."""
    try:
        return import_module(module)
    except ImportError as error:
        cure = f"pip install 'retest[{extra}]'"
        raise NotUnderstoodError(f"{module} is not installed: {cure}") from error


def is_gzipped(path: Path) -> bool:
    return plain_name(path.name) != path.name


def ends(path: Path, first: int, last: int) -> tuple[bytes, bytes]:
    """The first and the last bytes of the content."""
    if not is_gzipped(path):
        with path.open("rb", buffering=0) as file:
            return read_ends(file, first, last)
    with open_content(path) as stream:
        start = end = stream.read(CHUNK)
        for chunk in read_chunks(stream):
            end = end[-last:] + chunk
    return start[:first], end[-last:]


def require_ends(path: Path, start: bytes, end: bytes, within: int, followed_by: int = 0) -> None:
    """A quick check of a format that marks both its start and its end."""
    first, last = ends(path, max(len(start), 1), within)
    if not first.startswith(start):
        raise ValueError("it does not start as its format does")
    if end not in last[: len(last) - followed_by]:
        raise EOFError("the file is cut short")


def text_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Lines without provenance. A very long one comes in pieces."""
    at_start = True
    for number, piece in enumerate(iter(lambda: stream.readline(CHUNK), b"")):
        line, near_top = piece, number < _NEAR_TOP
        if at_start and len(piece) < CHUNK and (near_top or piece[0] in b"#%/"):
            line = without_provenance(piece, near_top)
        at_start = piece.endswith(b"\n")
        if line:
            yield line


def text_or_bytes(name: str, stream: IO[bytes]) -> Part:
    """A stream of no known format."""
    binary = b"\0" in stream.read(CHUNK)
    stream.seek(0)
    if binary:
        return Raw(name or "bytes", read_chunks(stream), "no comparator knows its format")
    return Records(name or "text", text_lines(stream))


def array_parts(
    name: str, shape: tuple[int, ...], dtype: np.dtype, blocks: Iterable[np.ndarray]
) -> Iterator[Part]:
    """An array of numbers, or of texts, whose width on disk does not count."""
    if dtype.kind not in "SU":
        yield Numbers(name, shape, dtype, blocks)
        return
    yield Numbers.of(name, shape, geometry=True)
    texts = (cell(text) for block in blocks for text in block.tolist())
    yield Records(name, texts, ("text",), measured=False)
