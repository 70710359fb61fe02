"""When a study has done enough: at a budget, at a goal, or at whichever comes first."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from retest.errors import InputError
from retest.reproducibility.predict.checks import as_ratio

_ROUNDING = 1e-10


@dataclass(frozen=True)
class Aim:
    ratio: float | None = None
    """The budget, as a share of the time of a full run."""
    detect: float | None = None
    """The goal: to find a change that affects this share of the subjects."""
    confidence: float = 0.95

    def __post_init__(self) -> None:
        if self.ratio is None and self.detect is None:
            raise InputError("Give a budget as ratio, a goal as detect, or both.")
        if self.ratio is not None:
            as_ratio(self.ratio)
        if self.detect is not None and not 0 < self.detect <= 1:
            raise InputError(
                "detect is the share of subjects that a change affects: above 0 and at most 1, "
                f"such as 0.1, not {self.detect:g}."
            )
        if not 0 < self.confidence < 1:
            raise InputError(
                f"confidence is above 0 and below 1, such as 0.95, not {self.confidence:g}."
            )

    def n_affected(self, n_subjects: int) -> int:
        """The fewest subjects that a change of the goal affects."""
        return max(1, ceil((self.detect or 0) * n_subjects - _ROUNDING))

    def n_needed(self, n_subjects: int) -> int:
        """The subjects to draw, so that one with such a change is among them with `confidence`."""
        undrawn = np.arange(n_subjects, 0, -1)
        missed = np.cumprod((1 - self.n_affected(n_subjects) / undrawn).clip(0))
        return int(np.argmax(missed <= 1 - self.confidence + _ROUNDING)) + 1
