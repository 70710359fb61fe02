"""Telling retest's own tables, which are read exactly, from those that people saved."""

import csv
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pandas as pd

from retest.io.records import RESULT, read_csv
from retest.utils.limits import check_values, read_bytes

T = TypeVar("T")


def read_saved(path: Path, heading: str, parse: Callable[[pd.DataFrame], T]) -> T | None:
    """What `parse` makes of the text, if retest could have written it under this heading."""
    content = read_bytes(path, lines=True) if path.suffix == ".csv" and path.is_file() else b""
    if content.startswith(heading.encode()):
        check_values(path, content.count(b","), bytes_each=48)
        with suppress(ValueError, csv.Error):
            table = read_csv(path)
            if len(table) and (path.with_name(RESULT).exists() or not _is_by_hand(table)):
                return parse(table)
    return None


def _is_by_hand(table: pd.DataFrame) -> bool:
    """Whether it shows padding or another encoding."""
    texts = {*table.columns, *table.to_numpy().ravel("K").tolist()}
    return any(text != text.strip() or not text.isprintable() for text in texts)
