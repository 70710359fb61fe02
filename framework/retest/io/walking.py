"""Listing the files under an input folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from retest.errors import InputError

RUNS_FOLDER = "retest-runs"
MAX_FILES = 1_000_000


def visible_files(folder: Path) -> Iterator[str]:
    """The visible files under the folder, as relative paths. Each real folder counts once."""
    seen, total = set(), 0
    for place, subfolders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(place)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(
            name for name in subfolders if name[0] != "." and name != RUNS_FOLDER
        )
        if (total := total + len(names)) > MAX_FILES:
            raise InputError(f"{folder} has over {MAX_FILES:,} files. Give a folder further down.")
        prefix = "" if Path(place) == folder else Path(place).relative_to(folder).as_posix() + "/"
        yield from (prefix + name for name in names if not name.startswith((".", "~$")))
