"""The claims of `power` for a study that is to find an effect."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats
from scipy.signal import lfilter
from scipy.special import ndtr

from retest import NotApplicableError
from retest.interfaces import Measurements
from retest.io.recordings import Recordings
from retest.reliability import design_study
from retest.reliability.power.detection import Effect

from .claims import HOLDS, REJECTS, Claim, Limit, Rate, generator, named, share

PILOT_LENGTH = 32
LENGTHS = (8, 12, 16, 24, 32, 64, 128)
EFFECTS = ({"correlation": 0.3, "outcome_reliability": 0.8}, {"difference": 0.6})


@dataclass(frozen=True)
class Recorded:
    """A point of a series is an item's value, of variance 1, plus errors of these variances."""

    session: float = 0.4
    run: float = 0.0
    """If there is any, the pilot has two runs a session."""
    point: float = 20.0
    slow: float = 0.0
    """Of a fluctuation whose successive points correlate by `memory`."""
    memory: float = 0.9
    tails: Literal["normal", "t3", "bad scans"] = "normal"
    """Of all the errors of a session. 5% of sessions are bad, with 4 times the noise."""
    values: Literal["mean", "accuracy", "lognormal", "connectivity"] = "mean"
    """For connectivity, the series sets how much a region follows a common signal."""
    features: int = 1
    n_items: int = 20
    shift: float = 0.0
    kept: float = 1.0
    family: int = 1

    def series(self, rng: np.random.Generator, true: np.ndarray, *sizes: int) -> np.ndarray:
        """Items × sessions × runs × points × features."""
        shape = (len(true), *sizes, self.features)

        def draw(depth: int) -> np.ndarray:
            return rng.standard_normal((*shape[:depth], *[1] * (4 - depth), self.features))

        def wandering(memory: float) -> np.ndarray:
            steps = draw(4)
            steps[:, :, :, 1:] *= np.sqrt(1 - memory**2)
            return lfilter([1], [1, -memory], steps, axis=3)

        true = true[:, None, None, None]
        errors = self.session**0.5 * draw(2) + self.run**0.5 * draw(3)
        if self.values == "connectivity":
            return wandering(0.6) + (0.7 + 0.4 * (true + errors)) * wandering(0.6)[..., :1]
        errors = errors + self.point**0.5 * draw(4)
        if self.slow:
            errors += self.slow**0.5 * wandering(self.memory)
        if self.tails == "t3":
            errors /= np.sqrt(rng.chisquare(3, (*shape[:2], 1, 1, 1)))
        elif self.tails == "bad scans":
            errors *= np.where(rng.random((*shape[:2], 1, 1, 1)) < 0.05, 4, 1) / 1.75**0.5
        return true + errors + self.shift * np.arange(sizes[0])[:, None, None, None]

    def measured(self, series: np.ndarray) -> np.ndarray:
        if self.values == "connectivity":
            scores = stats.zscore(series, axis=-2)
            edges = scores.swapaxes(-1, -2) @ scores / series.shape[-2]
            return edges[..., *np.triu_indices(self.features, 1)]
        if self.values == "accuracy":
            return (series > -2).mean(axis=-2)
        return (np.exp(0.4 * series) if self.values == "lognormal" else series).mean(axis=-2)

    def true_value(self, true: np.ndarray) -> np.ndarray:
        """What an item's measurements average to, in standard deviations."""
        if self.values == "accuracy":
            true = ndtr((true + 2) / np.sqrt(self.session + self.point))
        return stats.zscore(np.exp(0.4 * true) if self.values == "lognormal" else true)

    def pilot(self, rng: np.random.Generator, n_items: int) -> Recordings:
        own, shared = rng.normal(size=(2, n_items, self.features))
        families = np.arange(n_items) // self.family
        true = (own + shared[families]) / np.sqrt(2)
        series = self.series(rng, true, 2, 2 if self.run else 1, PILOT_LENGTH)
        kept = rng.random(series.shape[:3]) < self.kept
        (items, sessions, runs), series = np.nonzero(kept), series[kept]
        data = Measurements(
            self.measured(series),
            items,
            sessions,
            clusters=families[items] if self.family > 1 else None,
            runs=runs if self.run else None,
        )

        def piece(number: int, n_pieces: int) -> np.ndarray:
            return self.measured(np.array_split(series, n_pieces, axis=1)[number])

        return Recordings(data, PILOT_LENGTH, "trials", data, piece)


STUDIES = {
    "independent trials": Recorded(),
    "no state": Recorded(session=0, point=40),
    "only state": Recorded(session=1, point=1),
    "weak signal": Recorded(session=1, point=100, n_items=40),
    "autocorrelated": Recorded(point=5, slow=3),
    "slow fluctuation": Recorded(session=0.1, slow=1.5, memory=0.98, features=30),
    "heavy tails": Recorded(tails="t3"),
    "bad scans": Recorded(tails="bad scans", n_items=40),
    "accuracy": Recorded(point=10, values="accuracy"),
    "lognormal": Recorded(point=6, values="lognormal", n_items=40),
    "runs, gaps and a shift": Recorded(run=0.3, shift=1.5, kept=0.85),
    "families": Recorded(family=4, n_items=48, features=4),
    "connectivity": Recorded(values="connectivity", features=8),
}


