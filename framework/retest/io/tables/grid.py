"""A file's cells as text, held in one Arrow array."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from retest.interfaces import Cells, check_values
from retest.io.tables.table import Coded
from retest.utils.text import unescape_cell

_BATCH = 2**15
_Held = tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]
"""The cells and an empty one; the rows' lengths; the starts and filled cells of those in use."""


class CellGrid:
    """Trimmed cells without comments or blank rows and columns. Short rows read as if padded."""

    def __init__(self, path: Path, cells: Cells, skip: Sequence[int] = ()) -> None:
        if columns := cells.columns and cells.columns():
            self._flat, lengths, starts, filled = _of_columns(columns)
        else:
            self._flat, lengths, starts, filled = _of_rows(path, cells.rows)
        self._stride = len(lengths) if columns else 1
        lines = np.flatnonzero(lengths) + 1
        self.lengths = lengths[lines - 1]
        kept = filled.any(axis=1)
        is_skipped = np.isin(lines, skip) & kept
        is_comment = (self.lengths == 1) & ~is_skipped
        comment = r"^(#|```)(\D|\d+\D|$)" if filled.shape[1] > 1 else r"^#.*\s"
        lone = pc.match_substring_regex(self._flat.take(starts[is_comment]), comment)
        is_comment[is_comment] = lone.to_numpy(zero_copy_only=False)
        self.skipped, self.comments = lines[is_skipped], lines[is_comment]
        self.lines, self._starts = lines, starts
        if not (kept := kept & ~is_skipped & ~is_comment).all():
            self.lines, self._starts, self.lengths = lines[kept], starts[kept], self.lengths[kept]
            filled = filled[kept]
        self.places = np.flatnonzero(filled.any(axis=0))
        self.filled = filled if len(self.places) == filled.shape[1] else filled[:, self.places]

    def by_column(self, rows: np.ndarray, columns: np.ndarray) -> pa.Array:
        places = self.places[columns][:, None]
        if self._stride > 1 and len(rows) > _BATCH:
            first, last = self._starts[rows[[0, -1]]]
            if last - first == len(rows) - 1 and (rows[1:] > rows[:-1]).all():
                own = [
                    self._flat.slice(at, len(rows)) for at in places[:, 0] * self._stride + first
                ]
                return own[0] if len(own) == 1 else pa.concat_arrays(own)
        index = places * self._stride + self._starts[rows]
        index[places >= self.lengths[rows]] = len(self._flat) - 1
        return self._flat.take(index.ravel())

    def text(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        flat = self.by_column(rows, columns)
        cells = flat.to_numpy(zero_copy_only=False)
        for place in np.flatnonzero(pc.starts_with(flat, "'").to_numpy(zero_copy_only=False)):
            cells[place] = unescape_cell(cells[place])
        return cells.reshape(len(columns), len(rows)).T

    def coded(self, rows: np.ndarray, column: int) -> Coded:
        found = self.by_column(rows, np.array([column])).dictionary_encode()
        texts = np.array(list(map(unescape_cell, found.dictionary.to_pylist())), object)
        again, texts = pd.factorize(texts)
        return again.take(found.indices.to_numpy()), texts

    def row(self, row: int) -> list[str]:
        return self.text(np.array([row]), np.arange(self.filled.shape[1])).ravel().tolist()


def _of_rows(path: Path, rows: Iterable[Sequence[str]]) -> _Held:
    chunks, counted, size = [], [], 0
    batch: list[str] = []
    for row in rows:
        batch += row
        counted.append(len(row))
        if len(batch) > _BATCH:
            chunks.append(_trimmed(pa.array(batch, pa.large_string())))
            batch = []
            check_values(path, size := size + len(chunks[-1]), bytes_each=32)
    flat = pa.concat_arrays([*chunks, _trimmed(pa.array([*batch, ""], pa.large_string()))])
    lengths = np.array(counted, int)
    in_use, width = lengths[lengths > 0], int(lengths.max(initial=0))
    check_values(path, len(in_use) * width, bytes_each=48)
    filled = np.zeros((len(in_use), width), bool)
    filled[np.arange(width) < in_use[:, None]] = _are_filled(flat)
    return flat, lengths, np.cumsum(in_use) - in_use, filled


def _of_columns(columns: Sequence[pa.ChunkedArray]) -> _Held:
    chunks = [_trimmed(chunk) for column in columns for chunk in column.chunks]
    flat, size = pa.concat_arrays([*chunks, pa.array([""], pa.large_string())]), len(columns[0])
    filled = (_are_filled(flat)).reshape(len(columns), size).T
    return flat, np.full(size, len(columns)), np.arange(size), filled


def _are_filled(flat: pa.Array) -> np.ndarray:
    offsets = np.frombuffer(flat.buffers()[1], np.int64, len(flat))
    return offsets[1:] > offsets[:-1]


def _trimmed(array: pa.Array) -> pa.Array:
    # As signed bytes, whatever could be white space is at most 32.
    has_spaces = np.frombuffer(array.buffers()[2], np.int8).min(initial=127) <= 32
    return pc.utf8_trim_whitespace(array) if has_spaces else array
