from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from retest.interfaces import Budget, Component, Design, Distance, Sampler, Statistic, hookimpl


@dataclass(frozen=True)
class Separation(Statistic):
    """One minus the ratio of the mean within-item to the mean between-item distance."""

    name = "separation"
    exponent: float = 1.0

    def __post_init__(self) -> None:
        self.require(self.exponent > 0, "exponent", "above 0")

    def __call__(self, data: np.ndarray, design: Design) -> float:
        same = design.items[:, None] == design.items
        within = (data[same] ** self.exponent).sum() / design.n_pairs
        between = (data[~same] ** self.exponent).mean()
        return 1 - within / between if between else np.nan


@dataclass(frozen=True)
class Chebyshev(Distance):
    """The largest difference in any one feature."""

    name = "chebyshev"

    def __call__(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return cdist(A, B, "chebyshev")


@dataclass(frozen=True)
class Staircase(Sampler):
    """Each subject advances through its files at a random speed of its own."""

    name = "staircase"

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        files, subjects = budget.shape
        return budget.spend(np.arange(files)[:, None] / rng.random(subjects))


@hookimpl
def retest_components() -> list[type[Component]]:
    return [Separation, Chebyshev, Staircase]
