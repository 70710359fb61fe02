"""The figures of `retest diff`."""

from retest.record import Record
from retest.report.file_matrices import divergence_panel, matrix_panel
from retest.report.style import Panel


def panels(record: Record) -> list[Panel]:
    return [matrix_panel(record), divergence_panel(record)]
