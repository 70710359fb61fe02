"""`FILE.py:NAME` as a transform or a distance. The file is run only when numbers are needed."""

import re
import sys
import traceback
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from retest.adapters.metrics import adapted_distance
from retest.adapters.transformers import adapted_transform
from retest.errors import InputError
from retest.interfaces import Component, Distance, Measurements, RowSource, Transform
from retest.utils.text import suggestion

SCRIPT = re.compile(r"([^,+]+\.py):(\w+)")


def _forwarded(name: str) -> Any:
    return property(lambda self: getattr(self.target, name))


@dataclass(frozen=True)
class Scripted(Component):
    """What a name in the user's own file stands for."""

    file: ClassVar[str]
    member: ClassVar[str]

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.kind, self.name)  # pickle cannot find a class made on demand

    @property
    def script(self) -> Path:
        """The file, ready to import what lies beside it, as it could when run by Python."""
        path = Path(self.file).expanduser()
        if not path.is_file():
            raise InputError(f"{self.kind}={self.name}: there is no file {path}. Check the path.")
        if (folder := str(path.resolve().parent)) not in sys.path:
            sys.path.append(folder)
        return path

    @property
    def target(self) -> Any:
        path = self.script
        members = vars(_module(path.resolve(), path.read_bytes()))
        if self.member not in members:
            hint = suggestion(self.member, members)
            raise InputError(f"{path} defines nothing called '{self.member}'.{hint}")
        found = members[self.member]
        found = found() if isinstance(found, type) else found
        found = adapted_transform(found) if self.kind == "transform" else adapted_distance(found)
        if not (isinstance(found, Component) and found.kind == self.kind):
            raise InputError(
                f"{self.name} is of type {type(found).__name__}, which cannot be a {self.kind}. "
                "Name a function, or an object of scikit-learn's."
            )
        return found


@dataclass(frozen=True)
class _Transform(Scripted, Transform):
    is_fitted = _forwarded("is_fitted")
    is_supervised = _forwarded("is_supervised")

    def __call__(self, X: Any, about: Measurements) -> Any:
        return self.target(X, about)

    def uses_sessions(self, about: Measurements) -> bool:
        return self.target.uses_sessions(about)

    def transformed(self, data: Measurements, fit_rows: np.ndarray | None = None) -> Measurements:
        return self.target.transformed(data, fit_rows)


@dataclass(frozen=True)
class _Distance(Scripted, Distance):
    def __call__(self, A: Any, B: Any) -> np.ndarray:
        return self.target(A, B)

    def prepare(self, X: Any) -> RowSource:
        return self.target.prepare(X)


@cache
def script_class(kind: str, name: str) -> type[Component]:
    file, _, member = name.rpartition(":")
    fixed = {"name": name, "file": file, "member": member, "__module__": __name__}
    return type(member, (_Transform if kind == "transform" else _Distance,), fixed)


def _rebuilt(kind: str, name: str) -> Component:
    return script_class(kind, name)()


@cache
def _module(path: Path, source: bytes) -> ModuleType:
    """From the source itself: Python's cache of bytecode can miss a quick edit."""
    module = ModuleType(f"retest_script_{sha256(bytes(path) + source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = "".join([f", line {f.lineno}" for f in frames if f.filename == str(path)][-1:])
        raise InputError(f"{path}{place}: {type(error).__name__}: {error}") from error
    return module
