"""Telling rounding, noise and change apart, for one file over its subjects."""

import math
from collections.abc import Sequence

import numpy as np

from retest.data.changes import Judged, Kind, Scale
from retest.data.difference import Difference, Finding
from retest.data.file_matrix import CellState

Control = Sequence[Difference | None]
"""How each subject's file differs between one condition and the control run. None if unknown."""

_TIMES, _TIMES_IF_FEW = 2.0, 3.0
"""Noise is at most this many times the largest in the control. Few values vary more."""
_LEVEL = 0.003  # of each test, for up to three measures and two conditions
_FEW_VALUES, _ERRATIC_VALUES = 5, 20


def judge(
    findings: Sequence[Finding | None], controls: Sequence[Control] = ()
) -> list[Judged | None]:
    """A finding per subject, with None for equal bytes, and a control per condition.

    The control run may repeat any condition, so noise must be noise beside each of them.
    """
    differences = [_difference(finding) for finding in findings]
    is_noise, could_be = np.full((2, len(findings)), bool(controls))
    is_few = np.array([d is not None and d.n_different <= _ERRATIC_VALUES for d in differences])
    for control in controls:
        is_noise &= _within_noise(differences, control, np.where(is_few, _TIMES_IF_FEW, _TIMES))
        reach = np.where(is_few, _reach_of_noise(control), _TIMES_IF_FEW)
        could_be &= _within_noise(differences, control, reach)
    judged: list[Judged | None] = []
    for finding, noise, possibly in zip(findings, is_noise, could_be, strict=True):
        if finding is None:
            judged.append(None)
        else:
            kind = _kind(finding, noise)
            in_doubt = kind != _kind(finding, possibly)
            judged.append(Judged(finding, kind, *_size(finding), in_doubt))
    return judged


def may_be_noise(finding: Finding | None) -> bool:
    """Whether a control run could change its kind."""
    return bool(finding and finding.difference and not finding.difference.rounding)


def control_differences(findings: Sequence[Finding | None]) -> Control:
    return [_difference(finding) for finding in findings]


def _difference(finding: Finding | None) -> Difference | None:
    if finding is None:
        return Difference()
    return finding.difference if finding.state == CellState.COMPUTED else None


def _kind(finding: Finding, is_noise: bool) -> Kind:
    if finding.state != CellState.COMPUTED:
        return "changed"
    if not finding.difference:
        return "same"
    if finding.difference.rounding:
        return "rounding"
    return "noise" if is_noise and _is_measured(finding.difference) else "changed"


def _is_measured(difference: Difference) -> bool:
    """False if all that is known is that the files differ, as with two shapes."""
    return difference.n_values > 1 or difference.n_changed > 0 or difference.max_abs < math.inf


def _size(finding: Finding) -> tuple[float, Scale]:
    difference = finding.difference
    if finding.state == CellState.UNREADABLE or (difference and not _is_measured(difference)):
        return math.nan, ""
    if finding.state != CellState.COMPUTED:
        return 1.0, "share"
    if not difference:
        return 0.0, ""
    if difference.relative and difference.max_abs < math.inf:
        return difference.relative, "sd"
    return difference.share, "bytes" if difference.as_bytes else "share"


def _reach_of_noise(control: Control) -> float:
    """One value's gap is over c times the largest of k others with a chance of about 1 / c^k."""
    n_known = max(sum(difference is not None for difference in control), 1)
    return max((25 * len(control)) ** (1 / n_known), _TIMES_IF_FEW)


def _within_noise(
    differences: Sequence[Difference | None], control: Control, times: np.ndarray
) -> np.ndarray:
    """For each subject, whether its difference is one that the control's could be."""
    known = [difference for difference in control if difference is not None]
    if not known:
        return np.zeros(len(differences), bool)
    sizes, noise = _measures(differences), _measures(control)
    # Noise may be the same for all subjects, or grow with the SD of each one's values.
    within = np.zeros(len(differences), bool)
    for own, its_noise in zip(_scaled(sizes, differences), _scaled(noise, control), strict=True):
        within |= (own <= times[:, None] * np.nanmax(its_noise, axis=0)).all(axis=1)
    for own, its_noise in zip(sizes.T, noise.T, strict=True):
        if _is_steadily_larger(own, its_noise):
            within &= own <= its_noise
    # Noise in a fixed set of values, such as a running time, must not cover one value more.
    counts = {_n_beyond_rounding(difference) for difference in known}
    if len(counts) == 1 and (len(known) >= 3 or max(counts) <= _FEW_VALUES):
        within &= [d is not None and _n_beyond_rounding(d) <= max(counts) for d in differences]
    return within


def _measures(differences: Sequence[Difference | None]) -> np.ndarray:
    """A row each: the RMS gap, that of the worst column, the share, and 1 if words differ."""
    rows = np.full((len(differences), 4), np.nan)
    for row, difference in zip(rows, differences, strict=True):
        if difference is not None:
            has_words = difference.max_abs == math.inf
            n_values = max(difference.n_values, 1)
            gap = 0.0 if has_words else difference.norm / math.sqrt(n_values)
            share = _n_beyond_rounding(difference) / n_values
            row[:] = (
                difference.rms if difference.n_numbers else gap,
                difference.relative,
                share,
                has_words,
            )
    return rows


def _scaled(
    measures: np.ndarray, differences: Sequence[Difference | None]
) -> tuple[np.ndarray, np.ndarray]:
    """With both gaps in the file's units, and with both in its SDs."""
    sds = np.array([d.sd if d is not None and d.sd > 0 else 1.0 for d in differences])
    in_units, in_sds = measures.copy(), measures.copy()
    in_units[:, 1] *= sds
    in_sds[:, 0] /= sds
    return in_units, in_sds


def _n_beyond_rounding(difference: Difference) -> int:
    return difference.n_different - difference.n_rounding


def _is_steadily_larger(sizes: np.ndarray, noise: np.ndarray) -> bool:
    """A one-sided t-test. If the runs are exchangeable, each contrast is symmetric about 0."""
    from scipy.special import stdtrit

    seen = sizes + noise > 0
    contrasts = (sizes[seen] - noise[seen]) / (sizes[seen] + noise[seen])
    if (n := len(contrasts)) < 3:
        return False
    return contrasts.mean() > stdtrit(n - 1, 1 - _LEVEL) * contrasts.std(ddof=1) / math.sqrt(n)
