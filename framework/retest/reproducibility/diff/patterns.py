"""Patterns for paths, in which `*` and `{name}` stay within one part and `**` spans any."""

import re

from retest.errors import InputError
from retest.reproducibility.diff.naming import SUBJECT

MOST_WILDCARDS = 8
_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\{\w+\}|\{subject:[^{}/]+\})")
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def names_subject(pattern: str) -> bool:
    return any(map(_is_subject, _WILDCARD.findall(pattern)))


def path_expression(pattern: str) -> str:
    """A regular expression for the path, or for a folder above it.

    `{subject}` is a group, and so is `{subject:FORM}`, whose form may hold `*` and `?`.
    """
    if pattern.count("*") - pattern.count("**") + pattern.count("{") > MOST_WILDCARDS:
        # Matching takes a power of this number.
        raise InputError(f"'{pattern}' has over {MOST_WILDCARDS} wildcards, the limit. Use fewer.")
    pieces = _WILDCARD.split(pattern.removeprefix("./").rstrip("/"))
    expression = ""
    for place, piece in enumerate(pieces):
        if place % 2 == 0:
            expression += re.escape(piece)
        elif not _is_subject(piece):
            expression += _MEANINGS.get(piece, "[^/]+")
        elif any(map(_is_subject, pieces[1:place:2])):
            expression += "(?P=subject)"
        else:  # a `*` after the ID takes all that it can, as in '{subject}.*'
            lazy = "?" if "*" in pieces[place:] else ""
            form = re.escape(piece.partition(":")[2][:-1] or "?*")
            form = form.replace(r"\*", f"[^/]*{lazy}").replace(r"\?", "[^/]")
            expression += f"(?P<subject>{form})"
    return f"(?s:{expression}(?:/.*)?)"


def _is_subject(piece: str) -> bool:
    return piece == SUBJECT or piece.startswith("{subject:")
