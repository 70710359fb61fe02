"""Dataclass fields that the command line can set and explain."""

from dataclasses import field
from typing import Any

from retest.registry import component


def option(default: Any, help: str, *, many: bool = False) -> Any:
    """A setting. Its annotation says how text from the command line is read.

    Use str, int, float, bool, Literal, Path, a tuple of one of those, or any of them or None.
    A Path is an input: its content is hashed with the result.
    With `many`, the field is a tuple, and `key=a,b` without `-m` gives one job both values.
    """
    return field(default=default, metadata={"help": help, "many": many})


def command_option(help: str) -> Any:
    """A program and its arguments. A task's first such option takes the words after `--`.

    Any word may be a secret, so only an outline is saved, unless the task has an option
    `save_command` that is true.
    """
    return field(default=(), metadata={"help": help, "command": True})


def choice(kind: str, default: str | None, help: str, *, many: bool = False) -> Any:
    """A component chosen by name, whose parameters are set as `key.parameter=value`.

    With `many`, the field is a tuple of components, and `default` may be 'a,b'.
    """

    def build() -> Any:
        built = tuple(component(kind, name) for name in default.split(",")) if default else ()
        return built if many else next(iter(built), None)

    metadata = {"help": help, "many": many, "kind": kind, "default": default}
    return field(default_factory=build, metadata=metadata)
