"""Draws the report of a saved result."""

from pathlib import Path

from retest.app.config.schema import task_class
from retest.app.runner.folders import FIGURES, REPORT
from retest.io.records import read_record
from retest.utils.atomic import atomically


def draw(folder: Path) -> Path:
    """Write `report.html` and the figures, from the folder's own files alone."""
    from retest.results import plots as report
    from retest.results.html.document import render
    from retest.results.plots.style import styled

    record = read_record(folder)
    panels = report.panels if record.task == "sweep" else task_class(record.task).panels
    with styled():
        page, images = render(record, panels(record))
    files = {folder / FIGURES / name: image for name, image in images.items()}
    for path, content in (files | {folder / REPORT: page.encode()}).items():
        path.parent.mkdir(exist_ok=True)
        with atomically(path) as partial:
            partial.write_bytes(content)
    return folder / REPORT
