"""One measurement from several files, such as a hemisphere each."""

import re
from collections.abc import Mapping, Sequence
from os.path import commonprefix

import numpy as np

from retest.data.spaces import Grid, Joined
from retest.errors import InputError
from retest.interfaces import Array, Graph
from retest.utils.text import listing

HEMISPHERE = re.compile(
    r"(?<![A-Za-z0-9])[lr]h(?=[._][^/]*$)|(?<=hemi-)[LR](?=[._][^/]*$)|(?<=\.)[LR](?=\.[^/]*$)"
)
"""In a file's name, as FreeSurfer, BIDS and the Human Connectome Project write it."""


def hemisphere(name: str) -> str:
    """'lh', 'rh' or ''."""
    return f"{found[0][0].lower()}h" if (found := HEMISPHERE.search(name)) else ""


def shared_start(names: Sequence[str]) -> str:
    return commonprefix(list(names))  # noqa: RUF071  (letter by letter is meant)


def part_names(stems: Sequence[str]) -> list[str]:
    """What sets each of one scan's files apart: 'lh' and 'rh', or 'aseg' and 'lh.aparc'."""
    if len({HEMISPHERE.sub("*", stem) for stem in stems}) == 1:
        return list(map(hemisphere, stems))
    shared = re.sub(r"[^._/]*$", "", shared_start(stems))
    return [stem.removeprefix(shared) or "main" for stem in stems]


def joined(parts: Mapping[str, Array | Graph], files: Sequence[str]) -> Array:
    """The parts end to end: named values, the regions of time series, or maps."""
    arrays = {part: array for part, array in parts.items() if isinstance(array, Array)}
    first, every = next(iter(arrays.values()), None), arrays.values()
    notes = tuple(note for array in every for note in array.notes)
    if first and len(arrays) == len(parts):
        shapes = {(array.values.shape[1:], tuple(array.columns or ())) for array in every}
        if all(array.rows for array in every) and len(shapes) == 1:
            rows = [f"{part} {row}" for part, array in arrays.items() for row in array.rows or ()]
            values = np.concatenate([array.values for array in every])
            return Array(values, rows, first.columns, holds=first.holds, notes=notes)
        if not any(array.rows or array.columns for array in every) and all(map(_is_map, every)):
            spaces = {part: a.space or Grid((a.values.size,)) for part, a in arrays.items()}
            values = np.concatenate([array.values.ravel() for array in every])
            return Array(values, space=Joined(spaces), holds="values", notes=notes)
    raise InputError(
        f"{listing(files)} have the same labels, and only maps or named values can be joined. "
        "Choose one with files=."
    )


def _is_map(array: Array) -> bool:
    return array.holds == "values" or sum(side > 1 for side in array.values.shape) in (1, 3)
