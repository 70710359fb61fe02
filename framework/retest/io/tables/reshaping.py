"""Long tables, and tables with a row per subject, as a row per measurement."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.names import SESSION_STEM, plain
from retest.data.runs import repeat_names
from retest.data.spaces import Names
from retest.interfaces import check_values
from retest.utils.text import bulleted, count, listing

_WORDS = "retest|test|pre|post|before|after|baseline|follow.?up|first|second|third|am|pm"
_LAST = re.compile(rf"(.*?)[\W_]*(\d+|(?:^|(?<=[\W_]))(?i:{_WORDS}|[a-z])|(?<=[a-z])[A-Z])\W*")
_FIRST = re.compile(rf"((?:{SESSION_STEM.pattern}|[sv])[\W_]?\d+|{_WORDS})[\W_]+(.+)", re.I)
_FEATURE_STEMS = {"f", "x", "feature", "feat", "var", "gene", "roi", "region", "pc", "dim", "q"}
_MOST_UNNAMED_SESSIONS = 10


def from_long(data: Measurements, features: np.ndarray) -> Measurements:
    """Gather the rows of each (item, session), whose `values` are one column."""
    repeats = data.ids if data.sessions is None else repeat_names(data)
    if facets := [data.covariates[name] for name in data.facets if name in data.covariates]:
        parts = [own for own in facets if not np.array_equal(own, repeats)]
        parts = parts if repeats is None else [repeats, *parts]
        repeats = reduce(lambda first, second: first + ", " + second, parts)
    if repeats is None:
        raise data.error("a long table needs session=, the column that names the repeat.")
    rows = pd.MultiIndex.from_arrays([data.items, repeats]).factorize()[0]
    columns, names = pd.factorize(features)
    first = np.unique(rows, return_index=True)[1]
    check_values(data.source, len(first) * len(names), bytes_each=16)
    cells = pd.Series(rows * len(names) + columns)
    if (twice := cells.duplicated(keep=False)).any():
        lines = [
            f"item '{data.items[at[0]]}', session '{repeats[at[0]]}', '{features[at[0]]}': "
            + listing(data.where[at])
            for at in cells[twice].groupby(cells).groups.values()
        ]
        raise data.error(
            f"{count(len(lines), 'value')} given more than once:{bulleted(lines)}\nRemove "
            "the copies, or tell them apart, as in runs=run or feature=region+side."
        )
    groups = {"strata": data.strata, "cluster": data.clusters, **data.covariates}
    codes = {name: pd.factorize(column)[0] for name, column in groups.items() if column is not None}
    for name, column in codes.items():
        if (changes := column != column[first][rows]).any():
            raise data.error(
                f"'{name}' changes within a measurement, at {listing(data.where[changes])}. "
                "Give all the rows of a measurement the same one."
            )
    values = np.full((len(first), len(names)), np.nan)
    values[rows, columns] = data.values[:, 0]
    gathered = data.take(first)
    places = zip(gathered.items, repeats[first], strict=True)
    return replace(
        gathered,
        values=values,
        space=Names(names),
        ids=gathered.ids if data.sessions is None else None,
        origins=np.array([f"item {item}, session {repeat}" for item, repeat in places], object),
    )


def split_names(names: Sequence[str], any_stem: bool = True) -> list[tuple[str, str]] | None:
    """(feature, session) for names like judge1, judge2 or FA_pre, FA_post, MD_pre, MD_post."""
    for pattern, order in ((_FIRST, (2, 1)), (_LAST, (1, 2))):
        matches = [match for name in names if (match := pattern.fullmatch(name))]
        pairs = [(match[order[0]], match[order[1]]) for match in matches]
        stems, sessions = {plain(stem) for stem, _ in pairs}, {session for _, session in pairs}
        crossed = {(plain(stem), session) for stem, session in pairs}
        if len(sessions) > 1 and len(names) == len(crossed) == len(stems) * len(sessions):
            named = all(stem and SESSION_STEM.fullmatch(stem) for stem in stems)
            few = any_stem and len(sessions) <= _MOST_UNNAMED_SESSIONS
            if named or (few and not stems <= _FEATURE_STEMS):
                return pairs
    return None


def likely_sessions(names: Sequence[str]) -> list[str]:
    """The columns that would be read as sessions if the others were left out."""
    stems = [plain(match[1]) if (match := _LAST.fullmatch(name)) else None for name in names]
    times = Counter(stems)
    found = [
        n for n, stem in zip(names, stems, strict=True) if stem is not None and times[stem] > 1
    ]
    return found if split_names(found) else []


def from_session_columns(data: Measurements, names: Sequence[str]) -> Measurements:
    """Make each row a measurement per session. One with no value at all did not take place."""
    pairs = split_names(names)
    if not pairs or len({plain(stem) for stem, _ in pairs}) == 1:
        pairs = [("value", name) for name in names]
    columns, _ = pd.factorize(np.array([plain(stem) for stem, _ in pairs], object))
    features = np.array([stem for stem, _ in pairs], object)[np.unique(columns, True)[1]]
    repeats, sessions = pd.factorize(np.array([session for _, session in pairs], object))
    n_rows = len(data.items)
    values = np.empty((n_rows, len(sessions), len(features)))
    values[:, repeats, columns] = data.values
    spread = replace(data, values=None).take(np.repeat(np.arange(n_rows), len(sessions)))
    every_session = np.tile(sessions, n_rows)
    origins = spread.where + ", " + every_session
    spread = replace(
        spread,
        values=values.reshape(-1, len(features)),
        sessions=every_session,
        ids=None,
        origins=origins,
        space=Names(features),
    )
    of = f" of {listing(features)}" if len(features) > 1 else ""
    spread = spread.noted(f"Each item has one row, so {listing(sessions)} are its sessions{of}.")
    absent = np.isnan(spread.values).all(axis=1)
    if not absent.any() or absent.all():
        return spread
    which = spread.items[absent] + " at " + every_session[absent]
    return spread.take(np.flatnonzero(~absent)).noted(
        f"Empty cells were taken as {count(absent.sum(), 'absent measurement')}: {listing(which)}."
    )
