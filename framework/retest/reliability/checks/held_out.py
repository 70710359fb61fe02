"""How much a fitted transform flatters the items that it was fitted to."""

from dataclasses import replace
from typing import Any

import numpy as np

from retest.data.disk import DiskTable
from retest.errors import NotApplicableError
from retest.interfaces import Dataset, Jackknife, Statistic, dense, is_on_disk, split_by
from retest.utils.text import natural_order

FEWEST_UNITS = 6
_MOST_FOLDS = 5
_UNITS_IN_ALL_SPLITS = 80  # a small study is split several times


def without_flattery(value: Jackknife, data: Dataset, statistic: Statistic) -> Jackknife:
    """The value, less what folds of items lose when the fit has not seen them.

    A fold is scored by itself, under both fits. Items under different fits are never compared:
    each fit would mark its own.
    """
    n_units, used = data.design.units.max() + 1, data.estimate(statistic)
    undefined = replace(value, value=np.nan, replicates=value.replicates * np.nan)
    if n_units < FEWEST_UNITS or value.unit == "measurement":
        return undefined
    rng = np.random.default_rng(0)
    try:
        splits = range(int(np.clip(_UNITS_IN_ALL_SPLITS // n_units, 1, 5)))
        losses = np.mean([_losses(data, statistic, _folds(data, rng)) for _ in splits], axis=0)
    except NotApplicableError:
        return undefined
    own_units = data.design.units[used.rows][np.unique(used.design.units, return_index=True)[1]]
    left = float(np.clip(value.value - losses[-1], *value.bounds))
    return replace(value, value=left, replicates=value.replicates - losses[own_units])


def _folds(data: Dataset, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Units are dealt by name, not by row order, and strata stay together."""
    design, about = data.design, data.measurements
    first = np.unique(design.units, return_index=True)[1]
    names = (about.items if about.clusters is None else about.clusters)[first]
    by_name = sorted(range(len(first)), key=lambda unit: natural_order(str(names[unit])))
    order = rng.permutation(by_name)
    if about.strata is not None:
        order = order[np.argsort(about.strata[first][order].astype(str), kind="stable")]
    n_folds = int(np.clip(len(order) // 4, 2, _MOST_FOLDS))
    return (np.argsort(order) * n_folds // len(order))[design.units]


def _unseen(data: Dataset, folds: np.ndarray, members: list[np.ndarray]) -> Any:
    """Each fold's features under a fit to the other folds."""
    assert data.refit
    others = [np.flatnonzero(folds != fold) for fold in range(len(members))]
    if is_on_disk(data.features):  # Only transforms that keep their width leave it there.
        table = DiskTable(data.features.shape, float)
        for rows, fit_rows in zip(members, others, strict=True):
            fitted = data.refit(fit_rows)
            for row in rows:
                table[row] = fitted[row]
            del fitted  # Its file goes before the next is made.
        return table
    pieces: list[Any] = [
        dense(data.refit(fit_rows)[rows], "held-out scoring")
        for rows, fit_rows in zip(members, others, strict=True)
    ]
    unseen = np.zeros((len(folds), max(piece.shape[1] for piece in pieces)))
    for rows, piece in zip(members, pieces, strict=True):
        unseen[rows, : piece.shape[1]] = piece
    return unseen


def _losses(data: Dataset, statistic: Statistic, folds: np.ndarray) -> np.ndarray:
    """The value under the whole fit less that under the others': without each unit, then all."""
    members = split_by(folds)
    unseen = _unseen(data, folds, members)
    strata = data.measurements.strata
    cells = folds if strata is None else folds + len(members) * np.unique_inverse(strata)[1]
    estimates = (
        each.with_strata(cells).estimate(statistic) for each in (data, data.with_features(unseen))
    )
    seen, held_out = (
        np.append(e.replicates_for(data.design), e.jackknife.value) for e in estimates
    )
    with np.errstate(invalid="ignore"):
        return seen - held_out
