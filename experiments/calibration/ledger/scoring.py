"""The claims of `score`, `permutation_test` and `compare`."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import retest

from .claims import HOLDS, REJECTS, Claim, Rate, generator, named, share
from .designs import DESIGNS, TWO_ITEMS, HardDesign, variance_ratio

ALPHA = 0.05
ALL = DESIGNS | TWO_ITEMS
METHODS: dict[str, dict[str, Any]] = {
    "discriminability": {},
    "discriminability after zscore": {"transform": "zscore"},
    "discriminability without session means": {
        "transform": retest.component("transform", "remove_group_means", by="sessions")
    },
    "mean ICC": {"statistic": "icc"},
    "median ICC": {"statistic": retest.component("statistic", "icc", summary="median")},
    "ICC of one feature": {"statistic": "icc"},
    "PICC": {"statistic": "picc"},
    "I2C2": {"statistic": "i2c2"},
    "dbICC": {"statistic": "dbicc"},
    "fingerprinting": {"statistic": "fingerprint"},
    "DISCO": {"statistic": "disco"},
    "DCorr": {"statistic": "dcorr"},
    "HSIC": {"statistic": "hsic"},
    "MMD": {"statistic": "mmd"},
}


def designs_for(method: str) -> list[str]:
    if method == "MMD":
        return list(TWO_ITEMS)
    if method == "ICC of one feature":
        return [name for name in DESIGNS if "many" not in name]
    return list(ALL if method == "discriminability" else DESIGNS)


def setting(method: str, name: str) -> tuple[HardDesign, dict[str, Any]]:
    design = replace(ALL[name], features=1) if method == "ICC of one feature" else ALL[name]
    return design, {"transform": "raw", **METHODS[method], **design.labels}


def truth(method: str, design: HardDesign, values: pd.Series) -> float:
    """A population's value where there is one; else the mean value in studies of this design."""
    if method == "PICC":
        return variance_ratio(design, "picc")
    if method in ("I2C2", "dbICC"):
        return variance_ratio(design, "icc", 1)
    if "ICC" in method:
        return variance_ratio(design, "icc", 2 if design.shift and not design.staggered else 1)
    return values.mean()


def covers(low: Any, high: Any, true: Any) -> Rate:
    low, high = np.ravel(low), np.ravel(high)
    held = np.where(np.isnan(low), np.nan, (low - 1e-9 <= true) & (true <= high + 1e-9))
    width = pd.Series(high - low).median()
    return share(held, f"width {width:.2g}")


def rejects(pvalues: Any, under_alternative: Any = None) -> Rate:
    pvalues = np.ravel(pvalues)
    power = "" if under_alternative is None else f"power {np.mean(under_alternative <= ALPHA):.0%}"
    return share(np.where(np.isnan(pvalues), np.nan, pvalues <= ALPHA), power)


@cache
def scores(method: str, name: str, trials: int) -> pd.DataFrame:
    (design, options), rng, rows = setting(method, name), generator(method, name), []
    for _ in range(trials):
        result = retest.score(design.draw(rng), **options, n_resamples=99, rng=rng)
        held_out, ends = result.other_forms.get("held out", (np.nan, (np.nan, np.nan)))
        rows.append(
            {
                "value": result.value,
                **result.interval._asdict(),
                "pvalue": result.pvalue,
                "held_out": held_out,
                "held_out_low": ends[0],
                "held_out_high": ends[1],
                "shift": result.shift.pvalue if result.shift else np.nan,
                "mislabelled": (result.measurements["flag"] == "mislabelled?").mean(),
            }
        )
    return pd.DataFrame(rows)


def interval(method: str, name: str, trials: int) -> Rate:
    found = scores(method, name, trials)
    return covers(
        found["low"], found["high"], truth(method, setting(method, name)[0], found["value"])
    )


def held_out_interval(method: str, name: str, trials: int) -> Rate:
    found = scores(method, name, trials)
    return covers(found["held_out_low"], found["held_out_high"], found["held_out"].mean())


def against_chance(method: str, name: str, trials: int) -> Rate:
    (design, options), rng = setting(method, name), generator("null", method, name)
    null = [
        retest.permutation_test(design.draw(rng, 0), **options, n_resamples=99, rng=rng).pvalue
        for _ in range(trials)
    ]
    return rejects(null, scores(method, name, trials)["pvalue"])


