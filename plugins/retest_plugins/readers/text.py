"""Delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from retest.interfaces import Cells, InputError, Reader, progress, read_bytes

_PLAIN = (".csv", ".tsv", ".tab", ".txt", ".ssv", ".dat", ".1d", ".edgelist", ".edges")
# On a tie the earlier one wins: '1,5;2,5' is two numbers, and 'a, b' two names.
_SEPARATORS = "\t;|, "
_DECIMAL: dict[str, Literal["point", "comma"]] = {",": "point", ";": "comma"}
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 60, 500_000


@dataclass(frozen=True)
class Text(Reader):
    """Text separated by commas, tabs, semicolons, bars or spaces, gzipped or not.

    The separator is the one that gives most lines the same number of cells.
    """

    name = "text"
    suffixes = (*_PLAIN, *(suffix + ".gz" for suffix in _PLAIN))

    separator: str | None = None

    def __post_init__(self) -> None:
        self.require(self.separator is None or len(self.separator) == 1, "separator", "of length 1")

    def read(self, path: Path) -> Cells:
        lines = _lines(path)
        if hint := re.fullmatch(r'"?sep=(.)"? *', lines[0]):
            lines[0] = ""
        sample = _sample(lines)
        separator = self.separator or (hint[1] if hint else _separator(sample))
        width, _ = _usual_width(sample, separator)
        return Cells(_rows(path, lines, separator, width), _DECIMAL.get(separator))

    def read_numbers(self, path: Path) -> np.ndarray | None:
        lines = _lines(path)
        # Semicolons go with decimal commas, where 1.234 needs a closer look.
        if lines[0].strip() and self.separator is None:
            with suppress(ValueError):
                separator = "," if "," in lines[0] else "\t" if "\t" in lines[0] else None
                return np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
        return None


def _lines(path: Path) -> list[str]:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(read_bytes(path), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is not plain text: it holds NUL bytes. Save it as UTF-8 CSV.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n")


def _sample(lines: list[str]) -> list[str]:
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


def _rows(path: Path, lines: list[str], separator: str, width: int) -> Iterator[list[str]]:
    number, in_body = 0, False
    try:
        rows = _split(progress(lines, f"Reading {path.name}"), separator, strict=True)
        for number, row in enumerate(rows, 1):
            if row and row[0].startswith(("#", "```")):
                row = _uncommented(row, width, in_body)
            if separator == " " and in_body and row and len(row) != width:
                raise InputError(
                    f"{path}, row {number} has {len(row)} cells where others have {width}, and "
                    "spaces do not show which is which. Write NA for a gap, and quote any text "
                    "that holds a space."
                )
            in_body = in_body or (len(row) == width and any(map(_is_number, row[-1:])))
            yield row
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. Look for a stray or unclosed quotation mark."
        ) from error


def _uncommented(row: list[str], width: int, in_body: bool) -> list[str]:
    """Nothing for a comment, the names for a header written '# a b', or else the row."""
    if row[0] == "#" and len(row) == width + 1 and not in_body:
        return ["# " + row[1], *row[2:]]
    return row if len(row) == width else []


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell.strip()) is not None
