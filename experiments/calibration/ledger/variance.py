"""The claims of `variance`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from retest.reliability.variance import variance

from .claims import HOLDS, REJECTS, Claim, Rate, generator, named, share
from .designs import DESIGNS, HardDesign

_NOISE = {"normal": 1, "t3": 3, "bad scans": 1.75, "uneven": np.exp(2 * 0.35**2)}


@dataclass(frozen=True)
class OneFacet:
    """A shared design. Its shifts are fixed, so the session is then a covariate."""

    hard: HardDesign

    @property
    def features(self) -> int:
        return self.hard.features

    @property
    def arguments(self) -> dict[str, Any]:
        labels = self.hard.labels
        sessions = labels.pop("sessions").astype(str)
        return labels | ({"covariates": {"visit": "v" + sessions}} if self.hard.shift else {})

    @cached_property
    def truth(self) -> dict[str, float]:
        hard = self.hard
        if hard.values == "plain":
            return {"item": 1.0, "residual": hard.noise**2 * _NOISE[hard.tails]}
        large = replace(hard, sizes=(2,) * 400_000, features=1)
        (total, item), _ = np.cov(large.draw(generator("truth")).reshape(-1, 2).T)
        return {"item": item, "residual": total - item}

    def divisor(self, component: str, levels: Mapping[str, int]) -> float:
        return levels["repeat"]

    def draw(self, rng: np.random.Generator, features: int, signal: float = 1.0) -> np.ndarray:
        return replace(self.hard, features=features).draw(rng, signal)


@dataclass(frozen=True)
class Faceted:
    """Every effect is drawn afresh in each trial, those of the facets too."""

    levels: dict[str, int]
    """Of the item, the facets, and perhaps 'repeat'."""
    variances: dict[str, float]
    """Components that are not named are 0."""
    facets: tuple[str, ...] = ()
    kept: float = 1.0
    """The share of rows that is there."""
    tails: str = "normal"
    """With 't3', all effects that hold the item and a facet are heavy-tailed."""
    binary: bool = False
    family: int = 1
    """Relatives share half of each effect that holds the item."""
    features: int = 4
    covariates: int = 0
    fixed: str = ""
    """A facet that is a covariate too, so that its shifts are no error."""

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = pd.DataFrame(product(*map(range, self.levels.values())), columns=list(self.levels))
        return rows[generator("gaps").random(len(rows)) < self.kept].reset_index(drop=True)

    @cached_property
    def arguments(self) -> dict[str, Any]:
        texts = self.facets or [name for name in self.levels if name not in ("item", "repeat")]
        items = self.rows["item"].to_numpy()
        ages = generator("ages").normal(size=(self.covariates, self.levels["item"]))[:, items]
        planned = {"planned": self.rows[self.fixed].map("level {}".format)} if self.fixed else {}
        return {
            "items": items,
            "facets": {text: self.rows[text.split("/")[-1]].to_numpy() for text in texts},
            "covariates": {f"c{number}": age for number, age in enumerate(ages)} | planned,
            "clusters": items // self.family if self.family > 1 else None,
        }

    @cached_property
    def truth(self) -> dict[str, float]:
        if not self.binary:
            return {name: size for name, size in self.variances.items() if name != self.fixed}
        # For signs of normal values, the covariance is arcsin(correlation)/2π.
        item = np.arcsin(self.variances["item"] / sum(self.variances.values())) / (2 * np.pi)
        return {"item": item, "residual": 0.25 - item}

    def divisor(self, component: str, levels: Mapping[str, int]) -> float:
        return prod(levels.get(name, 1) for name in self._factors(component))

    def _factors(self, component: str) -> list[str]:
        return list(self.levels) if component == "residual" else component.split(":")

    @cached_property
    def _codes(self) -> dict[str, list[np.ndarray]]:
        tables = self.rows, self.rows.assign(item=self.rows["item"] // self.family)
        return {
            name: [table.groupby(self._factors(name)).ngroup().to_numpy() for table in tables]
            for name in self.variances
        }

    def draw(self, rng: np.random.Generator, features: int, signal: float = 1.0) -> np.ndarray:
        X = np.zeros((len(self.rows), features))
        for name, size in self.variances.items():
            own, family = self._codes[name]
            effects = rng.normal(size=X.shape)[own]
            if self.family > 1:
                effects = (effects + rng.normal(size=X.shape)[family]) / np.sqrt(2)
            if self.tails == "t3" and name != "item" and "item" in self._factors(name):
                effects /= np.sqrt(rng.chisquare(3, (len(X), 1)))[own]
            X += np.sqrt(size) * effects * (signal if name == "item" else 1)
        return 1.0 * (X > 0) if self.binary else X


_RUNS = {"item": 1, "session": 0.1, "item:session": 0.5, "session:run": 0.05, "residual": 0.6}
_NESTED = Faceted({"item": 30, "session": 2, "run": 3}, _RUNS, ("session", "session/run"), 0.85)
_CROSSED = Faceted(
    {"item": 20, "session": 3, "run": 3}, _RUNS | {"run": 0.3, "item:run": 0.1}, kept=0.8
)
_TWO = {"item": 30, "session": 2}
_SCANNERS = {"item": 1, "scanner": 0.5, "item:scanner": 0.15, "residual": 0.2}
STUDIES: dict[str, OneFacet | Faceted] = {
    **{name: OneFacet(design) for name, design in DESIGNS.items()},
    "two sessions, no shift": Faceted(_TWO, {"item": 1, "residual": 0.5}),
    "two sessions, small shift": Faceted(_TWO, {"item": 1, "session": 0.1, "residual": 0.5}),
    "two sessions, large shift": Faceted(_TWO, {"item": 1, "session": 2, "residual": 0.3}),
    "no signal": Faceted(_TWO, {"item": 0, "session": 0.2, "residual": 1}, kept=0.9),
    "runs in sessions": _NESTED,
    "runs in sessions, heavy tails": replace(_NESTED, tails="t3"),
    "runs in sessions, families": replace(_NESTED, family=3),
    "runs in sessions, many features": replace(_NESTED, features=300),
    "sessions × runs": _CROSSED,
    "sessions × runs, components at zero": replace(_CROSSED, variances={"item": 1, "residual": 1}),
    "six travellers on four scanners": Faceted(
        {"item": 6, "scanner": 4, "repeat": 2}, _SCANNERS, kept=0.8
    ),
    "three of twelve raters each": Faceted(
        {"item": 40, "rater": 12}, {"item": 1, "rater": 0.5, "residual": 0.5}, kept=0.25
    ),
    "binary ratings": Faceted({"item": 40, "rater": 3}, {"item": 1, "residual": 0.3}, binary=True),
    "runs in sessions, planned shift": replace(_NESTED, fixed="session"),
    "eight covariates": Faceted(_TWO, {"item": 1, "session": 0.1, "residual": 1}, covariates=8),
}
_COEFFICIENTS = ("icc", "consistency", "generalizability", "dependability", "sem")
_QUICK = ("heavy tails", "runs in sessions")


def _true(study: OneFacet | Faceted, levels: Mapping[str, int]) -> dict[str, float]:
    def error(levels: Mapping[str, int], relative: bool) -> float:
        return sum(
            size / study.divisor(name, levels)
            for name, size in study.truth.items()
            if name != "item" and not (relative and "item" not in name and name != "residual")
        )

    item, ones = study.truth["item"], dict.fromkeys(levels, 1)
    return {
        "icc": item / (item + error(ones, False)),
        "consistency": item / (item + error(ones, True)),
        "generalizability": item / (item + error(levels, True)),
        "dependability": item / (item + error(levels, False)),
        "sem": np.sqrt(error(ones, False)),
        "sem of the mean": np.sqrt(error(levels, False)),
    }


def _side_by_side(name: str, trials: int, signal: float = 1.0) -> Any:
    """Each trial is a feature."""
    study, rng = STUDIES[name], generator("variance", name)
    X = np.hstack([study.draw(rng, 1, signal) for _ in range(trials)])
    return variance(X, **study.arguments)


def _worst(intervals: dict[str, tuple[Any, Any, float]]) -> Rate:
    """The rate of the interval that holds its true value least often."""
    rates = []
    for name, (low, high, true) in intervals.items():
        holds = np.where(np.isnan(low), np.nan, (low <= true) & (true <= high))
        width = f", width {np.nanmedian(high - low):.2f}" if np.isfinite(low).any() else ""
        rates.append(share(holds, name + width))
    return min(rates, key=lambda rate: rate.value)


def feature_intervals(name: str, trials: int) -> dict[str, tuple[Any, Any, float]]:
    found = _side_by_side(name, trials)
    table = found.features.rename(columns={"low": "icc_low", "high": "icc_high"})
    true = _true(STUDIES[name], found.levels)
    return {key: (table[f"{key}_low"], table[f"{key}_high"], true[key]) for key in _COEFFICIENTS}


def feature_coverage(name: str, trials: int) -> Rate:
    return _worst(feature_intervals(name, trials))


def false_signal(name: str, trials: int) -> Rate:
    pvalues = _side_by_side(name, trials, signal=0).features["pvalue"]
    return share(np.where(pvalues.isna(), np.nan, pvalues <= 0.05))


def false_discoveries(name: str, trials: int) -> Rate:
    """With no signal anywhere, the false discovery rate is the chance of any discovery."""
    study, rng = STUDIES[name], generator("variance", "discoveries", name)
    found = (variance(study.draw(rng, 200, 0), **study.arguments) for _ in range(trials))
    return share([(result.features["pvalue_fdr"] <= 0.05).any() for result in found])


@cache
def whole_intervals(name: str, trials: int) -> dict[str, dict[str, tuple[Any, Any, float]]]:
    study, rng = STUDIES[name], generator("variance", "whole", name)
    size = study.features
    results = [variance(study.draw(rng, size), **study.arguments) for _ in range(trials)]
    planned = {facet: 1 if number > 3 else 5 for facet, number in results[0].levels.items()}
    true, future = _true(study, results[0].levels), _true(study, planned)
    true["sem"], future["sem"] = np.sqrt(size) * np.array([true["sem"], future["sem of the mean"]])
    coefficients = pd.concat(result.coefficients for result in results)
    components = pd.concat(result.whole.set_index("component") for result in results)
    decided = pd.concat(result.decide(**planned) for result in results)
    return {
        "coefficients": {
            key: (*coefficients.loc[[key], ["low", "high"]].to_numpy().T, true[key])
            for key in _COEFFICIENTS
        },
        "components": {
            key: (*rows[["low", "high"]].to_numpy().T, size * study.truth.get(key, 0))
            for key, rows in components.groupby("component")
        },
        "decision": {
            key: (decided[f"{key}_low"], decided[f"{key}_high"], future[key])
            for key in _COEFFICIENTS[2:]
        },
    }


def whole_coverage(part: str, name: str, trials: int) -> Rate:
    return _worst(whole_intervals(name, trials)[part])


_ONE_FEATURE = [name for name in STUDIES if "many" not in name]
CLAIMS = [
    Claim(
        "`variance`: a feature's ICC, other coefficients and SEM are each in their interval",
        ("variance.features.*low", "variance.features.*high"),
        HOLDS,
        _ONE_FEATURE,
        feature_coverage,
        quick_trials=200,
        quick_designs=(*_QUICK, "bad scans", "families", "few items", "two sessions, large shift"),
    ),
    Claim(
        "`variance`: a feature without signal has p ≤ 0.05",
        ("variance.features.pvalue",),
        REJECTS,
        _ONE_FEATURE,
        false_signal,
        quick_trials=200,
        quick_designs=(*_QUICK, "families", "very unequal repeats", "drift"),
    ),
    Claim(
        "`variance`: any of 200 features without signal has an FDR-corrected p ≤ 0.05",
        ("variance.features.pvalue_fdr",),
        REJECTS,
        (*_QUICK, "Gaussian", "lognormal", "bad scans", "binary", "families", "unequal repeats"),
        false_discoveries,
        quick_trials=20,
        quick_designs=("lognormal",),
    ),
    *(
        Claim(
            f"`variance`: {what} of the whole measurement is in its interval",
            covers,
            HOLDS,
            list(STUDIES),
            partial(whole_coverage, part),
            quick_trials=30,
            quick_designs=_QUICK,
        )
        for part, what, covers in (
            (
                "coefficients",
                "each coefficient",
                ("variance.*interval*", *named("variance.coefficients", "low high")),
            ),
            ("components", "each component", tuple(named("variance.variance", "low high"))),
            (
                "decision",
                "a planned design's reliability",
                tuple(named("variance.decision", "*_low *_high")),
            ),
        )
    ),
]
DESCRIPTIVE = [
    *named("variance", "value median_icc n_items n_measurements n_features levels* title scale"),
    *named("variance", "consistency generalizability dependability sem components.*"),
    *named("variance.variance", "component variance share"),
    *named("variance.coefficients", "coefficient value"),
    *named("variance.decision", "n_* generalizability dependability sem"),
    *named("variance.features", "feature icc consistency generalizability dependability sem"),
]
