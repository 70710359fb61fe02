"""Bridgeford et al., Figure 1, panel E."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from retest import component
from retest.interfaces import Context, Simulation, map_processes
from retest.options import option
from retest.reliability import draw_twice, simulate
from retest.results import Panel, Record
from retest_studies import mixing
from retest_studies.settings import (
    ALPHA,
    SETTINGS,
    Setting,
    by_setting,
    curves,
    grid,
    most_by_chance,
)
from retest_studies.verdicts import Claim, Study, spelled, verdict

DISCR = "discriminability"
TESTS = {"convex_combination": "the published test", "paired_jackknife": "the paired jackknife"}


@dataclass(frozen=True, kw_only=True)
class Figure1E(Study):
    """Bridgeford et al., Figure 1 E: the published comparison test beside the paired jackknife."""

    name = "study.figure1e"
    subject = "comparing two pipelines (Bridgeford et al., Figure 1 E)"
    least = {"repetitions": 1, "size_repetitions": 1, "levels": 2, "n_resamples": 19}

    repetitions: int = option(100, "Draws at each noise level.")
    size_repetitions: int = option(500, "Draws of two equally good samples, for the tests' size.")
    levels: int = option(15, "Noise levels.")
    n_resamples: int = option(100, "Convex combinations of each sample.")

    def run(self, context: Context) -> Record:
        shares = np.linspace(0, 1, self.levels)
        power = pd.concat(self._power(s, shares, self.repetitions, True) for s in SETTINGS)
        size = pd.concat(self._power(s, shares[:1], self.size_repetitions, False) for s in SETTINGS)
        return self.record(
            [
                *(_size_claim(size, test, self.size_repetitions) for test in TESTS),
                *(_rise_claim(power, test) for test in TESTS),
                _rivals_claim(power),
            ],
            tables={"power": power, "size": size.drop(columns=["noise", "share"])},
            notes=[
                "As in the authors' scripts, the noisy sample is a fresh one from the same items, "
                "so σ = 0 measures a test's size, and XOR has extra noise of variance 0.1.",
                "The scripts pass rows of the distance matrix to the rival statistics, and build "
                "HSIC's null with DISCO. Here each statistic gets the features and its own null, "
                "so the paper's claims about single rivals are not tested.",
            ],
            methods=f"Each setting was drawn {self.repetitions} times at {self.levels} noise "
            f"levels, and {self.size_repetitions} times without noise. Both tests saw the same "
            f"draws, one-sided at α = 0.05. The published test used {self.n_resamples} convex "
            "combinations of each sample, as the mgc package builds them.",
        )

    def _power(
        self, setting: Setting, shares: np.ndarray, times: int, rivals: bool
    ) -> pd.DataFrame:
        blur = {"blur": 0.1} if setting.simulation == "xor" else {}
        simulation = component("simulation", setting.simulation, **blur)
        noise, names = shares * setting.largest_noise["E"], mixing.STATISTICS[: 5 if rivals else 1]
        ours = simulate(
            simulation,
            [setting.kernel if name == "kernel" else name for name in names],
            noise=noise,
            repetitions=times,
            n_resamples=0,
            rng=setting.generator(self.seed),
        )
        work = partial(published_pvalues, simulation, noise, self.n_resamples)
        found = np.array(
            map_processes(work, setting.generator(self.seed).spawn(times), setting.title)
        )
        return pd.DataFrame(
            {
                "setting": setting.title,
                "statistic": np.repeat(names, len(noise)),
                "noise": np.tile(noise, len(names)),
                "share": np.tile(shares, len(names)),
                "convex_combination": (found <= ALPHA).mean(axis=0).T[: len(names)].ravel(),
                "paired_jackknife": ours.table["comparison_power"],
            }
        )

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        caption = "How often it prefers the clean sample. At σ = 0 the two are equally good."
        return [
            Panel(
                test, f"E: power of {title}", caption, grid(record.tables["power"], test, "Power")
            )
            for test, title in TESTS.items()
        ]


def published_pvalues(
    simulation: Simulation, noise: np.ndarray, draws: int, rng: np.random.Generator
) -> list[list[float]]:
    """Noise levels × statistics, for one draw. The clean sample's null serves every level."""

    def scored(sample: np.ndarray) -> np.ndarray:
        return mixing.scores(np.concatenate([sample[None], mixing.mixed(sample, draws, rng)]))

    signal, fresh, errors = draw_twice(simulation, rng)
    clean, noisy = scored(signal), [scored(fresh + level * errors) for level in noise]
    return [mixing.pvalues(clean[0] - each[0], clean[1:], each[1:]) for each in noisy]


def _size_claim(table: pd.DataFrame, test: str, repetitions: int) -> Claim:
    size = table.set_index("setting")[test]
    return Claim(
        f"With equally good samples, {TESTS[test]} keeps its level",
        "0.05" if test == "convex_combination" else "not in the paper",
        spelled(size, ".3f"),
        verdict((size <= most_by_chance(repetitions)).all()),
    )


def _rise_claim(table: pd.DataFrame, test: str) -> Claim:
    first = by_setting(lambda s: curves(table, s, test)[DISCR].iloc[0])
    last = by_setting(lambda s: curves(table, s, test)[DISCR].iloc[-1])
    return Claim(
        f"With {TESTS[test]}, discriminability's power rises with σ (by over 0.2)",
        "in all four settings" if test == "convex_combination" else "not in the paper",
        f"at the largest σ: {spelled(last)}",
        verdict(*(last - first > 0.2)),
    )


def _rivals_claim(table: pd.DataFrame) -> Claim:
    means = by_setting(lambda s: curves(table, s, "convex_combination").mean().to_dict())
    best = {title: max(power, key=power.get) for title, power in means.items()}
    return Claim(
        "With the published test, discriminability's mean power is within 0.1 of the best",
        "at or near the best",
        "; ".join(
            f"{title}: {spelled({name: power[name] for name in (DISCR, best[title])})}"
            for title, power in means.items()
        ),
        verdict(*(power[best[title]] - power[DISCR] <= 0.1 for title, power in means.items())),
    )
