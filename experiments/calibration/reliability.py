"""Do the reliability tests hold their level, and do the intervals cover?

    python experiments/calibration/reliability.py [PART ...] [--trials 1000]

Parts: discriminability, tied_set, statistics, sessions, power. Rates are shares of the trials.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import retest
from retest.interfaces import Dataset, Question, Statistic
from retest.reliability import dataset
from retest.reliability.rank_result import ranking_table

ALPHA = 0.05
DISCRIMINABILITY = retest.component("statistic", "discriminability")
PERMUTATION = retest.component("tester", "permutation")


@dataclass(frozen=True)
class Scenario:
    """Gaussian item means in four dimensions, plus noise."""

    sizes: tuple[int, ...]
    noise: float
    tail_df: float | None = None
    """If given, each measurement's noise is multivariate t with these degrees of freedom."""
    broken: float = 0
    """The share of measurements that get noise of SD 3 on top."""
    sites: int = 1

    @property
    def items(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def signal(self, rng: np.random.Generator) -> np.ndarray:
        # Two items are fixed, since conclusions about them hold for them only.
        means = np.eye(2, 4) if len(self.sizes) == 2 else rng.normal(size=(len(self.sizes), 4))
        return means[self.items]

    def observe(self, signal: np.ndarray, rng: np.random.Generator, scale: float = 1) -> Dataset:
        items = self.items
        noise = scale * self.noise * rng.normal(size=signal.shape)
        if self.tail_df:
            noise /= np.sqrt(rng.chisquare(self.tail_df, (len(items), 1)) / self.tail_df)
        if self.broken:
            noise += 3 * rng.normal(size=noise.shape) * (rng.random((len(items), 1)) < self.broken)
        sessions = np.concatenate([np.arange(size) for size in self.sizes])
        strata = items % self.sites if self.sites > 1 else None
        X = signal + noise + 10 * (items % self.sites)[:, None]
        return dataset(X, items, sessions=sessions, strata=strata)


SCENARIOS = {
    "balanced, 20 × 2": Scenario((2,) * 20, 1),
    "balanced, 10 × 10": Scenario((10,) * 10, 1),
    "unbalanced, 25 × 1 to 5": Scenario((1, 2, 2, 3, 5) * 5, 0.8),
    "heavy-tailed, 30 × 2": Scenario((2,) * 30, 0.5, tail_df=3),
    "near ceiling, 30 × 2": Scenario((2,) * 30, 0.25),
    "reliable, heavy-tailed, 30 × 2": Scenario((2,) * 30, 0.2, tail_df=3),
    "near ceiling, heavy-tailed, 30 × 2": Scenario((2,) * 30, 0.1, tail_df=2),
    "near ceiling, 2% broken, 30 × 2": Scenario((2,) * 30, 0.25, broken=0.02),
    "three sites, 30 × 2": Scenario((2,) * 30, 0.8, sites=3),
    "few items, 5 × 3": Scenario((3,) * 5, 0.8),
    "two items, 2 × 32": Scenario((32, 32), 0.7),
}
MAIN = list(SCENARIOS)[:1] + list(SCENARIOS)[2:6]
OTHERS = [
    retest.component("statistic", name, **parameters)
    for name, parameters in [
        ("icc", {}),
        ("icc", {"model": 2}),
        ("icc", {"model": 3}),
        ("picc", {}),
        ("i2c2", {}),
        ("i2c2", {"two_way": True}),
        ("dbicc", {}),
        ("fingerprint", {}),
        ("fingerprint", {"method": "nearest"}),
        ("disco", {}),
        ("hsic", {}),
        ("dcorr", {}),
    ]
]


def rejects(statistic: Statistic, data: Dataset, rng: np.random.Generator) -> bool:
    return PERMUTATION(statistic, [data], Question(rng, 99)).pvalue <= ALPHA


def rates(statistic: Statistic, name: str, trials: int) -> dict[str, object]:
    """The true value is the mean estimate over twice the trials; discriminability is unbiased."""
    scenario, rng = SCENARIOS[name], np.random.default_rng(0)
    values, intervals, fits, comparisons = [], [], [], []
    for _ in range(trials):
        signal = scenario.signal(rng)
        a, b = (scenario.observe(signal, rng).estimate(statistic).jackknife for _ in range(2))
        values += [a.value, b.value]
        intervals.append(a.interval())
        comparisons.append((a - b).pvalue() <= ALPHA)
        fits.append(rejects(statistic, scenario.observe(0 * signal, rng), rng))
    truth, (low, high) = np.mean(values), np.transpose(intervals)
    return {
        "statistic": statistic.label,
        "design": name,
        "truth": truth,
        "permutation_level": np.mean(fits),
        "paired_level": np.mean(comparisons),
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "median_width": np.median(high - low),
    }


def discriminability(trials: int) -> pd.DataFrame:
    return pd.DataFrame(rates(DISCRIMINABILITY, name, trials) for name in SCENARIOS)


def statistics(trials: int) -> pd.DataFrame:
    mmd = rates(retest.component("statistic", "mmd"), "two items, 2 × 32", trials)
    return pd.DataFrame([*(rates(s, name, trials) for s in OTHERS for name in MAIN), mmd])


def tied_set(trials: int) -> pd.DataFrame:
    """The hardest case: the best of 20 pipelines has only 1% less noise than the others."""
    rows = []
    for name in MAIN:
        scenario, rng, held = SCENARIOS[name], np.random.default_rng(1), []
        for _ in range(trials):
            signal = scenario.signal(rng)
            found = {
                str(k): scenario.observe(signal, rng, 1.01 if k else 1)
                .estimate(DISCRIMINABILITY)
                .jackknife
                for k in range(20)
            }
            held.append(
                ranking_table(found, 1 - ALPHA).set_index("pipeline")["tied_with_best"]["0"]
            )
        rows.append({"design": name, "holds_the_best": np.mean(held)})
    return pd.DataFrame(rows)


def sessions(trials: int) -> pd.DataFrame:
    """No item signal, but sessions that differ in mean and spread, in 100 dimensions."""
    items, session, rows = np.repeat(np.arange(12), 2), np.tile([0, 1], 12), []
    cases = [(statistic, "raw") for statistic in (DISCRIMINABILITY, *OTHERS)]
    for statistic, transform in [*cases, (DISCRIMINABILITY, "remove_group_means")]:
        rng, found = np.random.default_rng(2), []
        for _ in range(trials):
            X = rng.normal(size=(24, 100)) * (1 + 0.2 * session[:, None]) + 0.2 * session[:, None]
            found.append(
                rejects(statistic, dataset(X, items, sessions=session, transform=transform), rng)
            )
        rows.append(
            {
                "statistic": statistic.label,
                "transform": transform,
                "permutation_level": np.mean(found),
            }
        )
    return pd.DataFrame(rows)


def power(trials: int) -> pd.DataFrame:
    """Two-sided rejections of three comparisons; the resampling ones take 40 draws."""
    from hyppo.discrim import DiscrimTwoSample

    rows = []
    for name, scenario, scale in [
        ("10 × 10, equal noise", Scenario((10,) * 10, 1), 1),
        ("20 × 2, equal noise", Scenario((2,) * 20, 1), 1),
        ("20 × 2, noise 0.5 against 0.8", Scenario((2,) * 20, 0.5), 1.6),
        ("30 × 2, noise 0.3 against 0.5", Scenario((2,) * 30, 0.3), 5 / 3),
    ]:
        rng, items, pvalues = np.random.default_rng(3), scenario.items, []
        np.random.seed(3)  # noqa: NPY002  (hyppo draws from the global generator)
        for _ in range(max(trials // 5, 1)):
            signal = scenario.signal(rng)
            X, Z = (scenario.observe(signal, rng, each).features for each in (1, scale))
            published = {"tester": "convex_combination", "n_resamples": 40, "rng": rng}
            pvalues.append(
                {
                    "paired_jackknife": retest.compare(X, Z, items).pvalue,
                    "convex_combination": retest.compare(X, Z, items, **published).pvalue,
                    "hyppo": DiscrimTwoSample().test(X, Z, items, reps=40, workers=1)[2],
                }
            )
        rows.append(
            {"design": name, "trials": len(pvalues), **(pd.DataFrame(pvalues) <= ALPHA).mean()}
        )
    return pd.DataFrame(rows)


PARTS: dict[str, Callable[[int], pd.DataFrame]] = {
    part.__name__: part for part in (discriminability, tied_set, statistics, sessions, power)
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The number of replications is low")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(PARTS[part](arguments.trials).round(3).to_string(index=False), end="\n\n", flush=True)
