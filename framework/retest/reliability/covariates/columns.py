"""From what the user gives as covariates to columns of numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from retest.data.design import Design, group_sums
from retest.data.measurements import Measurements
from retest.data.runs import label_ranks
from retest.errors import InputError
from retest.utils.limits import check_values
from retest.utils.text import count, listing

_MOST_CONTRASTS = 15


def as_covariates(given: Any) -> Any:
    """A list of columns' names, or a mapping from name to column."""
    if given is None:
        return []
    if isinstance(given, str):
        return [given]
    if isinstance(given, pd.Series):
        given = {"covariate" if given.name is None else given.name: given}
    if isinstance(given, Mapping | pd.DataFrame):
        return {str(name): groups_as_text(given[name]) for name in given}
    if not isinstance(given, np.ndarray) and np.iterable(given):
        given = list(given)
        if all(isinstance(name, str) for name in given) and len(set(given)) == len(given):
            return given
    table = np.asarray(given, dtype=None if isinstance(given, np.ndarray) else object)
    if table.ndim not in (1, 2):
        raise InputError("Give the covariates as names of columns, or with a row per measurement.")
    return {f"covariate {n}": column for n, column in enumerate(np.atleast_2d(table.T), 1)}


def groups_as_text(column: Any) -> Any:
    """The codes of a pandas Categorical are groups, even if they are numbers."""
    if not isinstance(getattr(column, "dtype", None), pd.CategoricalDtype):
        return column
    return getattr(column, "cat", column).rename_categories(lambda name: f"group {name}")


def with_groups_as_text(X: Any, covariates: Any) -> Any:
    """X, with `groups_as_text` applied to those of its columns that `covariates` names."""
    if not (isinstance(X, pd.DataFrame) and isinstance(covariates, list) and covariates):
        return X
    return X.assign(**{name: groups_as_text(X[name]) for name in covariates if name in X})


def with_covariates(data: Measurements, names: Sequence[str], missing: str) -> Measurements:
    """The measurements that have every covariate. Others are refused, unless they may go."""
    if absent := [name for name in names if name not in data.covariates]:
        raise InputError(
            f"The measurements have no covariate {listing(absent)}. Read them with it."
        )
    for name in names:
        column = data.covariates[name]
        gaps = ~np.isfinite(column) if column.dtype.kind in "biuf" else column == ""
        if not gaps.any():
            continue
        lacking = f"{count(gaps.sum(), 'measurement')}: {listing(data.where[gaps])}."
        if missing != "drop_measurements" or gaps.all():
            raise data.error(
                f"the covariate '{name}' is missing for {lacking} Fill it in, or leave them out "
                "with missing=drop_measurements."
            )
        data = data.take(np.flatnonzero(~gaps)).noted(f"For lack of '{name}', dropped {lacking}")
    return data


def numeric(data: Measurements, names: Sequence[str]) -> np.ndarray:
    """A centred column of length 1 for each number that varies, and for each group of a text."""
    columns = []
    for name in names:
        column = data.covariates[name]
        if column.dtype.kind in "biuf":
            columns.append(column[:, None] - float(column[0]))
        else:
            groups, codes = np.unique_inverse(column)
            check_values(f"The covariate '{name}'", len(codes) * len(groups), bytes_each=128)
            columns.append(1.0 * (codes[:, None] == np.arange(len(groups))))
    table = np.hstack(columns)
    table = table[:, np.ptp(table, axis=0) > 0]
    table -= table.mean(axis=0)
    return table / np.linalg.norm(table, axis=0)


def regressors(table: np.ndarray, data: Measurements, design: Design) -> np.ndarray:
    """The covariates, with slopes of their own between items, within them, and at each repeat.

    One slope for between and within would leak the items' values into their noise. One slope for
    all repeats would let a wild measurement move both repeats of the other items alike.
    """
    of_items = _means(table, design.items)
    of_cells = _means(table, design.cells)
    contrasts, steady = _contrasts(table, data, design), of_items
    if contrasts.shape[1] == 1:  # with two repeats, a change costs one more item either way
        change = group_sums(table * contrasts, design.items)[design.items]
        steady = np.hstack([of_items, change / 2])
    check_values("The covariates", steady.size * (1 + contrasts.shape[1]), bytes_each=48)
    at_repeats = [steady * contrast[:, None] for contrast in contrasts.T]
    return np.hstack([steady, of_cells - of_items, table - of_cells, *at_repeats])


def _means(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return (group_sums(table, codes) / np.bincount(codes)[:, None])[codes]


def _contrasts(table: np.ndarray, data: Measurements, design: Design) -> np.ndarray:
    """Each repeat against the item's earlier ones (Helmert), while half of the items have it."""
    keys = [label_ranks(data)]
    if data.sessions is None:  # any order will do that follows neither the rows nor the values
        by_value = np.argsort(np.argsort(data.values.sum(axis=1)))
        strata = [] if data.strata is None else [np.unique_inverse(data.strata)[1]]
        scrambled = np.random.default_rng(0).permutation(len(design))[by_value]
        keys = [scrambled, *strata, *table.T]
    order = np.lexsort((*keys, design.items))
    places = (np.argsort(order) - (np.cumsum(design.sizes) - design.sizes)[design.items])[:, None]
    usual = int(np.median(design.sizes[design.sizes > 1]))
    steps = np.arange(1, min(usual, _MOST_CONTRASTS + 1))
    contrasts = ((places < steps) - steps * (places == steps)) / np.sqrt(steps * (steps + 1))
    return contrasts * (design.sizes[design.items, None] > steps)
