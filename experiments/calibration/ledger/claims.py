"""A claim is a p-value, interval, set or verdict that a task prints. Each has a simulation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, sqrt
from zlib import crc32

import numpy as np


@dataclass(frozen=True)
class Rate:
    """What a claim's simulation measured on one design."""

    value: float
    trials: int
    """The trials in which the claim was made. In the others, retest said that it makes none."""
    beside: str = ""
    """What the rate costs, such as 'width 0.21' or 'power 83%'."""
    standard_error: float | None = None
    """Needed unless the value is a share of independent trials."""


@dataclass(frozen=True)
class Limit:
    """The values that a claim's rate may take at full size."""

    text: str
    low: float = -inf
    high: float = inf
    is_share: bool = True

    def admits(self, rate: Rate, standard_errors: float = 0) -> bool:
        """A small run is allowed some standard errors of its own."""
        if not rate.trials:
            return True
        error = rate.standard_error
        if error is None:
            share = self.low if self.low > -inf else self.high
            error = sqrt(share * (1 - share) / rate.trials)
        slack = standard_errors * error
        return self.low - slack <= rate.value <= self.high + slack


REJECTS = Limit("wrong in at most 6.5%", high=0.065)
HOLDS = Limit("holds in at least 92%", low=0.92)


@dataclass(frozen=True)
class Claim:
    says: str
    """Its row in the table, such as 'The interval covers the true value'."""
    covers: tuple[str, ...]
    """Where results hold it: 'TASK.FIGURE' or 'TASK.TABLE.COLUMN', with * for any text."""
    limit: Limit
    designs: Sequence[str]
    simulate: Callable[[str, int], Rate]
    """Given a design's name and a number of trials. Seeded: see `generator`."""
    quick_trials: int = 40
    """The trials of each design in the tests, where a whole claim should take a second or two."""
    quick_designs: Sequence[str] = ()
    """The designs that the tests run, if not all."""


def generator(*names: str) -> np.random.Generator:
    """The same draws on every run, and other draws for other names."""
    return np.random.default_rng([crc32(name.encode()) for name in names])


def share(outcomes: Sequence[bool | float] | np.ndarray, beside: str = "") -> Rate:
    """The share of true outcomes. NaN is a trial that made no claim."""
    made = np.asarray(outcomes, float)
    made = made[~np.isnan(made)]
    return Rate(float(made.mean()) if len(made) else np.nan, len(made), beside)


def named(prefix: str, names: str) -> list[str]:
    """named('score', 'value chance') is ['score.value', 'score.chance']."""
    return [f"{prefix}.{name}" for name in names.split()]
