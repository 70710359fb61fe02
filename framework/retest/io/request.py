"""One reading of one input: what is asked for, and what is still to be settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retest.data.checks import duplicates, without_features
from retest.data.measurements import Measurements
from retest.data.names import SESSION, called, is_unnamed, named_like, selected
from retest.data.runs import RUN
from retest.data.stray_labels import find_stray_labels
from retest.errors import InputError
from retest.io.labels.joining import Metadata
from retest.io.options import ReadOptions
from retest.io.selecting import Selection
from retest.io.tables.gaps import declared_codes
from retest.io.tables.gathering import Rows
from retest.io.tables.programs import Export
from retest.io.tables.table import Table
from retest.io.tables.totals import settled, summary_rows, without_totals
from retest.utils.text import list_argument, listing


@dataclass
class Request:
    """The fields are the arguments of `read_measurements`."""

    path: Path
    options: ReadOptions
    covariates: Sequence[str] = ()
    categorical: Sequence[str] = ()
    precomputed: bool = False
    strings: bool = False
    categories: bool = False
    facets: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.options.check_reading()
        if self.options.levels and not self.categories:
            raise InputError("levels= is for a statistic that takes categories, such as kappa.")
        if self.categories:
            self.options.refuse(["aggregate"], "the values are categories")
        declared_codes(self.options.missing_codes)
        self.metadata = Metadata(self.options) if self.options.metadata else None
        self.patterns = list(self.options.exclude)
        """What `exclude=` has yet to find. In the end it must name features."""
        self.selection = Selection(self.path, self.options)
        self.export = Export()
        """What is known of the table from the program that wrote it."""
        self.notes: list[str] = []
        self.problems: list[str] = []
        """Faults to report together with those that the validator finds."""
        self.trials: tuple[Measurements, Rows] | None = None
        """With `aggregate=`: the measurements before any check, and the trials behind them."""

    def excluded(self, names: Sequence[str], wildcards: bool = False) -> np.ndarray:
        """Which of these names `exclude=` gives. Its other patterns are left for later."""
        own = [p for p in self.patterns if called(names, p) or (wildcards and "*" in p)]
        self.patterns = [pattern for pattern in self.patterns if pattern not in own]
        found = selected(names, own, self.path)
        if own:
            self.notes.append(f"exclude= leaves out {listing(np.array(names, object)[found])}.")
        return found

    def chosen_rows(self, table: Table, find_totals: bool = True) -> Table:
        """The rows that `where=` and `by=` choose by the table's own columns, less any totals.

        A row chosen by name, such as a whole organ beside its parts, is no total of the others.
        """
        table = self.selection.of_table(table, comparisons=False)
        table = without_totals(table, self.options.totals) if find_totals else table
        return self.selection.of_table(table)

    def summed_features(
        self, names: Sequence[str] | np.ndarray, numbers: np.ndarray
    ) -> tuple[np.ndarray, list[str]]:
        """Which features, a row each, add up in all these measurements, and a note of them."""
        totals, none = self.options.totals, np.zeros(len(names), bool)
        if totals == "keep" or len(names) < 3:
            return none, []
        names = np.array(names, object)
        sure, doubtful = summary_rows(numbers, names, ask_by_name=False)
        doubtful &= ~np.isin(names, self.patterns) if doubtful.any() else True
        if not (sure | doubtful).any():
            return none, []
        gone, note = settled(self.path, names, sure, doubtful, totals)
        self.patterns = [pattern for pattern in self.patterns if pattern not in set(names[gone])]
        return gone, [note]

    def excluding(self, *names: str) -> str:
        """The `exclude=` to paste, with these names added."""
        return list_argument("exclude", [*self.options.exclude, *names], self.path)

    def without_labels(self, data: Measurements) -> Measurements:
        """Finish `exclude=`, and stop if a feature looks like a label and is not in `include=`."""
        data, self.patterns = without_features(data, self.patterns), []
        if duplicates(data):
            return data  # That is the fault to report.
        if self.categories and data.space.size == 1:
            return data  # Raters may well agree throughout.
        names, include = list(np.asarray(data.feature_names)), self.options.include
        kept = selected(names, include, self.path)
        found, why = find_stray_labels(data.values, names, data.items, kept, self.export.features)
        if not found:
            return data
        columns = [name for name in found if not is_unnamed(name)]
        runs = named_like(columns, RUN)
        visits = [name for name in named_like(columns, SESSION) if name not in runs]
        if runs and visits and not self.options.session:
            raise data.error(  # Leaving both out would make retests of the runs.
                f"{why}\nGive '{visits[0]}' as session= and '{runs[0]}' as runs=, since runs of "
                "one session are not retests. If they are measurements, name them in include=."
            )
        message = (
            f"{why}\nLeave them out with {self.excluding(*columns)}, "
            f"or keep them with {list_argument('include', [*include, *columns], self.path)}."
        )
        if not self.options.session and (repeats := named_like(columns, SESSION)):
            message += f" If '{repeats[0]}' names the repeat, give it as session=."
        raise data.error(message)
