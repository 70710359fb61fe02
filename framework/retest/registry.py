"""Finds components through entry points."""

from collections.abc import Iterable
from dataclasses import MISSING, dataclass, fields
from functools import cache
from importlib.metadata import EntryPoint, entry_points, version
from re import fullmatch
from typing import Any, TypeVar, cast

import pluggy

from retest import adapters, interfaces
from retest.errors import InputError, PluginError
from retest.interfaces import Component
from retest.utils.text import listing, suggestion

C = TypeVar("C", bound=Component)

KINDS: dict[str, type[Component]] = {
    interface.kind: interface
    for interface in (
        interfaces.Statistic,
        interfaces.Distance,
        interfaces.Transform,
        interfaces.Tester,
        interfaces.Sampler,
        interfaces.Factorizer,
        interfaces.Simulation,
        interfaces.Reader,
        interfaces.Extractor,
        interfaces.Comparator,
        interfaces.Writer,
        interfaces.Strategy,
        interfaces.Task,
    )
}
METHODS, TASKS, STUDIES = "retest", "retest.tasks", "retest.studies"
"""The entry-point groups. The last two are loaded only when a task, or 'study.NAME', is wanted."""
_NOT_TASKS = ("experiment", "fetch", "help", "plugins", "report", "sweep", "track", "ui")
_NOT_OPTIONS = (
    "defaults",
    "hydra",
    "input",
    "optimize",
    "out",
    "report",
    "sweep",
    "tags",
    "task",
    "tracking",
)


class _Hooks:
    @pluggy.HookspecMarker("retest")
    def retest_components(self, task: str | None) -> Iterable[type[Component]]:
        """Return the component classes that this plugin provides.

        A plugin may take `task`. Unless that is None, no other task need be imported.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Entry:
    """A component class and where it came from."""

    component: type[Component]
    package: str
    version: str

    @property
    def summary(self) -> str:
        return (self.component.__doc__ or "").strip().partition("\n")[0]


class Registry:
    """Components by kind and name. A broken plugin is set aside in `broken`."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], list[Entry]] = {}
        self.broken: list[str] = []
        found = entry_points()
        self._plugins = {g: list(found.select(group=g)) for g in (METHODS, TASKS, STUDIES)}
        self._loaded: set[tuple[str, str | None]] = set()
        self.load(METHODS)

    def load(self, group: str, task: str | None = None) -> None:
        """With `task`, plugins may keep their other tasks back for later."""
        if self._loaded & {(group, task), (group, None)}:
            return
        self._loaded.add((group, task))
        for plugin in list(self._plugins[group]):
            package, version = (plugin.dist.name, plugin.dist.version) if plugin.dist else ("", "")
            try:
                provided = _components_of(plugin, task)
            except (Exception, SystemExit) as error:
                self._plugins[group].remove(plugin)
                self.broken.append(
                    f"The plugin '{plugin.name}' of the package '{package}' did not load: "
                    f"{type(error).__name__}: {error}"
                )
                continue
            for cls in provided:
                self.add(Entry(cls, package, version))

    def add(self, entry: Entry) -> None:
        """Add an entry. A class with the same module and name replaces its older self."""
        cls = entry.component
        rivals = [
            other
            for other in self._entries.get((cls.kind, cls.name), [])
            if _identity(other) != _identity(entry)
        ]
        self._entries[cls.kind, cls.name] = [*rivals, entry]

    def names(self, kind: str) -> list[str]:
        return [name for of_kind, name in self._entries if of_kind == kind]

    def entries(self, kind: str) -> list[Entry]:
        """Every entry of a kind, both sides of a clash included."""
        return [entry for name in self.names(kind) for entry in self._entries[kind, name]]

    def clashes(self) -> list[str]:
        return [_clash(found) for found in self._entries.values() if len(found) > 1]

    def entry(self, kind: str, name: str) -> Entry:
        if kind == "task":
            group = STUDIES if name.startswith("study.") else TASKS
            self.load(group, name)
            if (kind, name) not in self._entries:
                self.load(group)  # to say which there are
        found = self._entries.get((kind, name))
        if not found:
            if kind == "distance" and name in adapters.ALIASES:
                return self.entry(kind, adapters.ALIASES[name])
            if adapted := adapters.unregistered(kind, name):
                return Entry(adapted, "retest", version("retest"))
            known = sorted({*self.names(kind), *(adapters.METRICS if kind == "distance" else ())})
            raise InputError(
                f"There is no {kind} called '{name}'.{suggestion(name, known)} "
                f"Choose from: {', '.join(known)}." + "".join(f"\n{b}" for b in self.broken)
            )
        if len(found) > 1:
            raise PluginError(_clash(found))
        return found[0]


