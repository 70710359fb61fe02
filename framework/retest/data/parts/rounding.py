"""Whether the gaps between paired floats are rounding.

Rounding has a signature: it is small, it touches many values alike, and it has no direction. So a
gap of more than a few units in the last place is judged beside the others of its column.
"""

from typing import NamedTuple

import numpy as np

SINGLE_EPS = float(np.finfo(np.float32).eps)
_KEPT_DIGITS = 2 / 3
"""A long computation may spoil the last third of a float's digits."""
_SINGLE_LIMIT = SINGLE_EPS**_KEPT_DIGITS
_FEW_UNITS = 16 * SINGLE_EPS
"""The gap that a single may have while the rest of its column is equal."""
_CROWD_MEAN, _CROWD_MOST, _OVER_MEAN = 2.5e-4, 5e-3, 40
"""Where most singles differ, the limits of the mean gap, the largest, and their ratio."""
_THREE_DIGITS = 1e-3
_NEGLIGIBLE = 1e-9
_PLAIN = 0.02
"""A gap that only a column of large values could excuse."""
_DECADES = np.arange(-4, 6)
"""Of the gap over the smaller value."""
_HELD = 1 << 16
_TOTALS = (
    "differing doubts gaps flips trend drift needs_sign needs_crowd not_single unproven lost "
    "lost_gaps"
)
_LARGEST = "in_crowd single double single_alone double_alone flip leap"
_SUMS = np.dtype(
    [(name, float) for name in f"{_TOTALS} {_LARGEST}".split()]
    + [(name, float, len(_DECADES)) for name in ("ratios", "leaps", "plain")]
)


class Scales(NamedTuple):
    """What is known of each column."""

    n: np.ndarray
    """Its values other than zero."""
    typical: np.ndarray
    signed: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    """The sum of squares about the mean."""
    gaps: np.ndarray
    """The sum of the squared gaps."""


