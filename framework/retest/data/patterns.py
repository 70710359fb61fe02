"""The names that rules give: of keys, datasets and columns."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

_MOST_NAMES = 100_000


class Listener(str):
    """A pattern that matches nothing, and notes the names that it is tried on."""

    __slots__ = ("names",)
    names: dict[str, None]

    def __new__(cls) -> "Listener":
        self = super().__new__(cls, "\0")
        self.names = {}
        return self

    @property
    def is_full(self) -> bool:
        return len(self.names) >= _MOST_NAMES


def is_ignored(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern matches a name such as 'a/b/c', its end, or a group that holds it."""
    parts = name.split("/")
    for pattern in patterns:
        if isinstance(pattern, Listener):
            if not pattern.is_full:
                pattern.names[name] = None
        elif name == pattern or any(
            fnmatchcase("/".join(parts[start:end]), pattern.strip("/"))
            for end in range(1, len(parts) + 1)
            for start in range(end)
        ):
            return True
    return False
