"""The tester interface."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from retest.inference.dataset import Dataset
from retest.inference.jackknife import Alternative
from retest.interfaces.component import Component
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
    method: str = ""
    """Where the p-value comes from, for a paper: '999 random permutations'."""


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
