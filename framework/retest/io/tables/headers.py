"""Headers of more than one row."""

from itertools import accumulate
from typing import NamedTuple

from retest.io.tables.grid import CellGrid
from retest.utils.text import is_number

_NO_PART = ("", "Response", "Open-Ended Response")  # as SurveyMonkey writes


class Header(NamedTuple):
    first: int
    last: int
    names: list[str]


def crossed_header(grid: CellGrid, top: int) -> Header | None:
    """One whose upper row has FA and MD, and whose lower has v1 and v2 under each: FA_v1, ...

    pandas puts the names of the labels in a third row.
    """
    for start in range(max(top - 1, 0), min(top + 1, len(grid.lines) - 3)):
        if grid.filled[start, 0] or grid.lines[start + 1] - grid.lines[start] > 1:
            continue
        upper, lower, third = (grid.row(row) for row in range(start, start + 3))
        groups = list(accumulate(upper, _latest))
        pairs = [(group, name) for group, name in zip(groups, lower, strict=True) if group]
        outer, inner = ({pair[side] for pair in pairs} for side in (0, 1))
        if min(len(outer), len(inner)) < 2 or not len(pairs) == len({*pairs}) == len(outer) * len(
            inner
        ):
            continue
        labels = len(upper) - len(pairs)
        names_labels = all(third[:labels]) and not any(third[labels:])
        if "" not in inner and (names_labels or not any(map(is_number, inner))):
            names = (third if names_labels else lower)[:labels] + list(map("_".join, pairs))
            return Header(start, start + 1 + names_labels, names)
    return None


def _latest(last: str, name: str) -> str:
    return name or last


def with_upper_row(names: list[str], above: list[str]) -> list[str]:
    """In a header of two rows, the lower names only the parts of what the upper one names."""
    pairs = list(zip(names, above, strict=True))
    if sum(bool(upper and not name) for name, upper in pairs) < 2:
        return names
    return [upper if upper and name in _NO_PART else name for name, upper in pairs]
