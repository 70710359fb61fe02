"""The cells of paired records: which differ, and by how much."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

import numpy as np

from retest.data.comparing import compare_numbers, sized
from retest.data.difference import Criteria, Difference
from retest.data.parts.kinds import NUMBER, Records, words
from retest.data.parts.tally import Tally

_BATCH = 1 << 13
_MOST_COLUMNS = 1 << 15
_INDEX = re.compile(rb"\[\d+\](?!$)|(?<!\])\[\d+\]$")  # any but a matrix's column
_TINY = 1e-11
_DOUBLE = float(np.finfo(float).eps)


class Columns:
    """Numbers the columns of a part."""

    def __init__(self, part: Records) -> None:
        self._part = part
        self._named: dict[bytes, int] = {}

    def numbers(self, cells: list[bytes]) -> list[tuple[int, int]]:
        """The place and the column of each cell that holds a measurement."""
        part = self._part
        places = [i for i, cell in enumerate(cells) if NUMBER.fullmatch(cell) and i not in part.key]
        if not (part.named_values and places):
            return [(i, min(i, _MOST_COLUMNS)) for i in places]
        name = _INDEX.sub(b"", cells[0])
        return [(1, self._named.setdefault(name, len(self._named)))]


class Cells:
    """Gathers the cells of one part, and compares their numbers in batches."""

    def __init__(self, part: Records, criteria: Criteria) -> None:
        self._part, self._criteria = part, criteria
        self._columns, self._tally = Columns(part), Tally(part.printed)
        self._named = lru_cache(_BATCH)(criteria.for_name)
        self._pairs: list[tuple[float, float, int]] = []
        self._unequal: list[tuple[float, ...]] = []
        self._weight, self._n_values, self._n_words = 1, 0, 0
        self._total = Difference()
        self.beyond_rounding = 0
        """A count of the differences that are already known to be more than rounding."""

    def add_equal(self, records: Iterable[tuple[bytes, int]]) -> None:
        """Records that both sides hold, each with the number of them that it stands for."""
        for line, weight in records:
            if weight != self._weight or len(self._pairs) > _BATCH:
                self._flush()
                self._weight = weight
            cells = self._part.split(line)
            self._count(cells, weight)
            for place, column in self._columns.numbers(cells):
                self._pairs.append((value := float(cells[place]), value, column))

    def add(self, one: bytes, other: bytes) -> list[int] | None:
        """The places of the cells that differ, or None if the records have different forms."""
        if self._weight != 1 or len(self._pairs) + len(self._unequal) > _BATCH:
            self._flush()
            self._weight = 1
        a, b = self._part.split(one), self._part.split(other)
        if len(a) != len(b) or (a == b and self._criteria.exact):
            self.add_unmatched()
            return None
        self._count(a, 1)
        columns = dict(self._columns.numbers(a))
        fingerprint = self._part.fingerprinted and a.pop() != b.pop()
        differing, criteria = [], self._criteria
        for place, (x, y) in enumerate(zip(a, b, strict=True)):
            if self._criteria.tolerances and x != y:
                criteria = self._named(self._part.path(a, place))
            if place in columns and (x == y or NUMBER.fullmatch(y)):
                if self._numbers(x, y, columns[place], place in self._part.positions, criteria):
                    differing.append(place)
            elif x != y and self._text(x, y, place, criteria):
                differing.append(place)
        if fingerprint and not differing:
            self._total += Difference(1, n_rounding=1)
            return [len(a)]
        return differing

    def add_unmatched(self) -> None:
        """A difference that has no size."""
        self._n_values += 1
        self._word()

    def result(self) -> Difference:
        self._flush()
        gap = math.inf if self._n_words else 0.0
        return (
            self._total + Difference(self._n_words, self._n_values, gap, gap) + self._tally.result()
        )

    def _count(self, cells: list[bytes], weight: int) -> None:
        if self._part.columns:
            self._n_values += weight * (len(cells) - len(self._part.key))
        else:
            self._n_values += weight * sum(not cell.isspace() and cell != b"," for cell in cells)

    def _word(self) -> bool:
        self._n_words += 1
        self.beyond_rounding += 1
        return True

    def _text(self, x: bytes, y: bytes, place: int, criteria: Criteria) -> bool:
        """A record's cell may hold numbers among words, such as 'DP=3;AF=0.25'."""
        if (
            self._part.measured
            or place in self._part.key
            or len(a := words(x)) != len(b := words(y))
        ):
            return self._word()
        pairs = [(p, q) for p, q in zip(a, b, strict=True) if p != q]
        if not pairs or not all(NUMBER.fullmatch(p) and NUMBER.fullmatch(q) for p, q in pairs):
            return self._word()
        return sum(self._numbers(p, q, place, False, criteria) for p, q in pairs) > 0

    def _numbers(self, x: bytes, y: bytes, column: int, position: bool, criteria: Criteria) -> bool:
        p, q = float(x), float(y)
        if self._part.measured:
            self._pairs.append((p, q, column))
        if x == y:
            return False
        gap, size = abs(p - q), abs(p)
        if 0 < gap < _TINY * size and gap < 1 and criteria.exact:  # rounding, whatever its digits
            self._unequal.append((p, q, column, False, 0.0, 0.0))
            return True
        if not position and b"." in x and gap + _TINY * size < criteria.atol + criteria.rtol * size:
            return False
        whole = x.lstrip(b"+-").isdigit() and y.lstrip(b"+-").isdigit()
        exact = criteria.exact or position or (whole and not self._part.measured)
        if not (exact or compare_numbers(Decimal(x.decode()), Decimal(y.decode()), criteria)):
            return False
        if not math.isfinite(p - q) or (whole and p == q):
            return self._word()
        self.beyond_rounding += whole or abs(p - q) > 0.01 * max(abs(p), abs(q)) > 1e-3
        steps = (_step(x), _step(y)) if self._part.printed else (0.0, 0.0)
        self._unequal.append((p, q, column, whole, *steps))
        return True

    def _flush(self) -> None:
        if self._pairs:
            a, b, columns = np.array(self._pairs).T
            self._tally.add(a, b, columns.astype(int), self._weight)
        if self._unequal:
            rows = np.array(self._unequal)
            self._total += sized(np.abs(rows[:, 0] - rows[:, 1]), 0)
            # Whole numbers are never rounded.
            a, b, columns, _, one, other = rows[rows[:, 3] == 0].T
            self._tally.judge(a, b, columns.astype(int), _DOUBLE, (one, other))
        self._pairs, self._unequal = [], []


def _step(number: bytes) -> float:
    """The unit of the last digit. 0 for the likes of 1e-9, which no column can excuse."""
    digits, _, exponent = number.lower().partition(b"e")
    decimals = len(digits.partition(b".")[2])
    return 0.0 if exponent and decimals < 3 else 10.0 ** min(int(exponent or 0) - decimals, 300)
