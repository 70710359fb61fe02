"""Items that do not differ."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import BRIDGEFORD, Simulation


@dataclass(frozen=True)
class NoSignal(Simulation):
    """Items that cannot be told apart.

    z ~ N(0, I) in two dimensions for every item. The Bayes error is 1 − 1/items.
    """

    name = "no_signal"
    reference = BRIDGEFORD
    max_noise = 10.0

    items: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(2 <= self.items <= 10_000, "items", "from 2 to 10,000")

    def __call__(self, repeats: int, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(size=(self.items, repeats, 2))

    def bayes_error(self, noise: float) -> float:
        return 1 - 1 / self.items
