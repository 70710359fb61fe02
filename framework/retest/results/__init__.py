"""Results, their wording, plots and HTML. `retest.results.plots` has what a task draws with."""

from retest.results.cells import flatten as flatten
from retest.results.record import Panel as Panel
from retest.results.record import Record as Record
