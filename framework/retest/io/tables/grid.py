"""A file's cells as text, held in Arrow arrays."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from retest.interfaces import Cells, check_values
from retest.io.tables.numbers import as_text
from retest.io.tables.table import Coded
from retest.utils.text import unescape_cell

_BATCH, _SAMPLE = 2**15, 2**12
_Held = tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]
"""The cells and an empty one; the rows' lengths; the starts and filled cells of those in use."""


def grid_of(path: Path, cells: Cells, skip: Sequence[int] = ()) -> "CellGrid":
    """The cells, less the rows to `skip`, which count from 1."""
    columns = cells.columns() if cells.columns else None
    if not columns:
        return CellGrid(_of_rows(path, cells.rows), skip)
    if len(columns[0]) > _BATCH and len(columns) > 1:
        return _TallGrid(columns, skip)
    return CellGrid(_of_columns(columns), skip, stride=len(columns[0]))


class CellGrid:
    """Trimmed cells without comments or blank rows and columns. Short rows read as if padded."""

    def __init__(self, held: _Held, skip: Sequence[int], stride: int = 1) -> None:
        self._flat, lengths, starts, filled = held
        self._stride = stride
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

    def pieces(self, rows: np.ndarray, columns: np.ndarray) -> list[pa.Array]:
        """These cells column by column, in arrays of which some may be dictionaries."""
        places = self.places[columns][:, None]
        index = places * self._stride + self._starts[rows]
        index[places >= self.lengths[rows]] = len(self._flat) - 1
        return [self._flat.take(index.ravel())]

    def text(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        flat = as_text(self.pieces(rows, columns))
        cells = flat.to_numpy(zero_copy_only=False)
        for place in np.flatnonzero(pc.starts_with(flat, "'").to_numpy(zero_copy_only=False)):
            cells[place] = unescape_cell(cells[place])
        return cells.reshape(len(columns), len(rows)).T

    def coded(self, rows: np.ndarray, column: int) -> Coded:
        (piece,) = self.pieces(rows, np.array([column]))
        if pa.types.is_dictionary(piece.type):  # It has other rows' texts too.
            found = piece.indices.dictionary_encode()
            used = piece.dictionary.take(found.dictionary)
        else:
            used = (found := piece.dictionary_encode()).dictionary
        again, texts = pd.factorize(np.array(list(map(unescape_cell, used.to_pylist())), object))
        codes = found.indices.to_numpy()
        return again[codes] if len(texts) < len(used) else codes, texts

    def row(self, row: int) -> list[str]:
        return self.text(np.array([row]), np.arange(self.filled.shape[1])).ravel().tolist()


class _TallGrid(CellGrid):
    """Many rows of one width. A column of labels holds each of its texts once."""

    def __init__(self, columns: Sequence[pa.ChunkedArray], skip: Sequence[int]) -> None:
        self._columns, filled = zip(*map(_tall_column, columns), strict=True)
        self.filled = np.array(filled).T
        kept, is_skipped = np.asarray(self.filled.any(axis=1)), np.zeros(len(self.filled), bool)
        is_skipped[[line - 1 for line in skip if line <= len(kept)]] = True
        self.skipped, self.comments = np.flatnonzero(is_skipped & kept) + 1, np.empty(0, int)
        self.lines = np.arange(1, len(kept) + 1, dtype=np.int32)
        if not (kept := kept & ~is_skipped).all():
            self.lines, self.filled = self.lines[kept], self.filled[kept]
        self.lengths = np.broadcast_to(len(columns), len(self.lines))
        self.places = np.flatnonzero(self.filled.any(axis=0))
        if len(self.places) < len(columns):
            self.filled = self.filled[:, self.places]

    def pieces(self, rows: np.ndarray, columns: np.ndarray) -> list[pa.Array]:
        wanted = [self._columns[place] for place in self.places[columns]]
        if len(rows) > _BATCH:
            first, last = self.lines[rows[[0, -1]]]
            if last - first == len(rows) - 1 and (rows[1:] > rows[:-1]).all():
                return [column.slice(first - 1, len(rows)) for column in wanted]
        index = pa.array(self.lines[rows] - 1)
        return [column.take(index) for column in wanted]


def _tall_column(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Its trimmed cells, and which are filled."""
    if not pa.types.is_dictionary(column.type) and len(column[:_SAMPLE].unique()) > _SAMPLE / 2:
        cells = _trimmed(column.combine_chunks())
        return cells, _are_filled(cells)
    coded = column.dictionary_encode().combine_chunks()
    texts = pc.utf8_trim_whitespace(coded.dictionary)
    filled = _are_filled(texts)
    return (
        pa.DictionaryArray.from_arrays(coded.indices, texts, safe=False),
        np.ones(len(coded), bool) if filled.all() else filled[coded.indices.to_numpy()],
    )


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
    filled[np.arange(width) < in_use[:, None]] = _are_filled(flat)[:-1]
    return flat, lengths, np.cumsum(in_use) - in_use, filled


def _of_columns(columns: Sequence[pa.ChunkedArray]) -> _Held:
    chunks = [_trimmed(as_text([chunk])) for column in columns for chunk in column.chunks]
    flat, size = pa.concat_arrays([*chunks, pa.array([""], pa.large_string())]), len(columns[0])
    filled = _are_filled(flat)[:-1].reshape(len(columns), size).T
    return flat, np.full(size, len(columns)), np.arange(size), filled


def _are_filled(flat: pa.Array) -> np.ndarray:
    offsets = np.frombuffer(flat.buffers()[1], np.int64, len(flat) + 1)
    return offsets[1:] > offsets[:-1]


def _trimmed(array: pa.Array) -> pa.Array:
    # As signed bytes, whatever could be white space is at most 32.
    has_spaces = np.frombuffer(array.buffers()[2], np.int8).min(initial=127) <= 32
    return pc.utf8_trim_whitespace(array) if has_spaces else array
