"""Decoding text, and keeping users' text as text in spreadsheets, terminals and messages."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

MOST_NAMED = 100
"""How many offenders a message names."""
FRAME = "DataFrame"
"""What messages call a table that was given in Python."""

_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@])")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = re.compile(r"[\w.\-/]+")


def _written_with(decimal: str, thousands: str) -> str:
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}([{thousands}{DIGIT_GAPS}][0-9]{{3}})+)"
    digits = f"({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"^[-+−]?({digits}([eE][-+−]?[0-9]+)?|(?i:inf|infinity))$"


DIGIT_GAPS = " '’\u00a0\u202f\u2009"
WITH_POINT, WITH_COMMA = _written_with(".", ","), _written_with(",", ".")
NUMBER = re.compile(f"{WITH_POINT}|{WITH_COMMA}")


def is_number(text: str) -> bool:
    """Whether the text is a number, however its decimals and thousands are marked."""
    return NUMBER.match(text) is not None


def decoded(content: bytes, encoding: str | None = None) -> str:
    """In `encoding`, or else as a byte-order mark says, or as UTF-8, or as cp1252."""
    from bs4 import UnicodeDammit

    if encoding or not content:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    """The inverse of `escape_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey, line feeds aside."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"(\d{0,99})(\D*)", name)]


def count(number: int, noun: str, plural: str | None = None) -> str:
    """'1 item', '1,200 items'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(names: Iterable[object], most: int | None = 10, total: int = 0) -> str:
    """Quoted names for a message: "'a', 'b' and 3 more". Give `total` with only the first few."""
    quoted = [f"'{name}'" for name in names]
    more = max(len(quoted), total) - len(quoted[:most])
    return ", ".join(quoted[:most]) + (f" and {more} more" if more else "")


def bulleted(lines: Sequence[str], most: int = MOST_NAMED, total: int = 0) -> str:
    """Indented lines to follow a colon, cut short as a `listing` is."""
    more = max(len(lines), total) - len(lines[:most])
    ending = [f"and {more:,} more"] if more else []
    return "".join(f"\n  {line}" for line in (*lines[:most], *ending))


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' if a known name is close, else nothing."""
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(wrong.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""


def list_argument(key: str, names: Iterable[str], source: object = None) -> str:
    """`key=[a,b]`, quoted so that it can be pasted into a shell, or for a `FRAME` into Python."""
    if str(source) == FRAME:
        return f"{key}={list(map(str, names))}"
    elements = [
        name if _PLAIN.fullmatch(name) else '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'
        for name in names
    ]
    return "'" + f"{key}=[{','.join(elements)}]".replace("'", "'\\''") + "'"
