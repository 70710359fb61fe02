"""The versions of everything that a task's numbers depend on."""

import platform
from dataclasses import fields
from functools import cache
from importlib.metadata import distribution, version

from retest.adapters.scripts import Scripted
from retest.app.runner.sources import code_hash, reach, script_hash
from retest.interfaces import Chain, Component, Task
from retest.registry import METHODS, Entry, registry

_OWN = "retest"
_LIBRARIES = (_OWN, "numpy", "scipy", "pandas", "scikit-learn", "implicit")
_CHOSEN_BY_FILE_TYPE = ("reader", "comparator")


def versions(task: Task) -> dict[str, str]:
    """Libraries by name, retest's own code as a hash, and components as 'kind:name'."""
    entries, open_kinds = [registry().entry("task", task.name)], list(_CHOSEN_BY_FILE_TYPE)
    for field in fields(task):
        chosen = _components(getattr(task, field.name))
        entries += [registry().entry(component.kind, component.name) for component in chosen]
        if not chosen and field.metadata.get("many") and field.metadata.get("kind"):
            open_kinds.append(field.metadata["kind"])  # as in "all that are installed"
    entries += [e for kind in open_kinds for e in registry().entries(kind) if e.package != _OWN]
    return {
        **library_versions(),
        "retest.code": _own_code(_package(type(task)) if entries[0].package == _OWN else _OWN),
        **{f"{entry.component.kind}:{entry.component.name}": _version(entry) for entry in entries},
    }


def script_hashes(task: Task) -> dict[str, str]:
    """Of the user's own files that its components come from. None of them is run."""
    chosen = _components(tuple(task.parameters.values()))
    paths = {component.script for component in chosen if isinstance(component, Scripted)}
    return {str(path): script_hash(path, _known_packages()) for path in sorted(paths)}


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def third_party(versions: dict[str, str]) -> dict[str, str]:
    """The components among `versions` that are not built in."""
    return {key: text for key, text in versions.items() if ":" in key and text.split()[0] != _OWN}


def _components(value: object) -> list[Component]:
    if isinstance(value, Chain):
        value = value.steps
    if isinstance(value, tuple):
        return [component for element in value for component in _components(element)]
    return [value] if isinstance(value, Component) else []


def _package(cls: type) -> str:
    return cls.__module__.partition(".")[0]


@cache
def _own_packages() -> frozenset[str]:
    built_in = distribution(_OWN).entry_points.select(group=METHODS)
    return frozenset({_OWN, *(plugin.module.partition(".")[0] for plugin in built_in)})


def _known_packages() -> frozenset[str]:
    return _own_packages() | {*_LIBRARIES, "sklearn"}


@cache
def _own_code(package_of_task: str) -> str:
    return code_hash({package_of_task, *_own_packages()})


@cache
def _version(entry: Entry) -> str:
    """A plugin's has a hash of all the code that it can reach, and the libraries it imports."""
    text = f"{entry.package} {entry.version}"
    if entry.package == _OWN:
        return text
    packages, libraries = reach(_package(entry.component), entry.package, _known_packages())
    return ", ".join([f"{text} ({code_hash(packages)})", *sorted(libraries)])
