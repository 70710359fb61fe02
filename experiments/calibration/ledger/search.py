"""The claims of `search`."""

import warnings
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

import retest
from retest.interfaces import Design
from retest.results.search import SearchResult

from .claims import HOLDS, REJECTS, Claim, Limit, Rate, generator, named, share
from .designs import DESIGNS, HardDesign
from .scoring import covers


@dataclass(frozen=True)
class Hunt:
    """Two stages. The first one's options add noise, evenly up to `spread` on a log scale."""

    design: HardDesign
    options: tuple[int, int] = (3, 4)
    spread: float = 0.0
    budget: float = 0.3
    statistic: str = "discriminability"
    dodges: bool = False
    """Whether the second stage's last option fails on the tenth of items that differ most."""
    failing: float = 0.0
    """The share of items on which all pipelines with the least noise fail."""

    @property
    def noises(self) -> np.ndarray:
        return np.exp(np.linspace(0, self.spread, self.options[0]))

    def run(self, rng: np.random.Generator) -> tuple[SearchResult, list[float]]:
        """Also an unbiased value for each first option, from a pipeline that nobody chose."""
        design, labels, (_, width) = self.design, self.design.labels, self.options
        versions = design.pipelines(rng, list(np.repeat(self.noises, width)))
        ends = np.cumsum([0, *design.sizes])
        fails = rng.random(len(design.sizes)) < self.failing

        def measure(item: int, first: int, second: int) -> np.ndarray:
            X = versions[first * width + second]
            own = X[ends[item] : ends[item + 1]]
            if self.dodges and second == width - 1:
                gaps = np.linalg.norm(X[ends[:-1]] - X[ends[:-1] + 1], axis=1)
                return own * (np.nan if gaps[item] > np.quantile(gaps, 0.9) else 1)
            return own * (np.nan if fails[item] and not first else 1)

        by_item = {k: labels[k][ends[:-1]] for k in ("clusters", "strata") if k in labels}
        space = {"first": range(self.options[0]), "second": range(width)}
        with warnings.catch_warnings(action="ignore"):
            found = retest.search(
                measure,
                space,
                range(len(design.sizes)),
                budget=self.budget,
                statistic=self.statistic,
                rng=rng,
                **by_item,
            )
        # Sites differ only by a shift, which is taken off for a value without strata.
        shift = 10 * (design.items % design.sites)[:, None]
        method, coded = retest.component("statistic", self.statistic), Design.of(design.items)
        unshifted = (X - shift for X in versions[::width])
        if method.needs == "distances":
            unshifted = (retest.component("distance", "euclidean")(X, X) for X in unshifted)
        values = [method(X, coded) for X in unshifted]
        return found, [values[0] * (1 - self.failing) ** 2, *values[1:]]


def _sized(name: str, n_items: int) -> HardDesign:
    return replace(DESIGNS[name], sizes=tuple(np.resize(DESIGNS[name].sizes, n_items)))


HARD = ("Gaussian", "near the ceiling", "heavy tails", "bad scans", "binary", "unequal repeats")
GAUSSIAN = _sized("Gaussian", 60)
HUNTS = {name: Hunt(_sized(name, 60)) for name in HARD} | {
    "many features": Hunt(replace(_sized("many features", 40), features=200, noise=2.3)),
    "families": Hunt(_sized("families", 96)),
    "three sites": Hunt(_sized("three sites", 60)),
    "20 items": Hunt(_sized("Gaussian", 20)),
    "I2C2, heavy tails": Hunt(_sized("heavy tails", 60), statistic="i2c2"),
    "a real stage": Hunt(GAUSSIAN, spread=0.8),
    "one best among close ones": Hunt(_sized("heavy tails", 60), (8, 1), 0.3),
    "dodging hard items": Hunt(_sized("bad scans", 60), dodges=True),
    "half of them fail together": Hunt(_sized("Gaussian", 100), (2, 6), 0.3, failing=0.1),
    "4 pipelines": Hunt(GAUSSIAN, (2, 2)),
    "96 pipelines": Hunt(_sized("Gaussian", 200), (4, 24), budget=0.2),
    "96 unequal pipelines": Hunt(_sized("Gaussian", 200), (24, 4), 0.8, budget=0.2),
}


