"""What `score` claims of single features: maps, selection, regions and agreement."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import retest
from retest.inference.discoveries import fdr_adjusted

from .claims import HOLDS, REJECTS, Claim, Rate, generator, named, share
from .designs import DESIGNS, HardDesign, variance_ratio
from .scoring import covers, rejects

ONE_FEATURE = [name for name in DESIGNS if "many" not in name]
SKEWED = {f"lognormal, {n} items": replace(DESIGNS["lognormal"], sizes=(2,) * n) for n in (15, 30)}
SKEWED["a session's gain"] = HardDesign(noise=0.15, values="lognormal", shift=0.4)
ONE_WAY = retest.component("statistic", "icc", model=1)
FIGURES = {
    "sem": "the SEM and the repeatability coefficient",
    "cv": "the CV",
    "bias": "the bias",
    "lower_limit": "the lower limit of agreement",
    "upper_limit": "the upper limit of agreement",
    "concordance": "Lin's concordance",
}


def side_by_side(design: HardDesign, trials: int, signal: float, *seed: str) -> np.ndarray:
    """One feature from each of many studies."""
    design, rng = replace(design, features=1), generator("maps", *seed)
    return np.hstack([design.draw(rng, signal) for _ in range(trials)])


def maps_of(X: np.ndarray, design: HardDesign, **options: Any) -> pd.DataFrame:
    found = retest.score(X, **design.labels, **options).maps
    assert found is not None
    return pd.DataFrame(found.columns)


def _offset(design: HardDesign) -> float:
    """What makes the values positive, as a CV needs."""
    return 0 if design.values == "lognormal" else 20


@cache
def agreement(name: str, trials: int) -> pd.DataFrame:
    design = (DESIGNS | SKEWED)[name]
    X = side_by_side(design, trials, 1, name) + _offset(design)
    return maps_of(X, design, statistic=ONE_WAY, agreement=True)


@cache
def true_agreement(name: str) -> dict[str, float]:
    """From the formulas, on 500,000 items."""
    design = replace((DESIGNS | SKEWED)[name], sizes=(2,) * 500_000, features=1)
    X = design.draw(np.random.default_rng(0))[:, 0] + _offset(design)
    first, second = (X - 10 * (design.items % design.sites)).reshape(-1, 2).T
    change = second - first
    sem, spread = np.sqrt(np.mean(change**2) / 2), first.var() + second.var()
    return {
        "sem": sem,
        "cv": sem / X.mean(),
        "bias": change.mean(),
        "lower_limit": change.mean() - 1.96 * change.std(),
        "upper_limit": change.mean() + 1.96 * change.std(),
        "concordance": 2 * np.cov(first, second)[0, 1] / (spread + change.mean() ** 2),
    }


def agreement_interval(figure: str, name: str, trials: int) -> Rate:
    found = agreement(name, trials)
    return covers(found[f"{figure}_low"], found[f"{figure}_high"], true_agreement(name)[figure])


@cache
def maps(name: str, trials: int, signal: float) -> pd.DataFrame:
    design = DESIGNS[name]
    X = side_by_side(design, trials, signal, name)
    keep = variance_ratio(replace(design, features=1), "icc", 1)
    return maps_of(X, design, statistic=ONE_WAY, keep=max(keep, 0))


def map_interval(name: str, trials: int) -> Rate:
    found, true = (
        maps(name, trials, 1),
        variance_ratio(replace(DESIGNS[name], features=1), "icc", 1),
    )
    return covers(found["icc_low"], found["icc_high"], true)


def two_way_interval(name: str, trials: int) -> Rate:
    """Of the default form, where all items have the same sessions."""
    design = replace(DESIGNS[name], features=1)
    found = maps_of(side_by_side(design, trials, 1, name), design, statistic="icc")
    return covers(found["icc_low"], found["icc_high"], variance_ratio(design, "icc", 2))


def map_test(column: str, name: str, trials: int) -> Rate:
    return rejects(maps(name, trials, 0)[column], maps(name, trials, 1)[column])


def wrongly_kept(name: str, trials: int) -> Rate:
    return share(maps(name, trials, 1)["kept"])


def false_discoveries(n_real: int, name: str, trials: int) -> Rate:
    """Of 300 features, all but `n_real` are noise. The last 150 follow their neighbours."""
    design, rng, studies = DESIGNS[name], generator("FDR", name), []
    for _ in range(trials):
        X = replace(design, features=300).draw(rng, 0)
        X[:, 150:] += np.roll(X[:, 150:], 1, axis=1) * np.resize([1, -1], 150)
        if n_real:
            X[:, :n_real] = replace(design, features=n_real).draw(rng)
        studies.append(X)
    # The studies are scored side by side, and corrected apart.
    found = maps_of(np.hstack(studies), design, statistic="icc")
    pvalues = found["icc_pvalue_robust"].to_numpy().reshape(trials, -1)
    called = np.array([fdr_adjusted(study) <= 0.05 for study in pvalues])
    shares = pd.Series(called[:, n_real:].sum(axis=1) / np.maximum(called.sum(axis=1), 1))
    power = f"power {called[:, :n_real].mean():.0%}" if n_real else ""
    return Rate(shares.mean(), trials, power, shares.sem())


def wide_test(name: str, trials: int) -> Rate:
    design, rng = replace(DESIGNS[name], features=1100), generator("wide", name)
    options = {**design.labels, "statistic": "icc", "n_resamples": 99, "rng": rng}
    draws = (design.draw(rng, 0) for _ in range(trials))
    return rejects([retest.permutation_test(X, **options).pvalue for X in draws])


@cache
def regions(name: str, trials: int) -> pd.DataFrame:
    """Each study is a region."""
    design, rng = DESIGNS[name], generator("regions", name)
    X = np.hstack([design.draw(rng) for _ in range(trials)])
    atlas = np.arange(X.shape[1]) // design.features
    return retest.score(X, **design.labels, statistic=ONE_WAY, atlas=atlas).regions


def region_interval(column: str, name: str, trials: int) -> Rate:
    design, found = DESIGNS[name], regions(name, trials)
    true = found[column].mean()
    if column != "discriminability":  # The designs' features are unrelated, and so is their mean.
        true = variance_ratio(design, "icc", 1)
    return covers(found[f"{column}_low"], found[f"{column}_high"], true)


CLAIMS = [
    *(
        Claim(
            f"The interval of {words}",
            (
                *named("score", f"{figure}_interval repeatability_interval"),
                *named("score.agreement", "low high"),
            ),
            HOLDS,
            [*ONE_FEATURE, *SKEWED],
            partial(agreement_interval, figure),
            quick_trials=300,
            quick_designs=["heavy tails", "families", "session shift", *SKEWED],
        )
        for figure, words in FIGURES.items()
    ),
    Claim("A map's bounds of ICC(1,1)", (), HOLDS, ONE_FEATURE, map_interval, 300, ["three sites"]),
    Claim(
        "A map's bounds of ICC(2,1)",
        (),
        HOLDS,
        [name for name in ONE_FEATURE if "unequal" not in name and name != "drift"],
        two_way_interval,
        300,
        ["session shift"],
    ),
    Claim(
        "A map's F test, over strata",
        (),
        REJECTS,
        ["three sites", "six small sites, many features"],
        partial(map_test, "icc_pvalue"),
        300,
    ),
    Claim(
        "A map's robust test",
        (),
        REJECTS,
        ONE_FEATURE,
        partial(map_test, "icc_pvalue_robust"),
        300,
        ["three sites", "families"],
    ),
    Claim(
        "A feature at the threshold of keep= is kept",
        ("score.kept.feature", "score.n_kept"),
        REJECTS,
        ONE_FEATURE,
        wrongly_kept,
        300,
        ["three sites", "families"],
    ),
    *(
        Claim(
            f"The FDR of a map, with {n_real} real features of 300",
            ("score.n_features_above_chance",),
            REJECTS,
            [*ONE_FEATURE, "many lognormal features", "six small sites, many features"],
            partial(false_discoveries, n_real),
            20,
            ["many lognormal features"],
        )
        for n_real in (0, 60)
    ),
    Claim(
        "The test of the mean ICC of over 1,000 features",
        ("score.pvalue",),
        REJECTS,
        ["heavy tails", "session shift", "drift", "families", "unequal repeats"],
        wide_test,
        quick_designs=["drift"],
    ),
    *(
        Claim(
            f"A region's interval of {column}",
            ("score.regions.*_low", "score.regions.*_high"),
            HOLDS,
            ["Gaussian", "heavy tails", "families", "unequal repeats", "three sites"],
            partial(region_interval, column),
            quick_designs=["families"],
        )
        for column in ("icc", "icc_of_mean", "discriminability")
    ),
]

DESCRIPTIVE = (
    *named("score", "sem repeatability cv bias lower_limit upper_limit concordance"),
    *named("score.agreement", "feature figure value first_session second_session"),
    "score.regions.*",
    *named("score.categories", "first second count"),
    "score.kept.value",
)
