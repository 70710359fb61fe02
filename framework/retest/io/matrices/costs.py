"""Reading the cost of each file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from retest.data.names import find_column
from retest.errors import InputError
from retest.io import column_numbers, read_table
from retest.utils.text import listing


def read_costs(path: Path, files: Sequence[str]) -> np.ndarray:
    """The cost of each of `files`, from a table with the columns `file` and `cost`."""
    table = read_table(path)
    names = pd.Index(table[find_column(table.columns, "file", path)])
    if names.has_duplicates:
        twice = names[names.duplicated()].unique()
        raise InputError(f"{path} gives several costs for {listing(twice)}. Keep one row each.")
    costs = pd.Series(column_numbers(table, "cost", path), names).reindex(files)
    if (bad := costs.index[~np.isfinite(costs) | (costs < 0)]).size:
        raise InputError(
            f"{path} has no cost of 0 or more for {listing(bad)}. "
            "Give every file of the matrix a row, with its cost in one unit."
        )
    return costs.to_numpy()
