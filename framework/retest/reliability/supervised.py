"""A transform that learns from the item labels is judged only on items that it has not seen.

The items are split once. Under cross-validation, each fold would teach the fits of the others, so
the folds' scores would be correlated and neither permutations nor the jackknife would be valid.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from retest.errors import NotApplicableError
from retest.interfaces import Measurements, Transform, stored
from retest.utils.text import natural_order

FEWEST_UNITS = 6
UNSEEN_HALF = (
    "A transform learns from the item labels, so half of the items served only for fitting, and "
    "all figures are of the other half. A fit to all the items may do better."
)


def unseen_half(data: Measurements, change: Transform) -> tuple[Measurements, Transform]:
    """The measurements of half of the items, and the transform as fitted to the other half."""
    teaches = _teachers(data)
    fit_rows, rows = np.flatnonzero(teaches), np.flatnonzero(~teaches)
    with data.locating():
        changed = change.transformed(data, fit_rows).take(rows)
    notes = [UNSEEN_HALF]
    if not stored(changed.values).any():
        notes.append(f"The transform '{change.label}' left no feature that varies.")
    fitted = _Applied(changed, change, change.uses_sessions(data))
    return data.take(rows).noted(*notes), fitted


@dataclass(frozen=True)
class Bystander(Transform):
    """Changes nothing, but has a pipeline scored on the same items as a supervised rival."""

    name: ClassVar[str] = "unseen items"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    @property
    def is_supervised(self) -> bool:
        return True

    def __call__(self, X: Any, about: Measurements) -> Any:
        return X


@dataclass(frozen=True, eq=False)
class _Applied(Transform):
    """A transform's result, on the measurements that come with it."""

    name: ClassVar[str] = "applied"

    result: Measurements
    original: Transform
    used_sessions: bool

    @property
    def label(self) -> str:
        return self.original.label

    def __call__(self, X: Any, about: Measurements) -> Any:
        return self.result.values

    def uses_sessions(self, about: Measurements) -> bool:
        return self.used_sessions

    def transformed(self, data: Measurements, fit_rows: np.ndarray | None = None) -> Measurements:
        return replace(data, values=self.result.values, space=self.result.space)


def _teachers(data: Measurements) -> np.ndarray:
    """A mask of the rows to fit to. Units are dealt by name, evenly by stratum and by repeats."""
    units = (data.items if data.clusters is None else data.clusters).astype(str)
    names, first, codes, sizes = np.unique_all(units)
    if (n_repeated := np.count_nonzero(sizes > 1)) < FEWEST_UNITS:
        raise NotApplicableError(
            "A transform that learns from the item labels is fitted to half of the "
            f"items and scored on the others. That needs {FEWEST_UNITS} unrelated items with "
            f"repeats, and there are {n_repeated}."
        )
    by_name = sorted(range(len(names)), key=lambda unit: natural_order(str(names[unit])))
    order = np.random.default_rng(0).permutation(by_name)
    strata = np.zeros(len(names)) if data.strata is None else data.strata[first].astype(str)
    order = order[np.lexsort((strata[order], sizes[order] == 1))]
    return (np.argsort(order) % 2 == 1)[codes]
