"""Each measurement's contribution, and the measurements that look wrong."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from retest.data.features import is_text
from retest.interfaces import Dataset, Estimate, is_sparse, split_by

_MOST_DRAWN = 300
_MOST_TRACED = 128


@dataclass(frozen=True, eq=False)
class Diagnosis:
    measurements: pd.DataFrame
    """item, session, source, discriminability, flag and detail, in the order of the input."""
    arrays: dict[str, np.ndarray]
    """Distances among a bounded number of whole items, for plots."""


def diagnose(data: Dataset, discriminability: Estimate) -> Diagnosis:
    about, size = data.measurements, len(data.design)
    scores = np.full(size, np.nan)
    for part in discriminability.parts:
        scores[part.measured] = part.prepared.contributions()
    strata = np.zeros(size, int) if about.strata is None else np.unique_inverse(about.strata)[1]
    flags = _misplaced(data, scores, strata) | _remote(data, strata) | _degenerate(data)
    columns = {
        "item": about.items,
        "session": about.sessions,
        "run": about.runs,
        "stratum": about.strata,
        "source": [f"row {row}" for row in range(size)] if about.origins is None else about.origins,
        "discriminability": scores,
        "flag": [flags.get(row, ("", ""))[0] for row in range(size)],
        "detail": [flags.get(row, ("", ""))[1] for row in range(size)],
    }
    table = pd.DataFrame({name: values for name, values in columns.items() if values is not None})
    return Diagnosis(table, _drawn(data, strata))


def _misplaced(data: Dataset, scores: np.ndarray, strata: np.ndarray) -> dict[int, tuple[str, str]]:
    """Scores 0.1 below Tukey's lower fence; mislabelled if another item fits like a repeat."""
    first, third = np.nanquantile(scores, [0.25, 0.75])
    low = np.flatnonzero(scores < first - 1.5 * (third - first) - 0.1)
    flags = dict.fromkeys(map(int, low), ("unlike its repeats", ""))
    items, worst = data.design.items, low[np.argsort(scores[low], kind="stable")][:_MOST_TRACED]
    if not len(worst):
        return flags
    typical = _spread_over(np.flatnonzero(scores >= first), _MOST_TRACED)
    repeats = (items[typical, None] == items) & (typical[:, None] != np.arange(len(items)))
    usual = np.quantile(data.distances.rows(typical)[repeats], 0.9)
    for row, distances in zip(worst, data.distances.rows(worst), strict=True):
        distances[(items == items[row]) | (strata != strata[row])] = np.inf
        nearest = distances.argmin()
        # A measurement that is that near to many items is plain, and says nothing of any one.
        if 0 < np.mean(distances[np.isfinite(distances)] <= usual) < 1 / 3:
            other = data.measurements.items[nearest]
            flags[int(row)] = "mislabelled?", f"unlike its repeats, but like item '{other}'"
    return flags


def _remote(data: Dataset, strata: np.ndarray) -> dict[int, tuple[str, str]]:
    """Measurements that are far from all the others of their stratum."""
    flags = {}
    for rows in split_by(strata):
        if len(rows) < 8:
            continue
        typical = np.median(data.distances.rows(_spread_over(rows, 31))[:, rows], axis=0)
        first, middle, third = np.quantile(typical, [0.25, 0.5, 0.75])
        fence = max(middle + 6 * (third - first), 3 * middle) if middle > 0 else np.inf
        for row in np.flatnonzero(typical > fence):
            times = f"{typical[row] / middle:.3g} times as far from the others as is usual"
            flags[int(rows[row])] = "outlier", times
    return flags


def _degenerate(data: Dataset) -> dict[int, tuple[str, str]]:
    """Constant rows and exact copies, in data varied enough for neither to be chance."""
    X, items = data.measurements.values, data.measurements.items
    if is_text(X) or X.shape[1] < 5:
        return {}
    copies: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(pd.Series(X.sum(axis=1)).duplicated(keep=False)).tolist():
        copies.setdefault(blake2b(_cells(X, row).tobytes()).digest(), []).append(row)
    flags = {}
    for rows in copies.values():
        # Short rows of a few levels, such as ratings, are often equal.
        if len(rows) > 1 and (X.shape[1] >= 100 or len(np.unique(_cells(X, rows[0]))) >= 5):
            for copy, twin in zip(rows, np.roll(rows, 1), strict=True):
                flags[copy] = "duplicate", f"equals another of item '{items[twin]}'"
    span = X.max(axis=1) - X.min(axis=1)
    constant = np.flatnonzero((span.toarray().ravel() if is_sparse(X) else span) == 0)
    if len(constant) < len(items) / 4:
        flags |= dict.fromkeys(map(int, constant), ("constant", "all its features are equal"))
    return flags


def _cells(X: Any, row: int) -> np.ndarray:
    if not is_sparse(X):
        return X[row]
    span = slice(*X.indptr[row : row + 2])
    return np.concatenate([X.data[span], X.indices[span]])


def _spread_over(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def _drawn(data: Dataset, strata: np.ndarray) -> dict[str, np.ndarray]:
    members = split_by(data.design.items)
    if len(strata) > _MOST_DRAWN:
        members = [rows[: _MOST_DRAWN // 10] for rows in members]
        most = int(_MOST_DRAWN / np.mean([len(rows) for rows in members]))
        members = [members[item] for item in _spread_over(np.arange(len(members)), most)]
    rows = np.concatenate(members)
    rows = rows[np.argsort(strata[rows], kind="stable")]
    return {
        "distances": data.distances.rows(rows)[:, rows],
        "distance_items": np.array([str(item) for item in data.measurements.items[rows]]),
        "distance_strata": strata[rows],
    }
