"""Finding columns by name, and what a column's name says about it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize

import numpy as np

from retest.errors import InputError
from retest.utils.text import decoded, listing, suggestion

_NUMBERED = "(id|no|nr|num|number|code|name|label)?"
_SESSIONS = "session|ses|sess|visit|timepoint|occasion|wave|repeat|repetition|replicate|rep"
_SESSIONS += "|rater|judge|observer|reader|recording|scan|run|trial"
SUBJECT = re.compile(
    "(subject|subj|sub|participant|individual|patient|person|donor|animal|mouse|rat|target|item)"
    + _NUMBERED
)
ID = re.compile(f"id|pid|sid|eid|rid|ptid|(sample|record|file){_NUMBERED}")
SESSION = re.compile(f"({_SESSIONS}){_NUMBERED}")
SESSION_STEM = re.compile(f"{_SESSIONS}|time|t|day|week|month|year|rating|measurement|test|")
COVARIATE = re.compile(
    f"(age|sex|gender|diagnosis|dx|group|cohort|site|batch|scanner|date|year|index){_NUMBERED}"
    "|age(at.*|(in)?(years|months|days))"
)
DATE_OR_ID = re.compile(r"(?i:(?:^|[\W_])(?:date|dob|timestamp|id)(?:$|[\W_]))|[a-z]Date$")
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__")


@lru_cache(2**17)
def plain(name: str) -> str:
    """The name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", normalize("NFKC", name).casefold())


def named_like(names: Iterable[str], *kinds: re.Pattern[str]) -> list[str]:
    fits = re.compile("|".join(f"(?:{kind.pattern})" for kind in kinds)).fullmatch
    return [name for name in names if fits(plain(name))]


def folded(text: str) -> str:
    """The text without what typing varies: letter case, the width of letters, a final point."""
    return normalize("NFKC", text).rstrip(".").casefold()


def is_unnamed(name: str) -> bool:
    """Whether the name is empty, or what pandas, R or Arrow write for an empty one."""
    return _UNNAMED.fullmatch(name) is not None


def called(names: Iterable[str], wanted: str) -> list[str]:
    """The names equal to `wanted`; failing that, in any case; failing that, in any spacing."""
    names = list(names)
    for form in (str, str.casefold, _without_spacing):
        key = form(wanted)
        if key and (found := [name for name in names if form(name) == key]):
            return found
    return []


def _without_spacing(name: str) -> str:
    """As `plain`, but the edge 1-2 is not the node 12."""
    return " ".join(map(plain, re.split(r"(?<=\d)[\W_]+(?=\d)", name)))


def find_column(names: Iterable[str], wanted: str, path: Path | str, noun: str = "column") -> str:
    """The one column called `wanted`, whatever its letter case and spacing."""
    names = list(names)
    found = called(names, wanted)
    if len(found) > 1:
        raise InputError(f"{path} has {len(found)} {noun}s called '{wanted}'. Rename all but one.")
    if not found:
        raise InputError(
            f"{path} has no {noun} '{wanted}'.{suggestion(wanted, names[:1000])} "
            f"Its {noun}s are {listing(names, 20)}."
        )
    return found[0]


def selected(
    names: Sequence[str], patterns: Iterable[str], path: Path | str, noun: str = "column"
) -> np.ndarray:
    """Which names are among `patterns`, where * stands for any text. Each must match one."""
    found: set[str] = set()
    known = set(names)
    for pattern in patterns:
        if pattern in known:
            found.add(pattern)
            continue
        found.update(fitting(names, pattern) or [find_column(names, pattern, path, noun)])
    return np.array([name in found for name in names], bool)


def fitting(names: Iterable[str], pattern: str) -> list[str]:
    """The names that fit in any letter case, where * stands for any text."""
    wildcard = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.IGNORECASE)
    return list(filter(wildcard.fullmatch, names))


def r_name(text: str) -> str:
    """What R makes of a column's name: '1K-R1' becomes 'X1K.R1'."""
    return re.sub(r"[^\w.]", ".", text if re.match(r"[^\W\d_]|\.(?!\d)", text) else f"X{text}")


def spelled_like(model: Sequence[str], names: Sequence[str]) -> list[str]:
    """The names, each in the spelling of `model` if only letter case or spacing differ."""
    exact, spelling = set(model), {plain(name): name for name in model}
    return [name if name in exact else spelling.get(plain(name), name) for name in names]


def made_unique(names: Iterable[str]) -> list[str]:
    """The names, a second 'a' becoming 'a#2'."""
    seen: dict[str, int] = {}
    unique = []
    for name in names:
        seen[name] = seen.get(name, 0) + 1
        unique.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return unique


def strict_id(text: str) -> str:
    """An ID without the prefix that BIDS tables give it and file names do not count."""
    return re.sub("^(sub|ses)-", "", normalize("NFC", text))


def loose_id(text: str) -> str:
    """An ID without letter case or leading zeros."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", strict_id(text.casefold()))


def texts_of(values: Iterable[object]) -> np.ndarray:
    """Typed values as labels: 7.0 is '7', and a missing one ''."""
    import pandas as pd

    def text(value: object) -> str:
        if isinstance(value, str | bytes):
            return (decoded(value) if isinstance(value, bytes) else value).strip()
        if isinstance(value, float | np.floating) and value.is_integer():
            return str(int(value))
        return "" if pd.isna(value) is True else str(value).strip()

    return np.array([text(value) for value in values], object)
