"""The `rfnt_l` sampler."""

from dataclasses import dataclass

import numpy as np

from retest_plugins.samplers._barghi import RandomFileNumbers


@dataclass(frozen=True)
class RfntL(RandomFileNumbers):
    """A triangular random number of files, with the largest possible minimum.

    T(a, b, c) runs from a to c with its mode at b. Of F files at ratio α ≤ 1/3: T(0, 0, F) with
    probability 3α, else 0. Above: T(m, m, F) with m = (3α − 1)F / 2.
    """

    name = "rfnt_l"

    def least_ratio(self, x: np.ndarray, v: np.ndarray) -> np.ndarray:
        rest = 1 - x
        return np.where(v <= rest**2, v / (3 * rest**2), 1 - 2 * rest / (3 * np.sqrt(v)))
