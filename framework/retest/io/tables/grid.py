"""A file's cells as text, held in one Arrow array."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from retest.interfaces import check_values
from retest.io.tables.table import Coded
from retest.utils.text import unescape_cell

_BATCH = 2**15


class CellGrid:
    """Trimmed cells without comments or blank rows and columns. Short rows read as if padded."""

    def __init__(self, path: Path, rows: Iterable[Sequence[str]], skip: Sequence[int] = ()) -> None:
        chunks, lengths, size = [], [], 0
        batch: list[str] = []
        for row in rows:
            batch += row
            lengths.append(len(row))
            if len(batch) > _BATCH:
                chunks.append(_trimmed(batch))
                batch = []
                check_values(path, size := size + len(chunks[-1]), bytes_each=32)
        chunks.append(_trimmed([*batch, ""]))
        self._flat = pa.concat_arrays(chunks)
        all_lengths = np.array(lengths, int)
        rows_in_use = np.flatnonzero(all_lengths)
        self.lengths = all_lengths[rows_in_use]
        width = int(self.lengths.max(initial=0))
        check_values(path, len(rows_in_use) * width, bytes_each=48)
        filled = np.zeros((len(rows_in_use), width), bool)
        sizes = pc.binary_length(self._flat).to_numpy()[:-1]
        filled[np.arange(width) < self.lengths[:, None]] = sizes > 0
        starts = np.cumsum(self.lengths) - self.lengths
        is_skipped = np.isin(rows_in_use + 1, skip) & filled.any(axis=1)
        is_comment = (self.lengths == 1) & ~is_skipped
        comment = r"^(#|```)(\D|\d+\D|$)" if width > 1 else r"^#.*\s"
        lone = pc.match_substring_regex(self._flat.take(starts[is_comment]), comment)
        is_comment[is_comment] = lone.to_numpy(zero_copy_only=False)
        self.skipped, self.comments = rows_in_use[is_skipped] + 1, rows_in_use[is_comment] + 1
        filled[is_skipped | is_comment] = False
        kept = filled.any(axis=1)
        self._starts = starts[kept]
        self.places = np.flatnonzero(filled.any(axis=0))
        self.lines = rows_in_use[kept] + 1
        self.lengths = self.lengths[kept]
        self.filled = filled[kept][:, self.places]

    def by_column(self, rows: np.ndarray, columns: np.ndarray) -> pa.Array:
        places = self.places[columns][:, None]
        index = places + self._starts[rows]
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
        return again[found.indices.to_numpy()], texts

    def row(self, row: int) -> list[str]:
        return self.text(np.array([row]), np.arange(self.filled.shape[1])).ravel().tolist()


def _trimmed(cells: list[str]) -> pa.Array:
    array = pa.array(cells, pa.large_string())
    # As signed bytes, whatever could be white space is at most 32.
    has_spaces = np.frombuffer(array.buffers()[2], np.int8).min(initial=127) <= 32
    return pc.utf8_trim_whitespace(array) if has_spaces else array