def _identity(entry: Entry) -> tuple[str, str, str]:
    return entry.package, entry.component.__module__, entry.component.__qualname__


def _clash(entries: list[Entry]) -> str:
    cls = entries[0].component
    return (
        f"The {cls.kind} name '{cls.name}' is taken more than once, by "
        f"{listing(entry.package for entry in entries)}. Rename or uninstall one."
    )


def _components_of(plugin: EntryPoint, task: str | None) -> list[type[Component]]:
    # A manager each, so that a failure belongs to one plugin.
    manager = pluggy.PluginManager("retest")
    manager.add_hookspecs(_Hooks)
    manager.register(plugin.load(), plugin.name)
    manager.check_pending()
    if not manager.hook.retest_components.get_hookimpls():
        raise PluginError("it has no function retest_components() marked with @hookimpl.")
    provided = manager.hook.retest_components(task=task)
    return [check_class(cls) for classes in provided for cls in classes]


def check_class(given: object) -> type[Component]:
    """Refuse what could not be built by name or configured from the command line."""
    if not (isinstance(given, type) and issubclass(given, tuple(KINDS.values()))):
        kinds = ", ".join(interface.__name__ for interface in KINDS.values())
        raise PluginError(f"{given!r} must be a class that extends one of: {kinds}.")
    cls = cast(type[Component], given)
    if not fullmatch(r"(study\.)?[A-Za-z]\w*", str(getattr(cls, "name", ""))):
        raise PluginError(f"{cls.__name__} needs a `name` of letters, digits and underscores.")
    if cls.__abstractmethods__:
        raise PluginError(f"{cls.__name__} must implement {listing(cls.__abstractmethods__)}.")
    if cls.kind == "task":
        taken = [field.name for field in fields(cls) if field.name in _NOT_OPTIONS]
        taken += [cls.name] if cls.name in _NOT_TASKS else []
        if taken:
            raise PluginError(f"{cls.__name__} uses {listing(taken)}, which retest reserves.")
    for field in fields(cls):
        if field.name == "name":
            raise PluginError(f'In {cls.__name__}, write name = "..." without a type.')
        if field.init and field.default is MISSING and "default" not in field.metadata:
            raise PluginError(f"{cls.__name__}.{field.name} needs a default value.")
    return cls


@cache
def registry() -> Registry:
    """The registry of this process, loaded on first use."""
    return Registry()


def register(cls: type[C]) -> type[C]:
    """Make a component known by name in this process, without packaging it.

    Parameters
    ----------
    cls : type
        A frozen dataclass that extends one of the classes in `retest.interfaces`.

    Returns
    -------
    type
        The same class, so that this works as a decorator.

    Examples
    --------
    >>> import retest
    >>> from retest.interfaces import Transform
    >>> @retest.register
    ... class Halve(Transform):
    ...     name = "halve"
    ...
    ...     def __call__(self, X, about):
    ...         return X / 2
    >>> retest.component("transform", "halve")
    Halve()
    """
    entry = Entry(check_class(cls), cls.__module__, "unpackaged")
    if cls.kind == "task":
        registry().load(TASKS)
    for other in registry().entries(cls.kind):
        if other.component.name == cls.name and _identity(other) != _identity(entry):
            raise PluginError(_clash([other, entry]))
    registry().add(entry)
    return cls


def component(kind: str, name: str, /, **parameters: Any) -> Any:
    """Build a component by name.

    Parameters
    ----------
    kind : str
        Such as 'statistic' or 'transform'. `retest plugins` lists every kind and name.
    name : str
        The component's name.
    **parameters
        Those that differ from its defaults.

    Returns
    -------
    Component
        An instance, which works wherever a name does.

    Examples
    --------
    >>> import retest
    >>> retest.component("transform", "log", offset=1).label
    'log(offset=1)'
    """
    if kind not in KINDS:
        raise InputError(f"There is no kind of component '{kind}'. Choose from {listing(KINDS)}.")
    cls = registry().entry(kind, name).component
    known = [field.name for field in fields(cls) if field.init]
    if unknown := parameters.keys() - known:
        raise InputError(
            f"The {kind} '{name}' has no parameter {listing(sorted(unknown))}. "
            f"It takes {listing(known) or 'none'}."
        )
    return cls(**parameters)


def resolve(kind: str, given: str | C) -> C:
    """A component of this kind, from its name or as it is."""
    if isinstance(given, str):
        return cast(C, component(kind, given))
    if not isinstance(given, KINDS[kind]):
        raise InputError(f"Expected the name of a {kind} or an instance of one, not {given!r}.")
    return given


def installed(kind: str) -> list[Any]:
    """Every component of a kind, with its default parameters."""
    return [component(kind, name) for name in registry().names(kind)]
