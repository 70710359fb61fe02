"""What all components share, and the hook that hands them over."""

from abc import ABC
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import pluggy

from retest.errors import InputError

hookimpl = pluggy.HookimplMarker("retest")
"""Marks a plugin's `retest_components()`, which returns its component classes."""


@dataclass(frozen=True)
class Component(ABC):
    """A frozen dataclass. Its fields are its parameters, and each has a default.

    The docstring's first line shows in `retest plugins`; the rest gives the formula.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    reference: ClassVar[str] = ""
    """A citation for reports."""

    @property
    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}

    @property
    def label(self) -> str:
        """The name, with the parameters that differ from their defaults: 'log(offset=1)'."""
        changed = [
            f"{field.name}={getattr(self, field.name)}"
            for field in fields(self)
            if field.init and repr(getattr(self, field.name)) != repr(field.default)
        ]
        return f"{self.name}({', '.join(changed)})" if changed else self.name

    def require(self, holds: bool, parameter: str, allowed: str) -> None:
        """Check a parameter in `__post_init__`."""
        if not holds:
            raise InputError(
                f"The {self.kind} '{self.name}' needs {parameter} {allowed}, "
                f"not {getattr(self, parameter)!r}."
            )
