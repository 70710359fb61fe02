"""A table whose cells can be had as text or as numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from retest.data.names import as_text
from retest.errors import InputError
from retest.io.tables.numbers import Mark, parse_numbers, why_not_a_number
from retest.utils.text import count

if TYPE_CHECKING:
    import pandas as pd

MOST_NAMED = 100
"""How many offenders a message names."""

Positions = Sequence[int] | np.ndarray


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

    def text(self, column: int | np.integer) -> np.ndarray:
        return self.cells(np.arange(len(self.rows)), np.array([column]))[:, 0]

    def all_text(self) -> np.ndarray:
        return self.cells(np.arange(len(self.rows)), np.arange(len(self.names)))

    @property
    def origins(self) -> np.ndarray:
        return np.array([f"{self.row_word} {row}" for row in self.rows.tolist()], object)

    def text_columns(self) -> np.ndarray:
        """Which columns hold text, as opposed to numbers with the odd word, such as '<LOD'."""
        n_numbers = (~np.isnan(self.numbers)).sum(axis=0)
        is_text = self.words.sum(axis=0) > n_numbers
        for column in np.flatnonzero(is_text & (n_numbers > 0)):
            is_text[column] = len(set(self.text(column)[self.words[:, column]])) > n_numbers[column]
        return is_text

    def numeric(self, columns: Positions, cure: str = "") -> np.ndarray:
        """These columns' numbers. A word among them is an error."""
        columns = np.asarray(columns, int)
        if (words := self.words[:, columns]).any():
            rows, places = np.nonzero(words)
            lines = [
                f"\n  {self.row_word} {self.rows[row]}, '{self.names[column] or column + 1}': "
                + why_not_a_number(self.cells(np.array([row]), np.array([column])).item())
                for row, column in zip(rows[:20], columns[places], strict=False)
            ]
            raise InputError(
                f"{self.path} has {count(len(rows), 'cell')} of text among its numbers:"
                + "".join(lines)
                + (f"\n  and {len(rows) - len(lines):,} more" if len(rows) > len(lines) else "")
                + f"\nWrite plain numbers, with an empty cell for a missing one{cure}."
            )
        return self.numbers[:, columns]

    def take(self, rows: np.ndarray, *notes: str) -> "Table":
        return replace(
            self,
            rows=self.rows[rows],
            numbers=self.numbers[rows],
            words=self.words[rows],
            cells=lambda wanted, columns: self.cells(rows[wanted], columns),
            notes=self.notes + notes,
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


def table_of_frame(path: Path, frame: "pd.DataFrame", decimal: Mark = None) -> Table:
    """A typed table. Numbers stored as text are still numbers."""
    import pandas as pd

    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)

    def cells(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.column_stack([as_text(frame.iloc[rows, column]) for column in columns])

    typed = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    numbers, words = np.empty(frame.shape, order="F"), np.zeros(frame.shape, bool)
    numbers[:, typed] = frame.iloc[:, typed].to_numpy(float, na_value=np.nan)
    if len(others := np.flatnonzero(~typed)):
        text = pa.array(cells(np.arange(len(frame)), others).T.ravel(), pa.large_string())
        numbers[:, others], words[:, others] = parse_numbers(text, len(others), "point", decimal)
    return Table(
        path, list(as_text(frame.columns)), np.arange(len(frame)) + 1, numbers, words, cells
    )
