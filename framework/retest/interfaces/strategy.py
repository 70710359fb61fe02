"""The strategy interface: which pipelines a search runs next, and on how many items."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces.component import Component


@dataclass(frozen=True, eq=False)
class Step:
    """Run these pipelines, by their numbers, until each has the first `n_items` items."""

    pipelines: np.ndarray
    n_items: int


@dataclass(frozen=True, eq=False)
class Round(Step):
    """A step that was taken."""

    values: np.ndarray
    """Each pipeline's value on those items, less what its failures cost. NaN if it has none."""
    deviations: np.ndarray
    """The jackknife's, a row each. The product of two rows is their values' covariance, or NaN."""


@dataclass(frozen=True, eq=False)
class Race:
    """What a strategy knows. The items are in a random order, which is the same for all."""

    options: np.ndarray
    """Pipelines × stages: the number of the option that each takes."""
    variants: np.ndarray
    """What is run for each pipeline, as a number. Pipelines with the same one share its runs."""
    n_items: int
    runs_left: int
    rounds: Sequence[Round] = ()

    @property
    def n_done(self) -> int:
        """The items that the remaining pipelines have."""
        return self.rounds[-1].n_items if self.rounds else 0

    def cost(self, step: Step) -> int:
        """In runs."""
        return len(np.unique(self.variants[step.pipelines])) * (step.n_items - self.n_done)


@dataclass(frozen=True)
class Strategy(Component):
    """Plans a search, a round at a time. The pipeline that leads the last round wins.

    The winner's value comes from the items that were added after the last pipeline was dropped,
    so leave plenty of them.
    """

    kind: ClassVar[str] = "strategy"

    @abstractmethod
    def __call__(self, race: Race, rng: np.random.Generator) -> Step | None:
        """The next step, which adds items and costs at most `race.runs_left`; None to stop.

        The first holds every pipeline, and each later one some of those of the last round.
        """
