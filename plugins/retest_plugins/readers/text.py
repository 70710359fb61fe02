"""Delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from retest.interfaces import (
    Cells,
    InputError,
    Reader,
    check_values,
    is_number,
    progress,
    read_text,
)

_PLAIN = (".csv", ".tsv", ".tab", ".txt", ".ssv", ".dat", ".1d", ".edgelist", ".edges", ".data")
# On a tie the earlier one wins: '1,5;2,5' is two numbers, and 'a, b' two names.
_SEPARATORS = "\t;|, "
_DECIMAL: dict[str, Literal["point", "comma"]] = {",": "point", ";": "comma"}
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 60, 500_000
_WIDEST_FOR_ARROW, _TALL = 5000, 2**15
_PIECE, _BYTES_PER_CELL = 2**20, 48


@dataclass(frozen=True)
class Text(Reader):
    """Text separated by commas, tabs, semicolons, bars or spaces, gzipped or not.

    The separator is the one that gives most lines the same number of cells.
    """

    name = "text"
    suffixes = (*_PLAIN, *(suffix + ".gz" for suffix in _PLAIN))

    separator: str | None = None
    encoding: str | None = None
    rows_above: int = 0
    """Lines at the top that say nothing of the table. The options skip= and header= set it."""

    def __post_init__(self) -> None:
        self.require(self.separator is None or len(self.separator) == 1, "separator", "of length 1")

    def read(self, path: Path) -> Cells:
        text = read_text(path, self.encoding)
        if hint := re.match(r'"?sep=(.)"? *(?=\n|$)', text):
            text = text[hint.end() :]
        sample = _sample(islice(_lines(text), self.rows_above, None))
        separator = self.separator or (hint[1] if hint else _separator(sample))
        width, _ = _usual_width(sample, separator)
        n_lines = text.count("\n") + 1
        check_values(path, min(n_lines * width, len(text)), _BYTES_PER_CELL)
        lines = iter(progress(_lines(text), f"Reading {path.name}", n_lines))
        above = [[line] for line in islice(lines, self.rows_above)]
        rows = chain(above, _rows(path, lines, separator, width, len(above)))
        cells = Cells(rows, _DECIMAL.get(separator))
        if self.rows_above or not _may_be_regular(text, separator, width):
            return cells
        n_rows = n_lines - text.endswith("\n")
        last = [*next(_split(sample[-1:], separator, strict=False)), *[""] * width][:width]
        labels = [n_rows > _TALL and cell[:1].isalpha() for cell in last]
        return replace(
            cells, columns=partial(_columns, text, separator, labels, n_rows), n_rows=n_rows
        )

    def read_numbers(self, path: Path) -> np.ndarray | None:
        text = read_text(path, self.encoding)
        first = text.partition("\n")[0]
        # Semicolons go with decimal commas, where 1.234 needs a closer look.
        if first.strip() and self.separator is None:
            with suppress(ValueError):
                separator = "," if "," in first else "\t" if "\t" in first else None
                return np.loadtxt(_lines(text), delimiter=separator, comments=None, ndmin=2)
        return None


def _may_be_regular(text: str, separator: str, width: int) -> bool:
    """Whether the text is large and tall, with nothing that Arrow would split in another way."""
    if len(text) < _PIECE // 8 or separator == " " or not separator.isascii():
        return False
    has_padded_quotes = '"' in text and (' "' in text or '" ' in text)
    return 1 < width <= _WIDEST_FOR_ARROW and not has_padded_quotes


def _columns(text: str, separator: str, labels: list[bool], n_rows: int) -> list[Any] | None:
    """The cells by column, if each line has one for each. `labels` probably repeat."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    coded = pa.dictionary(pa.int32(), pa.large_string())
    types = {
        str(at): coded if is_label else pa.large_string() for at, is_label in enumerate(labels)
    }
    options = (
        arrow.ReadOptions(column_names=list(types), use_threads=False, block_size=2**24),
        arrow.ParseOptions(delimiter=separator, newlines_in_values=(is_quoted := '"' in text)),
        arrow.ConvertOptions(column_types=types, check_utf8=False),
    )
    try:
        pieces = [text] if is_quoted or not any(labels) else filter(None, _pieces(text))
        table = pa.concat_tables(
            arrow.read_csv(pa.py_buffer(piece.encode()), *options) for piece in pieces
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    return table.columns if len(table) == n_rows else None


def _lines(text: str) -> Iterator[str]:
    """`text.split("\\n")` a piece at a time, as a list of short lines is ten times the text."""
    return chain.from_iterable(piece.split("\n") for piece in _pieces(text))


def _pieces(text: str) -> Iterator[str]:
    """The text, cut at some of its line feeds."""
    start = 0
    while (end := text.find("\n", start + _PIECE)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def _sample(lines: Iterable[str]) -> list[str]:
    sample, size = [], 0
    for line in lines:
        if line.strip() and not line.startswith(("# ", "```")):
            sample.append(re.sub('"[^"]*"', "x", line))
            size += len(line)
            if len(sample) == _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and len(sample) > 4):
                break
    return sample


def _split(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    padding = re.compile(f'" +(?=$|{re.escape(separator)})')
    ended = ((padding.sub('"', line) if '" ' in line else line) + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _usual_width(sample: list[str], separator: str) -> tuple[int, float]:
    """The commonest number of cells in a line, and the share of lines that have it."""
    try:
        widths = Counter(map(len, _split(sample, separator, strict=False)))
    except csv.Error:  # A long line left in one piece by the wrong separator.
        return 1, 0
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return width, widths[width] / max(widths.total(), 1)


def _separator(sample: list[str]) -> str:
    def fit(separator: str) -> tuple[float, bool]:
        width, share = _usual_width(sample, separator)
        return share * (width > 1), width == 1 and separator == ","

    return max(_SEPARATORS, key=fit)


def _rows(
    path: Path, lines: Iterable[str], separator: str, width: int, above: int
) -> Iterator[list[str]]:
    number, in_body, in_table = above, False, False
    try:
        rows = _split(lines, separator, strict=True)
        for number, row in enumerate(rows, above + 1):
            if row and row[0].startswith(("#", "```")) and len(row) != width:
                if row[0] == "#" and len(row) == width + 1 and not in_body:
                    row = ["# " + row[1], *row[2:]]  # a header written '# a b'
                elif not (in_table and separator != " " and _is_short_row(row)):
                    yield [separator.join(row)]  # a comment
                    continue
            in_table = in_table or len(row) == width
            if separator == " " and in_body and row and len(row) != width:
                raise InputError(
                    f"{path}, row {number} has {len(row)} cells where others have {width}, and "
                    "spaces do not show which is which. Write NA for a gap, and quote any text "
                    "that holds a space."
                )
            in_body = in_body or (len(row) == width and width > 0 and is_number(row[-1].strip()))
            yield row
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. Look for a stray or unclosed quotation mark."
        ) from error


def _is_short_row(row: list[str]) -> bool:
    """Whether it starts with an ID such as '#7', and goes on with numbers."""
    return bool(re.fullmatch(r"# ?\S*", row[0].strip())) and any(map(is_number, row[1:]))
