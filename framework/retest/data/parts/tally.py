"""Running sums over paired numbers: how large their gaps are, and whether those are rounding."""

import math
from collections.abc import Sequence

import numpy as np

from retest.data.difference import Difference

_KEPT_DIGITS = 2 / 3
"""A long computation may spoil the last third of a float's digits."""
_SINGLE_EPS = float(np.finfo(np.float32).eps)
_THREE_DIGITS = 1e-3
"""Less agreement than this is never put down to printing."""
_SUM_NAMES = "n origin sum squares gaps sizes nonzero negative doubts leaps if_signed if_any"
_SUMS = np.dtype([(name, float) for name in _SUM_NAMES.split()])


class Tally:
    """Sums for each column of one part."""

    def __init__(self) -> None:
        self._sums = np.zeros(1, _SUMS)
        self._n_rounding = 0
        self._most_trust = 1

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
            for name, values in (
                ("n", np.ones(len(a), bool)),
                ("sum", centred),
                ("squares", centred * centred),
                ("gaps", gaps * gaps),
                ("sizes", np.abs(middle)),
                ("nonzero", middle != 0),
                ("negative", (a < 0) | (b < 0)),
            ):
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
        steps: Sequence[np.ndarray | float] = (0.0, 0.0),
    ) -> np.ndarray:
        """Note pairs of floats that differ, and return which look like rounding so far.

        `eps` is the precision of their type, and `steps` the unit of each last printed digit.
        """
        if eps == _SINGLE_EPS:  # taking a baseline away costs singles a digit of their few
            self._most_trust = 16
        with np.errstate(all="ignore"):
            gap, larger = np.abs(a - b), np.maximum(np.abs(a), np.abs(b))
            # A quick verdict on most pairs. Whole numbers are 1 or more apart.
            slight = (gap <= eps**_KEPT_DIGITS * larger) & (gap < 1)
            self._n_rounding += int(np.count_nonzero(slight))
            rest = np.flatnonzero(~slight & np.isfinite(gap))
            own = np.zeros(len(rest), int) if columns is None else columns[rest]
            units = [step[rest] if isinstance(step, np.ndarray) else step for step in steps]
            slight[rest] = self._weigh(a[rest], b[rest], own, eps, units)
        return slight

    def _weigh(
        self,
        a: np.ndarray,
        b: np.ndarray,
        columns: np.ndarray,
        eps: float,
        steps: Sequence[np.ndarray | float],
    ) -> np.ndarray:
        sums, step = self._room(columns), np.minimum(steps[0], steps[1])
        gap, larger = np.abs(a - b), np.maximum(np.abs(a), np.abs(b))
        single = _fits_single(a, steps[0]) & _fits_single(b, steps[1]) & (gap < 0.25)
        allowed = np.maximum(eps**_KEPT_DIGITS, single * _SINGLE_EPS**_KEPT_DIGITS)
        whole = (a == np.rint(a)) & (b == np.rint(b)) & (gap > 2 * eps * larger)
        one_step = gap <= 1.001 * step
        sure = ~whole & ((gap <= allowed * larger) | (one_step & (step <= _THREE_DIGITS * larger)))
        self._n_rounding += int(np.count_nonzero(sure))
        # Subtraction leaves an error that is small beside the column, though not beside the
        # result. So the rest need a column of some size, which is known only at the end.
        doubt = ~whole & ~sure
        needed = np.where(one_step, step / _THREE_DIGITS, gap / allowed)
        zero = ((a == 0) | (b == 0)) & (gap < 1e-9)
        any_sign = one_step | zero | (gap <= _THREE_DIGITS * larger)
        leap = (a > 0) & (b > 0) & (larger > 100 * np.minimum(a, b)) & (gap > 1e-9) & ~one_step
        for name, chosen in (("if_any", doubt & any_sign), ("if_signed", doubt & ~any_sign)):
            np.maximum.at(sums[name], columns[chosen], needed[chosen])
        for name, chosen in (("doubts", doubt), ("leaps", doubt & leap)):
            sums[name] += np.bincount(columns[chosen], minlength=len(sums))
        return sure | (doubt & (needed * sums["nonzero"][columns] <= sums["sizes"][columns]))

    def result(self) -> Difference:
        """To be added to the counts of values."""
        sums = self._sums[self._sums["n"] > 0]
        if not len(sums):
            return Difference(n_rounding=self._n_rounding)
        with np.errstate(all="ignore"):
            own = sums["sizes"] / np.maximum(sums["nonzero"], 1)
            # A lone value has only its neighbours to give it a scale.
            typical = np.where(sums["n"] == 1, np.maximum(own, min(own.max(), 1)), own)
            # Few values may well have different units, and hold no rare, large error.
            trust = np.clip(sums["n"] / 300, 0.04, self._most_trust)
            signed = sums["negative"] > 0
            explained = (
                (sums["if_any"] <= typical * np.maximum(trust, 1))
                & (sums["if_signed"] <= typical * trust * signed)
                & (sums["leaps"] <= sums["doubts"] / 20)  # as few as chance gives
            )
            spread = np.nan_to_num(np.maximum(sums["squares"] - sums["sum"] ** 2 / sums["n"], 0))
            gaps = np.nan_to_num(sums["gaps"])
            scale = np.where(
                spread > 0,
                spread,
                sums["n"] * np.maximum(own, typical * explained * (sums["doubts"] > 0)) ** 2,
            )
            ratios = np.where(scale > 0, gaps / scale, gaps > 0)
        return Difference(
            n_rounding=self._n_rounding + int(sums["doubts"][explained].sum()),
            n_numbers=int(sums["n"].sum()),
            gap_norm=math.hypot(*np.sqrt(gaps)),
            spread_norm=math.hypot(*np.sqrt(spread)),
            relative=math.sqrt(np.nan_to_num(ratios).max()),
        )

    def _room(self, columns: np.ndarray | None) -> np.ndarray:
        if columns is not None and (more := columns.max(initial=0) + 1 - len(self._sums)) > 0:
            self._sums = np.concatenate([self._sums, np.zeros(more, _SUMS)])
        return self._sums


def _fits_single(values: np.ndarray, step: np.ndarray | float) -> np.ndarray:
    """Whether these may be single floats that were widened or printed."""
    return np.abs(values - values.astype(np.float32)) <= np.divide(step, 2)
