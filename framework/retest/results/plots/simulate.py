"""The figures of `retest simulate`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from retest.results.plots.lines import add_legend, series_style
from retest.results.plots.style import GREY, Panel, new_figure, shorten
from retest.results.record import Record

BAYES = "Bayes accuracy"


def draw_curves(axes: Axes, table: pd.DataFrame, column: str, names: Sequence[str]) -> None:
    """A line per statistic against noise. Values are scaled from 0 to 1, with Bayes accuracy."""

    def scaled(values: pd.Series, error: float = 0) -> pd.Series:
        values = values.where(np.isfinite(values))
        span = np.fmax(values.max() - values.min(), 12 * error)  # jitter must not fill the plot
        return 0.5 + (values - (values.max() + values.min()) / 2) / (span or 1)

    for name, rows in table.groupby("statistic", sort=False):
        y = (
            scaled(rows[column], rows["standard_error"].max())
            if column == "value"
            else rows[column]
        )
        axes.plot(
            rows["noise"], y, label=f" {shorten(name, 24)}", **series_style(names.index(name))
        )
    if column == "value" and rows["bayes_error"].notna().any():
        accuracy = scaled(1 - rows["bayes_error"])
        axes.plot(rows["noise"], accuracy, color=GREY, lw=4, alpha=0.5, zorder=0, label=BAYES)
    axes.set_ylim(-0.04, 1.04)


def draw_items(axes: Axes, draws: np.ndarray) -> None:
    """The first two features of items × repeats × features, a colour and marker per item."""
    for item, points in enumerate(draws):
        y = points[:, 1] if points.shape[1] > 1 else np.full(len(points), item)
        axes.plot(points[:, 0], y, **series_style(item, ls=""))


def panels(record: Record) -> list[Panel]:
    table, drawn = record.tables["curves"], []
    names = list(dict.fromkeys(table["statistic"]))
    texts = {
        "value": (
            "Each statistic against noise",
            "Mean, scaled from 0 to 1",
            "A useful statistic falls as the accuracy of the best classifier does. A curve that "
            "changes little beside its standard error stays near the middle.",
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
