"""The sampler interface: which cells of the file × subject matrix to compute."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.data.budget import Budget
from retest.interfaces.component import Component


@dataclass(frozen=True)
class Sampler(Component):
    """Chooses the cells to compute. Most samplers are one call of `budget.spend`."""

    kind: ClassVar[str] = "sampler"
    in_rounds: ClassVar[bool] = False
    """Whether it reads `budget.known`, and is asked again until it adds no cell."""
    in_order: ClassVar[bool] = True
    """Whether each subject's cells are a prefix of its files. If not, it cannot be a plan."""

    @abstractmethod
    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        """A boolean mask that holds `budget.taken` and costs at most `budget.total`."""
