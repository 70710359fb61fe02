"""A shift between sessions: the part of the change between repeats that items have in common."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retest.data.runs import ONE_SESSION
from retest.interfaces import Dataset, Design, group_sums, resampling_pvalue, serial_blas, split_by

_MOST_MEASUREMENTS = 600
_MOST_SESSIONS = 12
_FLIPS = 999


@dataclass(frozen=True, eq=False)
class SessionShift:
    """r is a measurement less its item's mean. Without a shift, items' r are unrelated."""

    products: np.ndarray
    """Units × units: Σ over sessions of the inner product of the two units' r."""
    share: float
    """Of the squared distance between repeats, estimated without bias."""

    @cached_property
    def _between(self) -> np.ndarray:
        return self.products - np.diag(self.products.diagonal())

    @property
    def pvalue(self) -> float:
        """Flips the sign of each unit's r. With two sessions, that swaps them."""
        # In an order of their own, so that the order of the rows does not matter.
        order = np.argsort(self.products.diagonal(), kind="stable")
        between = self._between[np.ix_(order, order)]
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (_FLIPS, len(between)))
        with serial_blas():
            null = np.einsum("ij,ij->i", signs @ between, signs)
        reached = null >= between.sum() - 1e-9 * self.products.trace()
        return resampling_pvalue(float(reached.mean()), _FLIPS)

    @property
    def was_removed(self) -> bool:
        """Whether the sessions' means agree better than chance would let them."""
        shortfall = -self._between.sum() / (np.sqrt(2 * np.sum(self._between**2)) or np.inf)
        # The means of one or two coarse features are often equal by luck.
        are_equal = self.products.sum() < 1e-5 * self.products.trace() and shortfall > 1.3
        return bool(are_equal or shortfall > 4.5)


def one_session(data: Dataset) -> str:
    """What the answer must say if runs had to stand in for retests, or nothing."""
    return ONE_SESSION if ONE_SESSION in data.measurements.notes else ""


def session_shift(data: Dataset) -> SessionShift | None:
    """None unless several items share sessions, and their repeats differ. Uses distances only."""
    if data.measurements.levels is not None:
        return None
    rows = data.design.first_runs[_sample(data.design.by_session)]
    design = data.design.take(rows)
    if design.sessions is None or design.n_items < 3:
        return None
    same_session = design.sessions[:, None] == design.sessions
    inner = -(data.distances.rows(rows)[:, rows] ** 2) / 2
    for _ in range(2):
        inner -= (group_sums(inner, design.items) / design.sizes[:, None])[design.items]
        inner = inner.T
    inner *= same_session
    products = group_sums(group_sums(inner, design.units).T, design.units)
    others = same_session & (design.units[:, None] != design.units)
    if not (others.any() and inner.trace() > 0):
        return None
    return SessionShift(products, float(inner[others].mean() / inner.diagonal().mean()))


def _sample(design: Design) -> np.ndarray:
    """The rows of repeated items in shared sessions; of evenly spaced items if there are many."""
    if design.sessions is None or design.shared_sessions is None:
        return np.empty(0, int)
    shared = np.bincount(design.sessions)[design.sessions] > 1
    members = [rows[shared[rows]][:_MOST_SESSIONS] for rows in split_by(design.items)]
    members = [rows for rows in members if len(rows) > 1]
    if not members:
        return np.empty(0, int)
    step = -(-sum(map(len, members)) // _MOST_MEASUREMENTS)
    return np.concatenate(members[::step])
