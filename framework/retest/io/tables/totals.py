"""Finds the rows that summarise others: totals, subtotals, means and the like.

A row is one because it adds up. The evidence is counted in bits: a cell that equals a summary to
within its rounding gives log2(the column's spread / that rounding). A name only makes less do.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from retest.data.design import group_sums
from retest.errors import InputError
from retest.io.tables.table import Table
from retest.utils.text import count, listing

_PLAINLY = r"((grand|sub|overall|column|row)\W?)?(totals?|means?|averages?)"
TOTAL = re.compile(rf"(?i)^\W*({_PLAINLY}|.+ (sub)?total)\W*$")
"""Names that are worth a question even if the row does not add up."""
_HINT = (
    rf"(?i)(^|[\W_])({_PLAINLY}|sum|avg|median)([\W_]|$)"
    r"|^(sd|s\.d\.|std|st\W*dev\w*|std\W*dev\w*|standard\W\w+|sem?|var|variance|min|minimum|max"
    r"|maximum|n|count|all|overall|[257][05]%)\W*$"
)
_SURE, _SURE_IF_NAMED, _DOUBTFUL, _DOUBTFUL_IF_NAMED = 24, 14, 12, 3
_MOST_COLUMNS, _MOST_AT_AN_END, _MOST_LABELS, _MOST_FOR_QUANTILES = 12, 9, 3, 2000


def without_totals(table: Table, totals: str | None) -> Table:
    """The table less its summary rows. `totals` is the option that settles the doubtful ones."""
    if totals == "keep" or len(table.rows) < 3 or not table.has_header:
        return table
    sure, doubtful, filled_in = _table_summaries(table)
    if filled_in.any():
        rows = listing(row_names(table.take(np.flatnonzero(filled_in))))
        note = f"Kept {rows}, though each is the mean or sum of the rows of its group."
        table = replace(table, notes=(*table.notes, f"{note} Were they filled in?"))
    if not (sure | doubtful).any():
        return table
    named = np.full(len(table.rows), "", object)
    named[sure | doubtful] = row_names(table.take(np.flatnonzero(sure | doubtful)))
    gone, note = settled(table.path, named, sure, doubtful, totals)
    return table.take(np.flatnonzero(~gone), note)


def settled(
    path: object, names: np.ndarray, sure: np.ndarray, doubtful: np.ndarray, totals: str | None
) -> tuple[np.ndarray, str]:
    """The rows to leave out and a note of them, or a question."""
    if doubtful.any() and not totals:
        raise InputError(
            f"{path}: {listing(names[doubtful])} may be a total or another summary, but the "
            "numbers do not prove it. Add totals=drop to leave out "
            f"{listing(names[sure | doubtful])}, or totals=keep to read every row as data."
        )
    gone = sure | doubtful
    what = count(gone.sum(), "total or other summary", "totals or other summaries")
    return gone, f"Left out {what}: {listing(names[gone])}."


def row_names(table: Table) -> list[str]:
    """Such as 'Mean (row 12)'."""
    first = table.text(_naming_column(table))
    return [f"{name} ({at})" if name else at for name, at in zip(first, table.origins, strict=True)]


def _table_summaries(table: Table) -> tuple[np.ndarray, ...]:
    """As `_summaries`. The first columns of labels may mark subtotals' groups."""
    naming = _naming_column(table)
    codes, names = table.coded(naming)
    hinted, plainly = (flags[codes] for flags in _named(names))
    plainly &= np.bincount(codes)[codes] == 1
    labels = []
    for column in _label_columns(table):
        own, texts = table.coded(column)
        labels.append(own)
        if column != naming and len(texts) > 1:
            hinted |= _named(texts)[0][own] & (np.bincount(own)[own] <= len(own) / 3)
    sure, doubtful, filled_in = _summaries(table.numbers, hinted, plainly, labels)
    return sure, doubtful | _unlike_the_rest(table, naming, sure | doubtful), filled_in


