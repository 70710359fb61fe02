"""The comparator interface."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from retest.data.difference import Criteria, Difference
from retest.interfaces.component import Component


@dataclass(frozen=True)
class Comparator(Component):
    """Compares the content of two files of one format."""

    kind: ClassVar[str] = "comparator"
    suffixes: ClassVar[tuple[str, ...]]
    """Endings of the names it takes, in lower case and without '.gz'. The longest match wins."""
    ignores: ClassVar[str] = ""
    """What it does not count as a difference, for reports."""
    structured: ClassVar[bool] = True
    """False if any bytes at all are a valid file, which then needs no `check`."""

    @abstractmethod
    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        """Raise any exception if a file is damaged. `open_content` opens gzipped files too."""

    def check(self, path: Path) -> None:
        """Raise if the file is damaged. Called in place of `compare` when all bytes are equal."""
        self.compare(path, path, Criteria())
