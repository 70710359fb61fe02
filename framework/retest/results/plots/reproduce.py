"""The figures of `retest reproduce`: what changed and how much, then in how many, then the cost."""

from dataclasses import replace

from retest.results.plots import diff
from retest.results.plots.execute import compute_panel
from retest.results.plots.file_matrices import divergence_panel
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
    drawn = diff.panels(replace(record, task="predict"))  # the matrix has predicted cells
    place = [panel.name for panel in drawn].index("matrix")
    origins = [_origins(record, panel) for panel in drawn[place + 1 :]]
    return [*drawn[:place], ranges, drawn[place], *origins, compute_panel(record)]


def _origins(record: Record, panel: Panel) -> Panel:
    """Without the subjects that stopped, or never ran, before any change."""
    subjects = record.tables["subjects"]
    is_whole = subjects["files_done"] == record.figures["n_files"]
    known = subjects[is_whole | (subjects["first_changed"] != "")]
    known = known.assign(first_divergence=known["first_changed"]).drop(columns="source")
    figure = divergence_panel(replace(record, tables={**record.tables, "subjects": known})).figure
    caption = f"{panel.caption} Subjects that were not run far enough to tell are left out."
    return replace(panel, figure=figure, caption=caption)
