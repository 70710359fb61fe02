"""From two output trees to a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from retest.data.difference import Finding
from retest.data.file_matrix import CellState, FileMatrix
from retest.errors import InputError
from retest.reproducibility.diff.comparing import Comparison, Pair, compare_in_parallel
from retest.reproducibility.diff.listing import Listing, list_files, pair_names
from retest.reproducibility.diff.naming import row_labels, templates
from retest.reproducibility.diff.ordering import order_by_list, order_by_time
from retest.reproducibility.predict.checks import MOST_CELLS
from retest.results.diff import TreeDiff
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
            if not found.problems:
                continue
            for index, (name, own) in enumerate(paired.items(), start):
                file = own[side] or name
                if cause := found.problem(file):
                    self.refused[index] = Finding.unreadable(f"{folder}/{file}: {cause}")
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

    Parameters
    ----------
    a, b, comparison
        The two conditions' folders, and what counts as a difference: `Comparison(atol=1e-6)`.
    order, workers
        The file names in creation order, by default from their times; the number of processes.

    Returns
    -------
    TreeDiff
        `.matrix` has a row per file and a column per subject, and `.differences()` the reasons.

    Examples
    --------
    >>> for side in "ab":
    ...     Path(side, "sub-1").mkdir(parents=True)
    ...     _ = Path(side, "sub-1", "volume.txt").write_text(side)
    >>> diff_trees("a", "b").matrix.values.tolist()
    [[1.0]]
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
    stats = np.full((len(files), len(subjects)), np.nan, findings.stats.dtype)
    stats[row, column] = findings.stats[: len(row)]  # the top level's pairs come last
    ordered, doubt = order_by_time(stats["times"], stats["sizes"])
    source = "doubtful times" if doubt else "times"
    if order is not None:
        chosen, unmatched = order_by_list([files[i] for i in ordered], order, subjects)
        ordered, doubt, source = ordered[chosen], None, "list"
        notes += unmatched
    if doubt:
        notes.append(
            f"{doubt} The rows may not be in creation order, so first points of divergence and "
            "plans may be wrong. Give order=FILE, with a file name a line."
        )
    if linked := int(findings.stats["linked"].sum()):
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
    for i in sorted((i for i in found if i < len(row)), key=lambda i: (row[i], column[i])):
        values[row[i], column[i]] = comparison.value(found[i].difference)
        states[row[i], column[i]] = found[i].state
        details.append((files[row[i]], subjects[column[i]], found[i]))
    values[states != CellState.COMPUTED] = np.nan
    outside = sorted(i for i in found if i >= len(row))
    details += [(work.names[TOP][i - len(row)], TOP, found[i]) for i in outside]
    matrix = FileMatrix(values, states, tuple(files), tuple(subjects), tuple(notes))
    ignored = comparison.ignored({*files, *(file for file, *_ in details)})
    return TreeDiff(matrix, details, comparison.settings, ignored, (str(a), str(b)), source)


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
    in_a, in_b = held
    if any(held) and not in_a & in_b:
        first, second = (listing(sorted(own), 3) or "no folder" for own in held)
        raise InputError(
            f"{roots[0]} and {roots[1]} share no subject: the first has {first}, the second "
            f"{second}. Each needs a folder per subject."
        )
    work, excluded = Pairs(), {name for top in tops for name in top.excluded}
    for subject in sorted(in_a | in_b, key=lambda name: (natural_order(name), name)):
        folders = [root / subject for root in roots]
        listings = [
            list_files(folder, exclude, subject) if subject in own else Listing()
            for folder, own in zip(folders, held, strict=True)
        ]
        work.add(subject, folders, listings)
        excluded.update(f"{subject}/{name}" for found in listings for name in found.excluded)
    empty = [subject for subject, names in work.names.items() if not names]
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
