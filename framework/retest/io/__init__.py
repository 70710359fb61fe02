"""Files in, tables out."""

from retest.io.matrices import read_matrix, side_files
from retest.io.options import ReadOptions
from retest.io.reading import column_numbers, find_column, read_measurements, read_table

__all__ = [
    "ReadOptions",
    "column_numbers",
    "find_column",
    "read_matrix",
    "read_measurements",
    "read_table",
    "side_files",
]
