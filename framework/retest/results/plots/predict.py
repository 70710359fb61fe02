"""The figures of `retest predict`."""

import numpy as np

from retest.results.plots.file_matrices import PALE_RED, bar_rows, divergence_panel, matrix_panel
from retest.results.plots.style import GREY, RED, Panel
from retest.results.record import Record


def panels(record: Record) -> list[Panel]:
    drawn = [matrix_panel(record), divergence_panel(record)]
    if "differing_high" in record.tables["verdicts"]:  # older results have no ranges
        drawn.insert(0, ranges_panel(record))
    return [*drawn, _doubt(record)] if record.number("expected_errors") > 0 else drawn


def ranges_panel(record: Record, verb: str = "differs") -> Panel:
    files = record.tables["verdicts"]
    figure, axes = bar_rows(files["file"].tolist(), f"Subjects in which the file {verb}")
    axes.stairs(
        files["differing_high"] + 0.1,
        np.arange(len(files) + 1) - 0.5,
        baseline=files["differing_low"] - 0.1,
        orientation="horizontal",
        fill=True,
        color=PALE_RED,
        label="95% range",
    )
    seen = files["observed_different"]
    axes.plot(seen, range(len(files)), "o", color=RED, markersize=3, label="seen")
    axes.set_xlim(*record.number("n_subjects") * np.array([-0.03, 1.03]))
    figure.legend(loc="outside upper center", ncols=2, fontsize=9)
    caption = "Files run from the top down. The ranges come from the observed cells alone."
    return Panel("ranges", f"In how many subjects each file {verb}", caption, figure)


def _doubt(record: Record) -> Panel:
    files = record.tables["verdicts"].nlargest(15, "expected_errors").sort_index()
    quantity = "Expected number of wrong predictions"
    figure, axes = bar_rows(files["file"].tolist(), quantity, 1.2 + 0.25 * len(files))
    axes.barh(range(len(files)), files["expected_errors"], color=GREY)
    caption = "The files whose predictions are the least sure, in creation order."
    return Panel("doubt", "Where the errors are expected", caption, figure)
