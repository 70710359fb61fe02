"""What kind of difference a file shows, and how much it matters."""

import math
import re
from typing import Literal, NamedTuple, get_args

from retest.data.difference import Finding

Kind = Literal["same", "rounding", "noise", "changed"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""From the least to the most serious."""
Scale = Literal["subjects", "sd", "share", "bytes", ""]
"""A size is an RMS gap over that between subjects or over the file's own SD, or else the share of
records or of bytes that differ. Empty where there is no size."""
TOP = "(top level)"
"""Stands for the subject of files that have none."""
TINY = 3e-4
"""A size that rounding in single precision could explain."""

# Nextflow keeps its traces and reports in pipeline_info.
_LOG = re.compile(
    r"(?i)(^|/)(logs?|pipeline_info)/|(\.(log|err)|(^|[/.])std(err|out))(\.txt)?(\.gz)?$"
)


def is_log(name: str) -> bool:
    """Logs differ in every run, so a change in one is told after those of other files."""
    return _LOG.search(name) is not None


class Judged(NamedTuple):
    """One subject's pair of files, whose bytes are not equal or which is damaged."""

    finding: Finding
    kind: Kind
    size: float
    scale: Scale
    in_doubt: bool = False
    """Whether a larger control run might show it to be noise, or a snapshot's tree rounding."""


class FileChange(NamedTuple):
    """One file, over all subjects."""

    file: str
    kind: Kind = "same"
    """The most serious among the subjects."""
    n_differing: int = 0
    size: float = 0.0
    scale: Scale = ""
    gap: float = math.nan
    """The RMS gap between the conditions, where the scale is 'subjects'."""
    between_subjects: float = math.nan
    subject: str = ""
    """The one with the largest difference, which the glimpse shows."""
    glimpse: str = ""
    largest: float = 0.0
    """The largest RMS gap over the SD of any subject's array or column. Infinite if more than
    numbers differ."""
    in_doubt: bool = False
    """As in `Judged`, for every subject in which it changed."""
    is_bound: bool = False
    """Whether the size is only the most that it can be."""
    over_values: bool = False
    """As in `Difference`, for the subject with the largest size."""

    @property
    def rank(self) -> tuple[int, bool, bool, bool, float]:
        """A sort key: by kind, with logs, doubts and bare bytes last, and then by size."""
        size = math.inf if math.isnan(self.size) else -self.size
        is_aside = self.kind != "same" and is_log(self.file)
        return -KINDS.index(self.kind), is_aside, self.in_doubt, self.scale == "bytes", size
