"""Reading the cost of each file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.io import read_table
from retest.text import listing


def read_costs(path: Path, files: Sequence[str]) -> np.ndarray:
    """The cost of each of `files`, from a table with the columns `file` and `cost`."""
    table = read_table(path).rename(columns=str.lower)
    if not {"file", "cost"} <= set(table.columns):
        raise InputError(
            f"{path} needs the columns 'file' and 'cost'. It has {listing(table.columns)}."
        )
    names = pd.Index(table["file"])
    if names.has_duplicates:
        twice = names[names.duplicated()].unique()
        raise InputError(f"{path} gives several costs for {listing(twice)}. Keep one row each.")
    if missing := [file for file in files if file not in names]:
        raise InputError(f"{path} has no cost for {listing(missing)}. Add a row for each file.")
    cells = table["cost"].set_axis(names)[list(files)]
    costs = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float)
    if (bad := np.flatnonzero(~np.isfinite(costs) | (costs < 0))).size:
        raise InputError(
            f"{path}: the cost of '{files[bad[0]]}' is '{cells.iloc[bad[0]]}'. "
            "Write a number of 0 or more, in one unit for all files."
        )
    return costs
