"""The comparator interface."""

import hashlib
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from retest.data.comparing import CHUNK, open_content
from retest.data.difference import Criteria, Difference, DifferenceMap, Summary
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
    follows_rules: ClassVar[bool] = False
    """Whether it applies the criteria's `roots`, `row_key` and what they say to ignore."""

    @abstractmethod
    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        """Raise any exception if a file is damaged. `open_content` opens gzipped files too."""

    def check(self, path: Path) -> None:
        """Raise if the file is damaged. Called in place of `compare` when all bytes are equal."""
        self.compare(path, path, Criteria())

    def summarize(self, path: Path, criteria: Criteria) -> Summary:
        """Describe one file, so that it can be compared in its absence. Raise if it is damaged."""
        self.check(path)
        digest = hashlib.sha256()
        with open_content(path) as stream:
            while chunk := stream.read(CHUNK):
                digest.update(chunk)
        return Summary(digest.hexdigest(), as_bytes=f"the comparator '{self.name}' has no digest")

    def difference_map(self, a: Path, b: Path) -> DifferenceMap | None:
        """None unless the files are images of one shape."""
        return None
