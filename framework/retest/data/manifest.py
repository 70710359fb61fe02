"""What a snapshot keeps of each file of a tree, and its layout as a table."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from retest.data.difference import Summary

if TYPE_CHECKING:
    import pandas as pd


class Fingerprint(NamedTuple):
    n_bytes: int = 0
    written: float = np.nan
    """The modification time, in seconds."""
    sha256: str = ""
    comparator: str = ""
    problem: str = ""
    """Why the file cannot be read."""
    stands_alone: bool = True
    """As its comparator says."""
    summary: Summary = Summary("")


_OWN = Fingerprint._fields[:-1]
_SUMMARY = tuple(field.name for field in fields(Summary))
_SKETCHES = ("sketch", "log_sketch")


def manifest_table(files: Mapping[str, Fingerprint]) -> "pd.DataFrame":
    """The layout of `manifest.csv`."""
    import pandas as pd

    rows = []
    for file, (*own, summary) in sorted(files.items()):
        cells = asdict(summary)
        for name in _SKETCHES:
            cells[name] = b64encode(np.array(cells[name], "<f8").tobytes()).decode()
        rows.append([file, *own, *cells.values()])
    return pd.DataFrame(rows, columns=["file", *_OWN, *_SUMMARY])


def manifest_files(table: "pd.DataFrame") -> dict[str, Fingerprint]:
    """The inverse of `manifest_table`."""
    files = {}
    for row in table.to_dict("records"):
        for name in _SKETCHES:
            row[name] = tuple(np.frombuffer(b64decode(row[name]), "<f8").tolist())
        summary = Summary(**{name: row[name] for name in _SUMMARY})
        files[row["file"]] = Fingerprint(**{name: row[name] for name in _OWN}, summary=summary)
    return files
