"""The task interface: a command of `retest`."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from inspect import get_annotations
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from retest.interfaces.component import Component

if TYPE_CHECKING:
    from retest.results import Panel, Record


@dataclass(frozen=True)
class Context:
    """Where a task runs."""

    folder: Path
    """The result folder. Only a task that `resumes` writes there by itself."""
    map: Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]] = map
    """Like `map`. For a task that `launches`, the calls are pickled and sent to the launcher."""


@dataclass(frozen=True, kw_only=True)
class Task(Component):
    """`retest NAME`. The fields are its options, and the docstring opens its `--help`."""

    kind: ClassVar[str] = "task"
    usage: ClassVar[str] = ""
    """The inputs as `--help` shows them, such as 'A B'."""
    examples: ClassVar[tuple[str, ...]] = ()
    headings: ClassVar[Mapping[str, type]] = {}
    """Base classes whose options `--help` lists apart."""
    plots: ClassVar[str] = ""
    """A module with a function `panels(record)`. It is imported only to draw."""
    takes: ClassVar[Literal["none", "each", "all"]] = "each"
    """Whether several inputs make a job each, or go to one job together."""
    resumes: ClassVar[bool] = False
    """Whether it keeps and checks a state in its folder, and so carries on in the same `out=`."""
    launches: ClassVar[bool] = False
    """Whether its calls of `context.map` go to the launcher, in place of the task as a whole."""
    compares_trees: ClassVar[bool] = False
    """Whether the inputs are trees that nothing may be written into, too large to hash twice."""
    shown: ClassVar[tuple[str, ...]] = ("interval_low", "interval_high", "pvalue")
    """The figures that a sweep prints beside the headline; * is a wildcard."""
    goals: ClassVar[Mapping[str, Literal["maximize", "minimize"]]] = {}
    """Which way a figure is better, for Optuna. The headline comes first."""

    inputs: tuple[Path, ...] = ()
    seed: int = field(
        default=0, metadata={"help": "Seed of every random draw; null draws one and records it."}
    )

    @abstractmethod
    def run(self, context: Context) -> "Record":
        """Do the work. Bad input raises `InputError`."""

    @classmethod
    def panels(cls, record: "Record") -> "list[Panel]":
        """The report's figures, from a saved result alone."""
        return import_module(cls.plots).panels(record) if cls.plots else []

    @classmethod
    def scale_options(cls, figure: str) -> tuple[str, ...]:
        """The options that change what a figure means, if the result has no figure `scale`."""
        return "statistic", "distance"

    def sources(self) -> dict[str, Path | str]:
        """What the result depends on, by name: a path to hash, or a digest that stands for one."""
        options = self.parameters | ({"inputs": ()} if self.compares_trees else {})
        values = [value if isinstance(value, tuple) else (value,) for value in options.values()]
        return {str(path): path for paths in values for path in paths if isinstance(path, Path)}

    def began(self, folder: Path) -> bool:
        """For a task that `resumes`: whether a folder with no result yet holds this job's state."""
        return False

    def declared_by(self, cls: type) -> dict[str, Any]:
        """The options that one class adds, for a function that has the same parameters."""
        return {name: v for name, v in self.parameters.items() if name in get_annotations(cls)}
