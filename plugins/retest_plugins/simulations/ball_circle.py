"""A disc inside a circle."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import BRIDGEFORD, Simulation

_RADIUS, _BLUR = 1.5, 0.1


@dataclass(frozen=True)
class BallCircle(Simulation):
    """Two items with the same mean: a disc, and a ring around it.

    z is uniform in the unit disc or on the circle of radius 1.5, plus N(0, .1 I).
    Both densities depend on r = |x| alone, so the Bayes error is ½ ∫ min(f0, f1) 2πr dr.
    """

    name = "ball_circle"
    reference = BRIDGEFORD
    max_noise = 2.0

    def __call__(self, repeats: int, rng: np.random.Generator) -> np.ndarray:
        radii = np.stack([np.sqrt(rng.random(repeats)), np.full(repeats, _RADIUS)])
        angles = rng.uniform(0, 2 * np.pi, radii.shape)
        points = np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=2)
        return points + rng.normal(0, np.sqrt(_BLUR), points.shape)

    def bayes_error(self, noise: float) -> float:
        from scipy.stats import ncx2, rice

        sd = np.sqrt(_BLUR + noise**2)
        r = np.linspace(0, _RADIUS + 8 * sd, 8_001)
        disc = 2 * r * ncx2.cdf(sd**-2, 2, (r / sd) ** 2)
        ring = rice.pdf(r, _RADIUS / sd, scale=sd)
        return float(np.trapezoid(np.minimum(disc, ring), r) / 2)
