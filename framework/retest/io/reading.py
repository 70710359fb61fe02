"""Reading measurements and tables, whatever their format and layout."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from retest.data.measurements import Measurements
from retest.data.names import find_column, made_unique
from retest.errors import InputError
from retest.interfaces import Array, Graph
from retest.io.checks import checked, duplicates
from retest.io.formats import load, load_table
from retest.io.from_array import array_measurements
from retest.io.labels.finding import noted
from retest.io.labels.joining import Metadata
from retest.io.options import ReadOptions
from retest.io.scans.from_folder import folder_measurements
from retest.io.tables.from_table import (
    distance_measurements,
    refuse_a_measurement_per_row,
    table_measurements,
)
from retest.io.tables.layout import without_footnotes
from retest.io.tables.numbers import parse_numbers
from retest.io.tables.table import Table
from retest.utils.text import count

if TYPE_CHECKING:
    import pandas as pd


def read_measurements(
    path: Path,
    options: ReadOptions | None = None,
    *,
    labels: Sequence[str] = (),
    precomputed: bool = False,
    strings: bool = False,
) -> Measurements:
    """Read a file, or a folder with a file per measurement.

    `labels` names other columns to return, from the input or its metadata; they are not features.
    With `precomputed`, the file is a square matrix of distances between the measurements.
    With `strings`, a table's one feature is text even if it looks like numbers, as '0110' does.
    """
    path, options = Path(path), options or ReadOptions()
    options.check_reading()
    metadata = Metadata(Path(options.metadata), options) if options.metadata else None
    if not path.is_dir():
        data = _read_file(path, options, metadata, labels, precomputed, strings)
    elif precomputed:
        raise InputError(f"{path} is a folder, and distance=precomputed needs one square matrix.")
    else:
        data = folder_measurements(path, options, metadata, labels)
    if not all(data.values.shape):
        raise InputError(f"{path}: no feature is left. Exclude fewer.")
    if not precomputed and _looks_like_distances(data.values):
        raise InputError(
            f"{path} is square and symmetric with a constant diagonal, so it is not a table of "
            "features. If it holds distances, add distance=precomputed; convert similarities first."
        )
    what = "a string each" if data.values.ndim == 1 else count(data.values.shape[1], "feature")
    what = "their distances" if precomputed else what
    origins = np.asarray(data.origins)
    return noted(
        data,
        f"Read {count(len(data.items), 'measurement')} of {count(len(set(data.items)), 'item')} "
        f"with {what} from {path.name} ({origins[0]} to {origins[-1]}).",
    )


def _read_file(
    path: Path,
    options: ReadOptions,
    metadata: Metadata | None,
    labels: Sequence[str],
    precomputed: bool,
    strings: bool,
) -> Measurements:
    if_long = partial(refuse_a_measurement_per_row, options=options, metadata=metadata)
    content, notes = load(path, options, header=True, if_long=if_long)
    is_stack = isinstance(content, Array) and content.values.ndim > 2
    if isinstance(content, Graph):
        raise InputError(f"{path} is one graph. Give a folder with a file per measurement.")
    if (unused := options.for_folders) and not is_stack:
        raise InputError(f"{path} is one table, and {unused[0]}= is for a file per measurement.")
    if isinstance(content, Table):
        if not len(content.rows):
            raise InputError(f"{path} has a header but no rows. Check the step that wrote it.")
        if content.has_header:
            content = without_footnotes(content)
            if precomputed:
                data = distance_measurements(content, options, metadata, labels)
            else:
                data = table_measurements(content, options, metadata, labels, strings)
            return checked(path, noted(data, *notes), options.missing, duplicates(data))
        if not metadata:
            raise InputError(
                f"{path} has no header. Add a row that names its columns, or give the labels "
                "of its rows, in order, in a table given as metadata=."
            )
        notes += content.notes
        content = Array(content.numeric(range(len(content.names))))
    return noted(array_measurements(path, content, options, metadata, labels, precomputed), *notes)


def _looks_like_distances(values: np.ndarray) -> bool:
    if not isinstance(values, np.ndarray) or values.shape != (len(values),) * 2 or len(values) < 4:
        return False
    diagonal = np.diagonal(values)
    varied = len(np.unique(values[0])) > 2
    return varied and np.allclose(diagonal, diagonal[0]) and np.allclose(values, values.T, atol=0)


def read_table(path: Path) -> "pd.DataFrame":
    """Any table as text cells, indexed by row number. `attrs["notes"]` says what was skipped."""
    import pandas as pd

    table = load_table(Path(path), ReadOptions())
    if not table.has_header:
        raise InputError(f"{path} has no header. Add a row that names its columns.")
    frame = pd.DataFrame(table.all_text(), table.rows, made_unique(table.names), dtype=object)
    frame.attrs["notes"] = table.notes
    return frame


def column_numbers(table: "pd.DataFrame", column: str, path: Path) -> np.ndarray:
    """A column of `read_table` as floats, NaN where missing. Any other text is an error."""
    name = find_column(table.columns, column, path)
    text = table[[name, *table.columns.drop(name)[:20]]].to_numpy().T
    for shown in (text[:1], text):  # Other columns may show if 1,234 has decimals or thousands.
        cells = pa.array(list(map(str, shown.flat)), pa.large_string())
        numbers, words = parse_numbers(cells, len(shown))
        if not words[:, 0].any():
            break
    rows = np.asarray(table.index)
    column_alone = Table(Path(path), [name], rows, numbers, words, lambda at, _: text[0, at])
    return column_alone.numeric([0])[:, 0]
