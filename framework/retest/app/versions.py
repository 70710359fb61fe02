"""The versions of everything that a task's numbers depend on."""

import hashlib
import inspect
import platform
from contextlib import suppress
from dataclasses import fields
from functools import cache
from importlib.metadata import version
from pathlib import Path

from retest.app.task import Task
from retest.interfaces import Chain, Component
from retest.registry import Entry, registry

_LIBRARIES = ("retest", "numpy", "scipy", "pandas", "scikit-learn", "implicit")
_CHOSEN_BY_FILE_TYPE = ("reader", "comparator")


def versions(task: Task) -> dict[str, str]:
    """Libraries by name, and components as 'kind:name'."""
    chosen = [c for field in fields(task) for c in _components(getattr(task, field.name))]
    entries = [registry().entry(component.kind, component.name) for component in chosen]
    entries += [
        entry
        for kind in _CHOSEN_BY_FILE_TYPE
        for entry in registry().entries(kind)
        if entry.package != "retest"
    ]
    return library_versions() | {
        f"{entry.component.kind}:{entry.component.name}": _version(entry) for entry in entries
    }


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def _components(value: object) -> list[Component]:
    if isinstance(value, Chain):
        value = value.steps
    if isinstance(value, tuple):
        return [component for element in value for component in _components(element)]
    return [value] if isinstance(value, Component) else []


@cache
def _version(entry: Entry) -> str:
    """With a hash of the source file, since a plugin in development keeps its version number."""
    text = f"{entry.package} {entry.version}"
    with suppress(OSError, TypeError):
        source = Path(inspect.getfile(entry.component)).read_bytes()
        text += f" ({hashlib.sha256(source).hexdigest()[:12]})"
    return text
