"""Removing the mean of each site, batch or session."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from retest.interfaces import (
    MeasurementError,
    Measurements,
    NotApplicableError,
    Transform,
    by_columns,
    split_by,
)
from retest_plugins.transforms._scaling import centred


@dataclass(frozen=True)
class RemoveGroupMeans(Transform):
    """Each feature minus its mean in the measurement's group.

    The groups are `by` "strata" or "sessions"; "auto" takes the strata if there are any.
    """

    name: ClassVar[str] = "remove_group_means"
    accepts_disk: ClassVar[bool] = True

    by: Literal["auto", "strata", "sessions"] = "auto"

    def __post_init__(self) -> None:
        self.require(
            self.by in ("auto", "strata", "sessions"), "by", "'auto', 'strata' or 'sessions'"
        )

    def uses_sessions(self, about: Measurements) -> bool:
        return self.by == "sessions" or (self.by == "auto" and about.strata is None)

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        groups = about.sessions if self.uses_sessions(about) else about.strata
        if groups is None:
            wanted = "strata or sessions" if self.by == "auto" else self.by
            raise NotApplicableError(
                f"The transform '{self.name}' needs groups. Name the {wanted}."
            )
        members = split_by(np.unique_inverse(groups)[1])
        for rows in members:
            if len(rows) == 1:
                raise MeasurementError(
                    rows[0],
                    f"is alone in its group '{groups[rows[0]]}', so removing the group's mean "
                    "would leave nothing of it. Remove it, or use groups that items share.",
                )
        return by_columns(lambda columns: _centred_within(columns, members), X)


def _centred_within(X: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    result = np.empty(X.shape)
    for rows in members:
        result[rows] = centred(X[rows], axis=0)
    return result
