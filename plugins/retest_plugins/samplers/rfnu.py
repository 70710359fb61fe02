"""The `rfnu` sampler."""

from dataclasses import dataclass

import numpy as np

from retest_plugins.samplers._barghi import RandomFileNumbers


@dataclass(frozen=True)
class Rfnu(RandomFileNumbers):
    """A uniform random number of files for each subject.

    Of F files at ratio α ≤ 1/2: U(0, F) with probability 2α, else 0. Above: U((2α − 1)F, F).
    """

    name = "rfnu"

    def least_ratio(self, x: np.ndarray, v: np.ndarray) -> np.ndarray:
        return np.where(v <= 1 - x, v / (2 * (1 - x)), 1 - (1 - x) / (2 * v))
