"""Tables with many rows to a measurement: long ones, and trials."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.runs import repeat_names
from retest.data.spaces import Names
from retest.interfaces import check_values
from retest.io.selecting import matching
from retest.io.tables.table import Table
from retest.utils.text import MOST_NAMED, bulleted, count, listing


@dataclass(frozen=True)
class Rows:
    """The rows of a table, each with a value, its measurement and its feature."""

    table: Table
    values: np.ndarray
    owners: np.ndarray
    features: np.ndarray
    feature_names: np.ndarray


def gathered(labels: Measurements) -> tuple[Measurements, np.ndarray]:
    """A row for each (item, session), and the place among those of each row of `labels`."""
    repeats = labels.ids if labels.sessions is None else repeat_names(labels)
    if facets := [labels.covariates[name] for name in labels.facets if name in labels.covariates]:
        parts = [own for own in facets if repeats is None or not np.array_equal(own, repeats)]
        parts = parts if repeats is None else [repeats, *parts]
        repeats = reduce(lambda first, second: first + ", " + second, parts)
    if repeats is None:
        raise labels.error(
            "a long table, or one of trials, needs session=, the column that names the repeat."
        )
    rows = pd.MultiIndex.from_arrays([labels.items, repeats]).factorize()[0]
    first = np.unique(rows, return_index=True)[1]
    groups = {"strata": labels.strata, "cluster": labels.clusters, **labels.covariates}
    codes = {name: pd.factorize(column)[0] for name, column in groups.items() if column is not None}
    for name, column in codes.items():
        if (changes := column != column[first][rows]).any():
            raise labels.error(
                f"'{name}' changes within a measurement, at {listing(labels.where[changes])}. "
                "Give all the rows of a measurement the same one."
            )
    data = labels.take(first)
    places = zip(data.items, repeats[first], strict=True)
    origins = np.array([f"item {item}, session {repeat}" for item, repeat in places], object)
    return replace(data, ids=data.ids if data.sessions is None else None, origins=origins), rows


def from_long(data: Measurements, rows: Rows) -> Measurements:
    """Each row is one value of one of these measurements."""
    shape, cells = _cells(data, rows)
    is_given = np.zeros(shape[0] * shape[1], bool)
    is_given[cells] = True
    if np.count_nonzero(is_given) < len(cells):
        lines, twice = [], np.flatnonzero(np.bincount(cells) > 1)
        for cell in twice[:MOST_NAMED]:
            at, (owner, feature) = np.flatnonzero(cells == cell), divmod(cell, shape[1])
            repeat = data.where[owner].rpartition(", session ")[2]
            lines.append(
                f"item '{data.items[owner]}', session '{repeat}', "
                f"'{rows.feature_names[feature]}': {listing(rows.table.take(at).origins)}"
            )
        raise data.error(
            f"{count(len(twice), 'value')} given more than once:{bulleted(lines, total=len(twice))}"
            "\nRemove the copies, or tell them apart, as in runs=run or feature=region+side. If "
            "they are trials, add aggregate=mean."
        )
    values = np.full(shape, np.nan)
    values.ravel()[cells] = rows.values
    return replace(data, values=values, space=Names(rows.feature_names))


def from_trials(
    data: Measurements, rows: Rows, aggregate: str, contrast: str | None
) -> Measurements:
    """Aggregate each measurement's trials. With a `contrast`, take one condition from another."""
    given = ~np.isnan(rows.values)
    if not contrast:
        values, used = _aggregated(data, rows, given, aggregate), given
        what = f"the {aggregate} of its trials"
    else:
        name, sides = contrast_sides(data, rows.table, contrast)
        first, second = (_aggregated(data, rows, given & side, aggregate) for side in sides)
        either = sides[0] | sides[1]
        values, given, used = first - second, given | ~either, given & either
        what = f"a difference in the {aggregate} of its trials, {name}"
    each = np.bincount(rows.owners[used], minlength=len(data.items))
    span = " to ".join(f"{n:,}" for n in np.unique([each.min(), each.max()]))
    notes = [f"Each value is {what}. A measurement has {span} of them."]
    if not given.all():
        notes.append(f"Left out {count(np.sum(~given), 'trial')} with no value.")
    return replace(data, values=values, space=Names(rows.feature_names)).noted(*notes)


def _cells(data: Measurements, rows: Rows) -> tuple[tuple[int, int], np.ndarray]:
    shape = len(data.items), len(rows.feature_names)
    check_values(data.source, shape[0] * shape[1], bytes_each=16)
    cells = rows.owners * shape[1]  # Within the limit, 32 bits hold these.
    cells += rows.features
    return shape, cells


def _aggregated(data: Measurements, rows: Rows, used: np.ndarray, aggregate: str) -> np.ndarray:
    shape, cells = _cells(data, rows)
    found = pd.Series(rows.values[used]).groupby(cells[used]).agg(aggregate.replace("sd", "std"))
    values = np.full(shape, 0.0 if aggregate == "count" else np.nan)
    if aggregate == "sum":  # With no trial it is 0; with trials that have no value, unknown.
        values.ravel()[np.bincount(cells, minlength=values.size) == 0] = 0
    values.ravel()[found.index] = found
    return values


def contrast_sides(data: Measurements, table: Table, contrast: str) -> tuple[str, list[np.ndarray]]:
    """The two conditions in words, and the rows of each. Their names may hold hyphens."""
    name, _, difference = contrast.partition(":")
    codes, levels = table.coded(table.find(name))
    cuts = [at for at, letter in enumerate(difference) if letter == "-"]
    pairs = [(difference[:at].strip(), difference[at + 1 :].strip()) for at in cuts]
    pairs = [pair for pair in pairs if all(own and matching(levels, own).any() for own in pair)]
    by_case = any(first.casefold() == second.casefold() for first, second in pairs)  # as AA-Aa
    sides = [matching(levels, level, by_case)[codes] for pair in pairs for level in pair]
    if len(pairs) != 1 or (sides[0] & sides[1]).any():
        raise data.error(
            f"contrast={contrast} must name two conditions, as in contrast={name}:A-B. Those of "
            f"'{name}' are {listing(sorted(levels), 20)}."
        )
    return f"'{name}' {pairs[0][0]} less {pairs[0][1]}", sides
