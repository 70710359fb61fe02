"""The simulation interface."""

from abc import abstractmethod
from dataclasses import dataclass
from math import nan
from typing import ClassVar

import numpy as np

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Simulation(Component):
    """Items measured as x = z + ε. The plugin draws z, and retest adds ε ~ N(0, noise² I)."""

    kind: ClassVar[str] = "simulation"
    max_noise: ClassVar[float] = 1.0
    """The default end of the noise axis."""

    repeats: int = 64

    def __post_init__(self) -> None:
        self.require(self.repeats >= 2, "repeats", "of at least 2")

    @abstractmethod
    def __call__(self, repeats: int, rng: np.random.Generator) -> np.ndarray:
        """Draw new items and measure each `repeats` times: z, as items × repeats × features."""

    def bayes_error(self, noise: float) -> float:
        """The error of the best possible classifier of x, or NaN if it is not known."""
        return nan
