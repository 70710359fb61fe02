"""Files in, tables out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from retest.io.matrices.reading import read_matrix, side_files
    from retest.io.options import ReadOptions
    from retest.io.reading import column_numbers, read_measurements, read_table
    from retest.io.scans.from_folder import files_read

__all__ = [
    "ReadOptions",
    "column_numbers",
    "files_read",
    "read_matrix",
    "read_measurements",
    "read_table",
    "side_files",
]


def __getattr__(name: str) -> Any:
    """Load on first use, lightest module first, so that `retest --help` does not pay for Arrow."""
    for home in (
        ("options", "matrices.reading", "reading", "scans.from_folder") if name in __all__ else ()
    ):
        if found := getattr(import_module(f"retest.io.{home}"), name, None):
            return found
    raise AttributeError(f"module 'retest.io' has no attribute {name!r}")
