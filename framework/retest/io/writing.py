"""Writing files whole or not at all."""

import csv
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from retest.results.cells import rows_of
from retest.utils.atomic import atomically
from retest.utils.text import escape_cell

if TYPE_CHECKING:
    import pandas as pd

CSV_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}
"""UTF-8, but a file's name keeps its bytes, whatever they are."""


def jsonable(value: Any) -> Any:
    """The value as strict JSON holds it: NaN is null, infinities are text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(element) for key, element in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(element) for element in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return str(value) if isinstance(value, Path) else value


def write_json(path: Path, content: Any) -> None:
    with atomically(path) as partial:
        partial.write_text(json.dumps(jsonable(content), indent=2, allow_nan=False) + "\n")


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """Write a table without its index. No cell can run as a spreadsheet formula."""

    def cell(value: Any) -> Any:
        return escape_cell(value) if isinstance(value, str) else value

    with atomically(path) as partial, partial.open("w", **CSV_TEXT) as file:
        writer = csv.writer(file)
        writer.writerow(map(cell, table.columns))
        writer.writerows(map(cell, row) for row in rows_of(table))
