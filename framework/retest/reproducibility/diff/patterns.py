"""Patterns for paths, in which `*` and `{name}` stay within one part and `**` spans any."""

import re

from retest.errors import InputError
from retest.reproducibility.diff.naming import SUBJECT

MOST_WILDCARDS = 8
_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\{\w+\})")
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def path_expression(pattern: str) -> str:
    """A regular expression for the path, or for a folder above it. `{subject}` is a group."""
    pieces = _WILDCARD.split(pattern.removeprefix("./").rstrip("/"))
    if len(pieces) // 2 > MOST_WILDCARDS:  # matching takes a power of this number
        raise InputError(f"'{pattern}' has over {MOST_WILDCARDS} wildcards, the limit. Use fewer.")
    expression = ""
    for place, piece in enumerate(pieces):
        if place % 2 == 0:
            expression += re.escape(piece)
        elif piece != SUBJECT:
            expression += _MEANINGS.get(piece, "[^/]+")
        elif SUBJECT in pieces[:place]:
            expression += "(?P=subject)"
        else:  # a `*` after the ID takes all that it can, as in '{subject}.*'
            expression += "(?P<subject>[^/]+?)" if "*" in pieces[place:] else "(?P<subject>[^/]+)"
    return f"(?s:{expression}(?:/.*)?)"
