"""Finds one or two features whose scale makes them nearly the whole score."""

from typing import Any

import numpy as np

from retest.data.disk import spans
from retest.data.features import taken
from retest.errors import InputError
from retest.interfaces import Dataset, Statistic, is_sparse, progress
from retest.utils.text import FRAME, list_argument, listing

_MANY_FEATURES = 10
_MOST_SHARE = 0.8
_SCREENED_ROWS = 32


def check_scales(data: Dataset, statistic: Statistic) -> str:
    """For data with no chosen transform. Refuses a table or folder; gives an array's sentence."""
    about, power = data.measurements, data.distance.gap_power
    if statistic.scale_free or power is None:
        return ""
    columns, share = _dominant(about.values, power)
    if not len(columns):
        return ""
    named, names = about.space.is_named, list(about.space.names_of(columns))
    make = "makes" if len(names) == 1 else "make"
    fact = (
        f"{listing(names)} {make} up {np.floor(100 * share):.0f}% "
        f"of the differences between measurements, so the other "
        f"{about.values.shape[1] - len(names):,} features hardly count."
    )
    if not about.source and (not named or all(map(str.isdecimal, names))):
        return f'Of the columns, {fact} With transform="zscore" all would count alike.'
    source = about.source or FRAME
    zscore, raw = ('"zscore"', '"raw"') if source == FRAME else ("zscore", "raw")
    cures = [f"Leave that out with {list_argument('exclude', names, source)}."] if named else []
    cures += [
        f"Let all features count alike with transform={zscore}.",
        f"Keep their scales with transform={raw}.",
    ]
    raise InputError("\n  ".join([f"Of the features, {fact}", *cures]))


def _dominant(X: Any, power: float) -> tuple[np.ndarray, float]:
    """The columns, if there are any, and their share."""
    none = np.empty(0, int), 0.0
    if X.shape[1] < _MANY_FEATURES:
        return none
    if X.shape[0] > 2 * _SCREENED_ROWS and not is_sparse(X):
        sample = taken(X, np.linspace(0, len(X) - 1, _SCREENED_ROWS).astype(int), axis=0)
        # About the mean, which is quicker to find, a spread is within twice that about the median.
        spreads = np.sum(np.abs(sample - sample.mean(axis=0)) ** power, axis=0)
        if np.partition(spreads, -2)[-2:].sum() < 0.2 * spreads.sum():
            return none
    spreads, totals = _sums(X, power)
    if np.count_nonzero(spreads) < _MANY_FEATURES:
        return none
    largest = np.argsort(-spreads, kind="stable")[:2]
    shares = np.cumsum(spreads[largest]) / spreads.sum()
    if shares[-1] < _MOST_SHARE:
        return none
    # The second is named too if it would take over from the first.
    second_takes_over = shares[1] - shares[0] > (1 - shares[0]) / 2
    columns = largest if shares[0] < _MOST_SHARE or second_takes_over else largest[:1]
    # One wild value decides only the distances of its own measurement.
    if np.mean(_gaps(X[:, columns], power).sum(axis=1) > totals / 2) < 0.5:
        return none
    return columns, float(shares[len(columns) - 1])


def _sums(X: Any, power: float) -> tuple[np.ndarray, np.ndarray]:
    """Of the gaps of each column, and of each row."""
    spreads, totals = np.zeros(X.shape[1]), np.zeros(X.shape[0])
    for span in [slice(None)] if is_sparse(X) else progress(spans(X.shape, axis=1), "Scales"):
        gaps = _gaps(X[:, span], power)
        spreads[span] = gaps.sum(axis=0)
        totals += gaps.sum(axis=1)
    return spreads, totals


def _gaps(X: Any, power: float) -> Any:
    """From each feature's median, which is 0 if it is mostly zeros."""
    if not is_sparse(X):
        return np.abs(X - np.median(X, axis=0)) ** power
    from scipy.sparse import csr_array

    filled = np.flatnonzero(2 * np.bincount(X.indices, minlength=X.shape[1]) >= X.shape[0])
    medians = np.zeros(X.shape[1])
    medians[filled] = np.median(X[:, filled].toarray(), axis=0)
    return abs(X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(medians[None])).power(power)
