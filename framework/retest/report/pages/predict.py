"""The figures of `retest predict`."""

from retest.record import Record
from retest.report.file_matrices import divergence_panel, label_bars, matrix_panel
from retest.report.style import GREY, Panel, new_figure


def panels(record: Record) -> list[Panel]:
    drawn = [matrix_panel(record), divergence_panel(record)]
    return [*drawn, _doubt(record)] if record.number("expected_errors") > 0 else drawn


def _doubt(record: Record) -> Panel:
    files = record.tables["verdicts"].nlargest(15, "expected_errors").sort_index()
    figure = new_figure(height=1.2 + 0.25 * len(files))
    axes = figure.subplots()
    axes.barh(range(len(files)), files["expected_errors"], color=GREY)
    label_bars(axes, files["file"].tolist(), "Expected number of wrong predictions")
    caption = "The files whose predictions are the least sure, in creation order."
    return Panel("doubt", "Where the errors are expected", caption, figure)
