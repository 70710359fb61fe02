"""Tables and sentences on the kinds and sizes of the differences of files."""

import math
from collections.abc import Sequence

import pandas as pd

from retest.data.changes import TOP, FileChange
from retest.data.difference import Difference

SCALES = {
    "subjects": "gap between subjects",
    "sd": "own SD",
    "share": "share changed",
    "bytes": "share of bytes",
    "": "",
}
OWN_VALUES = "own values"
_GLIMPSE_WIDTH = 70


def scale_name(scale: str, of: Difference | FileChange) -> str:
    if scale != "sd":
        return SCALES[scale]
    return _own(of) + ", at most" * of.is_bound


def _own(of: Difference | FileChange) -> str:
    return OWN_VALUES if of.over_values else SCALES["sd"]


def files_table(changes: Sequence[FileChange]) -> pd.DataFrame:
    """The layout of `files.csv`."""
    table = pd.DataFrame(changes, columns=FileChange._fields)
    table["scale"] = [scale_name(change.scale, change) for change in changes]
    table["glimpse"] = table["glimpse"].map(_in_one_line)
    return table[["file", "kind", "n_differing", "size", "scale", "glimpse", "between_subjects"]]


def size_phrase(change: FileChange) -> str:
    if math.isnan(change.size):
        return "a difference that has no size"
    percent = f"{100 * change.size:.3g}%"
    return {
        "subjects": f"{change.size:.2g} times the gap between subjects",
        "sd": f"{'at most ' * change.is_bound}{change.size:.2g} times its {_own(change)}",
        "bytes": f"{percent} of its bytes",
    }.get(change.scale, f"{percent} of its records or values")


def glimpse_note(change: FileChange) -> str:
    whose = "" if change.subject == TOP else f" of '{change.subject}'"
    lines = "".join(f"\n    {line}" for line in change.glimpse.splitlines())
    return f"In '{change.file}'{whose}:{lines}"


def _in_one_line(glimpse: str) -> str:
    line = " | ".join(" ".join(line.split()) for line in glimpse.splitlines())
    return line if len(line) <= _GLIMPSE_WIDTH else line[: _GLIMPSE_WIDTH - 1] + "…"
