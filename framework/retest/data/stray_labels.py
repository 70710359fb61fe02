"""Finds numeric columns that are really labels, and would inflate a score as features."""

from collections.abc import Sequence, Set

import numpy as np

from retest.data.names import COVARIATE, DATE_OR_ID, ID, SESSION, SUBJECT, named_like
from retest.utils.text import listing

_CHANCE = 1e-3
"""Sparse counts are let through if more columns than this are expected to look so by chance."""
_DATES = (
    (32_874, 51_136),  # a spreadsheet's days
    (726_834, 745_096),  # MATLAB's days
    (19_900_101, 20_400_101),  # YYYYMMDD
    (6.3e8, 2.2e9),  # seconds since 1970
    (1.285e10, 1.443e10),  # SPSS's seconds
    (6.3e11, 2.2e12),  # milliseconds since 1970
)


def find_stray_labels(
    values: np.ndarray,
    names: Sequence[str],
    items: np.ndarray,
    kept: np.ndarray,
    known: Set[str] = frozenset(),
) -> tuple[list[str], str]:
    """The columns that look like labels, apart from the `kept` ones, and a message of why.

    The names of `known` features say nothing.
    """
    fixed, counting = _suspects(values, np.unique(items, return_inverse=True)[1])
    by_name = named_like_labels(names) - known
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    reasons = {
        "varies between items but never within one": fixed,
        "only counts the repeats": counting,
        "only counts the rows": (counts_rows(values) | _number_rows(values)) & (len(names) > 1),
        "is named like a label": varies & np.array([name in by_name for name in names], bool),
        "may be dates saved as numbers": varies & _are_dates(values),
    }
    message = "these columns look like labels, and would distort the result as features:"
    found = np.zeros(len(names), bool)
    for reason, holds in reasons.items():
        if (new := holds & ~(found | kept)).any():
            message += f"\n  {listing(np.array(names)[new], 30)}: {reason}"
            found |= new
    return np.array(names)[found].tolist(), message


def named_like_labels(names: Sequence[str]) -> set[str]:
    return {*named_like(names, COVARIATE, SESSION, SUBJECT, ID), *filter(DATE_OR_ID.search, names)}


def _are_dates(values: np.ndarray) -> np.ndarray:
    """Columns that lie within 1990 to 2040, where no other column has numbers of that size."""
    found = np.zeros(values.shape[1], bool)
    if not 1 < values.shape[1] <= 5000:
        return found
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    for first, last in _DATES:
        inside = (low >= first) & (high <= last) & (high - low < (last - first) / 3)
        if inside.sum() <= 3 and not inside.all():
            found |= inside & ~(~inside & (high > first / 10) & (low < last * 10)).any()
    return found


def are_whole(numbers: np.ndarray) -> np.ndarray:
    return np.isfinite(numbers) & (numbers == np.rint(numbers))


def counts_rows(values: np.ndarray) -> np.ndarray:
    """Which columns run 0, 1, 2, ... or 1, 2, 3, ..."""
    found = np.isin(values[0], (0, 1)) & (len(values) > 3)
    found &= values[-1] == values[0] + (len(values) - 1)
    found[found] = (values[1:, found] == values[:-1, found] + 1).all(axis=0)
    return found


def _number_rows(values: np.ndarray) -> np.ndarray:
    """Which columns would count the rows in another order, unless most would, as ranks do."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    found = np.isin(low, (0, 1)) & (high - low == len(values) - 1) & (len(values) > 11)
    found[found] = counts_rows(np.sort(values[:, found], axis=0))
    return found & (found.mean() <= 0.5)


def _suspects(values: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that are fixed within items, and those that give each item the same series."""
    order = np.argsort(items, kind="stable")
    paired = items[order[1:]] == items[order[:-1]]
    ties, pairs = np.zeros((2, values.shape[1]), int)
    for a, b in _blocks(order[1:][paired], order[:-1][paired], values.shape[1]):
        ties += (values[a] == values[b]).sum(axis=0)
        pairs += (~np.isnan(values[a]) & ~np.isnan(values[b])).sum(axis=0)
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)

    fixed = varies & (pairs > 0) & (ties == pairs)
    for column in np.flatnonzero(fixed):  # Gaps can hide a change from neighbouring rows.
        fixed[column] = _distinct(values[:, column], items) == _distinct(
            np.where(np.isnan(values[:, column]), np.nan, 0), items
        )

    most_repeats = np.bincount(items).max()
    counting = varies & (pairs > 0) & (ties == 0) & (items.max() > 0)
    early = np.sort(values[: 2 * most_repeats + 8, counting], axis=0)
    counting[counting] = (early[1:] > early[:-1]).sum(axis=0) < most_repeats + 2
    for column in np.flatnonzero(counting):
        cells = values[:, column]
        observed = cells[~np.isnan(cells)]
        levels = len(np.unique(observed))
        # A visit number has a level or two more than any item, if each item missed one.
        few = levels <= most_repeats or (levels <= most_repeats + 2 and len(observed) > 8 * levels)
        counting[column] = few and levels < len(observed) == _distinct(cells, items)

    if (fixed | counting).any():
        by_chance = _expected_by_chance(values, ties, pairs, fixed, counting) > _CHANCE
        fixed, counting = fixed & ~by_chance, counting & ~by_chance
    return fixed, counting


def _blocks(a: np.ndarray, b: np.ndarray, width: int) -> zip:
    pieces = 1 + len(a) * width // 2**20
    return zip(np.array_split(a, pieces), np.array_split(b, pieces), strict=True)


def _distinct(cells: np.ndarray, items: np.ndarray) -> int:
    """The number of different (item, value) pairs."""
    observed = ~np.isnan(cells)
    return len(set(zip(items[observed].tolist(), cells[observed].tolist(), strict=True)))


def _expected_by_chance(
    values: np.ndarray, ties: np.ndarray, pairs: np.ndarray, fixed: np.ndarray, counting: np.ndarray
) -> np.ndarray:
    """For each suspect in a table of sparse counts, how many columns would look like it by chance.

    That is m · q^pairs, where m other columns of counts have a mean within a factor of 4 of the
    suspect's, and a share q of their repeats tie (or, for a counter, differ).
    """
    expected = np.zeros(values.shape[1])
    zeros = (values == 0).mean(axis=0)
    peers = ~fixed & ~counting & (ties < pairs) & ~(values < 0).any(axis=0)
    sparse = peers & (zeros >= 0.25)
    if sparse.sum() < 3:
        return expected
    peers &= sparse | (ties > 0) | are_whole(values).all(axis=0)
    means = np.nansum(values, axis=0) / len(values)
    for column in np.flatnonzero(fixed | counting):
        alike = peers & (means >= means[column] / 4) & (means <= means[column] * 4)
        if zeros[column] > 0.75:  # A rare gene's mean says little.
            alike = sparse & (zeros >= np.minimum(zeros[column], zeros[sparse].max()) - 0.1)
        if alike.any():
            share = ties[alike].sum() / pairs[alike].sum()
            expected[column] = (
                alike.sum() * (share if fixed[column] else 1 - share) ** pairs[column]
            )
    return expected
