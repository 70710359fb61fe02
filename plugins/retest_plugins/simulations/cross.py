"""Two Gaussians at right angles."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import BRIDGEFORD, Simulation

_LONG, _SHORT = 2.0, 0.1


@dataclass(frozen=True)
class Cross(Simulation):
    """Two items with the same mean, stretched at right angles.

    z ~ N(0, [[2, ρ], [ρ, .1]]) or N(0, [[.1, −ρ], [−ρ, 2]]), with ρ ~ U(−tilt, tilt).
    With eigenvalues λ1 > λ2 of x's covariance, the Bayes error is the mean over ρ of
    (2/π) arctan √(λ2/λ1).
    """

    name = "cross"
    reference = BRIDGEFORD
    max_noise = 2.0

    tilt: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(0 <= self.tilt <= 0.44, "tilt", "from 0 to 0.44")

    def __call__(self, repeats: int, rng: np.random.Generator) -> np.ndarray:
        rho = rng.uniform(-self.tilt, self.tilt)
        covariances = [[[_LONG, rho], [rho, _SHORT]], [[_SHORT, -rho], [-rho, _LONG]]]
        return rng.normal(size=(2, repeats, 2)) @ np.linalg.cholesky(covariances).mT

    def bayes_error(self, noise: float) -> float:
        nodes, weights = np.polynomial.legendre.leggauss(32)
        middle = (_LONG + _SHORT) / 2 + noise**2
        gap = np.hypot((_LONG - _SHORT) / 2, self.tilt * nodes)
        return float(weights @ np.arctan(np.sqrt((middle - gap) / (middle + gap))) / np.pi)
