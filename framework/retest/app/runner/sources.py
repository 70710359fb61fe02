"""Hashes of code, since a package in development keeps its version number."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path

_distributions = cache(packages_distributions)


def code_hash(packages: Iterable[str]) -> str:
    """Of all the modules in these top-level packages, wherever they are installed."""
    digest = hashlib.sha256()
    for package in sorted(packages):
        for name, path in _modules(package).items():
            with suppress(OSError):
                digest.update(os.fsencode(name) + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]


@cache
def reach(package: str, distribution: str, known: frozenset[str]) -> tuple[set[str], set[str]]:
    """What a plugin can run, beyond the `known` packages.

    Returns its package with those that it imports, even within functions, and apart from them
    the installed libraries that it imports, each as 'name version'.
    """
    packages, libraries = _reached(_modules(package).values(), distribution, known | {package})
    return packages | {package}, libraries


def script_hash(path: Path, known: frozenset[str]) -> str:
    """Of a user's file and all the code that it can reach, with the libraries that it imports."""
    packages, libraries = _reached([path], "", known)
    own = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    return ", ".join([f"{own} ({code_hash(packages)})", *sorted(libraries)])


def _reached(
    start: Iterable[Path], distribution: str, known: frozenset[str]
) -> tuple[set[str], set[str]]:
    packages: set[str] = set()
    libraries: set[str] = set()
    waiting = list(start)
    while waiting:
        imported = set(_imports(waiting.pop()))
        for name in imported - packages - known - sys.stdlib_module_names:
            owners = _distributions().get(name, []) if _is_installed(name) else []
            if owners and distribution not in owners:
                libraries.update(f"{owner} {version(owner)}" for owner in owners)
            else:
                packages.add(name)
                waiting += _modules(name).values()
    return packages, libraries


def _places(package: str) -> list[Path]:
    """The folders of a top-level package, or its one file. Nothing is imported."""
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):  # a script has no spec
        script = getattr(sys.modules.get(package), "__file__", None)
        return [Path(script)] if script else []
    if spec and spec.submodule_search_locations:
        return list(map(Path, spec.submodule_search_locations))
    return [Path(spec.origin)] if spec and spec.origin else []


def _is_installed(package: str) -> bool:
    """As opposed to being worked on in a folder of its own."""
    folders = {place.parent.name for place in _places(package)}
    return bool(folders & {"site-packages", "dist-packages"})


def _modules(package: str) -> dict[str, Path]:
    modules = {}
    for place in _places(package):
        if place.is_file():
            modules[place.name] = place
        for folder, subfolders, names in os.walk(place):
            subfolders[:] = [n for n in subfolders if n.isidentifier() and n != "__pycache__"]
            for name in names:
                if name.endswith(tuple(all_suffixes())):
                    path = Path(folder, name)
                    modules[path.relative_to(place.parent).as_posix()] = path
    return dict(sorted(modules.items()))


def _imports(path: Path) -> Iterator[str]:
    """The top-level packages that a module imports by name."""
    try:
        nodes = ast.walk(ast.parse(path.read_bytes() if path.suffix == ".py" else ""))
    except (OSError, SyntaxError, ValueError):  # then it cannot be imported either
        return
    for node in nodes:
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name.partition(".")[0] for alias in aliases)
            case ast.ImportFrom(module=str(name), level=0):
                yield name.partition(".")[0]
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ) if not name.startswith("."):
                yield name.partition(".")[0]