@cache
def hunts(name: str, trials: int) -> tuple[list[SearchResult], np.ndarray]:
    """The results, and the true value of each option of the first stage."""
    hunt, rng = HUNTS[name], generator("search", name)
    results, values = zip(*(hunt.run(rng) for _ in range(trials)), strict=True)
    truths = np.mean(values, axis=0)
    return list(results), truths if hunt.spread else np.full(len(truths), truths.mean())


def _winners(name: str, trials: int) -> pd.DataFrame:
    results, truths = hunts(name, trials)
    rows = [
        (r.value, *r.interval, r.table["measured"][0], truths[r.best["first"]]) for r in results
    ]
    return pd.DataFrame(rows, columns=["value", "low", "high", "measured", "truth"])


def winners_interval(name: str, trials: int) -> Rate:
    winners = _winners(name, trials)
    return covers(winners["low"], winners["high"], winners["truth"].to_numpy())


def winners_bias(name: str, trials: int) -> Rate:
    winners = _winners(name, trials).dropna()
    left, before = (winners[column] - winners["truth"] for column in ("value", "measured"))
    return Rate(left.mean(), len(left), f"as measured {before.mean():+.3f}", left.sem())


def tied_set(name: str, trials: int) -> Rate:
    results, truths = hunts(name, trials)
    sets = [result.tied for result in results]
    size = f"keeps {np.mean(list(map(len, sets))):.3g} of {len(results[0].table)}"
    return share([{"first": truths.argmax(), "second": 0} in tied for tied in sets], size)


def _stages(name: str, trials: int) -> pd.DataFrame:
    results, truths = hunts(name, trials)
    stages = pd.concat([result.stage_effects()[0] for result in results], keys=range(trials))
    first = stages["stage"] == "first"
    leader, runner_up = (truths[stages.loc[first, c].astype(int)] for c in ("leader", "runner_up"))
    stages["truth"] = 0.0
    stages.loc[first, "truth"] = leader - runner_up
    return stages


def stage_test(name: str, trials: int) -> Rate:
    stages = _stages(name, trials)
    return share((stages["best"].notna() & (stages["truth"] <= 0)).groupby(level=0).any())


def stage_intervals(name: str, trials: int) -> Rate:
    stages = _stages(name, trials).dropna(subset="low")
    missed = (stages["truth"] < stages["low"]) | (stages["truth"] > stages["high"])
    width = (stages["high"] - stages["low"]).median()
    return share(~missed.groupby(level=0).any(), f"width {width:.2g}")


def dodger_wins(name: str, trials: int) -> Rate:
    last = HUNTS[name].options[1] - 1
    return share([result.best["second"] == last for result in hunts(name, trials)[0]])


HONEST = [name for name, hunt in HUNTS.items() if not hunt.dodges]
HUNT = partial(Claim, quick_designs=["Gaussian"], quick_trials=30)
CLAIMS = [
    HUNT(
        "A search's winner: its interval",
        ("search.interval",),
        HOLDS,
        list(HUNTS),
        winners_interval,
    ),
    HUNT(
        "A search's winner: its value, less its truth",
        ("search.value",),
        Limit("within 0.01", -0.01, 0.01, is_share=False),
        list(HUNTS),
        winners_bias,
    ),
    HUNT(
        "A search's tied set holds the best",
        (*named("search", "tied_with_best n_tied"), *named("search.results", "tied_* pvalue")),
        HOLDS,
        list(HUNTS),
        tied_set,
    ),
    HUNT(
        "A search wrongly names some stage's option best",
        ("search.best_options*", "search.stages.best", "search.stages.pvalue"),
        REJECTS,
        HONEST,
        stage_test,
    ),
    HUNT(
        "A search's stage intervals hold together",
        ("search.stages.low", "search.stages.high"),
        HOLDS,
        HONEST,
        stage_intervals,
    ),
    Claim(
        "A pipeline wins a search by failing on hard items",
        ("search.best.*",),
        REJECTS,
        ["dodging hard items"],
        dodger_wins,
        quick_trials=10,
    ),
]

DESCRIPTIVE = (
    *named("search", "measured n_pipelines n_items n_fresh n_calls n_saved n_reused n_failed"),
    *named("search", "title scale"),
    *named("search.results", "pipeline n_items measured n_failed"),
    *named("search.rounds", "round n_pipelines n_items n_runs leader measured"),
    *named("search.race", "round n_items pipeline measured"),
    *named("search.stages", "stage leader runner_up difference n_pairs"),
    *named("search.stage_options", "stage option value"),
    *named("search.failures", "pipeline item cause"),
)
