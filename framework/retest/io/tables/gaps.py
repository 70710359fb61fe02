"""Numbers that stand for a gap, such as -999."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from retest.data.disk import spans
from retest.data.features import row_blocks
from retest.errors import InputError
from retest.utils.text import list_argument, listing

_USUAL = (-999, -9999)
_POSSIBLE = (-9, -99, -99.9, -99.99, -999.9, -99999, 99, 999, 999.9, 9999, 99999, 999999)
_FAR, _MOST_COMPARED = 3, 2000


def declared_codes(given: Sequence[str]) -> list[float]:
    """The numbers of `missing_codes=`."""
    try:
        return [] if [*given] == ["none"] else list(map(float, given))
    except ValueError:
        raise InputError("missing_codes= takes numbers, as in [-99,999], or none.") from None


def uncode(
    values: np.ndarray, names_of: Callable[[Any], Any], given: Sequence[str], path: Path
) -> list[str]:
    """Blank the codes in place, and return a note. `given` is `missing_codes=`.

    Without it, those are -999 and -9999 in columns that otherwise come nowhere near them, and the
    run asks about other nines that stand far from their column.
    """
    if given:
        declared = np.array(declared_codes(given), values.dtype)
        has_code = np.zeros(values.shape[1], bool)
        for rows, block in row_blocks(values):
            if (is_code := np.isin(block, declared)).any():
                block[is_code] = np.nan
                values[rows] = block
                has_code |= is_code.any(axis=0)
        if not len(columns := np.flatnonzero(has_code)):
            return []
        return [f"Took {' and '.join(map(str, given))} as missing in {listing(names_of(columns))}."]
    low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    coded = []
    for column in np.flatnonzero(np.isin(low, _USUAL)):
        is_code = np.isin(values[:, column], _USUAL)
        if not (values[~is_code, column] < -100).any():
            values[is_code, column] = np.nan
            coded.append(column)
    if doubtful := _doubtful(values, low, high):
        codes = [f"{code:g}" for code in sorted({code for _, code in doubtful})]
        names = names_of(np.unique([column for column, _ in doubtful]))
        every = [*codes, *map(str, _USUAL if coded else ())]
        raise InputError(
            f"{path}: {' and '.join(codes)}, far from the other values of {listing(names)}, may "
            f"stand for a gap. If so, add {list_argument('missing_codes', every, path)}; if every "
            "number was measured, missing_codes=none."
        )
    return [f"Took -999 and -9999 as missing in {listing(names_of(coded))}."] if coded else []


def _doubtful(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[tuple[int, float]]:
    """Columns with a code that lies far out, unless other numbers do that more often."""
    found, by_chance, step = [], 0, 1 + values.shape[1] // _MOST_COMPARED
    for ends in (low, high):
        is_code = np.isin(ends, np.array(_POSSIBLE, values.dtype))
        columns = np.flatnonzero(is_code)
        far = columns[_far_among(values, columns, ends)]
        found += [(column, float(ends[column])) for column in far]
    if not found:
        return []
    for ends in (low, high):
        others = np.setdiff1d(np.flatnonzero(ends), [column for column, _ in found])[::step]
        by_chance += step * int(_far_among(values, others, ends).sum())
    return found if len(found) > by_chance else []


def _far_among(values: np.ndarray, columns: np.ndarray, ends: np.ndarray) -> np.ndarray:
    far = np.zeros(len(columns), bool)
    for some in spans((len(values), len(columns)), axis=1):
        far[some] = _are_far(values[:, columns[some]], ends[columns[some]])
    return far


def _are_far(values: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whether each column's end is its only negative number, or `_FAR` ranges from the rest."""
    rest = np.where(values == ends, np.nan, values)
    low, high = np.fmin.reduce(rest, initial=np.inf), np.fmax.reduce(rest, initial=-np.inf)
    is_far = np.maximum(low - ends, ends - high) > _FAR * (high - low)
    is_common = np.count_nonzero(~np.isnan(rest), axis=0) > 5
    return np.asarray((high > low) & is_common & (is_far | ((ends < 0) & (low >= 0))))
