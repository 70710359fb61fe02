"""Labels within IDs and file names."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from retest.errors import InputError

Fields = dict[str, str]

_ENTITY = re.compile(r"(?:^|(?<=[/_]))([a-z]+)-([A-Za-z0-9+]+(?:-\d+)*)(?=$|[/_.])")
_RENAMED = {"sub": "item", "ses": "session"}
_SPELLED_OUT = re.compile(
    r"(?:^|/)([^/]+?)[_/-](?:session|sess?|visit|scan|rep|run)[_-]?(\d+)(?=$|[/_.-])", re.IGNORECASE
)


def fields_of(names: Iterable[str], pattern: str | None) -> list[Fields | None]:
    """The labels in each name, by the pattern or else by convention; None if it does not fit."""
    if not pattern:
        return _conventional(list(names))
    return [match and match.groupdict() for match in map(_compiled(pattern).fullmatch, names)]


def _compiled(pattern: str) -> re.Pattern[str]:
    """'{item}_{session}' as a regular expression, which may also be given as it is."""
    expression = pattern
    if "(?P<" not in pattern:
        expression, pieces = "", re.split(r"(\{\w+\}|\*)", pattern)
        for place, piece in enumerate(pieces):
            if piece == "*":
                expression += "[^/]*"
            elif place % 2 == 0:
                expression += re.escape(piece)
            elif piece in pieces[:place]:
                expression += f"(?P={piece[1:-1]})"
            else:  # A wildcard takes what a field before it could also take.
                text = "[^/]+?" if "*" in pieces[place:] else "[^/]+"
                expression += f"(?P<{piece[1:-1]}>{text})"
    try:
        return re.compile(f"(?:.*/)?(?:{expression})")
    except re.error as error:
        raise InputError(
            f"pattern={pattern} is not valid ({error.msg}). Write it as in '{{item}}_{{session}}'."
        ) from error


def _conventional(names: Sequence[str]) -> list[Fields | None]:
    """The labels of names like 'sub-01_ses-2_bold', or else like 'BNU1_01_session_2'."""
    bids = [{_RENAMED.get(k, k): value for k, value in _ENTITY.findall(name)} for name in names]
    matches = [_SPELLED_OUT.search(name) for name in names]
    if any("item" in fields for fields in bids):
        for fields, match in zip(bids, matches, strict=True):
            if match and not {"session", "run"} & fields.keys():
                fields["session"] = match[2]
        return [fields if "item" in fields else None for fields in bids]
    words = [match[1].split("_") for match in matches if match]
    shared = 0  # Leading words that every name has, such as the study's.
    while words and all(len(w) > shared + 1 and w[shared] == words[0][shared] for w in words):
        shared += 1
    return [
        {"item": "_".join(match[1].split("_")[shared:]), "session": match[2]} if match else None
        for match in matches
    ]


def as_columns(rows: Sequence[Fields]) -> dict[str, np.ndarray]:
    keys = dict.fromkeys(key for fields in rows for key in fields)
    return {key: np.array([fields.get(key) or "" for fields in rows], object) for key in keys}
