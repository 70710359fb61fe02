"""The hard designs that every claim about measurements is run against."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np

import retest
from retest.interfaces import Design


@dataclass(frozen=True)
class HardDesign:
    """Each feature is a standard Gaussian value per item, plus noise."""

    sizes: tuple[int, ...] = (2,) * 30
    features: int = 4
    noise: float = 1.0
    tails: Literal["normal", "t3", "bad scans", "uneven"] = "normal"
    """Of a whole measurement's noise. 5% of scans are bad, with 4 times the noise. Uneven noise
    has a lognormal scale per item."""
    values: Literal["plain", "lognormal", "binary", "five levels"] = "plain"
    shift: float = 0.0
    """Added to every feature at each visit."""
    staggered: bool = False
    """Whether every other item is seen at visits 3 and 4."""
    family: int = 1
    """Items in a family share `kinship` of their signal, a third of each visit's noise, and how
    noisy they are."""
    kinship: float = 0.7
    sites: int = 1

    @property
    def items(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def labels(self) -> dict[str, Any]:
        """As keyword arguments of `score`."""
        items = self.items
        visits = np.arange(len(items)) - np.searchsorted(items, items)
        labels = {"items": items, "sessions": visits + 2 * self.staggered * (items % 2)}
        if self.family > 1:
            labels["clusters"] = items // self.family
        if self.sites > 1:
            labels["strata"] = items % self.sites
        return labels

    def signal(self, rng: np.random.Generator) -> np.ndarray:
        """A row per item. Two items are fixed, since conclusions hold for them only."""
        if len(self.sizes) == 2:
            return np.eye(2, self.features)
        own, shared = rng.normal(size=(2, len(self.sizes), self.features))
        if self.family == 1:
            return own
        shared = shared[np.arange(len(own)) // self.family]
        return np.sqrt(1 - self.kinship) * own + np.sqrt(self.kinship) * shared

    def errors(self, rng: np.random.Generator) -> np.ndarray:
        items = self.items
        scales = np.ones(len(items))
        if self.tails == "t3":
            scales = np.sqrt(3 / rng.chisquare(3, len(items)))
        elif self.tails == "bad scans":
            scales = np.where(rng.random(len(items)) < 0.05, 4, 1)
        elif self.tails == "uneven":
            scales = rng.lognormal(0, 0.35, len(self.sizes))[items // self.family]
        errors = rng.normal(size=(len(items), self.features))
        if self.family > 1:
            visits = 2 * (items // self.family) + np.arange(len(items)) % 2
            errors = (
                np.sqrt(2 / 3) * errors + np.sqrt(1 / 3) * rng.normal(size=errors.shape)[visits]
            )
        return self.noise * scales[:, None] * errors

    def measured(self, signal: np.ndarray, errors: np.ndarray) -> np.ndarray:
        X = signal[self.items] + errors
        if self.shift:
            X += self.shift * self.labels["sessions"][:, None]
        if self.values == "lognormal":
            X = np.exp(X / np.hypot(1, self.noise))
        elif self.values == "binary":
            X = 1.0 * (X > 0)
        elif self.values == "five levels":
            X = np.clip(np.round(X), -2, 2)
        return X + 10 * (self.items % self.sites)[:, None]

    def draw(self, rng: np.random.Generator, signal: float = 1.0) -> np.ndarray:
        """Without signal, items do not differ in their noise either."""
        design = replace(self, tails="normal") if self.tails == "uneven" and not signal else self
        return design.measured(signal * design.signal(rng), design.errors(rng))

    def pipelines(self, rng: np.random.Generator, noises: list[float]) -> list[np.ndarray]:
        """Versions of one study that share half of their noise, scaled by `noises`."""
        signal, shared = self.signal(rng), self.errors(rng)
        mixed = ((shared + self.errors(rng)) / np.sqrt(2) for _ in noises)
        return [self.measured(signal, n * errors) for n, errors in zip(noises, mixed, strict=True)]


@cache
def variance_ratio(design: HardDesign, statistic: str, model: int | None = None) -> float:
    """The true value of a statistic of features, from 200,000 unrelated items at one site."""
    large = replace(design, sizes=(2,) * 200_000, features=min(design.features, 4), sites=1)
    labels, parameters = large.labels, {"model": model} if statistic == "icc" else {}
    method = retest.component("statistic", statistic, **parameters)
    return method(
        large.draw(np.random.default_rng(0)), Design.of(labels["items"], labels["sessions"])
    )


DESIGNS = {
    "Gaussian": HardDesign(),
    "near the ceiling": HardDesign(noise=0.25),
    "heavy tails": HardDesign(noise=0.5, tails="t3"),
    "heavy tails, reliable": HardDesign(noise=0.2, tails="t3"),
    "bad scans": HardDesign((2,) * 60, noise=0.4, tails="bad scans"),
    "lognormal": HardDesign((2,) * 60, noise=0.7, values="lognormal"),
    "binary": HardDesign((2,) * 40, 8, noise=0.6, values="binary"),
    "five levels": HardDesign(noise=0.7, values="five levels"),
    "many features": HardDesign((2,) * 20, 2000, noise=4),
    "many lognormal features": HardDesign((2,) * 15, 500, noise=1.5, values="lognormal"),
    "session shift": HardDesign(noise=0.7, shift=1.5),
    "drift": HardDesign(noise=0.7, shift=0.7, staggered=True),
    "families": HardDesign((2,) * 48, noise=0.7, tails="uneven", family=4),
    "families, many features": HardDesign((2,) * 48, 100, noise=2, family=6),
    "unequal repeats": HardDesign((1, 2, 2, 3, 5) * 5, noise=0.8),
    "very unequal repeats": HardDesign((20, 20) + (2,) * 20, noise=0.7, tails="uneven"),
    "few items": HardDesign((3,) * 6, noise=0.8),
    "few items, many features": HardDesign((2,) * 10, 1000, noise=2),
    "six small sites, many features": HardDesign((2,) * 36, 200, noise=2, sites=6),
    "three sites": HardDesign(noise=0.8, sites=3),
}
TWO_ITEMS = {"two items": HardDesign((32, 32), noise=0.7)}
