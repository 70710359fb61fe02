"""From two output trees to a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from retest.data.file_matrix import CellState, FileMatrix
from retest.errors import InputError
from retest.reproducibility.diff.comparing import (
    Comparison,
    Finding,
    Pair,
    compare_in_parallel,
    unreadable,
)
from retest.reproducibility.diff.listing import Listing, list_files, pair_names
from retest.reproducibility.diff.naming import row_labels, templates
from retest.reproducibility.diff.ordering import order_by_list, order_by_time
from retest.reproducibility.diff.result import TreeDiff
from retest.reproducibility.predict.checks import MOST_CELLS
from retest.utils.cores import available_cores
from retest.utils.text import count, listing, natural_order

TOP = "(top level)"


@dataclass
class Pairs:
    """The pairs to compare, a subject after another."""

    names: dict[str, list[str]] = field(default_factory=dict)
    paths: list[Pair] = field(default_factory=list)
    refused: dict[int, Finding] = field(default_factory=dict)

    def add(self, subject: str, folders: Sequence[Path], listings: Sequence[Listing]) -> None:
        paired = pair_names(listings[0].files, listings[1].files)
        self.names[subject] = list(paired)
        left, right = (f"{folder}/" for folder in folders)
        start = len(self.paths)
        self.paths += [(a and left + a, b and right + b) for a, b in paired.values()]
        for side, (folder, found) in enumerate(zip(folders, listings, strict=True)):
            for index, (name, own) in enumerate(paired.items() if found.problems else (), start):
                if cause := found.problem(own[side] or name):
                    self.refused[index] = unreadable(f"{folder}/{own[side] or name}: {cause}")
                    self.paths[index] = None, None


def diff_trees(
    a: str | PathLike[str],
    b: str | PathLike[str],
    comparison: Comparison | None = None,
    *,
    order: Sequence[str] | None = None,
    workers: int | None = None,
) -> TreeDiff:
    """Compare two folders that each hold a folder per subject.

    Rows follow `order`, a list of file names, or else the files' modification times.
    """
    comparison, roots = comparison or Comparison(), (Path(a), Path(b))
    workers = available_cores() if workers is None else workers
    if workers < 1:
        raise InputError(f"workers must be 1 or more, not {workers}.")
    work, notes = _gather(roots, comparison.exclude)
    subjects = [subject for subject in work.names if subject != TOP] or [TOP]
    named = templates({subject: work.names[subject] for subject in subjects}).values()
    labels = row_labels([own.values() for own in named])
    files = sorted(set(labels.values()), key=lambda name: (name.count("/"), name))
    _check_size(roots, files, subjects)
    findings = compare_in_parallel(comparison, work.paths, workers)
    found = findings.found | work.refused

    index = {file: i for i, file in enumerate(files)}
    row = np.array([index[labels[template]] for own in named for template in own.values()])
    column = np.repeat(np.arange(len(subjects)), [len(own) for own in named])
    stats = np.full((4, len(files), len(subjects)), np.nan)
    stats[:, row, column] = findings.stats[: len(row), :4].T
    ordered, doubt = order_by_time(stats[:2], stats[2:])
    if order is not None:
        chosen, unmatched = order_by_list([files[i] for i in ordered], order, subjects)
        ordered, doubt = ordered[chosen], None
        notes += unmatched
    if doubt:
        notes.append(
            f"{doubt} The rows may not be in creation order, so first points of divergence and "
            "plans may be wrong. Give order=FILE, with a file name a line."
        )
    if linked := int(findings.stats[:, 4].sum()):
        notes.append(f"In {count(linked, 'pair')}, both sides are links to one and the same file.")

    row = np.argsort(ordered)[row]
    files = [files[i] for i in ordered]
    values = np.full((len(files), len(subjects)), np.nan)
    states = np.full(values.shape, CellState.NOT_COMPUTED, np.int8)
    values[row, column], states[row, column] = 0, CellState.COMPUTED
    if not doubt:  # a file that is missing before a later one was skipped, and is not pending
        passed = np.logical_or.accumulate(values[::-1] == 0)[::-1]
        states[passed & np.isnan(values)] = CellState.ABSENT
    details = []
    for i in sorted(found, key=lambda i: (row[i], column[i]) if i < len(row) else (len(files), i)):
        finding = found[i]
        if i >= len(row):
            details.append((work.names[TOP][i - len(row)], TOP, finding))
            continue
        computed = finding.state == CellState.COMPUTED
        values[row[i], column[i]] = comparison.value(finding.difference) if computed else np.nan
        states[row[i], column[i]] = finding.state
        details.append((files[row[i]], subjects[column[i]], finding))
    matrix = FileMatrix(values, states, tuple(files), tuple(subjects), tuple(notes))
    source = "list" if order is not None else "doubtful times" if doubt else "times"
    return TreeDiff(matrix, tuple(details), comparison, (str(a), str(b)), source)


def _gather(roots: tuple[Path, Path], exclude: Sequence[str]) -> tuple[Pairs, list[str]]:
    tops = [_top_level(root, exclude) for root in roots]
    a, b = (root.resolve() for root in roots)
    if a.is_relative_to(b) or b.is_relative_to(a):
        raise InputError(
            f"{roots[0]} and {roots[1]} are one folder, or one holds the other. "
            "Give the output folders of the two conditions."
        )
    hidden = sorted({name for top in tops for name in top.folders if name.startswith(".")})
    held = [set(top.folders).difference(hidden) for top in tops]
    if any(held) and not held[0] & held[1]:
        raise InputError(
            f"{roots[0]} and {roots[1]} share no subject: the first has "
            f"{listing(sorted(held[0]), 3) or 'no folder'}, the second "
            f"{listing(sorted(held[1]), 3) or 'no folder'}. Each needs a folder per subject."
        )
    work, excluded, empty = Pairs(), {name for top in tops for name in top.excluded}, []
    for subject in sorted(held[0] | held[1], key=lambda name: (natural_order(name), name)):
        folders = [root / subject for root in roots]
        listings = [
            list_files(folder, exclude, subject) if subject in own else Listing()
            for folder, own in zip(folders, held, strict=True)
        ]
        work.add(subject, folders, listings)
        excluded.update(f"{subject}/{name}" for found in listings for name in found.excluded)
        if not work.names[subject]:
            empty.append(subject)
    work.add(TOP, roots, tops)

    notes = []
    if any(held) and work.names[TOP]:
        notes.append(
            "Files outside the subjects' folders were compared too, but have no row in the "
            f"matrix: {listing(sorted(work.names[TOP]))}."
        )
    if hidden:
        notes.append(f"Hidden folders are not subjects, and were left out: {listing(hidden)}.")
    if excluded:
        notes.append(f"exclude= left out {listing(sorted(excluded), 5)}.")
    if empty:
        notes.append(f"These subjects have no file under either condition: {listing(empty)}.")
    return work, notes


def _top_level(root: Path, exclude: Sequence[str]) -> Listing:
    if not root.is_dir():
        fault = "is not a folder" if root.exists() else "does not exist"
        raise InputError(f"{root} {fault}. Give a folder that holds a folder per subject.")
    top = list_files(root, exclude, deep=False)
    if cause := top.problems.get("/"):
        raise InputError(f"{root}: {cause}. Check its permissions.")
    if not (top.files or top.folders):
        raise InputError(f"{root} holds no files to compare. Check the path, and exclude=.")
    return top


def _check_size(roots: tuple[Path, Path], files: Sequence[str], subjects: Sequence[str]) -> None:
    if not files:
        raise InputError(
            f"The subjects' folders in {roots[0]} and {roots[1]} hold no files to compare. "
            "Check the paths, and exclude=."
        )
    if len(files) * len(subjects) > MOST_CELLS:
        raise InputError(
            f"{count(len(files), 'file name')} × {count(len(subjects), 'subject')} is over the "
            f"limit of {MOST_CELLS:,} cells. If names hold dates or random parts, such as "
            f"'{files[len(files) // 2]}', leave them out with exclude=."
        )
