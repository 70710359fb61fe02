"""Hydra's override grammar, with one difference: text arrives unchanged.

Hydra would read the column `1.50` as a number, reject `größe` and interpolate `${x}`. So values
are split here and stay text until their option's type is known; Hydra then parses all but text.
"""

import re
from contextlib import suppress
from fractions import Fraction
from functools import cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Override, RangeSweep
from hydra.errors import HydraException

from retest.app.config.limits import MOST_JOBS, check_brackets
from retest.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"(?:^|(?<=[,\[(]))\s*(?:{_QUOTED})|.", re.DOTALL)
_SWEEP_FUNCTION = re.compile(r"(choice|range|glob|interval|sort|shuffle|tag|int|float)\(.*\)")


def split(text: str) -> list[str]:
    """Split at the commas that are outside quotes and brackets."""
    check_brackets(re.sub(_QUOTED, "", text))
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts] if len(parts) > 1 and all(parts) else [text]


def element(text: str, *, lists: bool = True) -> Any:
    """One value: text without its quotes, None, or a list of values."""
    if re.fullmatch(_QUOTED, text, re.DOTALL):
        return re.sub(rf"\\([\\{text[0]}])", r"\1", text[1:-1])
    if lists and text.startswith("[") and text.endswith("]"):
        inside = text[1:-1].strip()
        return [element(part) for part in split(inside)] if inside else []
    return None if text == "null" else text


def alternatives(text: str, names: list[str], *, lists: bool = True) -> list[Any]:
    """The values of `a,b` or of a sweep function. `glob` picks from `names`.

    Of an interval, they are its ends.
    """
    if not _SWEEP_FUNCTION.fullmatch(text):
        return [element(part, lists=lists) for part in split(text)]
    try:
        override = _parse(text)
        value = override.value()
        if isinstance(value, Glob):
            return value.filter(sorted(names))
        if isinstance(value, IntervalSweep):
            return [value.start, value.end]
        if isinstance(value, RangeSweep):
            _check_range(text, value)
            # Repeated addition leaves 0.30000000000000004.
            return [round(step, 12) for step in override.sweep_iterator()]  # type: ignore[arg-type]
        if override.is_sweep_override():
            return [element(choice) for choice in override.sweep_string_iterator()]
        return [value]
    except HydraException as error:
        raise InputError(f"'{text}' cannot be swept: {str(error).splitlines()[0]}") from None


def typed(value: Any) -> Any:
    """Text as Hydra reads it: a number, a boolean or still text."""
    if isinstance(value, list):
        return [typed(part) for part in value]
    if isinstance(value, str):
        with suppress(HydraException):
            override = _parse(value)
            return value if override.is_sweep_override() else override.value()
    return value


def _check_range(text: str, sweep: Any) -> None:
    try:
        size = (Fraction(sweep.stop) - Fraction(sweep.start)) / Fraction(sweep.step)
    except (ArithmeticError, ValueError):
        raise InputError(f"'{text}' needs finite numbers, and a step that is not 0.") from None
    if size > MOST_JOBS:
        raise InputError(f"'{text}' has too many values; the limit is {MOST_JOBS:,}. Split it.")


@cache
def _parse(text: str) -> Override:
    check_brackets(text)
    try:
        return OverridesParser.create().parse_override(f"key={text}")
    except ValueError:  # Python's own limit on the digits of a number
        raise InputError(f"'{text[:40]}…' is too long a number.") from None
