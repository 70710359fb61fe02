"""Reading a user's YAML: values as text, no key twice, and within the limits."""

from pathlib import Path
from typing import Any

from yaml import BaseLoader, MappingNode, Node, YAMLError, load

from retest.errors import InputError
from retest.utils.text import decoded

MOST_BYTES = 2**22
MOST_LEVELS = 20
"""Of brackets, of YAML's nesting, and of interpolations that refer to one another."""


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


def read_yaml(path: Path, what: str) -> str:
    """The text of a file that is `what`, such as 'an experiment file'."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"it is over {MOST_BYTES >> 20} MiB, the limit for {what}.")
    return decoded(path.read_bytes())


def parse_yaml(text: str) -> Any:
    """Aliases are shared and not copied, so whoever walks the content must bound the walk."""
    try:
        return load(text, _Loader)
    except YAMLError as error:
        raise InputError(str(error)) from None


def _line(node: Node) -> int:
    return node.start_mark.line + 1
