"""The `rfnt_s` sampler."""

from dataclasses import dataclass

import numpy as np

from retest_plugins.samplers._barghi import RandomFileNumbers


@dataclass(frozen=True)
class RfntS(RandomFileNumbers):
    """A triangular random number of files, with the smallest possible minimum.

    T(a, b, c) runs from a to c with its mode at b. Of F files at ratio α < 1/3: T(0, 0, F) with
    probability 3α, else 0. Up to 2/3: T(0, (3α − 1)F, F). Above: T(0, F, F) with probability
    3(1 − α), else F.
    """

    name = "rfnt_s"

    def least_ratio(self, x: np.ndarray, v: np.ndarray) -> np.ndarray:
        rest = 1 - x
        tripled = np.select(
            [v <= rest**2, v <= rest, v <= 1 - x**2],
            [v / rest**2, 2 - rest**2 / v, 1 + x**2 / (1 - v)],
            3 - (1 - v) / x**2,
        )
        return tripled / 3
