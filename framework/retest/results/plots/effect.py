"""The figures of `retest effect`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from retest.results.plots.lines import add_legend, series_style
from retest.results.plots.style import BLUE, GREY, Panel, name_ticks, new_figure, shorten
from retest.results.record import Record

_MOST_NAMED = 8


def panels(record: Record) -> list[Panel]:
    slopes = record.tables["slopes"]
    scatters = [
        Panel(
            f"dcorr_{number}",
            f"Information about '{phenotype}' against reliability",
            "A point per pipeline and a line per study. A rising line means that the more reliable "
            "pipelines depend more on the phenotype.",
            _scatter(points),
        )
        for number, (phenotype, points) in enumerate(
            record.tables["points"].groupby("phenotype", sort=False), 1
        )
    ]
    caption = "A point per study, filled if p < 0.05. A bar is the weighted mean."
    return [
        *scatters,
        Panel("slopes", "Slopes", caption, _slopes(slopes, record.tables["combined"])),
    ]


def _scatter(points: pd.DataFrame) -> Figure:
    studies, names = list(points["study"].unique()), list(points["statistic"].unique())
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    figure = new_figure(height=1.2 + 2 * rows)
    places = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for spare in places[len(names) :]:
        spare.remove()
    for (name, study), own in points.groupby(["statistic", "study"], sort=False):
        axes, style = places[names.index(name)], series_style(studies.index(study))
        x, y = own[["value", "dcorr"]].to_numpy(float).T
        label = f" {shorten(study, 20)}" if 1 < len(studies) <= _MOST_NAMED else "_"
        axes.plot(x, y, label=label, **style | {"ls": "", "ms": 4})
        if np.isfinite(x).all() and np.ptp(x) > 1e-10 * np.abs(x).max():
            axes.plot(*np.polynomial.Polynomial.fit(x, y, 1).linspace(2), **style | {"marker": ""})
        axes.set_xlabel(shorten(name, 24))
    figure.supylabel("DCorr with the phenotype", fontsize=10)
    add_legend(figure)
    return figure


def _slopes(slopes: pd.DataFrame, combined: pd.DataFrame) -> Figure:
    figure = new_figure(height=1 + 0.3 * min(len(combined), 40))
    axes = figure.subplots()
    groups = slopes.groupby(["phenotype", "statistic"], sort=False)
    for row, (_, own) in enumerate(groups):
        faces = np.where(own["pvalue"] < 0.05, BLUE, "white")
        axes.scatter(own["slope"], np.full(len(own), row), c=faces, edgecolors=BLUE)
    axes.plot(combined["slope"], np.arange(len(combined)), "k|", ms=14)
    axes.axvline(0, color=GREY, ls=":")
    name_ticks(axes.yaxis, [f"{row.phenotype}: {row.statistic}" for row in combined.itertuples()])
    axes.set(xlabel="Slope, with both axes scaled from 0 to 1", ylim=(len(combined) - 0.5, -0.5))
    return figure
