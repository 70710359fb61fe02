"""The claims of the kappas and of Krippendorff's alpha."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

import retest
from retest.interfaces import Design

from .claims import HOLDS, REJECTS, Claim, Rate, generator
from .scoring import covers, rejects


@dataclass(frozen=True)
class Ratings:
    """Each rater cuts an item's standard Gaussian value, with their own error, into categories."""

    n_items: int = 40
    shares: tuple[float, ...] = (0.3, 0.4, 0.3)
    reliability: float = 0.7
    raters: int = 2
    harshness: float = 0.0
    """Added to the second rater's values."""
    gaps: float = 0.0
    features: int = 1
    family: int = 1
    sites: int = 1

    def draw(self, rng: np.random.Generator, versions: int = 1) -> tuple[list[Any], dict[str, Any]]:
        from scipy.special import ndtri

        items, raters = np.indices((self.n_items, self.raters)).reshape(2, -1)
        own, shared = rng.normal(size=(2, self.n_items, self.features))
        values = (
            own
            if self.family == 1
            else (own + shared[items[:: self.raters] // self.family]) / 2**0.5
        )
        errors = rng.normal(size=(versions, len(items), self.features))
        seen = self.reliability**0.5 * values[items] + (1 - self.reliability) ** 0.5 * errors
        seen += self.harshness * (raters == 1)[:, None]
        codes = 1.0 * np.searchsorted(ndtri(np.cumsum(self.shares)[:-1]), seen)
        given = rng.random(len(items)) >= self.gaps
        labels = {"items": items, "sessions": raters}
        if self.family > 1:
            labels["clusters"] = items // self.family
        if self.sites > 1:
            labels["strata"] = items % self.sites
        return list(codes[:, given]), {name: own[given] for name, own in labels.items()}


DESIGNS = {
    "three categories": Ratings(),
    "near the ceiling": Ratings(reliability=0.99),
    "few items": Ratings(10, raters=3),
    "a category of 5%": Ratings(60, (0.95, 0.05)),
    "a category of 2%, reliable": Ratings(200, (0.98, 0.02), 0.95),
    "rare extremes": Ratings(50, (0.03, 0.8, 0.14, 0.03), 0.8),
    "a harsh rater": Ratings(harshness=0.8),
    "five raters, gaps": Ratings(25, raters=5, gaps=0.3),
    "many features": Ratings(20, features=50),
    "families": Ratings(48, family=4),
    "three sites": Ratings(60, sites=3),
}
METHODS = {
    "Cohen's kappa": ("cohen_kappa", {}),
    "linear kappa": ("cohen_kappa", {"weights": "linear"}),
    "quadratic kappa": ("cohen_kappa", {"weights": "quadratic"}),
    "Fleiss's kappa": ("fleiss_kappa", {}),
    "nominal alpha": ("krippendorff_alpha", {}),
    "ordinal alpha": ("krippendorff_alpha", {"level": "ordinal"}),
    "interval alpha": ("krippendorff_alpha", {"level": "interval"}),
}


def _statistic(method: str) -> Any:
    name, parameters = METHODS[method]
    return retest.component("statistic", name, **parameters)


@cache
def _truth(method: str, name: str) -> float:
    large = replace(DESIGNS[name], n_items=40_000, features=1)
    (X,), labels = large.draw(np.random.default_rng(0))
    return _statistic(method)(X, Design.of(labels["items"], labels["sessions"]))


def interval(method: str, name: str, trials: int) -> Rate:
    rng = generator(method, name)
    studies = (DESIGNS[name].draw(rng) for _ in range(trials))
    ends = [retest.score(*X, **own, statistic=_statistic(method)).interval for X, own in studies]
    return covers(*np.transpose(ends), _truth(method, name))


def against_chance(method: str, name: str, trials: int) -> Rate:
    rng, noise = generator("null", method, name), replace(DESIGNS[name], reliability=0)
    test = partial(retest.permutation_test, statistic=_statistic(method), n_resamples=99, rng=rng)
    return rejects([test(*X, **own).pvalue for X, own in (noise.draw(rng) for _ in range(trials))])


def comparison(method: str, name: str, trials: int) -> Rate:
    rng, compare = (
        generator("pair", method, name),
        partial(retest.compare, statistic=_statistic(method)),
    )
    studies = (DESIGNS[name].draw(rng, versions=2) for _ in range(trials))
    return rejects([compare(*X, **labels).pvalue for X, labels in studies])


CLAIMS = [
    Claim(
        f"{says}: {method}",
        covered,
        limit,
        list(DESIGNS),
        partial(simulate, method),
        quick_trials=30 if simulate is interval else 10,
        quick_designs=["a category of 5%"],
    )
    for says, covered, limit, simulate in [
        ("Interval", ("score.interval",), HOLDS, interval),
        ("Test against chance", ("score.pvalue",), REJECTS, against_chance),
        ("Two equal pipelines differ", ("compare.pvalue",), REJECTS, comparison),
    ]
    for method in METHODS
]
DESCRIPTIVE = ("score.by_feature.feature", "score.by_feature.value", "score.by_feature.stratum")
