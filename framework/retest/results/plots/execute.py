"""The figures of `retest execute`."""

import numpy as np

from retest.results.plots import style
from retest.results.plots.file_matrices import bar_rows, divergence_panel, matrix_panel
from retest.results.plots.style import Panel
from retest.results.record import Record


def panels(record: Record) -> list[Panel]:
    if not record.figures["n_files"]:
        return [compute_panel(record)]
    return [matrix_panel(record), compute_panel(record), divergence_panel(record)]


def compute_panel(record: Record) -> Panel:
    outcomes = record.tables["outcomes"]
    figure, axes = bar_rows(["Spent", "Full run, estimated"], "Seconds, both conditions", 1.9)
    starts = np.cumsum(outcomes["seconds"]) - outcomes["seconds"]
    for row, start, colour in zip(outcomes.itertuples(), starts, style.COLOURS, strict=False):
        axes.barh(0, row.seconds, left=start, color=colour, label=f"{row.outcome} ({row.runs})")
    axes.barh(1, np.nan_to_num(record.number("seconds_full")), color=style.GREY)
    if len(outcomes):
        figure.legend(loc="outside upper center", ncols=3, fontsize=9)
    caption = (
        "The time of every run so far by its outcome, with the number of runs. The estimate is "
        "the mean of the runs that went from start to end, times the number of subjects."
    )
    return Panel("compute", "What it cost", caption, figure)
