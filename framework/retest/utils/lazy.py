"""Names that a package imports on first use, so that a command pays only for its own."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any


def imported(package: str, name: str, homes: Mapping[str, Sequence[str]]) -> Any:
    """For a package's `__getattr__`. `homes` has the names that each module provides."""
    for home, names in homes.items():
        if name in names:
            return getattr(import_module(home), name)
    raise AttributeError(f"module {package!r} has no attribute {name!r}")
