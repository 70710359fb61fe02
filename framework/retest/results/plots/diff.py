"""The figures of `retest diff`."""

from retest.results.plots.file_matrices import divergence_panel, matrix_panel
from retest.results.plots.style import Panel
from retest.results.record import Record


def panels(record: Record) -> list[Panel]:
    return [matrix_panel(record), divergence_panel(record)]
