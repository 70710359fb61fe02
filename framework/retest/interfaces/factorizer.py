"""The factorizer interface: filling in the cells that were not computed."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Factorizer(Component):
    """Predicts a file × subject matrix from some of its cells."""

    kind: ClassVar[str] = "factorizer"
    calibrated: ClassVar[bool] = False
    """Whether its output on a 0/1 matrix is a probability, from which errors can be foreseen."""

    @abstractmethod
    def __call__(self, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A finite prediction for every cell of `known`, in which NaN means not computed.

        Every file and subject given has at least one value. The caller puts the known values
        back, and clips predictions to [0, 1] if those are all 0 or 1.
        """
