"""Telling retest's own tables, which are read exactly, from those that people saved."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from retest.errors import InputError
from retest.io.records import RESULT, read_csv
from retest.io.tables.layout import TOTAL
from retest.utils.limits import check_values, read_bytes


def saved_table(path: Path, heading: str, kinds: str = "") -> pd.DataFrame | None:
    """The table by row number, if it is as retest writes one that begins with this heading."""
    content = read_bytes(path, lines=True) if path.suffix == ".csv" and path.is_file() else b""
    if not content.startswith(heading.encode()):
        return None
    check_values(path, content.count(b","), bytes_each=48)
    with suppress(InputError):
        table = read_csv(path, kinds)
        if len(table) and (path.with_name(RESULT).exists() or not _is_by_hand(table)):
            return table.set_axis(range(2, len(table) + 2))
    return None


def _is_by_hand(table: pd.DataFrame) -> bool:
    """Whether it shows padding, another encoding or a row of totals."""
    names = [*table.columns, *table.iloc[:, 0]]
    if any(name != name.strip() or not name.isprintable() for name in names):
        return True
    called_total = table[[bool(TOTAL.fullmatch(name)) for name in table.iloc[:, 0]]]
    return not called_total.iloc[:, 1:].isin(["0", "1", ""]).all(axis=None)
