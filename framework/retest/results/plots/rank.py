"""The figures of `rank`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retest.results.phrases import p_text
from retest.results.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    Panel,
    name_ticks,
    new_figure,
    shorten,
)
from retest.results.record import Record

_MOST_NAMED = 40


def panels(record: Record) -> list[Panel]:
    table, title = record.tables["results"], record.figures["title"]
    caption = "Values with their intervals. Filled points cannot be told from the best."
    many = len(table) > _MOST_NAMED
    heading = f"The best {_MOST_NAMED} of {len(table):,} pipelines" if many else "The ranking"
    drawn = [Panel("ranking", heading, caption, _forest(table[:_MOST_NAMED], title, named=True))]
    if many:
        drawn.append(
            Panel("overview", "All pipelines", caption, _forest(table, title, named=False))
        )
    if "stages" in record.tables:
        drawn.append(_stages(record))
    if "studies" in record.tables:
        drawn.append(_studies(record))
    return drawn


def _draw(axes: Axes, table: pd.DataFrame, size: float) -> None:
    tied = table["tied_with_best"].astype(str).str.lower().eq("true").to_numpy()
    value, low, high = (table[name].to_numpy(float) for name in ("value", "low", "high"))
    for rows, colour, face, label in (
        (np.flatnonzero(tied), BLUE, BLUE, "Tied with the best"),
        (np.flatnonzero(~tied), GREY, "white", "Worse"),
    ):
        if len(rows):
            axes.hlines(rows, low[rows], high[rows], colour, linewidth=size / 4)
            axes.plot(value[rows], rows, "o", color=colour, mfc=face, ms=size, label=label)
    if size > 2 and "adjusted" in table and table["adjusted"].iloc[0] < value[0]:
        axes.plot(
            table["adjusted"].iloc[0], 0, "|", color=RED, ms=12, mew=2, label="Without its luck"
        )
    if size > 2 and "held_out" in table:
        held_out = table["held_out"].where(table["held_out"] != table["value"]).to_numpy(float)
        axes.plot(held_out, np.arange(len(table)), "x", color=ORANGE, label="Held out of the fit")
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.grid(axis="x", alpha=0.3)


def _forest(table: pd.DataFrame, title: str, named: bool) -> Figure:
    figure = new_figure(height=1.3 + 0.22 * len(table) if named else 4.5)
    axes = figure.subplots()
    _draw(axes, table, 5.5 if named else 2)
    if named:
        name_ticks(axes.yaxis, list(table["pipeline"]), _MOST_NAMED)
    else:
        axes.set_ylabel("Pipelines ahead")
    axes.set_xlabel(shorten(title, 60))
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _stages(record: Record) -> Panel:
    effects, options = record.tables["stages"], record.tables["stage_options"]
    groups = [options[options["stage"] == stage].head(12) for stage in effects["stage"]]
    heights = [len(group) + 0.6 for group in groups]
    figure = new_figure(height=0.7 + 0.2 * sum(heights) + 0.35 * len(groups))
    grid = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, group, effect in zip(grid, groups, effects.itertuples(), strict=True):
        colours = [BLUE if effect.best == group["option"].iloc[0] else GREY] + [GREY] * (
            len(group) - 1
        )
        axes.scatter(group["value"], range(len(group)), c=colours, zorder=2)
        name_ticks(axes.yaxis, list(group["option"]))
        axes.set_ylim(len(group) - 0.3, -0.7)
        axes.grid(alpha=0.3)
        test = p_text(effect.pvalue)
        if hasattr(effect, "low") and pd.notna(effect.low):
            test = f"{effect.low:+.2g} to {effect.high:+.2g}, {test}"
        axes.set_title(
            f"{shorten(effect.stage)}: {effect.difference:+.2g} ({test})", loc="left", size=9
        )
    grid[-1].set_xlabel(f"Mean {shorten(record.figures['title'], 50)}")
    caption = (
        "Each option's mean over the other stages. Above each stage: the leading option's gain "
        "over the runner-up, with its corrected p-value. Blue marks one that is shown to be best."
    )
    return Panel("stages", "The effect of each stage", caption, figure)


def _studies(record: Record) -> Panel:
    grid = record.tables["studies"].pivot(index="pipeline", columns="study", values="value")
    grid = grid.reindex(record.tables["results"]["pipeline"]).astype(float)
    grid = grid[grid.mean().sort_values(ascending=False).index]
    figure = new_figure(height=2.2 + 0.17 * min(len(grid), 32))
    axes = figure.subplots()
    image = axes.imshow(grid, aspect="auto", interpolation="nearest")
    figure.colorbar(image, label=shorten(record.figures["title"]))
    name_ticks(axes.yaxis, list(grid.index), 32, fontsize=8)
    name_ticks(axes.xaxis, list(grid.columns), 32, fontsize=8, rotation=90)
    caption = "Pipelines from best to worst, and studies from most to least reliable."
    return Panel("studies", "Each pipeline in each study", caption, figure)
