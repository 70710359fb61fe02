"""Tables that are written as text."""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO

from retest.interfaces import (
    CHUNK,
    Criteria,
    NotUnderstoodError,
    Part,
    Records,
    escaped,
    kept_lines,
    without_provenance,
)
from retest_plugins.comparators._table import SAMPLE, Row, has_header, table, text

_MOST_COMMENTS = 10_000
_DECIMAL_COMMA = re.compile(rb"-?\d+,\d+(?:[eE][+-]?\d+)?")


def separator(stream: IO[bytes], candidates: bytes) -> bytes | None:
    """The first of these that every line at the start holds, comments aside."""
    start = stream.read(CHUNK)
    stream.seek(0)
    lines = start.split(b"\n")[: -1 if len(start) == CHUNK else None]
    lines = [line for line in lines if line.strip() and not line.startswith(b"#")][:SAMPLE]
    for mark in (bytes([code]) for code in candidates):
        if lines and b"\0" not in start and all(mark in line for line in lines[:-1] or lines):
            return mark
    return None


def is_table(stream: IO[bytes], mark: bytes) -> bool:
    """Whether the text starts with named columns, and rows that fill them."""
    lines = [line for line in stream.read(CHUNK).split(b"\n")[:-1] if not line.startswith(b"#")]
    stream.seek(0)
    rows = [line.rstrip(b"\r").split(mark) for line in lines[:SAMPLE]]
    return len(set(map(len, rows))) == 1 and has_header(rows, Criteria())


def table_parts(
    stream: IO[bytes], mark: bytes | None, criteria: Criteria, whole: bool = False
) -> Iterator[Part]:
    """The comments at the top, then the rows. No `mark` means spaces.

    If `whole`, a last row that alone is short, and has no line break, is damage.
    """
    lines = iter(kept_lines(chain([stream.readline().removeprefix(BOM_UTF8)], stream), criteria))
    comments: list[bytes] = []
    while (line := next(lines, b"")).startswith(b"#") and len(comments) < _MOST_COMMENTS:
        comments.append(line)
    rows = _rows(chain([line] if line else [], lines), mark, whole)
    sample = list(islice(rows, SAMPLE))
    if comments and sample and not has_header(sample, criteria):
        names = next(_rows([comments[-1].removeprefix(b"# ColHeaders")], mark, False), [])
        if len(names) == len(sample[0]) > 1 and has_header([names, *sample], criteria):
            comments.pop()
            sample.insert(0, names)
    header = [text(name) for name in sample.pop(0)] if has_header(sample, criteria) else None
    if header and sample and all(len(row) == len(header) + 1 for row in sample):
        header.insert(0, "")  # R writes no name above its row names
    kept = (without_provenance(comment, True).rstrip(b"\r\n") for comment in comments)
    yield Records("comments", filter(None, kept), filtered=True)
    yield replace(table("rows", header, chain(sample, rows), criteria), filtered=True)


def _rows(source: Iterable[bytes], mark: bytes | None, whole: bool) -> Iterator[Row]:
    lines, width, even = iter(source), 0, True
    for line in lines:
        bare = line.rstrip(b"\r\n")
        if mark in (b",", b";") and b'"' in line:
            row = _quoted(chain([line], lines), mark)
        else:
            row = bare.split(mark)
            if b'"' in line:
                row = [
                    value[1:-1] if value[:1] == value[1:][-1:] == b'"' else value for value in row
                ]
            if b"\x1b" in line or (mark != b"\t" and b"\t" in line):
                row = [escaped(value) for value in row]
        if mark == b";" and b"," in line:
            row = [x.replace(b",", b".") if _DECIMAL_COMMA.fullmatch(x) else x for x in row]
        if whole and even and len(row) < width and not line.endswith(b"\n"):
            raise EOFError("the file ends in the middle of a row")
        width = width or len(row)
        even = even and (len(row) >= width or not bare)
        if bare or width == 1:  # in a single column, an empty line is a missing value
            yield row


def _quoted(lines: Iterable[bytes], mark: bytes) -> list[bytes]:
    """One row, which may take several lines."""
    texts = (line.decode("latin-1") for line in lines)
    try:
        row = next(csv.reader(texts, delimiter=mark.decode(), strict=True))
    except csv.Error as error:
        raise NotUnderstoodError(f"its quotes cannot be read: {error}") from error
    return [escaped(value.encode("latin-1")) for value in row]
