"""Tables with a row per subject, as a row per measurement."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.names import SESSION_STEM, plain
from retest.data.spaces import Names
from retest.utils.text import count, listing

_WORDS = "retest|test|pre|post|before|after|baseline|follow.?up|first|second|third|am|pm"
_LAST = re.compile(rf"(.*?)[\W_]*(\d+|(?:^|(?<=[\W_]))(?i:{_WORDS}|[a-z])|(?<=[a-z])[A-Z])\W*")
_FIRST = re.compile(rf"((?:{SESSION_STEM.pattern}|[sv])[\W_]?\d+|{_WORDS})[\W_]+(.+)", re.I)
_SAYS_SESSION = re.compile(rf"[\W_]({SESSION_STEM.pattern.rstrip('|')}|[sv])_\d+$", re.I)
_FEATURE_STEMS = {
    *("f", "x", "feature", "feat", "var", "gene", "roi", "region", "pc", "dim", "q", "question"),
    *("item", "ch", "channel", "axis", "band", "sensor", "electrode", "marker", "node", "edge"),
    *("component", "comp", "ic", "factor", "peak", "protein", "voxel"),
}
_MOST_UNNAMED_SESSIONS = 10


def split_names(names: Sequence[str]) -> list[tuple[str, str]] | None:
    """(feature, session) for names that end or begin with a label that each feature has."""
    for pattern, order in ((_FIRST, (2, 1)), (_LAST, (1, 2))):
        matches = [match for name in names if (match := pattern.fullmatch(name))]
        pairs = [(match[order[0]], match[order[1]]) for match in matches]
        stems, sessions = {plain(stem) for stem, _ in pairs}, {session for _, session in pairs}
        crossed = {(plain(stem), session) for stem, session in pairs}
        if len(sessions) > 1 and len(names) == len(crossed) == len(stems) * len(sessions):
            return pairs
    return None


def say_sessions(names: Sequence[str]) -> bool:
    """Whether the names say they are repeats: judge1, judge2; FA_pre, FA_post; FA_v1, FA_v2."""
    pairs = split_names(names) or []
    return bool(pairs) and all(
        (stem and SESSION_STEM.fullmatch(plain(stem)))
        or _SAYS_SESSION.search(f"{stem}_{session}")
        or (not session.isdigit() and _FIRST.fullmatch(f"{session}_x"))
        for stem, session in pairs
    )


def numbers_sessions(names: Sequence[str]) -> bool:
    """Whether the names count to a few, for each of their features: FA_1, FA_2, MD_1, MD_2."""
    pairs = split_names(names) or []
    stems, sessions = {plain(stem) for stem, _ in pairs}, {session for _, session in pairs}
    is_few = 0 < len(sessions) <= _MOST_UNNAMED_SESSIONS and all(map(str.isdigit, sessions))
    return is_few and not stems & _FEATURE_STEMS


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
    stems = [_SAYS_SESSION.sub("", f"{stem}_0").removesuffix("_0") for stem, _ in pairs]  # FA_v
    stems = stems if len(set(map(plain, stems))) > columns.max() else [stem for stem, _ in pairs]
    features = np.array(stems, object)[np.unique(columns, True)[1]]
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