def _unlike_the_rest(table: Table, naming: int, known: np.ndarray) -> np.ndarray:
    """Last rows such as 'ICC', which no sum explains, and which are not labelled as data are."""
    found, (codes, names) = np.zeros(len(known), bool), table.coded(naming)
    times = np.bincount(codes)
    rows = np.flatnonzero(~known)[-200:]
    is_word = [times[code] == 1 and not re.search(r"\d", names[code]) for code in codes[rows]]
    n_data = len(is_word) - len(list(takewhile(bool, reversed(is_word))))
    data, tail = table.take(rows[:n_data]), table.take(rows[n_data:])
    if n_data < 5 or not 0 < len(tail.rows) <= _MOST_AT_AN_END or any(is_word[:n_data]):
        return found
    is_blank = ~tail.words & np.isnan(tail.numbers)
    lacks_label = (is_blank & data.words.all(axis=0)).any(axis=1)
    low, high = np.fmin.reduce(data.numbers), np.fmax.reduce(data.numbers)
    is_outside = (tail.numbers < low) | (tail.numbers > high)
    is_apart = is_outside.any(axis=1) & (is_outside | np.isnan(tail.numbers)).all(axis=1)
    found[rows[n_data:]] = lacks_label | is_apart
    return found


def names_totals(table: Table) -> bool:
    """Whether any row is named, or laid out, like a summary. For tables too long to add up."""
    naming, step = _naming_column(table), 1 + len(table.rows) // 50
    ends, some = table.take(np.array([0, -1])), table.take(np.arange(0, len(table.rows), step))
    at_ends, usual = ((own.words | ~np.isnan(own.numbers)) for own in (ends, some))
    lacks_labels = ~at_ends & (usual.mean(axis=0) > 0.7) & (some.words.mean(axis=0) > 0.5)
    word_for_number = ends.words[:, naming].any() and some.words[:, naming].mean() < 0.5
    if lacks_labels.any() or word_for_number:
        return True
    names = table.coded(naming)[1]
    return "" in names or bool(_named(names)[0].any())


