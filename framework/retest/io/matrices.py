"""Reading file × subject matrices."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from retest.file_matrix import CellState, FileMatrix
from retest.io.reading import read_table


def side_files(path: Path) -> list[Path]:
    """The index files beside a matrix, which `read_matrix` reads too."""
    stem = path.name.partition("utility_matrix")[0]
    beside = [path.parent / f"{stem}{axis}_index.txt" for axis in ("row", "column")]
    return [file for file in beside if file.is_file()]


def read_matrix(path: Path) -> FileMatrix:
    """Read `matrix.csv`, or lines of `file;subject;value;order`."""
    if path.suffix == ".txt":
        _, subject, value, order = np.loadtxt(path, delimiter=";", dtype=int).T
        values = np.full((order.max() + 1, subject.max() + 1), np.nan)
        values[order, subject] = value
        return FileMatrix.of(values)
    table = read_table(path)
    cells = table.iloc[:, 1:].to_numpy()
    states = np.zeros(cells.shape, np.int8)
    for state in CellState:
        states[cells == ("" if state == CellState.NOT_COMPUTED else state.name.lower())] = state
    values = np.where(states == 0, cells, "nan").astype(float)
    return replace(
        FileMatrix.of(values, tuple(table.iloc[:, 0]), tuple(table.columns[1:])), states=states
    )
