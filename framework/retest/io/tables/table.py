"""A table whose cells can be had as text or as numbers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from retest.data.names import find_column, made_unique, texts_of
from retest.errors import InputError
from retest.io.tables.numbers import MISSING, Mark, parse_numbers, why_not_a_number
from retest.utils.text import bulleted, count

Positions = Sequence[int] | np.ndarray
Coded = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    names: list[str]
    rows: np.ndarray
    """Each row's number in the file."""
    numbers: np.ndarray
    """NaN where a cell is missing or a word."""
    words: np.ndarray
    """True where a cell is neither missing nor a number."""
    cells: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """The text at these rows × these columns."""
    has_header: bool = True
    notes: tuple[str, ...] = ()
    row_word: str = "row"
    coder: Callable[[np.ndarray | slice, int], Coded] | None = None
    """A quicker way to `coded`, for some rows of a column."""
    files: np.ndarray | None = None
    """Each row's file, if they come from several."""

    @cached_property
    def _coded(self) -> dict[int, Coded]:
        return {}

    def coded(self, column: int) -> Coded:
        """A code for each cell of the column, and the text of each code, in order of appearance."""
        if column not in self._coded:
            every = slice(None)
            found = self.coder(every, column) if self.coder else pd.factorize(self.text(column))
            self._coded[column] = found
        return self._coded[column]

    def text(self, column: int | np.integer) -> np.ndarray:
        return self.cells(np.arange(len(self.rows)), np.array([column]))[:, 0]

    def find(self, name: str) -> int:
        """The position of the one column of this name, whatever its letter case and spacing."""
        self.require_header()
        return self.names.index(find_column(self.names, name, self.path))

    def require_header(self) -> None:
        if not self.has_header:
            raise InputError(f"{self.path} has no header. Add a row that names its columns.")

    def require_rows(self) -> None:
        if not len(self.rows):
            raise InputError(f"{self.path} has a header but no rows. Check the step that wrote it.")

    def to_frame(self, numeric: Iterable[str] = ()) -> pd.DataFrame:
        """The cells by row number: numbers in the columns named, and text in the others."""
        self.require_header()
        frame = pd.DataFrame(self.all_text(), self.rows, made_unique(self.names), dtype=object)
        for column in map(self.find, numeric):
            frame.isetitem(column, self.numeric([column])[:, 0])
        return frame

    def all_text(self) -> np.ndarray:
        return self.cells(np.arange(len(self.rows)), np.arange(len(self.names)))

    @cached_property
    def origins(self) -> np.ndarray:
        rows = np.array([f"{self.row_word} {row}" for row in self.rows.tolist()], object)
        return rows if self.files is None else self.files + ", " + rows

    def text_columns(self) -> np.ndarray:
        """Which columns hold text, as opposed to numbers with the odd word, such as '<LOD'."""
        n_numbers = len(self.rows) - true_counts(np.isnan(self.numbers))
        is_text = true_counts(self.words) > n_numbers
        for column in np.flatnonzero(is_text & (n_numbers > 0)):
            is_text[column] = len(set(self.text(column)[self.words[:, column]])) > n_numbers[column]
        return is_text

    def covariate(self, column: int, rows: np.ndarray, as_text: bool = False) -> np.ndarray:
        """The column at these rows, with a gap for -1: numbers, if most cells begin like one."""
        stated = self.take(rows[rows >= 0])
        words = stated.cells(np.flatnonzero(stated.words[:, column]), np.array([column])).ravel()
        n_alike = sum(bool(re.match(r"[-+.,]?\d", word)) for word in words)
        n_numbers = n_alike + np.sum(~np.isnan(stated.numbers[:, column]))
        if as_text or n_numbers <= len(words) - n_alike:
            texts = ["" if text in MISSING else text for text in self.text(column)]
            return np.array([*texts, ""], object)[rows]
        stated.numeric([column], f". If these are groups, add categorical={self.names[column]}")
        return np.append(self.numbers[:, column], np.nan)[rows]

    def numeric(self, columns: Positions, cure: str = "") -> np.ndarray:
        """These columns' numbers. A word among them is an error."""
        columns = np.asarray(columns, int)
        if (words := self.words[:, columns]).any():
            rows, places = np.nonzero(words)
            if rows.max() < 3 and self.row_word == "row" and np.isnan(self.numbers[rows]).all():
                top = np.unique(self.rows[rows]).tolist()
                cure += f". If these are further headings, add 'skip={str(top).replace(' ', '')}'"
            lines = [
                f"{self.origins[row]}, '{self.names[column] or column + 1}': "
                + why_not_a_number(self.cells(np.array([row]), np.array([column])).item())
                for row, column in zip(rows[:20], columns[places], strict=False)
            ]
            raise InputError(
                f"{self.path} has {count(len(rows), 'cell')} of text among its numbers:"
                + bulleted(lines, total=len(rows))
                + f"\nWrite plain numbers, with an empty cell for a missing one{cure}."
            )
        return self.numbers[:, columns]

    def take(self, rows: np.ndarray, *notes: str) -> "Table":
        coder = self.coder
        return replace(
            self,
            rows=self.rows[rows],
            numbers=self.numbers[rows],
            words=self.words[rows],
            cells=lambda wanted, columns: self.cells(rows[wanted], columns),
            notes=self.notes + notes,
            coder=coder and (lambda wanted, column: coder(rows[wanted], column)),
            files=None if self.files is None else self.files[rows],
        )

    def transposed(self, columns: np.ndarray, names: list[str], *notes: str) -> "Table":
        """A table with a row for each of these columns."""
        return Table(
            self.path,
            names,
            columns + 1,
            self.numbers[:, columns].T,
            self.words[:, columns].T,
            lambda rows, wanted: self.cells(wanted, columns[rows]).T,
            notes=self.notes + notes,
            row_word="column",
        )


