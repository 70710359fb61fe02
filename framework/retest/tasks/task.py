"""What a command-line task is. Hydra configs and `--help` are generated from its fields."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from retest import io
from retest.io.hashing import content_hash, folder_hash
from retest.options import option
from retest.results.record import Record

if TYPE_CHECKING:
    from retest.results.plots import Panel

Launch = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Context:
    """Where a task runs."""

    folder: Path
    """The result folder. Only a task that `resumes` writes there by itself."""
    map: Launch = map
    """Like `map`, on the chosen Hydra launcher. The function and its arguments are pickled."""
    launcher: str = "basic"


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """A task's options. The docstring opens its `--help`."""

    usage: ClassVar[str] = ""
    """The inputs as `--help` shows them, such as 'A B'."""
    examples: ClassVar[tuple[str, ...]] = ()
    takes: ClassVar[Literal["none", "each", "all"]] = "each"
    """Whether several inputs make a job each, or go to one job together."""
    resumes: ClassVar[bool] = False
    """Whether running again into the same `out=` carries on there."""
    compares_trees: ClassVar[bool] = False
    """Whether the inputs are trees that nothing may be written into, too large to hash twice."""

    inputs: tuple[Path, ...] = ()
    seed: int = option(0, "Seed of every random draw; null draws one and records it.")

    @abstractmethod
    def run(self, context: Context) -> Record:
        """Do the work. Bad input raises `InputError`."""

    @classmethod
    def panels(cls, record: Record) -> "list[Panel]":
        """The report's figures, from a saved result."""
        from retest.results.plots import panels

        return panels(record)

    @classmethod
    def as_saved(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Some or all of the task's settings, as results, reports and MLflow may show them."""
        return settings

    def input_hashes(self) -> dict[str, str]:
        """SHA-256 of each input and of each option that is a Path."""
        values = [
            getattr(self, field.name)
            for field in fields(self)
            if not (self.compares_trees and field.name == "inputs")
        ]
        flat = [v for value in values for v in (value if isinstance(value, tuple) else (value,))]
        paths = [path for path in flat if isinstance(path, Path)]
        paths += [side for path in paths for side in io.side_files(path)]
        return {str(path): self._hash(path) for path in paths}

    def _hash(self, path: Path) -> str:
        """Of a folder of measurements, only the files that are read: the rest may be terabytes."""
        if isinstance(self, io.ReadOptions) and path in self.inputs and path.is_dir():
            return folder_hash(path, io.files_read(path, self))
        return content_hash(path)
