"""The tester interface."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from retest.interfaces.component import Component
from retest.interfaces.dataset import Dataset
from retest.interfaces.jackknife import Alternative, rounding_error
from retest.interfaces.statistic import Statistic


@dataclass(frozen=True)
class Question:
    """What a tester is asked."""

    rng: np.random.Generator
    n_resamples: int = 999
    alternative: Alternative = "two-sided"
    """Of a comparison: 'greater' means that the first dataset is the more reliable."""
    confidence_level: float = 0.95


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a tester answers."""

    statistic: float
    """The value of one dataset, or that of the first minus that of the second."""
    pvalue: float
    interval: tuple[float, float] = (np.nan, np.nan)
    null_distribution: np.ndarray | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tester(Component):
    """A test of one dataset against chance, or of two versions of the same measurements."""

    kind: ClassVar[str] = "tester"
    n_datasets: ClassVar[Literal[1, 2]] = 2
    default_resamples: ClassVar[int] = 999

    @abstractmethod
    def __call__(
        self, statistic: Statistic, datasets: Sequence[Dataset], question: Question
    ) -> Outcome:
        """`dataset.estimate(statistic)` has the value, its permutations and its jackknife."""


def share_at_least(observed: float, null: np.ndarray, statistic: Statistic) -> float:
    """The share of `null` that reaches `observed`, up to rounding. Undefined values count."""
    if np.isnan(observed):
        return np.nan
    return 1 - float(np.mean(null < observed - rounding_error(observed, statistic.bounds)))


def resampling_pvalue(share: float, n_resamples: int) -> float:
    """(1 + b)/(1 + B), where b of B resamples reach the observed value."""
    return (1 + round(share * n_resamples, 9)) / (1 + n_resamples)
