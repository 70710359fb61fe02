"""Keeping passwords and tokens out of everything that is saved or shown."""

import os
import re
from collections.abc import Mapping
from typing import Any

HIDDEN = "***"
_SHORTEST = 6  # shorter values would match ordinary words
_SECRET = r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private)[_-]?key)"
_SECRET_NAME = re.compile(rf"{_SECRET}(?![a-z])", re.IGNORECASE)
_SECRET_FLAG = re.compile(rf"--?[\w-]*{_SECRET}", re.IGNORECASE)
_IN_TEXT = re.compile(
    rf"(?P<url>://)[^\s/]+(?=@)|(?P<key>{_SECRET}=|\bBearer )[^\s&'\"]+", re.IGNORECASE
)
_FROM_ENVIRONMENT = re.compile(r"\$\{oc\.env:\s*(\w+)")
GUARDED: set[str] = set()


def guard_variables_in(config_text: str) -> None:
    """Treat the variables that a config reads as secret, whatever they are called."""
    GUARDED.update(_FROM_ENVIRONMENT.findall(config_text))


def _is_secret(name: str, value: str) -> bool:
    suspect = name in GUARDED or _SECRET_NAME.search(name)
    return bool(suspect) and len(value) >= _SHORTEST and not os.path.exists(value)  # noqa: PTH110


def redact(value: Any) -> Any:
    """A copy with `${oc.env:NAME}` for a secret variable's value, and other secrets hidden."""
    secrets = [
        (secret, f"${{oc.env:{name}}}")
        for name, secret in os.environ.items()
        if _is_secret(name, secret)
    ]
    secrets.sort(key=lambda pair: -len(pair[0]))

    def clean(part: Any, label: Any = "") -> Any:
        if isinstance(part, Mapping):
            return {clean(key): clean(element, f"--{key}") for key, element in part.items()}
        if isinstance(part, list | tuple):
            return [
                clean(element, before) for element, before in zip(part, ["", *part], strict=False)
            ]
        if not isinstance(part, str):
            return part
        for secret, reference in secrets:
            part = part.replace(secret, reference)
        if _SECRET_FLAG.fullmatch(str(label)) and not _FROM_ENVIRONMENT.match(part):
            return HIDDEN
        return _IN_TEXT.sub(lambda match: (match["url"] or match["key"]) + HIDDEN, part)

    return clean(value)


def restore(value: Any) -> Any:
    """Put the variables that `redact` took out of a config back in."""
    if isinstance(value, dict):
        return {key: restore(element) for key, element in value.items()}
    if isinstance(value, list):
        return [restore(element) for element in value]
    if isinstance(value, str):
        guard_variables_in(value)
        return re.sub(r"\$\{oc\.env:(\w+)\}", lambda m: os.environ.get(m[1], HIDDEN), value)
    return value
