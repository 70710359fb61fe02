"""Gaussian items with random means."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import BRIDGEFORD, Simulation

_WITHIN = np.array([[1, 0.5], [0.5, 1]])
_SD_OF_MEANS = 2.0


@dataclass(frozen=True)
class Gaussian(Simulation):
    """Items that differ in their means.

    z ~ N(μ_i, [[1, .5], [.5, 1]]) with μ_i ~ N(0, 4I). The two classes are the leftmost half of
    the means and the rest. The Bayes error is the mean, over x and the means, of the smaller
    class posterior. It has no closed form: a fixed sample gives it, with a standard error
    under 0.001 for 16 items.
    """

    name = "gaussian"
    reference = BRIDGEFORD
    max_noise = 10.0

    repeats: int = 8
    items: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(2 <= self.items <= 10_000, "items", "from 2 to 10,000")

    def __call__(self, repeats: int, rng: np.random.Generator) -> np.ndarray:
        means = rng.normal(0, _SD_OF_MEANS, (self.items, 1, 2))
        return means + rng.normal(size=(self.items, repeats, 2)) @ np.linalg.cholesky(_WITHIN).T

    def bayes_error(self, noise: float) -> float:
        rng = np.random.default_rng(0)
        means = rng.normal(0, _SD_OF_MEANS, (max(1_000, 800_000 // self.items), self.items, 2))
        is_left = means[..., 0].argsort().argsort() < self.items // 2
        whitened = means @ np.linalg.inv(np.linalg.cholesky(_WITHIN + noise**2 * np.eye(2))).T
        x = whitened[:, :1] + rng.normal(size=(len(means), 1, 2))
        density = np.exp(-((x - whitened) ** 2).sum(axis=2) / 2)
        left = (density * is_left).sum(axis=1) / density.sum(axis=1)
        return float(np.minimum(left, 1 - left).mean())
