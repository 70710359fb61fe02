"""The figures of `retest simulate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retest.record import Record
from retest.report.style import COLOURS, GREY, MARKERS, Panel, new_figure, shorten

BAYES = "Bayes accuracy"


def series_style(number: int) -> dict[str, Any]:
    """A colour, marker and dash that stay distinct when the colours run out."""
    turn, place = divmod(number, len(COLOURS) - 1)  # grey is for reference lines
    dash = ("-", "--", "-.")[turn % 3]
    return {"color": COLOURS[place], "marker": MARKERS[number % 8], "ms": 3, "lw": 1.2, "ls": dash}


def draw_curves(axes: Axes, table: pd.DataFrame, column: str, names: Sequence[str]) -> None:
    """A line per statistic against noise. Values are scaled from 0 to 1, with Bayes accuracy."""

    def scaled(values: pd.Series) -> pd.Series:
        values = values.where(np.isfinite(values))
        span = values.max() - values.min()
        return (values - values.min()) / span if span else values * 0 + 0.5

    for name, rows in table.groupby("statistic", sort=False):
        y = scaled(rows[column]) if column == "value" else rows[column]
        axes.plot(
            rows["noise"], y, label=f" {shorten(name, 24)}", **series_style(names.index(name))
        )
    if column == "value" and rows["bayes_error"].notna().any():
        accuracy = scaled(1 - rows["bayes_error"])
        axes.plot(rows["noise"], accuracy, color=GREY, lw=4, alpha=0.5, zorder=0, label=BAYES)
    axes.set_ylim(-0.04, 1.04)


def add_legend(figure: Figure) -> None:
    """One legend under the figure, for the lines of all its axes."""
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    named = [line for label, line in lines.items() if not str(label).startswith("_")]
    figure.legend(handles=named, loc="outside lower center", ncols=4, fontsize=8)


def draw_items(axes: Axes, draws: np.ndarray) -> None:
    """The first two features of items × repeats × features, a colour and marker per item."""
    for item, points in enumerate(draws):
        y = points[:, 1] if points.shape[1] > 1 else np.full(len(points), item)
        axes.plot(points[:, 0], y, **series_style(item) | {"ls": ""})


def panels(record: Record) -> list[Panel]:
    table, drawn = record.tables["curves"], []
    names = list(dict.fromkeys(table["statistic"]))
    texts = {
        "value": (
            "Each statistic against noise",
            "Mean, scaled from 0 to 1",
            "A useful statistic falls as the accuracy of the best classifier does. Scaling "
            "magnifies a flat curve's jitter: the table has the means themselves.",
        ),
        "power": (
            "Power to beat chance",
            "Share of rejections",
            "How often the permutation test finds that items differ. The dotted line is its level.",
        ),
        "comparison_power": (
            "Power to tell clean from noisy",
            "Share of rejections",
            "How often the comparison prefers the sample without noise. At noise 0 a valid test "
            "stays near or under the dotted line.",
        ),
    }
    for column, (title, label, caption) in texts.items():
        if table[column].notna().any():
            figure = new_figure(height=4.4)
            axes = figure.subplots()
            draw_curves(axes, table, column, names)
            if column != "value":
                axes.axhline(record.number("alpha"), color=GREY, ls=":")
            axes.set(xlabel="Standard deviation of the noise", ylabel=label)
            add_legend(figure)
            drawn.append(Panel(column, title, caption, figure))
    figure = new_figure()
    draw_items(figure.subplots(), record.arrays["example"])
    return [*drawn, Panel("example", "One draw", "The items before noise is added.", figure)]