def comparison(method: str, name: str, trials: int) -> Rate:
    """Its interval is the one that excludes 0 when it rejects."""
    (design, options), rng = setting(method, name), generator("compare", method, name)

    def pvalue(noise: float) -> float:
        try:
            return retest.compare(*design.pipelines(rng, [1, noise]), **options).pvalue
        except retest.NotApplicableError:  # coarse session means, equal by luck, look removed
            return np.nan

    def pvalues(noise: float, times: int) -> np.ndarray:
        return np.array([pvalue(noise) for _ in range(times)])

    return rejects(pvalues(1, trials), pvalues(1.6, max(trials // 10, 1)))


def rare_failures(name: str, trials: int) -> Rate:
    """One of two pipelines breaks 2% of the measurements."""
    design, rng, found = DESIGNS[name], generator("failures", name), []
    for _ in range(trials):
        a, b = design.pipelines(rng, [1, 1])
        broken = rng.random(len(b)) < 0.02
        b[broken] = rng.normal(size=b[broken].shape)
        result = retest.compare(a, b, **design.labels, transform="raw")
        found.append((result.difference, *result.interval))
    values, lows, highs = np.transpose(found)
    return covers(lows, highs, values.mean())


def shift(name: str, trials: int) -> Rate:
    shifted = scores("discriminability", "session shift", trials)["shift"]
    return rejects(scores("discriminability", name, trials)["shift"], shifted)


def mislabelled(name: str, trials: int) -> Rate:
    shares = scores("discriminability", name, trials)["mislabelled"]
    return Rate(shares.mean(), trials, standard_error=shares.sem())


def _features(name: str, trials: int, signal: float) -> tuple[HardDesign, pd.DataFrame]:
    """ICC(1,1) of one feature from each of many studies, scored side by side."""
    design, rng = replace(DESIGNS[name], features=1), generator("features", name)
    X = np.hstack([design.draw(rng, signal) for _ in range(trials)])
    table = retest.score(X, **design.labels, statistic="icc").details.tables["features"]
    return design, table[table["form"] == "ICC(1,1)"]


def feature_interval(name: str, trials: int) -> Rate:
    design, table = _features(name, trials, 1)
    return covers(table["low"], table["high"], variance_ratio(design, "icc", 1))


def feature_test(name: str, trials: int) -> Rate:
    return rejects(_features(name, trials, 0)[1]["pvalue"], _features(name, trials, 1)[1]["pvalue"])


def f_interval(name: str, trials: int) -> Rate:
    design, table = _features(name, trials, 1)
    return covers(table["F_low"], table["F_high"], variance_ratio(design, "icc", 1))


QUICK = {
    "discriminability": ["drift", "families", "very unequal repeats", "two items"],
    "mean ICC": ["many features"],
    "PICC": ["many features"],
    "I2C2": ["many features"],
    "ICC of one feature": ["lognormal"],
    "MMD": ["two items"],
}
FITTED = ("discriminability after zscore", "PICC")
UNSHIFTED = [name for name, design in DESIGNS.items() if not design.shift]


def _for_each_method(says: str, covered: tuple[str, ...], limit: Any, simulate: Any) -> list[Claim]:
    return [
        Claim(
            f"{says}: {method}",
            covered,
            limit,
            designs_for(method),
            partial(simulate, method),
            quick_trials=40 if method in QUICK else 15,
            quick_designs=QUICK.get(method, ["heavy tails"]),
        )
        for method in METHODS
    ]


CLAIMS = [
    *_for_each_method(
        "Interval",
        ("score.interval", "score.by_item_interval", "score.score.low", "score.score.high"),
        HOLDS,
        interval,
    ),
    *(
        Claim(
            f"Held-out interval: {method}",
            ("score.held_out_interval",),
            HOLDS,
            list(DESIGNS),
            partial(held_out_interval, method),
            quick_designs=["many features"],
        )
        for method in FITTED
    ),
    *_for_each_method(
        "Test against chance",
        ("score.pvalue", "score.pooled_pvalue", "score.test.pvalue", "score.score.pvalue"),
        REJECTS,
        against_chance,
    ),
    *_for_each_method(
        "Two equal pipelines differ",
        (
            "compare.pvalue",
            "compare.interval",
            *(f"compare.comparison.{c}" for c in ("low", "high", "pvalue")),
        ),
        REJECTS,
        comparison,
    ),
    Claim(
        "The interval of a difference that rare failures make",
        ("compare.interval",),
        HOLDS,
        ["near the ceiling", "Gaussian"],
        rare_failures,
    ),
    Claim(
        "The sessions differ",
        ("score.shift_pvalue",),
        REJECTS,
        UNSHIFTED,
        shift,
        quick_designs=["families"],
    ),
    Claim(
        "A rightly labelled measurement is flagged as mislabelled",
        ("score.measurements.flag", "score.measurements.detail"),
        REJECTS,
        list(DESIGNS),
        mislabelled,
        quick_designs=["drift"],
    ),
    Claim(
        "Each feature's ICC interval",
        ("score.features.low", "score.features.high"),
        HOLDS,
        designs_for("ICC of one feature"),
        feature_interval,
        quick_trials=200,
    ),
    Claim(
        "Each feature's F test",
        ("score.features.pvalue", "score.F_pvalue"),
        REJECTS,
        designs_for("ICC of one feature"),
        feature_test,
        quick_trials=200,
    ),
    Claim(
        "The F interval, which is named as for normal data only",
        ("score.features.F_low", "score.features.F_high", "score.F_interval"),
        HOLDS,
        ["Gaussian", "near the ceiling", "unequal repeats", "few items"],
        f_interval,
        quick_trials=200,
    ),
]

DESCRIPTIVE = (
    *named("score", "value chance standard_error n_* title scale definition reason pooled_value"),
    *named("score", "held_out by_item shift_share value_within_sessions"),
    *named("score", "forms.* k F plain_mean plain_median variance_explained between within"),
    *named("score.score", "compared statistic value chance held_out by_item"),
    *named("score.test", "statistic value n_resamples"),
    *named("score.strata", "stratum value n_*"),
    *named("score.items", "item n_measurements discriminability value_without"),
    *named("score.measurements", "item session stratum source discriminability"),
    *named("score.features", "feature form value F df1 df2 n_items stratum"),
    *named("compare", "difference title comparison.pipeline comparison.value comparison.held_out"),
)
