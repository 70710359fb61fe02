"""What counts as a difference between two files, and how large one is."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from retest.data.file_matrix import CellState
from retest.errors import InputError


@dataclass(frozen=True)
class Criteria:
    """Two numbers are the same if |a − b| ≤ atol + rtol · max(|a|, |b|), or both are NaN."""

    atol: float = 0.0
    rtol: float = 0.0
    sizes: bool = False
    """Whether sizes are wanted. If not, a comparator may stop at the first difference."""

    def __post_init__(self) -> None:
        for name, value in (("atol", self.atol), ("rtol", self.rtol)):
            if not 0 <= value < math.inf:
                raise InputError(f"{name} must be a finite number, 0 or more, not {value}.")

    @property
    def exact(self) -> bool:
        return not (self.atol or self.rtol)

    def for_geometry(self) -> "Criteria":
        """Narrowed to rounding error, so that a tolerance for intensities hides no shift."""
        return replace(self, atol=min(self.atol, 1e-4), rtol=min(self.rtol, 1e-6))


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

    @classmethod
    def mismatch(cls, reason: str) -> "Difference":
        """A difference that has no numeric size, such as another shape."""
        return cls(1, 1, math.inf, math.inf, reason)

    def __bool__(self) -> bool:
        return bool(self.n_different)

    def __add__(self, other: "Difference") -> "Difference":
        return Difference(
            self.n_different + other.n_different,
            self.n_values + other.n_values,
            max(self.max_abs, other.max_abs),
            math.hypot(self.norm, other.norm),
            self.reason or other.reason,
        )

    def named(self, reason: str) -> "Difference":
        """With a reason, if it is a difference and has none."""
        return replace(self, reason=reason) if self and not self.reason else self


class Finding(NamedTuple):
    """What there is to say about a pair whose bytes are not equal, or which is damaged."""

    state: CellState
    difference: Difference = Difference()
    comparator: str = ""

    @classmethod
    def unreadable(cls, cause: str, comparator: str = "") -> "Finding":
        return cls(CellState.UNREADABLE, Difference(reason=cause), comparator)
