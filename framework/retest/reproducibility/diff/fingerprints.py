"""Describing files one at a time, and comparing two descriptions."""

import hashlib
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from retest.data.difference import HIDDEN, Difference, Finding, Summary
from retest.data.file_matrix import CellState
from retest.data.manifest import Fingerprint
from retest.reproducibility.diff.comparing import Comparison
from retest.utils.processes import on_workers
from retest.utils.progress import progress
from retest.utils.text import count

Wanted = tuple[str, str]
"""A file's name in its tree, and a SHA-256 which, if it is the file's, spares the summary."""
_NEARLY = 1.1


def fingerprints(
    comparison: Comparison, root: Path, wanted: Sequence[Wanted], workers: int
) -> list[Fingerprint]:
    comparison.by_suffix  # noqa: B018  (found once, before the workers start)
    found = on_workers(partial(_fingerprint, comparison, root), wanted, workers, fork=True)
    return list(progress(found, "Reading", len(wanted)))


def compare_fingerprints(a: Fingerprint, b: Fingerprint, by_content: bool) -> Finding | None:
    """None if the bytes are equal and sound. A size is an estimate, and is never rounding."""
    if (problem := a.problem or b.problem) and (by_content or not (a.sha256 and b.sha256)):
        return Finding.unreadable(problem, a.comparator)
    if a.sha256 == b.sha256 and (a.stands_alone or not by_content):
        return None
    if not by_content:
        return Finding(CellState.COMPUTED, Difference.mismatch("bytes"), "bytes")
    unread = [s.as_bytes for s in (a.summary, b.summary) if not (s.n_records or s.n_numbers)]
    if len(unread) == 1 and unread[0]:
        return Finding.unreadable(f"only one side's content is known: {unread[0]}", a.comparator)
    return Finding(CellState.COMPUTED, _estimate(a.summary, b.summary), a.comparator)


def _fingerprint(comparison: Comparison, root: Path, wanted: Wanted) -> Fingerprint:
    name, known = wanted
    path, found = root / name, Fingerprint()
    comparator = comparison.comparator_for(name)
    criteria = comparison.criteria_for(f"{root}/{name}", [str(root)])
    try:
        status = path.stat()
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        found = Fingerprint(status.st_size, status.st_mtime, sha256, comparator.name)
        if comparison.level == "bytes":
            return found
        found = found._replace(stands_alone=comparator.stands_alone(path))
        if sha256 == known and found.stands_alone:
            return found
        return found._replace(summary=comparator.summarize(path, criteria))
    except Exception as error:
        return found._replace(problem=f"{path}: {str(error) or type(error).__name__}")


def _estimate(a: Summary, b: Summary) -> Difference:
    as_bytes = a.as_bytes or b.as_bytes
    if a.digest == b.digest:
        return Difference(as_bytes=as_bytes)
    gap = a.gap(b)
    if not 0 < gap < math.inf or a.rest != b.rest:
        glimpse = ""
        if a.n_records != b.n_records:
            glimpse = f"{count(a.n_records, 'record')} → {b.n_records:,}"
        return Difference(1, 1, math.inf, math.inf, "digest", glimpse=glimpse, as_bytes=as_bytes)
    root_n = math.sqrt(a.n_numbers)
    # A sketch does not say where a gap is, so all of it may be in the steadiest column.
    steadiest = min(a.least_spread, b.least_spread)
    is_bound, relative = a.sd * root_n > _NEARLY * steadiest, gap * root_n / steadiest
    if relative > 0.5:  # that column may be constant on the other side
        is_bound, relative = True, 2 * relative
    over_values = math.dist(a.log_sketch, b.log_sketch) * math.sqrt(2 / a.shortest)
    if is_hidden := over_values > HIDDEN * gap * root_n / steadiest:
        is_bound, relative = True, over_values
    return Difference(
        a.n_numbers,  # any of them may differ
        a.n_numbers,
        gap,
        gap * root_n,
        "digest",
        n_numbers=a.n_numbers,
        gap_norm=gap * root_n,
        spread_norm=a.sd * root_n,
        relative=relative,
        is_bound=is_bound,
        over_values=is_hidden,
        glimpse=f"RMS gap of about {gap:.2g}",
        as_bytes=as_bytes,
    )
