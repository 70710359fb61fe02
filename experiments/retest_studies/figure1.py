"""Bridgeford et al., Figure 1, panels A to D."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from retest import component
from retest.interfaces import Context, Statistic
from retest.options import choice, option
from retest.reliability import draw_twice, simulate
from retest.results import Panel, Record
from retest.results.plots import new_figure
from retest.results.plots.simulate import draw_items
from retest_studies.settings import (
    NO_SIGNAL,
    SETTINGS,
    WITH_SIGNAL,
    Setting,
    by_setting,
    curves,
    grid,
    most_by_chance,
)
from retest_studies.verdicts import Claim, Study, spelled, verdict

DISCR, PEARSON = "discriminability", "fingerprint (Pearson)"
RIVALS = ["picc", "i2c2", PEARSON]
NEAR = 0.1  # two mean powers this close count as comparable


@dataclass(frozen=True, kw_only=True)
class Figure1(Study):
    """Bridgeford et al., Figure 1 A to D: statistics and power against noise, in five settings."""

    name = "study.figure1"
    subject = "simulated reliability (Bridgeford et al., Figure 1 A to D)"
    least = {"repetitions": 2, "levels": 3, "n_resamples": 19}

    repetitions: int = option(500, "Draws at each noise level.")
    levels: int = option(15, "Noise levels.")
    n_resamples: int = option(99, "Permutations of each test.")
    statistic: tuple[Statistic, ...] = choice(
        "statistic", "icc,dbicc,disco,dcorr", "Statistics to add to the paper's.", many=True
    )

    def run(self, context: Context) -> Record:
        values, power = (
            self._panel("C", 0).drop(columns="power"),
            self._panel("D", self.n_resamples),
        )
        examples = {
            s.simulation: draw_twice(component("simulation", s.simulation), s.generator(self.seed))
            for s in SETTINGS
        }
        return self.record(
            [*_value_claims(values), *_power_claims(power, self.repetitions)],
            tables={"values": values, "power": power},
            arrays={name: draws[0] for name, draws in examples.items()},
            notes=[
                "The settings follow the authors' scripts where those differ from the paper's "
                "text. In XOR, σ is a variance.",
                "The scripts pass rows of the distance matrix to PICC, I2C2, MMD and "
                "fingerprinting in panel D. Here they get the features.",
                "The paper's fingerprinting uses Pearson correlation, which is ±1 for two "
                "features. The verdicts use that form. Plain 'fingerprint' uses Euclidean "
                "distance.",
            ],
            methods=f"Each setting was drawn {self.repetitions} times with 128 measurements, at "
            f"{self.levels} noise levels. Tests used {self.n_resamples} permutations at α = 0.05. "
            "A curve follows the Bayes accuracy if their correlation is over 0.8 and it falls by "
            f"more than four standard errors. Mean powers within {NEAR} count as comparable.",
        )

    def _panel(self, panel: str, n_resamples: int) -> pd.DataFrame:
        shares, tables = np.linspace(0, 1, self.levels), []
        everything: list[str | Statistic] = [
            DISCR,
            "picc",
            "i2c2",
            "fingerprint",
            "hsic",
            "mmd",
            *self.statistic,
        ]
        for setting in SETTINGS:
            noise = shares * setting.largest_noise[panel]
            if setting.simulation == "xor":
                noise = np.sqrt(noise)
            run = partial(
                simulate,
                setting.simulation,
                repetitions=self.repetitions,
                n_resamples=n_resamples,
                tester=None,
            )
            plain = run(everything, noise=noise, rng=setting.generator(self.seed))
            pearson = run(
                ["fingerprint"],
                noise=np.maximum(noise, 1e-6),  # XOR's bare corner (1, 1) has no correlation
                distance="correlation",
                rng=setting.generator(self.seed),
            )
            table = pd.concat([plain.table, pearson.table.assign(statistic=PEARSON)])
            table.insert(0, "setting", setting.title)
            table["noise"], table["share"] = (np.resize(x, len(table)) for x in (noise, shares))
            tables.append(table.drop(columns="comparison_power"))
        return pd.concat(tables)

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        examples = new_figure(height=3.0)
        for setting, (above, below) in zip(SETTINGS, examples.subplots(2, 5).T, strict=True):
            draws = record.arrays[setting.simulation]
            draw_items(above, draws)
            points = np.hstack([draws[:, ::2], draws[:, 1::2]]).reshape(-1, 2)  # XOR by corner
            below.imshow(cdist(points, points))
            above.set(title=setting.title, xticks=[], yticks=[])
            below.set(xticks=[], yticks=[])
        return [
            Panel(
                "examples",
                "A and B: one draw of each setting",
                "Measurements by item, and their distances in item order. Dark is near.",
                examples,
            ),
            Panel(
                "values",
                "C: statistics against noise",
                "Each mean is scaled from 0 to 1, unless it changes little beside its error.",
                grid(record.tables["values"], "value", "Mean, scaled"),
            ),
            Panel(
                "power",
                "D: power to beat chance",
                "The share of permutation tests that reject. The dotted line is their level.",
                grid(record.tables["power"], "power", "Power"),
            ),
        ]


def _value_claims(table: pd.DataFrame) -> list[Claim]:
    def rows(setting: Setting, name: str) -> pd.DataFrame:
        return table[(table["setting"] == setting.title) & (table["statistic"] == name)]

    def follows(setting: Setting, name: str) -> bool:
        curve = rows(setting, name)
        first, last = curve.iloc[0], curve.iloc[-1]
        error = np.hypot(first["standard_error"], last["standard_error"])
        falls = first["value"] - last["value"] > 4 * error
        return bool(falls and curve["value"].corr(1 - curve["bayes_error"]) > 0.8)

    def where(found: pd.Series) -> str:
        return ", ".join(found.index[found]) or "none"

    clean = by_setting(lambda s: rows(s, DISCR)["value"].iloc[0], SETTINGS)
    errors = by_setting(lambda s: rows(s, DISCR)["standard_error"].iloc[0])
    ours = by_setting(lambda s: follows(s, DISCR))
    kernel = by_setting(lambda s: follows(s, s.kernel))
    rivals = {
        name: pd.Series({s.title: follows(s, name) for s in WITH_SIGNAL})
        for name in (*RIVALS, "fingerprint")
    }
    return [
        Claim(
            "A, B: where there is signal, an item's measurements lie nearer each other",
            "blocks in four settings",
            f"discriminability without noise: {spelled(clean, '.3f')}",
            verdict(*(clean[errors.index] > 0.5 + 4 * errors)),
        ),
        Claim(
            "C: discriminability and the kernel statistic fall with the Bayes accuracy",
            "in all four settings",
            f"discriminability: {where(ours)}; kernel: {where(kernel)}",
            verdict(*ours, *kernel),
        ),
        Claim(
            "C: PICC, I2C2 and fingerprinting (Pearson) follow the accuracy only in Gaussian",
            "Gaussian only",
            "; ".join(f"{name}: {where(found)}" for name, found in rivals.items()),
            verdict(*(where(rivals[name]) == "Gaussian" for name in RIVALS)),
        ),
    ]


def _power_claims(table: pd.DataFrame, repetitions: int) -> list[Claim]:
    def mean(setting: Setting) -> pd.Series:
        return curves(table, setting, "power").mean()

    ours = by_setting(lambda s: mean(s)[DISCR])
    best = by_setting(lambda s: mean(s)[[DISCR, s.kernel, *RIVALS]].max())
    kernel = by_setting(lambda s: mean(s)[s.kernel])
    cross, ball, xor = (curves(table, s, "power").max() for s in WITH_SIGNAL[1:])
    level = mean(NO_SIGNAL)
    return [
        Claim(
            "D: discriminability has about the best power",
            "in all four settings",
            f"mean power {spelled(ours)}; best of the paper's five {spelled(best)}",
            verdict(*(best - ours <= NEAR)),
        ),
        Claim(
            "D: the kernel statistic's power is comparable",
            "in all four settings",
            f"mean power {spelled(kernel)}",
            verdict(*((kernel - ours).abs() <= NEAR)),
        ),
        Claim(
            "D: only discriminability and the kernel statistic detect Cross",
            "the others have no power",
            f"highest power: {spelled(cross[[DISCR, 'mmd', *RIVALS, 'fingerprint']])}",
            verdict(cross[[DISCR, "mmd"]].min() > 0.8, *(cross[RIVALS] < 0.2)),
        ),
        Claim(
            "D: PICC, I2C2 and fingerprinting do well on Ball and XOR too",
            "most statistics do well",
            f"highest power in Ball: {spelled(ball[RIVALS])}; in XOR: {spelled(xor[RIVALS])}",
            verdict(*(ball[RIVALS] > 0.8), *(xor[RIVALS] > 0.8)),
        ),
        Claim(
            "D: without signal, every test keeps its level",
            "0.05",
            f"{level.min():.3f} to {level.max():.3f} over {len(level)} statistics",
            verdict(*(level <= most_by_chance(repetitions))),
        ),
    ]
