"""The figures of `retest reproduce`: what changed and how much, then in how many, then the cost."""

from dataclasses import replace

from retest.results.plots import diff
from retest.results.plots.execute import compute_panel
from retest.results.plots.predict import ranges_panel
from retest.results.plots.style import Panel
from retest.results.record import Record

_AS_VERDICTS = {
    "n_changed": "observed_different",
    "changed_low": "differing_low",
    "changed_high": "differing_high",
}


def panels(record: Record) -> list[Panel]:
    if "files" not in record.tables:
        return [compute_panel(record)]
    tables = record.tables
    in_order = tables["verdicts"][["file"]].merge(tables["files"], on="file")
    ranges = ranges_panel(
        replace(record, tables={"verdicts": in_order.rename(columns=_AS_VERDICTS)}), "changed"
    )
    # A first change is always observed, and the matrix has predicted cells.
    observed = {**tables, "subjects": tables["subjects"].drop(columns="source")}
    drawn = diff.panels(replace(record, task="predict", tables=observed))
    place = [panel.name for panel in drawn].index("matrix")
    return [*drawn[:place], ranges, *drawn[place:], compute_panel(record)]
