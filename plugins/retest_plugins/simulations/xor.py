"""Opposite corners of a square."""

from dataclasses import dataclass
from math import erf, sqrt

import numpy as np

from retest.interfaces import BRIDGEFORD, Simulation


@dataclass(frozen=True)
class Xor(Simulation):
    """Two items with the same mean, on opposite corners of the unit square.

    z takes turns at (0, 0) and (1, 1), or at (1, 0) and (0, 1), plus N(0, blur I).
    With q = Φ(.5/√(blur + noise²)), the Bayes error is 2q(1 − q).
    """

    name = "xor"
    reference = BRIDGEFORD

    blur: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.blur >= 0, "blur", "of at least 0")

    def __call__(self, repeats: int, rng: np.random.Generator) -> np.ndarray:
        corners = np.array([[[0, 0], [1, 1]], [[1, 0], [0, 1]]])[:, np.arange(repeats) % 2]
        return corners + rng.normal(0, sqrt(self.blur), corners.shape)

    def bayes_error(self, noise: float) -> float:
        variance = self.blur + noise**2
        return (1 - erf(0.5 / sqrt(2 * variance)) ** 2) / 2 if variance else 0.0
