"""From the output trees of two or more conditions to what changed between them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from retest.errors import InputError
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.diff.grid import Grid
from retest.reproducibility.diff.session import Session
from retest.reproducibility.diff.sides import Location, Side
from retest.reproducibility.diff.weighing import Weighing
from retest.results.conditions import ConditionsDiff
from retest.results.gate import Gate
from retest.results.tree_diff import TreeDiff
from retest.utils.text import count

MOST_CONDITIONS = 20


def diff_trees(
    a: Location,
    b: Location,
    comparison: Comparison | None = None,
    *,
    control: Location | None = None,
    layout: str | None = None,
    gate: Gate | None = None,
    order: Sequence[str] | None = None,
    workers: int | None = None,
    only: Mapping[str, Collection[str]] | None = None,
) -> TreeDiff:
    """Compare the outputs of two conditions.

    Parameters
    ----------
    a, b, comparison
        Two folders, files or snapshots, and what counts as a difference: `Comparison(atol=1e-6)`.
    control
        A second run of either condition, which tells noise from change.
    layout
        Where the subjects are, as in '{step}/{subject}.*'. By default, each has a top folder.
    gate
        What makes the exit status 1. By default, any difference.
    order, workers
        The file names in creation order, by default from their times; the number of processes.
    only
        The subjects to look at, each with the names of its files. Other cells are not computed.

    Returns
    -------
    TreeDiff
        `.files()` has each file's kind and size, the largest first. `.matrix` has a row per file
        and a column per subject, and `.differences()` the reasons.

    Examples
    --------
    >>> from pathlib import Path
    >>> for side in "ab":
    ...     Path(side, "sub-1").mkdir(parents=True)
    ...     _ = Path(side, "sub-1", "volume.txt").write_text(side)
    >>> found = diff_trees("a", "b")
    >>> found.files()[["file", "kind"]].values.tolist(), found.matrix.values.tolist()
    ([['volume.txt', 'changed']], [[1.0]])
    """
    session = Session.open([a, b], control, comparison or Comparison(), layout, workers)
    first, second = session.conditions
    if only is not None:
        first.keep_only(only)
        second.keep_only(only)
    return _diff(session, first, second, gate or Gate(), order, is_whole=only is None)


def diff_conditions(
    conditions: Sequence[Location],
    comparison: Comparison | None = None,
    *,
    control: Location | None = None,
    layout: str | None = None,
    gate: Gate | None = None,
    order: Sequence[str] | None = None,
    workers: int | None = None,
) -> ConditionsDiff:
    """Compare every pair of several conditions, and group those that agree.

    Parameters
    ----------
    conditions
        Folders, files or snapshots.
    comparison, control, layout, gate, order, workers
        As in `diff_trees`.

    Returns
    -------
    ConditionsDiff
        `.pairs` has a `TreeDiff` for each two positions, and `.groups()` those that agree.

    Examples
    --------
    >>> from pathlib import Path
    >>> for side, text in {"a": "old", "b": "new", "c": "old"}.items():
    ...     _ = Path(f"{side}.txt").write_text(text)
    >>> diff_conditions(["a.txt", "b.txt", "c.txt"]).groups()
    [['a.txt', 'c.txt'], ['b.txt']]
    """
    if not 2 <= len(conditions) <= MOST_CONDITIONS:
        raise InputError(
            f"Give from 2 to {MOST_CONDITIONS} folders, files or snapshots to compare, not "
            f"{len(conditions)}: A B [C ...]."
        )
    session = Session.open(conditions, control, comparison or Comparison(), layout, workers)
    pairs = {
        (i, j): _diff(session, a, b, gate or Gate(), order)
        for (i, a), (j, b) in combinations(enumerate(session.conditions), 2)
    }
    return ConditionsDiff([side.label for side in session.conditions], pairs)


def _diff(
    session: Session,
    a: Side,
    b: Side,
    gate: Gate,
    order: Sequence[str] | None,
    is_whole: bool = True,
) -> TreeDiff:
    comparison, grid = session.comparison, Grid.of(a, b)
    findings = session.compare(a, b, grid.paths)
    ordered, source, notes = grid.order(findings, order)
    if linked := int(findings.stats["linked"].sum()):
        notes.append(f"In {count(linked, 'pair')}, both sides are links to one and the same file.")
    matrix = grid.matrix(
        findings, comparison, ordered, is_sure=is_whole and source != "doubtful times"
    )

    weighing = Weighing(session, a, b, grid, findings)
    changes = weighing.changes(matrix.files)
    place, n_inside = ordered.argsort(), len(grid.row)
    pairs = sorted(findings.found, key=lambda p: (place[grid.row[p]] if p < n_inside else p, p))
    sizes = grid.spread(findings.stats, np.nan)["sizes"][ordered]
    return TreeDiff(
        replace(matrix, notes=(*session.notes, *grid.notes, *notes, *weighing.notes())),
        [(grid.file_of(pair), grid.subject_of(pair), findings.found[pair]) for pair in pairs],
        comparison.settings,
        comparison.ignored(change.file for change in changes),
        (a.label, b.label),
        order=source,
        judged=[weighing.judged[pair] for pair in pairs],
        changes=changes,
        empty=(sizes.sum(axis=2) == 0) & (matrix.values == 0),
        maps=weighing.maps(changes),
        control=session.control.label if session.control else None,
        is_estimated=bool(a.saved or b.saved),
        gate=gate,
        is_whole=is_whole,
    )
