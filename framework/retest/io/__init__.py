"""Files in, tables out. These names are public, and are loaded on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from retest.io.hashing import content_hash as content_hash
    from retest.io.hashing import folder_hash as folder_hash
    from retest.io.labels.spelling import spelled_alike as spelled_alike
    from retest.io.matrices.costs import read_costs as read_costs
    from retest.io.matrices.plans import FILE_COLUMNS as FILE_COLUMNS
    from retest.io.matrices.plans import SUBJECT_COLUMNS as SUBJECT_COLUMNS
    from retest.io.matrices.plans import observed_file as observed_file
    from retest.io.matrices.plans import read_names as read_names
    from retest.io.matrices.plans import read_observed as read_observed
    from retest.io.matrices.plans import read_plan as read_plan
    from retest.io.matrices.plans import read_reruns as read_reruns
    from retest.io.matrices.reading import read_matrix as read_matrix
    from retest.io.matrices.reading import side_files as side_files
    from retest.io.options import ReadOptions as ReadOptions
    from retest.io.reading import column_numbers as column_numbers
    from retest.io.reading import read_measurements as read_measurements
    from retest.io.reading import read_table as read_table
    from retest.io.scans.from_folder import files_read as files_read

_HOMES = {
    "hashing": "content_hash folder_hash",
    "labels.spelling": "spelled_alike",
    "matrices.costs": "read_costs",
    "matrices.plans": "FILE_COLUMNS SUBJECT_COLUMNS observed_file read_names read_observed "
    "read_plan read_reruns",
    "matrices.reading": "read_matrix side_files",
    "options": "ReadOptions",
    "reading": "column_numbers read_measurements read_table",
    "scans.from_folder": "files_read",
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"retest.io.{home}"), name)
    raise AttributeError(f"module 'retest.io' has no attribute {name!r}")
