"""Comparing two arrays."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from retest.data.comparing import beyond_tolerance, sized
from retest.data.difference import Criteria, Difference
from retest.data.parts.kinds import Numbers, drain, leaves
from retest.data.parts.tally import Tally

_SHOWN = 3


def compare_arrays(a: Numbers, b: Numbers, criteria: Criteria) -> Difference:
    if a.layout != b.layout:
        drain(a)
        drain(b)
        told = f"{a.layout} against {b.layout}"
        return Difference.mismatch(told, f"{a.name}: {told}")
    tallies: dict[str, Tally] = defaultdict(Tally)
    shown: dict[bool, list[str]] = {False: [], True: []}
    total, start = Difference(), 0
    for one, other in zip(a.even_blocks(), b.even_blocks(), strict=True):
        pairs = zip(leaves(a.scale(one)), leaves(b.scale(other)), strict=True)
        found = Difference()
        for (field, x), (_, y) in pairs:
            each, x, y = x.size // len(one), x.ravel(), y.ravel()
            where, gaps = beyond_tolerance(x, y, criteria.for_name(a.path(field)))
            found += sized(gaps, x.size)
            slight = np.zeros(len(where), bool)
            if x.dtype.kind in "iubf" and (len(where) or criteria.sizes):
                slight = _note(tallies[field], a, x, y, where)
            for kind, lines in shown.items():
                for i in where[slight == kind][: _SHOWN - len(lines)]:
                    place = _place(a, start + i // each)
                    lines.append(f"{a.name}{place}{field}: {x[i]!s} → {y[i]!s}")
        if criteria.exact and not found and (a.scaling != (1, 0) or b.scaling != (1, 0)):
            found = sized(beyond_tolerance(one, other, criteria)[1], len(one))  # rounded away
        total += found
        start += len(one)
    total = sum((tally.result() for tally in tallies.values()), total)
    return replace(total, glimpse="\n".join(shown[False] or shown[True])).named(a.name)


def _note(
    tally: Tally, part: Numbers, x: np.ndarray, y: np.ndarray, where: np.ndarray
) -> np.ndarray:
    """Add a block to the tally, and say which of its differences look like rounding."""
    columns = part.columns(len(x))
    floats = x.dtype.kind == "f"
    stored = part.dtype if part.dtype.kind == "f" else x.dtype
    with np.errstate(all="ignore"):
        x, y = x.astype(float), y.astype(float)
    tally.add(x, y, columns)
    if not (floats and len(where)):
        return np.zeros(len(where), bool)
    step = abs(part.scaling[0]) if part.dtype.kind in "iu" else 0.0
    own = None if columns is None else columns[where]
    return tally.judge(x[where], y[where], own, float(np.finfo(stored).eps), (step, step))


def _place(part: Numbers, index: int) -> str:
    place = np.unravel_index(index, part.shape, "F" if part.fortran else "C") if part.shape else ()
    return str([int(i) for i in place] or "")
