"""The five settings of Bridgeford et al.'s Figure 1, and the grid in which they are drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from retest.results.plots import GREY, add_legend, new_figure
from retest.results.plots.simulate import draw_curves

ALPHA = 0.05


@dataclass(frozen=True)
class Setting:
    title: str
    simulation: str
    largest_noise: dict[str, float]
    """By panel, as in the authors' scripts."""
    kernel: str = "mmd"

    def generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, SETTINGS.index(self)])


SETTINGS = (
    Setting("Gaussian", "gaussian", {"C": 2, "D": 20, "E": 1}, kernel="hsic"),
    Setting("Cross", "cross", {"C": 2, "D": 2, "E": 1}),
    Setting("Ball", "ball_circle", {"C": 1, "D": 2, "E": 1}),
    Setting("XOR", "xor", {"C": 0.5, "D": 0.8, "E": 0.2}),
    Setting("No signal", "no_signal", {"C": 10, "D": 20, "E": 10}),
)
WITH_SIGNAL, NO_SIGNAL = SETTINGS[:4], SETTINGS[4]


def curves(table: pd.DataFrame, setting: Setting, column: str) -> pd.DataFrame:
    """Noise levels × statistics."""
    rows = table[table["setting"] == setting.title]
    return rows.pivot(index="noise", columns="statistic", values=column)


def most_by_chance(repetitions: int) -> float:
    """The share of rejections that a valid test passes about one time in a hundred."""
    from scipy.stats import binom

    return binom.ppf(0.99, repetitions, ALPHA) / repetitions


def by_setting(measure: Callable[[Setting], Any], settings: tuple = WITH_SIGNAL) -> pd.Series:
    return pd.Series({setting.title: measure(setting) for setting in settings})


def grid(table: pd.DataFrame, column: str, label: str) -> Figure:
    """A plot for each setting, against noise as a share of the largest."""
    figure, names = new_figure(height=5.2), list(dict.fromkeys(table["statistic"]))
    *places, spare = figure.subplots(2, 3, sharey=True).flat
    spare.remove()
    for axes, (title, rows) in zip(places, table.groupby("setting", sort=False), strict=True):
        draw_curves(axes, rows.assign(noise=rows["share"]), column, names)
        if column != "value":
            axes.axhline(ALPHA, color=GREY, ls=":")
        axes.set(title=title, xlabel="σ / largest σ")
    figure.supylabel(label, fontsize=10)
    add_legend(figure)
    return figure
