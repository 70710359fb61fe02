"""Keeping users' text as text in spreadsheets, terminals and messages."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@])")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = re.compile(r"[\w.\-/]+")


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


def listing(names: Iterable[object], most: int | None = 10) -> str:
    """Quoted names for a message: "'a', 'b' and 3 more"."""
    quoted = [f"'{name}'" for name in names]
    shown = ", ".join(quoted[:most])
    return (
        shown if most is None or len(quoted) <= most else f"{shown} and {len(quoted) - most} more"
    )


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' if a known name is close, else nothing."""
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(wrong.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""


def list_argument(key: str, names: Iterable[str]) -> str:
    """`key=[a,b]`, quoted so that it can be pasted into a shell."""
    elements = [
        name if _PLAIN.fullmatch(name) else '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'
        for name in names
    ]
    return "'" + f"{key}=[{','.join(elements)}]".replace("'", "'\\''") + "'"