class Rounding:
    """Gathers the pairs that differ in one part. Those in doubt wait for their columns' scales."""

    def __init__(self, printed: bool) -> None:
        self._printed = printed
        self._sums = np.zeros(1, _SUMS)
        self._held: list[np.ndarray] = []
        self._n_sure = 0

    @property
    def is_full(self) -> bool:
        return sum(rows.shape[1] for rows in self._held) > _HELD

    def add(
        self,
        a: np.ndarray,
        b: np.ndarray,
        columns: np.ndarray,
        eps: float,
        steps: tuple[np.ndarray | float, np.ndarray | float],
    ) -> None:
        """`eps` is the precision of their type, and `steps` the unit of each last digit."""
        if (more := columns.max(initial=0) + 1 - len(self._sums)) > 0:
            self._sums = np.concatenate([self._sums, np.zeros(more, _SUMS)])
        gap, larger = np.abs(a - b), np.maximum(np.abs(a), np.abs(b))
        self._count("differing", columns)
        # Whole numbers are 1 or more apart.
        limit = np.where(gap < 1, _FEW_UNITS if eps == SINGLE_EPS else eps**_KEPT_DIGITS, 2 * eps)
        sure = np.isfinite(gap) & (gap <= limit * larger)
        self._n_sure += int(np.count_nonzero(sure))
        rest = np.flatnonzero(~sure & np.isfinite(gap))
        a, b, gap, larger = a[rest], b[rest], gap[rest], larger[rest]
        one, other = (step[rest] if isinstance(step, np.ndarray) else step for step in steps)
        single = _fits_single(a, one) & _fits_single(b, other) & (gap < 0.25) | (eps == SINGLE_EPS)
        flip = gap <= 1.001 * np.minimum(one, other)
        # Any number of seven digits fits a single.
        proven = np.maximum(one, other) < larger * SINGLE_EPS
        whole = (a == np.rint(a)) & (b == np.rint(b))
        # Large singles are all whole, so they may not be counts.
        doubt = ~whole | ((eps == SINGLE_EPS) & (larger * eps > 1 / 16))
        self._held.append(np.array([a, b, columns[rest], single, proven, flip, whole])[:, doubt])

    def weigh(self, scales: Scales) -> None:
        """Sum up the pairs that were held."""
        a, b, places, *flags = np.hstack([np.empty((7, 0)), *self._held])
        self._held = []
        columns, (single, proven, flip, whole) = places.astype(int), (flag > 0 for flag in flags)
        gap, larger = np.abs(a - b), np.maximum(np.abs(a), np.abs(b))
        smaller, typical = np.minimum(np.abs(a), np.abs(b)), scales.typical[columns]
        poor = (gap > _THREE_DIGITS * larger) & ~flip
        # Subtraction leaves an error that is small beside the column, though not beside the result.
        # But a column may mix units: the more likely, the fewer its values, or if they are printed.
        trust = np.where(poor, np.clip(scales.n[columns] / 300, 0.04, 1), 1)
        size = gap / np.maximum(larger, typical * trust)
        wary = gap / np.maximum(larger, np.minimum(typical, 1) * trust)
        size = np.where(flip & self._printed, wary, size)
        for name, chosen in (("single", single & ~flip), ("double", ~single & ~flip)):
            np.maximum.at(self._sums[name], columns, size * chosen)
            np.maximum.at(self._sums[f"{name}_alone"], columns, np.where(poor, wary, size) * chosen)
        in_crowd = np.where(flip, size, gap / np.maximum(larger, typical))
        np.maximum.at(self._sums["in_crowd"], columns, in_crowd * ~flip)
        np.maximum.at(self._sums["flip"], columns, size * flip)
        zero = (smaller == 0) & (gap < np.where(single, 4 * SINGLE_EPS, _NEGLIGIBLE))
        for name, values in (
            ("doubts", None),
            ("gaps", in_crowd),
            ("flips", size * flip),
            ("trend", (a - b) * (a + b) / 2),
            ("drift", a - b),
            ("needs_sign", poor & ~zero),
            ("needs_crowd", whole),
            ("unproven", ~proven & self._printed),
            ("not_single", ~single & ~flip),
        ):
            self._count(name, columns, values)
        ratio = np.floor(np.log10(gap / smaller))
        told = (ratio >= _DECADES[0]) & ~flip & ~zero
        cells = columns * len(_DECADES) + np.minimum(ratio, _DECADES[-1]) - _DECADES[0]
        leap = told & (a > 0) & (b > 0) & (gap > _NEGLIGIBLE)
        plain = told & poor & (wary > _PLAIN)
        for name, chosen in (("ratios", told), ("leaps", leap), ("plain", plain)):
            counts = np.bincount(cells[chosen].astype(int), minlength=self._sums[name].size)
            self._sums[name] += counts.reshape(len(self._sums), -1)
        lost = told & (ratio >= 0) & (ratio < 3)
        self._count("lost", columns, lost)
        self._count("lost_gaps", columns, gap * lost)
        np.maximum.at(self._sums["leap"], columns, gap * (leap & (ratio >= 3)))

    def result(self, scales: Scales) -> tuple[int, np.ndarray]:
        """How many pairs differ by rounding, and the columns that needed their scale for that."""
        self.weigh(scales)
        sums = np.concatenate([self._sums, np.zeros(len(scales.n), _SUMS)])[: len(scales.n)]
        n = np.maximum(scales.n, 1)
        alone = sums["differing"] < np.minimum(n / 2, 10)
        mean = sums["gaps"] / n
        slope = (sums["trend"] - sums["drift"] * scales.mean) / scales.spread
        by_chance = 4 * np.sqrt(scales.gaps / scales.spread / n)
        proven = sums["unproven"] <= sums["doubts"] * 0.9
        crowd = (
            (sums["differing"] >= np.maximum(n / 4, 5))
            & (sums["differing"].sum() >= 30)
            & (sums["not_single"] == 0)
            & (mean <= np.where(proven, _CROWD_MEAN, _SINGLE_LIMIT))
            & (np.abs(slope) <= _SINGLE_LIMIT + by_chance)  # else all were scaled
        )
        others = (sums["gaps"] - sums["in_crowd"]) / n
        blends_in = crowd & (sums["in_crowd"] <= np.minimum(_OVER_MEAN * others, _CROWD_MOST))
        # Few values cannot show that a gap stands alone.
        singles_fit = np.where(
            alone, sums["single_alone"] <= _FEW_UNITS, blends_in | (sums["single"] <= _SINGLE_LIMIT)
        ) & ((n > 2) | (sums["single_alone"] <= _SINGLE_LIMIT))
        doubles = np.where(alone | (n <= 2), sums["double_alone"], sums["double"])
        explained = (
            singles_fit
            & (doubles <= float(np.finfo(float).eps) ** _KEPT_DIGITS)
            # An error e turns a last digit with a chance of e over its step.
            & (sums["flip"] <= _THREE_DIGITS)
            & (crowd | (sums["flips"] <= _SINGLE_LIMIT * (n + 2)))
            & (crowd | (sums["needs_crowd"] == 0))
            & _is_gradual(sums["leaps"], sums["ratios"], 2)
            & _is_gradual(sums["plain"], sums["ratios"], -2)
            & (sums["leap"] * sums["lost"] <= 10 * sums["lost_gaps"])
            & (
                scales.signed
                | (sums["needs_sign"] == 0)
                | (crowd & _is_gradual(sums["ratios"], sums["ratios"], -2))
            )
        )
        return self._n_sure + int(sums["doubts"][explained].sum()), explained & (sums["doubts"] > 0)

    def _count(self, name: str, columns: np.ndarray, values: np.ndarray | None = None) -> None:
        self._sums[name] += np.bincount(columns, values, len(self._sums))


def looks_slight(a: np.ndarray, b: np.ndarray, typical: np.ndarray, eps: float) -> np.ndarray:
    """A first guess, by which to choose the pairs to show."""
    gap = np.abs(a - b)
    limit = _CROWD_MOST if eps == SINGLE_EPS else eps**_KEPT_DIGITS
    return np.isfinite(gap) & (gap <= limit * np.maximum(np.abs(a), typical))


def _is_gradual(counts: np.ndarray, ratios: np.ndarray, start: int) -> np.ndarray:
    """Whether the pairs that agree worst have others leading up to them, from decade `start` on.

    Near zero, each tenfold loss of agreement is ten times rarer. A changed p-value stands apart.
    """
    steps = _DECADES - _DECADES[:, None]
    reach = np.where((_DECADES == 1) | (_DECADES == 2), 3, 2)  # squares thin out more slowly there
    below = ratios @ ((steps > 0) & (steps <= reach))
    return (below >= 3 * counts)[:, start <= _DECADES].all(axis=1)


def _fits_single(values: np.ndarray, step: np.ndarray | float) -> np.ndarray:
    """Whether these may be single floats that were widened or printed."""
    return np.abs(values - values.astype(np.float32)) <= np.divide(step, 2)
