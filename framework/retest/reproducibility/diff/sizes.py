"""How large one file's difference is over all subjects, beside the differences between them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from retest.data.changes import KINDS, FileChange, Judged
from retest.data.difference import HIDDEN, Summary
from retest.data.file_matrix import CellState

MOST_SUBJECTS = 30
"""Those whose files are read for the gap between subjects."""
_ONE_SIDED = {CellState.ONLY_IN_A: "only in A", CellState.ONLY_IN_B: "only in B"}


def file_change(file: str, cells: Mapping[str, Judged | None]) -> FileChange:
    """On the file's own scale. `cells` has each subject with the file; None is for equal bytes."""
    differing = {subject: cell for subject, cell in cells.items() if cell and cell.kind != "same"}
    if not differing:
        return FileChange(file)
    kind = max((cell.kind for cell in differing.values()), key=KINDS.index)
    worst = {subject: cell for subject, cell in differing.items() if cell.kind == kind}
    in_doubt = all(cell.in_doubt for cell in worst.values())
    compared = {s: cell for s, cell in worst.items() if cell.finding.state == CellState.COMPUTED}
    beyond = [cell for cell in differing.values() if cell.kind == kind or cell.kind != "rounding"]
    largest = max(cell.size if cell.scale == "sd" else math.inf for cell in beyond)
    worst = compared or worst
    subject = max(worst, key=lambda subject: np.nan_to_num(worst[subject].size, nan=np.inf))
    state, difference, _ = worst[subject].finding
    glimpse = _ONE_SIDED.get(state) or difference.glimpse or difference.reason
    n_differing = sum(cell.finding.state != CellState.UNREADABLE for cell in differing.values())
    change = FileChange(
        file,
        kind,
        n_differing,
        math.nan,
        subject=subject,
        glimpse=glimpse,
        largest=largest,
        in_doubt=in_doubt,
    )

    sized = [cell for cell in worst.values() if cell.scale]
    scales = {cell.scale for cell in sized}
    if not sized:
        return change
    if scales == {"sd"}:
        size = math.hypot(*(cell.size for cell in sized)) / math.sqrt(len(cells))
        is_bound = any(cell.finding.difference.is_bound for cell in sized)
        over_values = max(sized, key=lambda cell: cell.size).finding.difference.over_values
        return change._replace(size=size, scale="sd", is_bound=is_bound, over_values=over_values)
    shares = (cell.finding.difference.share if cell.scale == "sd" else cell.size for cell in sized)
    return change._replace(
        size=sum(shares) / len(cells), scale="bytes" if scales == {"bytes"} else "share"
    )


def beside_subjects(
    change: FileChange, cells: Mapping[str, Judged | None], summaries: Sequence[Summary]
) -> FileChange:
    """On the scale of the gap between subjects, if the file has one shape for all of them."""
    compared = [c for c in cells.values() if not c or c.finding.state == CellState.COMPUTED]
    differences = [cell.finding.difference for cell in compared if cell and cell.kind != "same"]
    layouts = {summary.layout for summary in summaries}
    if len(summaries) < 2 or len(layouts) > 1 or "" in layouts:
        return change
    # The mean of the squared gaps of all pairs is twice the variance.
    variance = np.var([summary.sketch for summary in summaries], axis=0, ddof=1).sum()
    between = math.sqrt(2 * variance / summaries[0].n_numbers)
    gap = math.hypot(*(difference.rms for difference in differences)) / math.sqrt(len(compared))
    # A change in one column of small numbers, or in an affine, is lost among the file's others.
    sd = max(difference.sd for difference in differences)
    if change.over_values or change.size * sd > HIDDEN * gap:
        return change
    are_equal = len({summary.sketch for summary in summaries}) == 1
    if are_equal or not (0 < between < math.inf and gap > 0):
        return change
    return change._replace(size=gap / between, scale="subjects", gap=gap, between_subjects=between)
