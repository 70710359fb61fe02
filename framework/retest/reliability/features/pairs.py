"""Each item's measurement in one session, beside that in another."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from retest.data.design import encode
from retest.interfaces import Measurements, split_by
from retest.utils.text import natural_order

_MOST_SESSIONS = 8
_FEWEST_PAIRS = 3


@dataclass(frozen=True, eq=False)
class Pairs:
    names: tuple[str, str]
    first: np.ndarray
    second: np.ndarray
    """The rows of the same items as `first`."""


def compared_items(data: Measurements) -> np.ndarray:
    """A code per row, equal for the repeats that are compared: those of one item and stratum."""
    items = encode(data.items)[0]
    if data.strata is None:
        return items
    return encode(items * len(items) + encode(data.strata)[0])[0]


def session_pairs(data: Measurements) -> list[Pairs]:
    """Each two of the commonest sessions that several items have, those with most items first."""
    if data.sessions is None:
        return []
    items, (sessions, labels) = compared_items(data), encode(data.sessions)
    names = [str(label) for label in labels]
    common = sorted(np.argsort(-np.bincount(sessions), kind="stable")[:_MOST_SESSIONS])
    if all(re.search(r"\d", names[session]) for session in common):
        common.sort(key=lambda session: natural_order(names[session]))
    rows = np.full((len(common), items.max() + 1), -1)
    for own, session in zip(rows, common, strict=True):
        found = np.flatnonzero(sessions == session)[::-1]
        own[items[found]] = found
    pairs = []
    for a, b in combinations(range(len(common)), 2):
        if (both := (rows[a] >= 0) & (rows[b] >= 0)).sum() >= _FEWEST_PAIRS:
            pairs.append(Pairs((names[common[a]], names[common[b]]), rows[a, both], rows[b, both]))
    return sorted(pairs, key=lambda pair: -len(pair.first))


def first_two(data: Measurements) -> Pairs:
    """The first two measurements of each item, in the input's order."""
    rows = [own[:2] for own in split_by(compared_items(data)) if len(own) > 1]
    first, second = np.reshape(rows, (-1, 2)).T
    return Pairs(("", ""), first, second)


def category_counts(data: Measurements) -> tuple[pd.DataFrame, tuple[str, str]]:
    """How often each category meets each other in an item's repeats, summed over the features.

    With two sessions, it also names them. Otherwise each pair of repeats counts in both orders.
    """
    from scipy.sparse import csr_array

    assert data.levels is not None
    codes, names = np.array(list(data.levels)), np.array(list(data.levels.values()), object)
    items, width = compared_items(data), data.values.shape[1]

    def tally(rows: np.ndarray) -> csr_array:
        """Items and features × categories."""
        at, features = np.nonzero(~np.isnan(values := data.values[rows]))
        cells = items[rows[at]] * width + features, np.searchsorted(codes, values[at, features])
        return csr_array((np.ones(len(at), int), cells), ((items.max() + 1) * width, len(codes)))

    pairs = session_pairs(data)
    if pairs and data.sessions is not None and len(set(data.sessions)) == 2:
        counts, sessions = tally(pairs[0].first).T @ tally(pairs[0].second), pairs[0].names
    else:
        every, diagonal = tally(np.arange(len(items))), np.arange(len(codes))
        counts = every.T @ every - csr_array((every.sum(axis=0), (diagonal, diagonal)))
        sessions = "", ""
    rows, columns = counts.nonzero()
    order = np.lexsort((columns, rows))
    rows, columns = rows[order], columns[order]
    numbers = counts.tocsr()[rows, columns] if len(rows) else []
    return pd.DataFrame(
        {"first": names[rows], "second": names[columns], "count": numbers}
    ), sessions
