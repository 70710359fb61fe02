"""Running sums over paired numbers: how large their gaps are, and whether those are rounding."""

import math

import numpy as np

from retest.data.difference import HIDDEN, Difference
from retest.data.parts.rounding import Rounding, Scales, looks_slight

_SUM_NAMES = "n origin sum squares gaps sizes nonzero negative drift own_gaps gap_sizes"
_SUMS = np.dtype([(name, float) for name in _SUM_NAMES.split()])
_SHORT = 1000
"""A column of fewer values may be a list of unlike measures."""


class Tally:
    """Sums for each column of one part."""

    def __init__(self, printed: bool = False) -> None:
        self._sums = np.zeros(1, _SUMS)
        self._rounding = Rounding(printed)

    def add(
        self, a: np.ndarray, b: np.ndarray, columns: np.ndarray | None, weight: int = 1
    ) -> None:
        """Note pairs of floats, whether they differ or not. No `columns` means just one."""
        sums = self._room(columns)
        with np.errstate(all="ignore"):
            gaps = a - b
            if not (finite := np.isfinite(gaps)).all():
                a, b, gaps = a[finite], b[finite], gaps[finite]
                columns = None if columns is None else columns[finite]
            if not len(a):
                return
            middle = a + b
            middle /= 2
            # Sums about a column's own value keep the SD of large numbers exact.
            if columns is None:
                sums["origin"][sums["n"] == 0] = middle[0]
                centred = middle - sums["origin"][0]
            else:
                new = sums["n"][columns] == 0
                sums["origin"][columns[new]] = middle[new]
                centred = middle - sums["origin"][columns]
            terms = {
                "n": np.ones(len(a), bool),
                "sum": centred,
                "squares": centred * centred,
                "sizes": np.abs(middle),
                "nonzero": middle != 0,
                "negative": (a < 0) | (b < 0),
            }
            if gaps.any():
                squares, larger = gaps * gaps, terms["sizes"] + np.abs(gaps) / 2
                terms |= {
                    "gaps": squares,
                    "drift": gaps,
                    "own_gaps": np.square(gaps / np.maximum(larger, 1)),
                    "gap_sizes": squares * larger,
                }
            for name, values in terms.items():
                if columns is not None:
                    sums[name] += weight * np.bincount(columns, values, len(sums))
                else:
                    sums[name] += weight * (np.count_nonzero if values.dtype == bool else np.sum)(
                        values
                    )

    def judge(
        self,
        a: np.ndarray,
        b: np.ndarray,
        columns: np.ndarray | None,
        eps: float,
        steps: tuple[np.ndarray | float, np.ndarray | float] = (0.0, 0.0),
    ) -> np.ndarray:
        """Note pairs of floats that differ, and return which look like rounding so far.

        `eps` is the precision of their type, and `steps` the unit of each last printed digit.
        """
        self._room(columns)
        columns = np.zeros(len(a), int) if columns is None else columns
        with np.errstate(all="ignore"):
            scales = self._scales()
            self._rounding.add(a, b, columns, eps, steps)
            if self._rounding.is_full:
                self._rounding.weigh(scales)
            return looks_slight(a, b, scales.typical[columns], eps)

    def result(self) -> Difference:
        """To be added to the counts of values."""
        sums = self._sums
        with np.errstate(all="ignore"):
            scales = self._scales()
            n_rounding, explained = self._rounding.result(scales)
            own = sums["sizes"] / np.maximum(sums["nonzero"], 1)
            level = sums["n"] * np.where(explained, scales.typical, own) ** 2
            n = np.maximum(sums["n"], 1)
            scale = np.where(scales.spread > 0, scales.spread, level)
            ratios = np.where(scale > 0, scales.gaps / scale, scales.gaps > 0)
            # Far larger values, such as a count beside a rate or a fill value, can be all of an SD.
            are_small = (HIDDEN * sums["gap_sizes"] / scales.gaps) ** 2 < scale / n
            is_hidden = (sums["own_gaps"] / n > HIDDEN**2 * ratios) & (are_small | (n < _SHORT))
            is_hidden &= ~explained
            ratios = np.nan_to_num(np.where(is_hidden, sums["own_gaps"] / n, ratios))
        return Difference(
            n_rounding=n_rounding,
            n_numbers=int(sums["n"].sum()),
            gap_norm=math.hypot(*np.sqrt(scales.gaps)),
            spread_norm=math.hypot(*np.sqrt(scales.spread)),
            relative=math.sqrt(ratios.max()),
            over_values=bool(is_hidden[ratios.argmax()]),
            least_spread=math.sqrt(scale.min(where=scale > 0, initial=math.inf)),
            shortest=sums["n"].min(where=sums["n"] > 0, initial=math.inf).item(),
        )

    def _scales(self) -> Scales:
        sums, n = self._sums, np.maximum(self._sums["n"], 1)
        own = sums["sizes"] / np.maximum(sums["nonzero"], 1)
        # A lone value has only its neighbours to give it a scale.
        typical = np.where(n == 1, np.maximum(own, min(own.max(), 1)), own)
        spread = np.nan_to_num(np.maximum(sums["squares"] - sums["sum"] ** 2 / n, 0))
        mean, gaps = sums["origin"] + sums["sum"] / n, np.nan_to_num(sums["gaps"])
        # The mean of both sides' spreads is more than that of their middle.
        apart = np.nan_to_num(gaps - sums["drift"] ** 2 / n)
        spread += np.where(apart > 1e-9 * gaps, apart / 4, 0)
        return Scales(sums["nonzero"], typical, sums["negative"] > 0, mean, spread, gaps)

    def _room(self, columns: np.ndarray | None) -> np.ndarray:
        if columns is not None and (more := columns.max(initial=0) + 1 - len(self._sums)) > 0:
            self._sums = np.concatenate([self._sums, np.zeros(more, _SUMS)])
        return self._sums
