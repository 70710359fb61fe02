"""The kinds and sizes of what a study observed. Its pairs of files are not compared again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retest.reproducibility.diff.comparing import STATS, Findings, Pair
from retest.reproducibility.diff.grid import Grid
from retest.reproducibility.diff.listing import Listing, pair_names
from retest.reproducibility.diff.session import Session, check_rules
from retest.reproducibility.diff.sides import Side
from retest.reproducibility.diff.weighing import Weighing
from retest.reproducibility.execute.control import ControlState
from retest.reproducibility.execute.rounds import Study
from retest.reproducibility.execute.state import SIDES, SubjectState
from retest.results.execute import Execution
from retest.results.gate import Gate
from retest.results.tree_diff import TreeDiff


def weigh(study: Study, execution: Execution, controls: Sequence[ControlState]) -> TreeDiff:
    """As `diff_trees` would give it, if the trees held the observed cells alone."""
    matrix, states = execution.matrix, list(study.states.values())
    a, b = (_side(execution.conditions[side], states, side) for side in SIDES)
    control = _side("control", controls, 0) if controls else None
    grid, findings = _cells(study, execution, a, b)
    weighing = Weighing(Session(study.comparison, (a, b), control), a, b, grid, findings)
    changes = weighing.changes(matrix.files)
    pairs = sorted(findings.found, key=lambda pair: (grid.row[pair], pair))
    return TreeDiff(
        replace(matrix, notes=(*matrix.notes, *check_rules(study.comparison, (a, b)))),
        [(grid.file_of(pair), grid.subject_of(pair), findings.found[pair]) for pair in pairs],
        execution.settings,
        execution.ignored,
        execution.conditions,
        order="times",
        judged=[weighing.judged[pair] for pair in pairs],
        changes=changes,
        empty=grid.spread(findings.stats["sizes"].sum(axis=1) == 0, False) & (matrix.values == 0),
        maps=weighing.maps(changes),
        control=control.label if control else None,
        is_estimated=False,
        gate=Gate(),
        is_whole=False,
    )


def _side(label: str, states: Sequence[SubjectState], side: int) -> Side:
    """The complete files of the runs that ended well."""
    subjects = {}
    for state in states:
        if run := state.run(side):
            folder = state.out(side).name
            subjects[state.subject] = {name: f"{folder}/{name}" for name in run.complete_files}
    paths = [path for own in subjects.values() for path in own.values()]
    return Side(label, states[0].out(side).parent, Listing(paths), subjects=subjects)


def _cells(study: Study, execution: Execution, a: Side, b: Side) -> tuple[Grid, Findings]:
    matrix, evidence = execution.matrix, study.evidence
    rows = {file: row for row, file in enumerate(matrix.files)}
    names, places, sizes, found = list[str](), [], [], {}
    paths: list[Pair] = []
    for column, subject in enumerate(matrix.subjects):
        seen = study.states[subject].observation()
        if not seen or seen.comparison != execution.settings:
            continue
        observed, named = evidence.observed(seen), evidence.templates(subject)
        left, right = (side.subjects.get(subject, {}) for side in (a, b))
        pairs = pair_names(left, right)
        for name, finding in seen.findings.items():
            if (file := evidence.labels.get(named.get(name, ""), "")) not in observed:
                continue
            if finding:
                found[len(names)] = finding
            x, y = pairs.get(name, (None, None))
            entries = (run.entries.get(name) for run in seen.runs)
            names.append(name)
            paths.append((x and left[x], y and right[y]))
            places.append((rows[file], column))
            sizes.append([entry.stamp.size if entry and entry.stamp else 0 for entry in entries])
    stats = np.zeros(len(names), STATS)
    stats["sizes"] = sizes
    in_row, in_column = np.transpose(places)
    grid = Grid(matrix.subjects, matrix.files, names, paths, in_row, in_column, notes=())
    return grid, Findings(found, stats)
