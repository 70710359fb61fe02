"""Reads a user's YAML: every value as text, no key twice, and within the limits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yaml import BaseLoader, MappingNode, Node, load

from retest.app.limits import MOST_LEVELS, check_expansion
from retest.errors import InputError

MOST_BYTES = 2**22


class _Loader(BaseLoader):  # type: ignore[misc]  # PyYAML has no annotations
    """BaseLoader leaves every value as text: YAML would read the column `007` as the number 7."""

    level = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.level += 1
        if self.level > MOST_LEVELS:
            raise InputError(
                f"line {self.line + 1} is nested more than {MOST_LEVELS} levels deep, the limit."
            )
        node = super().compose_node(parent, index)
        self.level -= 1
        return node

    def construct_mapping(self, node: MappingNode, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if key.value in lines:
                raise InputError(
                    f"'{key.value}' is on line {lines[key.value]} and again on line {_line(key)}. "
                    "Keep one."
                )
            lines[key.value] = _line(key)
        return mapping


def read_yaml(path: Path) -> dict[str, Any]:
    """A file's settings. Messages leave it to the caller to name the file."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"it is over {MOST_BYTES // 2**20} MiB, the limit for an experiment file.")
    content = load(path.read_bytes(), _Loader)
    if not isinstance(content, dict):
        raise InputError("an experiment is a set of `key: value` lines, with `task:` among them.")
    check_expansion(content)
    seen = set()
    for key, _ in dotted(content):
        if key in seen:
            raise InputError(f"'{key}' is given twice, once nested and once with dots. Keep one.")
        seen.add(key)
    return content


def dotted(nested: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted key."""
    if isinstance(nested, dict):
        for key, part in nested.items():
            yield from dotted(part, f"{prefix}{key}.")
    else:
        yield prefix[:-1], nested


def _line(node: Node) -> int:
    return node.start_mark.line + 1
