"""Which columns of the files' tables hold measurements."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import DATE_OR_ID, selected
from retest.errors import InputError
from retest.interfaces import Array
from retest.io.request import Request
from retest.utils.text import list_argument, listing

_DESCRIBES = re.compile(r"(?i)eff\w*?[\W_]?len(gth)?|(start|end|stop|pos|position)")
_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 5, 2000, 12


def value_columns(
    cube: np.ndarray, columns: Sequence[str], has_rows: bool, request: Request
) -> tuple[np.ndarray, list[str]]:
    """Which columns of files × rows × columns to read, and notes. A doubtful one stops the run."""
    options, names = request.options, np.array(columns, object)
    included = selected(columns, options.include, request.path)
    is_empty = np.isnan(cube).all(axis=(0, 1))
    differs = (cube != cube[0]) & ~(np.isnan(cube) & np.isnan(cube[0]))
    varies = differs.any(axis=(0, 1))
    if not varies.any():
        return np.ones(len(columns), bool), []
    kept, notes = varies | included, []
    for left, why in ((is_empty, "empty"), (~is_empty, "the same")):
        if (left := left & ~kept).any():
            notes.append(f"Left out {listing(names[left])}, {why} in every file.")
    if kept.sum() < 2 or options.value or not has_rows:
        return kept, notes
    open_to_doubt = np.flatnonzero(kept & ~included)
    some = cube[:: 1 + len(cube) // 8, :: 1 + cube.shape[1] // _MOST_ROWS][..., open_to_doubt]
    if why := _doubt(some, list(names[open_to_doubt]), bool(options.content)):
        raise InputError(
            f"{request.path}: the files have several columns of numbers, {listing(names[kept])}, "
            f"and {why}. Choose one with value=NAME, or several with value=A+B. To read them all, "
            f"add {list_argument('include', ['*'], request.path)}."
        )
    return kept, [*notes, f"Read the columns {listing(names[kept])}; value= chooses among them."]


def _doubt(cube: np.ndarray, names: list[str], is_told: bool) -> str:
    """Why these columns are hardly all measurements."""
    if cube.shape[1] > 1:
        is_flat = (np.fmax.reduce(cube, axis=1) == np.fmin.reduce(cube, axis=1)).all(axis=0)
        if is_flat.any():
            return f"{listing(np.array(names)[is_flat])} is one number throughout each file"
    if is_told:
        return ""
    if found := [name for name in names if _DESCRIBES.fullmatch(name) or DATE_OR_ID.search(name)]:
        return f"{listing(found)} may only describe the rows"
    for first, second in combinations(range(min(len(names), _MOST_COLUMNS)), 2):
        if all(_are_proportional(file[:, first], file[:, second]) for file in cube):
            return f"'{names[first]}' is '{names[second]}' in other units"
    return ""


def _are_proportional(first: np.ndarray, second: np.ndarray) -> bool:
    """To within rounding, as counts and their shares are."""
    given = np.isfinite(first) & np.isfinite(second)
    first, second = first[given].astype(float), second[given].astype(float)
    if len(np.unique(first)) < _FEWEST_ROWS or not second.any():
        return False
    rest = first - second * (first @ second) / (second @ second)
    return bool(np.linalg.norm(rest) < 0.01 * first.std() * np.sqrt(len(first)))


def refuse_other_axes(data: Measurements, arrays: Sequence[Array]) -> None:
    """Rows without names are matched in order, which a first column of numbers may belie."""
    if arrays[0].rows or arrays[0].space or not arrays[0].columns:
        return
    for name, model in arrays[0].labels.items():
        steps = np.diff(model)
        is_axis = len(steps) > 3 and ((steps > 0).all() or (steps < 0).all())
        for origin, array in zip(data.where, arrays, strict=True):
            own = array.labels.get(name, model)
            if len(own) != len(model) or np.array_equal(own, model, equal_nan=True):
                continue
            is_reordered = np.array_equal(np.sort(own), np.sort(model))
            is_shifted = is_axis and np.abs(own - model).max() > np.abs(steps).max() / 2
            if (is_reordered and len(set(model)) == len(model)) or is_shifted:
                raise data.error(
                    f"'{name}' is not the same in {data.where[0]} and {origin}, row for row. "
                    f"Match the rows by it with feature={name}, or in their order by reading only "
                    f"{list_argument('columns', list(array.columns or ()), data.source)}."
                )
