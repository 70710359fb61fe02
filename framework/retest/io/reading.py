"""Reading tables and measurements."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from retest.errors import InputError
from retest.io.options import ReadOptions
from retest.measurements import Measurements
from retest.text import listing, unescape_cell

if TYPE_CHECKING:
    import pandas as pd


def read_table(path: Path) -> "pd.DataFrame":
    """Text cells, indexed by their row number in the file."""
    import pandas as pd

    table = pd.read_csv(path, dtype=str, keep_default_na=False).map(unescape_cell)
    table.index = pd.RangeIndex(2, len(table) + 2)
    return table.rename(columns=unescape_cell)


def find_column(names: Iterable[str], wanted: str, path: Path) -> str:
    """The column called `wanted`, in any letter case."""
    names = list(names)
    for name in sorted(names, key=lambda name: name != wanted):
        if name.lower() == wanted.lower():
            return name
    raise InputError(f"{path} has no column '{wanted}'. It has {listing(names)}.")


def column_numbers(table: "pd.DataFrame", column: str, path: Path) -> np.ndarray:
    """A column as floats, NaN where missing."""
    return table[column].replace(["", "NA"], "nan").to_numpy(float)


def read_measurements(
    path: Path, options: ReadOptions, *, labels: Sequence[str] = (), precomputed: bool = False
) -> Measurements:
    """Read a file or a folder of repeated measurements."""
    table = read_table(path)
    item = options.item or table.columns[0]
    named = [item, options.session, options.strata, *options.exclude, *labels]
    features = [name for name in table if name not in named]
    return Measurements(
        np.column_stack([column_numbers(table, name, path) for name in features]),
        table[item].to_numpy(),
        table[options.session].to_numpy() if options.session else None,
        table[options.strata].to_numpy() if options.strata else None,
        feature_names=np.array(features),
        labels={name: table[name].to_numpy() for name in labels},
        precomputed=precomputed,
    )
