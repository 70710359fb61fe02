"""What counts as a difference between two files, and how large one is."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from retest.data.file_matrix import CellState
from retest.data.patterns import is_ignored
from retest.errors import InputError

GLIMPSE_LINES = 6
HIDDEN = 100
"""A scale hides a change if a finer one makes it this many times as large."""


class Tolerance(NamedTuple):
    """For the columns, keys or datasets that a shell pattern names."""

    pattern: str
    atol: float = 0.0
    rtol: float = 0.0


@dataclass(frozen=True)
class Criteria:
    """Two numbers are the same if |a − b| ≤ atol + rtol · max(|a|, |b|), or both are NaN."""

    atol: float = 0.0
    rtol: float = 0.0
    sizes: bool = False
    """Whether sizes are wanted. If not, a comparator may stop at the first difference."""
    roots: tuple[str, ...] = ()
    """The folders of all the trees. Inside a file, the path of one equals that of another."""
    ignore_keys: tuple[str, ...] = ()
    """Shell patterns for keys, datasets, variables, sheets, header fields and tags."""
    ignore_lines: tuple[str, ...] = ()
    """Regular expressions. A line or a record in which one is found is left out."""
    ignore_columns: tuple[str, ...] = ()
    """Shell patterns for the names of columns. Columns without names count from 1."""
    row_key: tuple[str, ...] = ()
    """The columns that name a table's rows."""
    tolerances: tuple[Tolerance, ...] = ()
    """The last that fits a name takes the place of `atol` and `rtol`."""

    def __post_init__(self) -> None:
        for own in (Tolerance("", self.atol, self.rtol), *self.tolerances):
            for name, value in (("atol", own.atol), ("rtol", own.rtol)):
                if not 0 <= value < math.inf:
                    raise InputError(f"{name} must be a finite number, 0 or more, not {value}.")
        for pattern in self.ignore_lines:
            try:
                re.compile(pattern.encode())
            except re.error as error:
                raise InputError(
                    f"The lines to ignore, {pattern!r}, are no regular expression: {error}."
                ) from error

    @cached_property
    def exact(self) -> bool:
        return not (self.atol or self.rtol or self.tolerances)

    @property
    def named_columns(self) -> tuple[str, ...]:
        """Every pattern that may name a column."""
        return (*self.ignore_columns, *self.row_key, *(own.pattern for own in self.tolerances))

    def for_name(self, name: str) -> "Criteria":
        """With the one tolerance for a column, key or dataset."""
        if not self.tolerances:
            return self
        fitting = [own for own in self.tolerances if is_ignored(name, [own.pattern])]
        last = fitting[-1] if fitting else self
        return replace(self, atol=last.atol, rtol=last.rtol, tolerances=())

    def for_geometry(self) -> "Criteria":
        """Narrowed to rounding error, so that a tolerance for intensities hides no shift."""
        return replace(self, atol=min(self.atol, 1e-4), rtol=min(self.rtol, 1e-6), tolerances=())


