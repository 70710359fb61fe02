"""From the files of two sides to a matrix of files in creation order by subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from retest.data.changes import TOP
from retest.data.file_matrix import CellState, FileMatrix
from retest.errors import InputError
from retest.reproducibility.diff.comparing import Comparison, Findings, Pair
from retest.reproducibility.diff.listing import pair_names
from retest.reproducibility.diff.naming import row_labels, templates
from retest.reproducibility.diff.ordering import order_by_list, order_by_time
from retest.reproducibility.diff.sides import Side
from retest.reproducibility.predict.checks import MOST_CELLS
from retest.utils.text import count, listing, natural_order


@dataclass(frozen=True)
class Grid:
    """Every pair of files, a subject after another. The files of no subject come last."""

    subjects: Sequence[str]
    files: Sequence[str]
    names: Sequence[str]
    """Each pair's name among its subject's files."""
    paths: Sequence[Pair]
    row: np.ndarray
    column: np.ndarray
    """For each pair that has a subject, its place among the files and the subjects."""
    notes: Sequence[str]

    @classmethod
    def of(cls, a: Side, b: Side) -> "Grid":
        held = (a.subjects.keys() | b.subjects.keys()) - {TOP}
        subjects = sorted(held, key=lambda name: (natural_order(name), name))
        names: dict[str, list[str]] = {}
        paths: list[Pair] = []
        for subject in (*subjects, TOP):
            left, right = a.subjects.get(subject, {}), b.subjects.get(subject, {})
            paired = pair_names(left, right)
            names[subject] = list(paired) if subject != TOP else sorted(paired)
            pairs = map(paired.__getitem__, names[subject])
            paths += [(x and left[x], y and right[y]) for x, y in pairs]
        notes = _notes(names) if subjects else []
        subjects = subjects or [TOP]
        named = templates({subject: names[subject] for subject in subjects}).values()
        labels = row_labels([own.values() for own in named])
        files = sorted(set(labels.values()), key=lambda name: (name.count("/"), name))
        _check_size(a, b, files, subjects)
        index = {file: i for i, file in enumerate(files)}
        row = np.array([index[labels[template]] for own in named for template in own.values()])
        column = np.repeat(np.arange(len(subjects)), [len(own) for own in named])
        every_name = [name for own in names.values() for name in own]
        return cls(subjects, files, every_name, paths, row, column, notes)

    def subject_of(self, pair: int) -> str:
        return self.subjects[self.column[pair]] if pair < len(self.row) else TOP

    def file_of(self, pair: int) -> str:
        return self.files[self.row[pair]] if pair < len(self.row) else self.names[pair]

    def spread(self, per_pair: np.ndarray, fill: float) -> np.ndarray:
        """As files × subjects."""
        cells = np.full((len(self.files), len(self.subjects)), fill, per_pair.dtype)
        cells[self.row, self.column] = per_pair[: len(self.row)]
        return cells

    def order(
        self, findings: Findings, listed: Sequence[str] | None
    ) -> tuple[np.ndarray, str, list[str]]:
        """The files in creation order, where that order comes from, and notes."""
        stats = self.spread(findings.stats, np.nan)
        ordered, doubt = order_by_time(stats["times"], stats["sizes"])
        if listed is not None:
            chosen, notes = order_by_list([self.files[i] for i in ordered], listed, self.subjects)
            return ordered[chosen], "list", notes
        if not doubt:
            return ordered, "times", []
        note = (
            f"{doubt} The rows may not be in creation order, so first points of divergence and "
            "plans may be wrong. Give order=FILE, with a file name a line."
        )
        return ordered, "doubtful times", [note]

    def matrix(
        self, findings: Findings, comparison: Comparison, ordered: np.ndarray, is_sure: bool
    ) -> FileMatrix:
        values = np.zeros(len(self.paths))
        states = np.full(len(self.paths), CellState.COMPUTED, np.int8)
        for pair, (state, difference, _) in findings.found.items():
            values[pair], states[pair] = comparison.value(difference), state
        values = self.spread(values, np.nan)[ordered]
        states = self.spread(states, CellState.NOT_COMPUTED)[ordered]
        if is_sure:  # a file that is missing before a later one was skipped, and is not pending
            missing = states == CellState.NOT_COMPUTED
            states[np.logical_or.accumulate(~missing[::-1])[::-1] & missing] = CellState.ABSENT
        values[states != CellState.COMPUTED] = np.nan
        files = tuple(self.files[i] for i in ordered)
        return FileMatrix(values, states, files, tuple(self.subjects))


def _notes(names: Mapping[str, Sequence[str]]) -> list[str]:
    notes = []
    if names[TOP]:
        notes.append(
            "Files that belong to no subject were compared too, but have no row in the matrix: "
            f"{listing(names[TOP])}."
        )
    if empty := [subject for subject, own in names.items() if not own and subject != TOP]:
        notes.append(f"These subjects have no file under either condition: {listing(empty)}.")
    return notes


def _check_size(a: Side, b: Side, files: Sequence[str], subjects: Sequence[str]) -> None:
    if not files:
        raise InputError(
            f"The subjects' folders in {a.label} and {b.label} hold no files to compare. "
            "Check the paths, and exclude=."
        )
    if len(files) * len(subjects) > MOST_CELLS:
        raise InputError(
            f"{count(len(files), 'file name')} × {count(len(subjects), 'subject')} is over the "
            f"limit of {MOST_CELLS:,} cells. If names hold dates or random parts, such as "
            f"'{files[len(files) // 2]}', leave them out with exclude=."
        )