@cache
def components(name: str, length: int) -> tuple[float, float, float]:
    """Of the item, the session and a run. Exact for means, and otherwise from many items."""
    study = STUDIES[name]
    if study.values == "mean":
        lags = np.abs(np.subtract.outer(*[np.arange(length)] * 2))
        slow = study.slow * np.mean(study.memory**lags)
        return 1, study.session, study.run + study.point / length + slow
    rng = generator("components", name, str(length))
    true = rng.normal(size=(40_000 // study.features, study.features))
    values = study.measured(study.series(rng, true, 2, 1, length))
    first, second = (values - values.mean(axis=0)).swapaxes(0, 1)
    return np.mean(first * second), 0, np.mean((first - second) ** 2) / 2


def _true_reliability(name: str, table: pd.DataFrame) -> np.ndarray:
    item, session, run = np.transpose([components(name, length) for length in table["trials"]])
    return (item / (item + (session + run / table["runs"]) / table["repeats"])).to_numpy()


@cache
def plans(name: str, trials: int) -> pd.DataFrame:
    """The grids from small pilots, beside the truth."""
    study, rng = STUDIES[name], generator("design", name)
    asked = {"correlation": 0.3, "cost_per_item": 3, "cost_per_trial": 0.03, "n_trials": LENGTHS}
    asked |= {"n_repeats": (1, 2, 4), "n_runs": (1, 3) if study.run else ()}
    grids = []
    for _ in range(trials):
        with suppress(NotApplicableError):
            grids.append(design_study(study.pilot(rng, study.n_items), **asked).grid)
    grid = pd.concat(grids, keys=range(len(grids)), names=["pilot", "row"]).reset_index()
    true = _true_reliability(name, grid)
    power = Effect(0.3, None, 1, 0.05).power(true, grid["items"].to_numpy())
    return grid.assign(true_reliability=true, true_power=power)


def ranges(name: str, trials: int) -> Rate:
    """For the protocol where it holds least often. Power rises with it, so its range holds too."""
    grid = plans(name, trials).drop_duplicates(["pilot", "repeats", "runs", "trials"])
    low, high = grid["reliability_low"], grid["reliability_high"]
    grid = grid.assign(holds=grid["true_reliability"].between(low, high), width=high - low)
    by_protocol = grid.groupby(["repeats", "runs", "trials"])
    worst = by_protocol.get_group(by_protocol["holds"].mean().idxmin())
    times = worst["trials"].iloc[0] / PILOT_LENGTH
    return share(worst["holds"], f"{times:g} times the length, width {worst['width'].median():.2f}")


def wrongly_met(name: str, trials: int) -> Rate:
    """The design that the answer names, which is the cheapest of many."""
    grid = plans(name, trials)
    chosen = grid[grid["meets_target"]].sort_values("cost").drop_duplicates("pilot")
    wrong = np.isin(grid["pilot"].unique(), chosen.loc[chosen["true_power"] < 0.8, "pilot"])
    return share(wrong, f"names a design in {len(chosen) / trials:.0%}")


def _rejections(
    study: Recorded, row: pd.Series, effect: dict, trials: int, rng: np.random.Generator
) -> float:
    """Whole studies, whose items are drawn from many that were measured point by point."""
    true = rng.normal(size=(min(20 * trials, 40_000), 1))
    sizes = row[["repeats", "runs", "trials"]].astype(int)
    means = study.measured(study.series(rng, true, *sizes)).mean(axis=(1, 2, 3))
    drawn = rng.integers(len(true), size=(trials, int(row["items"])))
    values, true = means[drawn], study.true_value(true[:, 0])
    if "difference" in effect:
        first, second = np.split(values, 2, axis=1)
        gap = effect["difference"] * np.cov(means, true)[0, 1]
        return np.mean(stats.ttest_ind(first + gap, second, axis=1).pvalue <= 0.05)
    size = effect["correlation"] * np.sqrt(effect["outcome_reliability"])
    outcome = size * true[drawn] + np.sqrt(1 - size**2) * rng.normal(size=drawn.shape)
    return np.mean(stats.pearsonr(values, outcome, axis=1).pvalue <= 0.05)


def power_gap(name: str, trials: int) -> Rate:
    """The worst of eight designs. The components are known, from a very large pilot."""
    study, rng, gaps = STUDIES[name], generator("brute force", name), {}
    pilot = study.pilot(rng, min(5 * trials, 20_000))
    asked = {"n_repeats": (1, 2), "n_runs": (3,) if study.run else (), "n_trials": (16, 64)}
    for effect in EFFECTS:
        grid = design_study(pilot, **effect, **asked, n_items=(40, 160)).grid
        for _, row in grid.iloc[[1, 2, 4, 7]].iterrows():
            found = _rejections(study, row, effect, trials, rng)
            gaps[f"predicted {row['power']:.0%}, found {found:.0%}"] = abs(row["power"] - found)
    worst = max(gaps, key=gaps.__getitem__)
    return Rate(gaps[worst], trials, worst, 0.5 / np.sqrt(trials))


_SMALL = partial(Claim, designs=list(STUDIES), quick_trials=12, quick_designs=["autocorrelated"])
CLAIMS = [
    Claim(
        "`power`: the power to find an effect, from known components, against simulated studies",
        ("power.*power",),
        Limit("within 5 points", high=0.05),
        [name for name, study in STUDIES.items() if study.features == 1],
        power_gap,
        quick_trials=400,
        quick_designs=["runs, gaps and a shift"],
    ),
    _SMALL(
        "`power`: the ranges of a protocol's reliability and power",
        tuple(named("power", "*reliability_low *reliability_high *power_low *power_high")),
        HOLDS,
        simulate=ranges,
    ),
    _SMALL(
        "`power`: the design named to find an effect has less than the power asked",
        ("power.meets_target", "power.*.meets_target"),
        REJECTS,
        simulate=wrongly_met,
    ),
]
DESCRIPTIVE = (
    *named("power", "budget target_* *_at_pilot_value most_powerful_* *cost_of_item"),
    *named("power", "*runs *minutes *trials *reliability length.measured"),
    *named("power.grid", "observed_effect within_budget"),
    *named("power.variance", "component variance share"),
)