def summary_rows(
    numbers: np.ndarray,
    names: Sequence[str] | np.ndarray,
    labels: Sequence[np.ndarray] = (),
    *,
    ask_by_name: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows surely summarise others, and which may. `labels` are codes of the rows' groups."""
    hinted, plainly = _named(names)
    if plainly.any():
        _, codes, times = np.unique(names, return_inverse=True, return_counts=True)
        plainly &= (times[codes] == 1) & ask_by_name
    sure, doubtful, _ = _summaries(numbers, hinted, plainly, labels)
    return sure, doubtful


def _named(names: Sequence[str] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    texts = pa.array([name.encode(errors="replace") for name in names], pa.large_binary())
    hinted = pc.match_substring_regex(texts, _HINT).to_numpy(zero_copy_only=False)
    plainly = hinted.copy()
    plainly[hinted] = [bool(TOTAL.match(names[at])) for at in np.flatnonzero(hinted).tolist()]
    return hinted, plainly


def _naming_column(table: Table) -> int:
    """The first column, unless that only numbers the rows."""
    is_index = not table.names[0] and not table.words[:, 0].any() and len(table.names) > 1
    return int(is_index)


def _label_columns(table: Table) -> list[int]:
    some = table.numbers[:200, :8]
    whole = (np.isnan(some) | (some == np.rint(some))).all(axis=0)
    early = table.words[:200, :8].any(axis=0) | (np.arange(len(whole)) < 2)
    return np.flatnonzero(whole & early)[:_MOST_LABELS].tolist()


def _summaries(
    numbers: np.ndarray, hinted: np.ndarray, plainly: np.ndarray, labels: Sequence[np.ndarray]
) -> tuple[np.ndarray, ...]:
    """The sure and the doubtful rows, and the odd ones that add up but are labelled as data."""
    values = _telling_columns(numbers)
    if len(values) < 3 or not values.size:
        return tuple(np.zeros((3, len(values)), bool))
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        search = _Search(_without_copies(values), hinted)
        for groups in _groupings(labels, hinted):
            search.subtotals(groups)
        for codes in labels if search.odd.any() else ():  # Have they a label of their own?
            search.doubtful |= search.odd & ~np.isin(codes, codes[~search.odd])
        search.grand_totals()
        search.below_a_summary(labels)
        search.without_a_mean()
    sure, doubtful = search.sure, search.doubtful | plainly
    if sure.any():  # Then 'Max' is hardly a subject.
        doubtful |= hinted & (np.roll(sure, 1) | np.roll(sure, -1))
    return sure, doubtful & ~sure, search.odd & ~doubtful & ~sure


def _telling_columns(numbers: np.ndarray) -> np.ndarray:
    """A few of the columns: those with most numbers that are not 0, spread over the table."""
    columns = np.arange(0, numbers.shape[1], 1 + numbers.shape[1] // 500)
    some = numbers[:: 1 + len(numbers) // 200, columns]
    filled = (np.isfinite(some) & (some != 0)).mean(axis=0)
    columns = columns[(filled > 0) & (filled >= np.median(filled[filled > 0].tolist() or 0) / 2)]
    values = numbers[:, columns[:: 1 + (len(columns) - 1) // _MOST_COLUMNS or 1]]
    return np.where(np.isfinite(values), values, np.nan)


def _without_copies(values: np.ndarray) -> np.ndarray:
    """A column that is another in other units adds no evidence."""
    some = values[:: 1 + len(values) // 50]
    some = some[~np.isnan(some).any(axis=1)]
    if len(some) < 5 or values.shape[1] < 2:
        return values
    sd, units, r = some.std(axis=0), _units(some).min(axis=0), np.corrcoef(some.T)
    rounding = units / sd + 1e-6
    is_copy = np.sqrt(np.abs(1 - r**2)) < np.minimum((rounding + rounding[:, None]) / 2, 0.1)
    return values[:, ~np.tril(is_copy, -1).any(axis=1)]


def _groupings(labels: Sequence[np.ndarray], hinted: np.ndarray) -> Iterator[np.ndarray]:
    """Codes of groups that could each end, or begin, with a subtotal."""
    for codes in labels:
        if 1 < codes.max() + 1 < len(codes):
            yield codes
            starts = np.diff(codes, prepend=-1) != 0
            alone = starts & np.append(starts[1:], True)
            if alone.any() and not alone.all():
                yield np.cumsum(starts & ~(alone & ~np.roll(alone, 1)))
                yield np.cumsum(starts & ~(~alone & np.roll(alone, 1)))
    if (starts := ~hinted & np.roll(hinted, 1)).any():
        yield np.cumsum(starts)


def _units(values: np.ndarray) -> np.ndarray:
    """The last decimal place of each number."""
    units = np.full(values.shape, 1e-7)
    for places in range(6, -1, -1):
        units[np.abs(np.round(values, places) - values) <= 1e-12 * np.abs(values)] = 10.0**-places
    return np.minimum(units, np.where(values == 0, 1, np.abs(values)))


@dataclass
class _Fit:
    """For each candidate row: whether it equals a summary, and the evidence in that."""

    holds: np.ndarray
    bits: np.ndarray


class _Search:
    def __init__(self, values: np.ndarray, hinted: np.ndarray) -> None:
        self.values, self.hinted = values, hinted
        self.sure, self.doubtful, self.odd = np.zeros((3, len(values)), bool)
        some = values[:: 1 + len(values) // 50]
        self.centre = np.nan_to_num(np.nanmedian(some, axis=0))
        # A sheet adds up more decimals than it shows.
        finest = _units(some).min(axis=0, where=np.isfinite(some) & (some != 0), initial=1)
        self.hidden = np.where(finest < 1, finest / 2, 0)
        given = ~np.isnan(values)
        centred = np.where(given, values - self.centre, 0)
        self.moments = np.stack([given, centred, centred**2], axis=1)

    def fit(
        self, rows: np.ndarray, block: np.ndarray, every: bool, ordered: Sequence[np.ndarray] = ()
    ) -> _Fit:
        """The rows against their blocks' moments: as sums and means, or as `every` summary."""
        n, total, squares = np.moveaxis(block, -2, 0)
        cells, mean = self.values[rows], total / n + self.centre
        sd = np.sqrt(np.maximum(squares - total**2 / n, 0) / (n - 1))
        rounding = _units(cells) * 0.5001 + 2e-7 * np.abs(cells)
        targets = [(mean * n, self.hidden * np.sqrt(n)), (mean, self.hidden / np.sqrt(n))]
        if every:
            spreads = sd, sd * np.sqrt(1 - 1 / n), sd / np.sqrt(n), sd**2
            targets += [(n, 0), *((own, self.hidden) for own in (*spreads, *ordered))]
        is_label = (sd <= rounding / 1000) & (np.abs(cells - mean) <= rounding)
        telling = ~np.isnan(cells) & (n > 1) & ~is_label
        order = np.argsort(cells, axis=1)
        is_new = np.ones(cells.shape, bool)
        rising = np.diff(np.take_along_axis(cells, order, 1), axis=1) != 0
        np.put_along_axis(is_new, order[:, 1:], rising, 1)
        best = _Fit(np.zeros(len(rows), bool), np.zeros(len(rows)))
        for target, slack in targets:
            equal = telling & (np.abs(cells - target) <= rounding + slack)
            odds = np.maximum(sd, np.abs(target - mean)) / (2 * (rounding + slack))
            misses = (telling & ~equal).sum(axis=1)
            bits = np.log2(np.maximum(odds, 1)).sum(axis=1, where=equal & is_new) - 6 * misses
            holds = (equal.sum(axis=1) >= 2 * misses) & ((misses == 0) | (bits > 0))
            holds &= (telling | is_label).any(axis=1)
            best.holds |= holds
            best.bits = np.maximum(best.bits, np.where(holds, bits, 0))
        return best

    def subtotals(self, groups: np.ndarray) -> None:
        is_data = ~self.hinted & ~self.sure
        size = groups.max() + 1
        flat = self.moments.reshape(len(groups), -1)
        sums = group_sums(flat * is_data[:, None], groups).reshape(size, 3, -1)
        if len(named := np.flatnonzero(self.hinted & ~self.sure)):
            self._judge_named(named, self.fit(named, sums[groups[named]], every=True))
        rows = np.flatnonzero(is_data)
        large = np.bincount(groups[rows], minlength=size) > 2
        for order in (rows, rows[::-1]) if large.any() else ():
            ends = np.zeros(size, int)
            ends[groups[order]] = order
            ends = ends[large]
            fit = self.fit(ends, sums[large] - self.moments[ends], every=False)
            distinct = np.unique(self.values[ends[fit.holds]], axis=0, return_index=True)[1]
            pooled = fit.bits[fit.holds][distinct].sum() - 8 * np.sum(~fit.holds)
            if len(ends) > 1 and fit.holds.mean() >= 0.8 and pooled >= _DOUBTFUL:
                self.doubtful[ends] = True
                self.sure[ends[fit.holds]] = pooled >= _SURE and len(distinct) > 2
            else:
                self.odd[ends] |= fit.bits >= _DOUBTFUL + 4 + np.log2(len(ends))

    def grand_totals(self) -> None:
        left = ~self.sure & ~self.doubtful
        rows = np.flatnonzero(left & ~self.hinted)
        if len(rows) < 2:
            return
        whole = self.moments[rows].sum(axis=0)
        if len(named := np.flatnonzero(self.hinted & ~self.sure)):
            self._judge_named(named, self.fit(named, whole, True, self._ordered(rows)))
        if len(rows) > 2 and not any(self._at_an_end(own, whole) for own in (rows, rows[::-1])):
            self._anywhere(rows, whole)

    def below_a_summary(self, labels: Sequence[np.ndarray]) -> None:
        """The last few rows are hardly data, if a summary above them leaves them out."""
        flagged, size = self.sure | self.doubtful, len(self.values)
        for start in np.flatnonzero(flagged | self.hinted).tolist():
            if size - start > min(_MOST_AT_AN_END + 3, 2 * start) or flagged[start:].all():
                continue
            above = np.flatnonzero(~flagged[:start])
            is_new = not labels or (np.bincount(labels[0])[labels[0][start:]] == 1).all()
            if len(above) > 2 and is_new:
                row, block = np.array([start]), self.moments[above].sum(axis=0)
                bits = self.fit(row, block, True, self._ordered(above)).bits[0]
                if bits >= 2 * _DOUBTFUL_IF_NAMED:
                    self.doubtful[start:] = True
                    return

    def _judge_named(self, rows: np.ndarray, fit: _Fit) -> None:
        """Rows named like summaries vouch for each other, if most of them add up."""
        together = fit.bits.sum() if fit.holds.mean() > 0.6 else 0
        vouched = fit.holds & (fit.bits >= _DOUBTFUL_IF_NAMED) & (together >= _SURE_IF_NAMED + 4)
        self.sure[rows] |= vouched | (fit.bits >= _SURE_IF_NAMED + np.log2(len(rows)))
        self.doubtful[rows] |= fit.bits >= _DOUBTFUL_IF_NAMED + np.log2(len(rows))
        self.doubtful[rows] |= fit.holds & (together >= _DOUBTFUL)

    def _ordered(self, rows: np.ndarray) -> list[np.ndarray]:
        return list(np.nanquantile(self.values[rows], [0, 0.25, 0.5, 0.75, 1], axis=0))

    def _at_an_end(self, rows: np.ndarray, whole: np.ndarray) -> bool:
        """Whether the last few of these rows summarise those before them."""
        tail = rows[:1:-1][:_MOST_AT_AN_END]
        blocks = whole - np.cumsum(self.moments[tail], axis=0)
        depths, places = np.tril_indices(len(tail))
        bits = self.fit(tail[places], blocks[depths], every=False).bits
        for depth in np.unique(depths[bits >= _DOUBTFUL_IF_NAMED]):
            own, rest = tail[: depth + 1], rows[: -depth - 1]
            fit = self.fit(own, blocks[depth], True, self._ordered(rest))
            evidence = fit.bits.sum() - 4 * depth - 4 * np.sum(~fit.holds)
            if fit.holds[-1] and evidence >= _DOUBTFUL:
                self.doubtful[own] = True
                is_proof = evidence >= _SURE and len(rest) > max(2, depth)
                self.sure[own] = is_proof & (fit.bits >= _DOUBTFUL_IF_NAMED) & fit.holds.all()
                return True
        return False

    def without_a_mean(self) -> None:
        """A last row may be a spread or a quantile, with no sum or mean beside it."""
        rows = np.flatnonzero(~self.sure & ~self.doubtful)
        if len(rows) > _MOST_FOR_QUANTILES or self.values.shape[1] < 2:
            return
        for depth in range(1, min(4, len(rows) - 4)):
            own, rest = rows[-depth:], rows[:-depth]
            middle = self._ordered(rest)[1:-1]
            bits = self.fit(own, self.moments[rest].sum(axis=0), True, middle).bits
            if bits.min() >= 3 * _DOUBTFUL_IF_NAMED and bits.sum() >= _DOUBTFUL + 2 + 2 * depth:
                self.doubtful[own] = True

    def _anywhere(self, rows: np.ndarray, whole: np.ndarray) -> None:
        """A sum of all other rows is half of each column's, and their mean is the column's."""
        n, total, squares = whole
        values, mean = self.values[rows], total / n + self.centre
        scale = np.sqrt(np.maximum(squares / n - (total / n) ** 2, 1e-300))
        for is_sum, target in ((True, mean * n / 2), (False, mean)):
            place = np.minimum(np.nan_to_num(np.abs(values - target) / scale, nan=0.5), 1)
            row = rows[[at := int(place.sum(axis=1).argmin())]]
            if 0 < at < len(rows) - 1 and np.allclose(values[at - 1] + values[at + 1], 2 * target):
                continue  # the middle of a trend
            bits = self.fit(row, whole - self.moments[row], every=False).bits - np.log2(len(rows))
            self.doubtful[row] |= bits >= _DOUBTFUL
            self.sure[row] |= (bits >= _SURE) & is_sum & (len(rows) > 3)
