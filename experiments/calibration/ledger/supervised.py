"""The claims of `score` under a transform that learns from the item labels."""

from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import retest
from retest.reliability import dataset
from retest.sklearn import ReliabilitySelector

from .claims import HOLDS, REJECTS, Claim, Rate, generator, share
from .designs import DESIGNS
from .scoring import covers

TRANSFORMS = {
    "ReliabilitySelector": ReliabilitySelector(k=5),
    "LDA": LinearDiscriminantAnalysis(n_components=3),
}
WIDE = {
    name: replace(DESIGNS[name], features=max(DESIGNS[name].features, 100))
    for name in (
        "Gaussian",
        "many features",
        "heavy tails",
        "binary",
        "session shift",
        "families",
        "unequal repeats",
        "three sites",
    )
}
_TIMES_AS_MANY = 15


def against_chance(method: str, name: str, trials: int) -> Rate:
    design, rng = WIDE[name], generator("supervised", method, name)
    options = {"transform": TRANSFORMS[method], "n_resamples": 99, "rng": rng, **design.labels}
    results = (retest.score(design.draw(rng, 0), **options) for _ in range(trials))
    values, pvalues = np.transpose([(result.value, result.pvalue) for result in results])
    return share(pvalues <= 0.05, f"mean value {values.mean():.3f}")


def interval(method: str, name: str, trials: int) -> Rate:
    """The true value is that of the same fit, on many new items."""
    design, rng, found = WIDE[name], generator("supervised interval", method, name), []
    large = replace(design, sizes=design.sizes * _TIMES_AS_MANY)
    statistic = retest.component("statistic", "discriminability")
    for _ in range(trials):
        X = design.draw(rng)
        result = retest.score(X, transform=TRANSFORMS[method], **design.labels)
        taught = ~np.isin(design.items, result.items["item"].astype(int))
        fitted = clone(TRANSFORMS[method]).fit(X[taught], design.items[taught])
        new = dataset(fitted.transform(large.draw(rng)), **large.labels)
        found.append((*result.interval, new.estimate(statistic).value))
    return covers(*np.transpose(found))


CLAIMS = [
    claim
    for method in TRANSFORMS
    for claim in (
        Claim(
            f"After {method}, the test finds reliability in pure noise",
            ("score.pvalue",),
            REJECTS,
            list(WIDE),
            partial(against_chance, method),
            quick_trials=15,
            quick_designs=["Gaussian"],
        ),
        Claim(
            f"After {method}, the interval covers the value of that fit on new items",
            ("score.interval",),
            HOLDS,
            list(WIDE),
            partial(interval, method),
            quick_trials=10,
            quick_designs=["Gaussian"],
        ),
    )
]
DESCRIPTIVE: list[str] = []
