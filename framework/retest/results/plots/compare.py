"""The figure of a comparison of two pipelines."""

from retest.results.plots.style import GREY, Panel, name_ticks, new_figure
from retest.results.record import Record


def panels(record: Record) -> list[Panel]:
    table, figure = record.tables["comparison"], new_figure(height=2.8)
    values, difference = figure.subplots(2, height_ratios=(2, 1))
    for axes, rows in ((values, table[:2]), (difference, table[2:])):
        axes.hlines(range(len(rows)), rows["low"], rows["high"])
        axes.plot(rows["value"], range(len(rows)), "o")
        name_ticks(axes.yaxis, list(rows["pipeline"]))
        axes.set_ylim(len(rows) - 0.5, -0.5)
    values.set_xlabel(record.figures["title"])
    difference.axvline(0, color=GREY, linestyle=":")
    caption = "Each value, and their paired difference, with intervals."
    return [Panel("comparison", "The comparison", caption, figure)]