@dataclass(frozen=True)
class Difference:
    """How two files differ. False if they do not. The differences of their parts add up."""

    n_different: int = 0
    n_values: int = 0
    max_abs: float = 0.0
    """The largest gap beyond the tolerance. Infinite if a difference has no numeric size."""
    norm: float = 0.0
    """The root of the sum of the squares of those gaps."""
    reason: str = ""
    n_rounding: int = 0
    """How many of the `n_different` values differ by no more than their precision explains."""
    n_numbers: int = 0
    """How many finite numbers were paired, geometry aside."""
    gap_norm: float = 0.0
    """The root of the sum of the squares of their gaps."""
    spread_norm: float = 0.0
    """The same of their distances from the mean of their own array or column."""
    relative: float = 0.0
    """The RMS gap over the SD, in the array or column where that is largest."""
    n_records: int = 0
    n_changed: int = 0
    """How many of the `n_records` rows, lines or records changed, came or went."""
    glimpse: str = ""
    """A few lines that show the first differences. They hold the file's own text."""
    as_bytes: str = ""
    """Why the file, or a part of it, was compared only as bytes. Empty if it was not."""
    least_spread: float = math.inf
    """As `spread_norm`, of the array or column where that is least."""
    shortest: float = math.inf
    """The fewest numbers in any array or column."""
    is_bound: bool = False
    """Whether `relative` is only the most that it can be."""
    over_values: bool = False
    """Whether an SD would hide the change, so each gap is over its own value, or at least 1."""

    @classmethod
    def mismatch(cls, reason: str, glimpse: str = "") -> "Difference":
        """A difference that has no numeric size, such as another shape."""
        return cls(1, 1, math.inf, math.inf, reason, glimpse=glimpse)

    @property
    def rounding(self) -> bool:
        """Whether there is a difference, and all of it is rounding."""
        return 0 < self.n_different == self.n_rounding

    @property
    def rms(self) -> float:
        """The RMS gap of the paired numbers, or NaN if there are none."""
        return self.gap_norm / math.sqrt(self.n_numbers) if self.n_numbers else math.nan

    @property
    def sd(self) -> float:
        """Their SD, pooled over arrays and columns, or NaN."""
        return self.spread_norm / math.sqrt(self.n_numbers) if self.n_numbers else math.nan

    @property
    def share(self) -> float:
        """The share of records that changed or, where there are none, of values."""
        if self.n_changed:
            return self.n_changed / self.n_records
        return self.n_different / max(self.n_values, self.n_different, 1)

    def __bool__(self) -> bool:
        return bool(self.n_different)

    def __add__(self, other: "Difference") -> "Difference":
        # What is more than rounding is told first.
        one, two = (
            (other, self) if self.rounding and other and not other.rounding else (self, other)
        )
        lines = [*one.glimpse.splitlines(), *two.glimpse.splitlines()]
        return Difference(
            self.n_different + other.n_different,
            self.n_values + other.n_values,
            max(self.max_abs, other.max_abs),
            math.hypot(self.norm, other.norm),
            one.reason or two.reason,
            self.n_rounding + other.n_rounding,
            self.n_numbers + other.n_numbers,
            math.hypot(self.gap_norm, other.gap_norm),
            math.hypot(self.spread_norm, other.spread_norm),
            max(self.relative, other.relative),
            self.n_records + other.n_records,
            self.n_changed + other.n_changed,
            "\n".join(lines[:GLIMPSE_LINES]),
            self.as_bytes or other.as_bytes,
            min(self.least_spread, other.least_spread),
            min(self.shortest, other.shortest),
            over_values=(self if self.relative >= other.relative else other).over_values,
        )

    def named(self, reason: str) -> "Difference":
        """With a reason, if it is a difference and has none."""
        return replace(self, reason=reason) if self and not self.reason else self


@dataclass(frozen=True)
class Summary:
    """What one file holds, in at most 2 kB."""

    digest: str
    """Of the content without its provenance. It takes no account of tolerances."""
    layout: str = ""
    """Equal for files whose numbers pair up. Empty if there are no numbers."""
    n_numbers: int = 0
    sd: float = 0.0
    sketch: tuple[float, ...] = ()
    """Sums of the numbers under fixed random signs. Few numbers can be read back from it."""
    n_records: int = 0
    as_bytes: str = ""
    """As in `Difference`, like the next two."""
    least_spread: float = 0.0
    shortest: int = 0
    log_sketch: tuple[float, ...] = ()
    """As `sketch`, of the numbers' inverse hyperbolic sines. Large numbers hide no gap there."""
    rest: str = ""
    """A digest of all that the sketch leaves out: words, geometry and numbers that are missing."""

    def gap(self, other: "Summary") -> float:
        """An estimate of the RMS gap between two files, or NaN if their numbers do not pair up."""
        if not self.layout or self.layout != other.layout:
            return math.nan
        return math.dist(self.sketch, other.sketch) / math.sqrt(self.n_numbers)


class DifferenceMap(NamedTuple):
    """Where two images differ: small 2-D views, each with its first row at the top."""

    titles: tuple[str, ...]
    gaps: tuple[np.ndarray, ...]
    """The largest |a − b| behind each pixel of each view."""
    backgrounds: tuple[np.ndarray, ...]
    """The first image, in the same views."""


class Finding(NamedTuple):
    """What there is to say about a pair whose bytes are not equal, or which is damaged."""

    state: CellState
    difference: Difference = Difference()
    comparator: str = ""

    @classmethod
    def unreadable(cls, cause: str, comparator: str = "") -> "Finding":
        return cls(CellState.UNREADABLE, Difference(reason=cause), comparator)
