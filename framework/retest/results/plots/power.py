"""The figures of `retest power`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator

from retest.results.plots import design
from retest.results.plots.lines import add_legend, series_style
from retest.results.plots.style import GREY, RED, SKY, Panel, name_ticks, new_figure
from retest.results.record import Record

_TITLES = {
    "power_difference": "Power to tell the pipelines apart",
    "power_threshold": "Power to clear the threshold",
    "width": "Width of the interval",
    "power_chance": "Power to beat chance",
}
_MOST_CURVES = 7


def panels(record: Record) -> list[Panel]:
    if "protocols" in record.tables:
        return design.panels(record)
    grid = record.tables["grid"]
    measures = [name for name in _TITLES if name in grid]
    chosen = (record.number("items"), record.number("repeats"))
    drawn = [
        Panel(
            "grid",
            f"{_TITLES[measures[0]]}, by design",
            "The range that the pilot leaves open. "
            + (
                "Blue designs meet the target over all of it, and the frame marks the cheapest."
                if record.figures["meets_target"]
                else "No design reaches the target over all of it."
            ),
            _grid(grid, measures[0], chosen),
        )
    ]
    for name in measures:
        target = record.number("target_width" if name == "width" else "target_power")
        caption = (
            "A line for each number of repeats. The band is the range that a pilot leaves open, "
            "for the chosen number or else the smallest. A dotted line is the target."
        )
        drawn.append(Panel(name, _TITLES[name], caption, _curves(grid, name, target, chosen)))
    return drawn


def _grid(grid: pd.DataFrame, measure: str, chosen: tuple[float, float]) -> Figure:
    values, highs, met = (
        grid.pivot(index="repeats", columns="items", values=name)
        for name in (f"{measure}_low", f"{measure}_high", "meets_target")
    )
    figure = new_figure(height=min(1.2 + 0.6 * len(values), 6))
    axes = figure.subplots()
    colours = np.where(met.to_numpy(bool), SKY, "#EEEEEE")
    for (row, column), value in np.ndenumerate(values):
        corner = (column - 0.5, row - 0.5)
        axes.add_patch(Rectangle(corner, 1, 1, facecolor=colours[row, column], edgecolor="white"))
        if (values.columns[column], values.index[row]) == chosen:
            axes.add_patch(
                Rectangle(corner, 1, 1, fill=False, ec=RED, lw=3, zorder=3, clip_on=False)
            )
        if max(values.shape) <= 14:
            style = ".3f" if measure == "width" else ".0%"
            ends = dict.fromkeys(f"{end:{style}}" for end in (value, highs.iat[row, column]))
            text = "\nto\n".join(ends)
            axes.text(column, row, text, ha="center", va="center", fontsize=8)
    name_ticks(axes.xaxis, list(values.columns), most=14)
    name_ticks(axes.yaxis, list(values.index), most=14)
    axes.set(xlabel="Items", xlim=(-0.5, values.shape[1] - 0.5))
    axes.set(ylabel="Repeats", ylim=(-0.5, len(values) - 0.5))
    return figure


def _curves(grid: pd.DataFrame, name: str, target: float, chosen: tuple[float, float]) -> Figure:
    figure = new_figure()
    axes, repeats, items = figure.subplots(), grid["repeats"].unique(), grid["items"].unique()
    banded = repeats[0] if np.isnan(chosen[1]) else int(chosen[1])
    for number, each in enumerate(np.union1d(repeats[:: -(-len(repeats) // _MOST_CURVES)], banded)):
        rows, style = grid[grid["repeats"] == each], series_style(number)
        axes.plot(rows["items"], rows[name], label=f"{each} repeats", **style)
        if each == banded:
            ends = rows[f"{name}_low"], rows[f"{name}_high"]
            axes.fill_between(rows["items"], *ends, color=style["color"], alpha=0.15, lw=0)
            best = rows[rows["items"] == chosen[0]]
            if len(best):
                axes.plot(
                    best["items"], best[name], "o", ms=11, mfc="none", mec=RED, label="chosen"
                )
    axes.axhline(target, color=GREY, ls=":")
    axes.set(xscale="log", xlabel="Items", ylabel=_TITLES[name])
    axes.set_ylim(0, None if name == "width" else 1.03)
    ticks = (
        np.unique(np.geomspace(items[0], items[-1], 12).astype(int)) if len(items) > 14 else items
    )
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    add_legend(figure)
    return figure
