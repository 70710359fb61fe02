"""The components and the decision curves of `variance`."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from retest.results.plots.features import feature_panels
from retest.results.plots.style import BLUE, GREY, ORANGE, SKY, name_ticks, new_figure, shorten
from retest.results.record import Panel, Record


def panels(record: Record) -> list[Panel]:
    found = [_components(record), _decision(record)]
    if "share_quantiles" in record.arrays:
        found += [_shares(record), *_features(record)]
    return found


def _features(record: Record) -> list[Panel]:
    """The best and worst are those by consistency, if that is not the ICC."""
    found = {panel.name: panel for panel in feature_panels(record)}
    if "extremes_by_consistency" in record.arrays:
        renamed = replace(record, figures={"title": "Consistency"})
        found |= {
            panel.name: panel for panel in feature_panels(renamed) if panel.name == "extremes"
        }
    return list(found.values())


def _component_axes(record: Record) -> tuple[Figure, Axes]:
    names = list(record.tables["variance"]["component"])
    figure = new_figure(height=1.3 + 0.32 * len(names))
    axes = figure.subplots()
    name_ticks(axes.yaxis, names)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel="Share of the variance", xlim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _components(record: Record) -> Panel:
    table = record.tables["variance"]
    figure, axes = _component_axes(record)
    rows, ends = np.arange(len(table)), table[["low", "high"]].to_numpy(float)
    low, high = ends.T / table["variance"].sum()
    axes.barh(rows, table["share"], 0.65, color=[BLUE, *[ORANGE] * (len(rows) - 1)])
    axes.hlines(rows, low, np.minimum(high, 1), color="black", lw=1)
    axes.plot(np.ones(sum(high > 1)), rows[high > 1], ">", color="black", ms=4, clip_on=False)
    values = axes.secondary_yaxis("right")
    values.set_ticks(rows, [f"{variance:.4g}" for variance in table["variance"]])
    values.tick_params(length=0, pad=8)
    values.spines["right"].set_visible(False)
    values.set_ylabel("Variance")
    axes.set_xlabel("Variance, as a share of the estimated total")
    caption = (
        "Blue is what tells items apart, and orange is error. Lines are each variance's interval, "
        "on the same scale; an arrow marks one that goes on, as for a facet with few levels."
    )
    return Panel("components", "Where the variance comes from", caption, figure)


def _decision(record: Record) -> Panel:
    table = record.tables["decision"]
    levels = {f"n_{name}": seen for name, seen in record.figures["levels"].items()}
    n_columns = min(len(levels), 3)
    n_rows = -(-len(levels) // n_columns)
    figure = new_figure(height=0.8 + 2.7 * n_rows)
    grid = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False)
    for axes, (column, seen) in zip(grid.flat, levels.items(), strict=False):
        others = {name: number for name, number in levels.items() if name != column}
        _curves(axes, table[(table[list(others)] == pd.Series(others)).all(axis=1)], column)
        axes.axvline(seen, color=GREY, ls=":", label="This study")
        axes.set(xlabel=f"Number of '{shorten(column.removeprefix('n_'), 18)}'", ylim=(0, 1))
    for axes in grid.flat[len(levels) :]:
        axes.set_visible(False)
    for axes in grid[:, 0]:
        axes.set_ylabel("Reliability of the mean")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    caption = (
        "The reliability of an item's mean as one facet gets more levels, and any others stay as "
        "in this study. Generalizability, with its interval, is for comparing items. "
        "Dependability also counts shifts that all items share."
    )
    return Panel("decision", "What more repeats would give", caption, figure)


def _curves(axes: Axes, rows: pd.DataFrame, column: str) -> None:
    numbers = rows[column]
    ends = rows[["generalizability_low", "generalizability_high"]].to_numpy(float)
    axes.fill_between(numbers, *ends.T, color=SKY, alpha=0.3, lw=0)
    axes.plot(numbers, rows["generalizability"], "o-", color=BLUE, ms=3, label="Generalizability")
    if not rows["dependability"].equals(rows["generalizability"]):
        axes.plot(numbers, rows["dependability"], "s--", color=ORANGE, ms=3, label="Dependability")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def _shares(record: Record) -> Panel:
    figure, axes = _component_axes(record)
    lowest, lower, median, upper, highest = record.arrays["share_quantiles"]
    rows = np.arange(len(median))
    colours = [BLUE, *[ORANGE] * (len(rows) - 1)]
    axes.hlines(rows, lowest, highest, colours, lw=1)
    axes.hlines(rows, lower, upper, colours, lw=7)
    axes.plot(median, rows, "|", color="black", ms=11, clip_on=False)
    caption = (
        "Each component's share in the single features: the median, the middle half and the middle "
        "90%. Part of this spread is sampling error."
    )
    return Panel("shares", "Feature by feature", caption, figure)
