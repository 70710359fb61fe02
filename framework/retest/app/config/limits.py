"""Settings that would grow without bound are refused before any library expands them."""

import re
from typing import Any

from retest.app.config.nesting import nested
from retest.errors import InputError
from retest.utils.yaml_text import MOST_LEVELS

MOST_JOBS = 100_000
MOST_VALUES = 200_000
_CHARACTERS_PER_VALUE = 100
# The key in ${key} or ${oc.select:key}. It is `computed` if it goes on with another ${...}.
_REFERENCE = re.compile(
    r"\$\{\s*(?:oc\.(?:select|deprecated|dict\.\w+)\s*:[\s'\"]*)?"
    r"(?P<dots>\.*)(?P<key>[^\s${}:,'\"]*+)(?!\s*:)(?P<computed>(?=\$))?"
)

Place = tuple[str, ...]


def check_brackets(text: str) -> None:
    depth = 0
    for bracket in re.findall(r"[][(){}]", text):
        depth = depth + 1 if bracket in "[({" else max(depth - 1, 0)
        if depth > MOST_LEVELS:
            raise InputError(
                f"'{text[:40]}…' has brackets more than {MOST_LEVELS} deep, the limit. Flatten it."
            )


def check_overrides(overrides: list[str]) -> None:
    """Check Hydra's `a.b=value` overrides, which may refer to one another."""
    check_brackets(" ".join(overrides))
    check_expansion(nested(dict(word.lstrip("+~").partition("=")[::2] for word in overrides)))


def check_expansion(config: dict[str, Any]) -> None:
    """Walk a config as OmegaConf would, through aliases and interpolations, up to the limits."""
    size = 0
    waiting: list[tuple[Any, Place, int]] = [(config, (), 0)]
    while waiting:
        node, place, level = waiting.pop()
        if isinstance(node, dict | list):
            parts = node.items() if isinstance(node, dict) else enumerate(node)
            following = [(part, (*place, str(key))) for key, part in parts]
        else:
            size += len(str(node)) // _CHARACTERS_PER_VALUE
            following = _referred_to(config, str(node), place)
        size += len(following)
        if level > MOST_LEVELS:
            raise InputError(
                f"'{'.'.join(place)[:60]}' refers to itself, or is more than {MOST_LEVELS} levels "
                "deep, the limit. Write its value out."
            )
        if size > MOST_VALUES:
            raise InputError(
                f"the settings expand to more than {MOST_VALUES:,} values, the limit. "
                "Use fewer aliases and interpolations, or split the experiment."
            )
        waiting += [(part, its_place, level + 1) for part, its_place in following]


def _referred_to(config: Any, text: str, place: Place) -> list[tuple[Any, Place]]:
    """What the interpolations in a text stand for; for a computed key, all that it could be."""
    if "${" not in text:
        return []
    check_brackets(text)
    found = []
    for reference in _REFERENCE.finditer(text):
        keys = re.split(r"\]?[.[]|\]$", reference["key"])
        keys = keys[:-1] if reference["computed"] is not None else keys
        start = place[: -len(reference["dots"])] if reference["dots"] else ()
        found.append(_look_up(config, (*start, *filter(None, keys))))
    return found


def _look_up(node: Any, place: Place) -> tuple[Any, Place]:
    for depth, key in enumerate(place):
        if isinstance(node, dict):
            node = node.get(key)
        elif isinstance(node, list):
            is_index = re.fullmatch(r"-?\d{1,9}", key) and -len(node) <= int(key) < len(node)
            node = node[int(key)] if is_index else None
        else:
            return node, place[:depth]  # the path goes on inside an interpolation
    return node, place