def true_counts(flags: np.ndarray) -> np.ndarray:
    """For each column. Counting is many times quicker than adding up, if they are few and tall."""
    if len(flags) < 10_000:
        return flags.sum(axis=0)
    return np.array([np.count_nonzero(column) for column in flags.T], int)


def empty_file(path: Path) -> InputError:
    return InputError(f"{path} is empty. Check the step that wrote it.")


def table_of_frame(
    path: Path, frame: pd.DataFrame, decimal: Mark = None, numeric_kinds: str = "iuf"
) -> Table:
    """A typed table. Its numbers are taken as they are, and only its text is parsed."""
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)

    def cells(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        texts = [texts_of(frame.iloc[rows, column]) for column in columns]
        return np.array(texts, object).reshape(len(columns), len(rows)).T

    typed = np.array([dtype.kind in numeric_kinds for dtype in frame.dtypes], bool)
    words = np.zeros(frame.shape, bool, order="F")
    if typed.all():
        numbers = frame.to_numpy(float, na_value=np.nan)
    else:
        numbers = np.empty(frame.shape, order="F")
        numbers[:, typed] = frame.iloc[:, typed].to_numpy(float, na_value=np.nan)
        objects = frame.iloc[:, ~typed].to_numpy(object).T
        is_real = np.vectorize(_is_real, [bool])(objects)
        text = pa.array(texts_of(np.where(is_real, "", objects).flat), pa.large_string())
        parsed, words[:, ~typed] = parse_numbers([text], len(objects), "point", decimal)
        parsed.T[is_real] = objects[is_real]
        numbers[:, ~typed] = parsed
    return Table(
        path, list(texts_of(frame.columns)), np.arange(len(frame)) + 1, numbers, words, cells
    )


def _is_real(cell: object) -> bool:
    return (
        isinstance(cell, (int, float, np.integer, np.floating, Decimal)) and type(cell) is not bool
    )
