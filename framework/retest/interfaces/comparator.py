"""The comparator interface."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from retest.data.comparing import open_content, read_chunks
from retest.data.difference import Criteria, Difference, DifferenceMap, Summary
from retest.data.parts.kinds import NotUnderstoodError, Part, Raw, drain
from retest.data.parts.streams import compare_parts
from retest.data.parts.summary import summarize_parts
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

    def stands_alone(self, path: Path) -> bool:
        """False if its content is in other files, so that equal bytes prove nothing."""
        return True

    def summarize(self, path: Path, criteria: Criteria) -> Summary:
        """Describe one file, so that it can be compared in its absence. Raise if it is damaged."""
        self.check(path)
        digest = hashlib.sha256()
        with open_content(path) as stream:
            for chunk in read_chunks(stream):
                digest.update(chunk)
        return Summary(digest.hexdigest(), as_bytes=f"the comparator '{self.name}' has no digest")

    def difference_map(self, a: Path, b: Path) -> DifferenceMap | None:
        """None unless the files are images of one shape."""
        return None


@dataclass(frozen=True)
class ContentComparator(Comparator):
    """A comparator that only reads. Sizes, rounding, rules and summaries come with it."""

    follows_rules: ClassVar[bool] = True

    @abstractmethod
    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        """Yield the content without its provenance. Each part is read before the next is asked for.

        Leave out what `criteria.ignore_keys` names. Raise `NotUnderstoodError` to have the file
        compared as bytes, and any other exception if it is damaged.
        """

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        try:
            return compare_parts(self.parts(a, criteria), self.parts(b, criteria), criteria)
        except NotUnderstoodError as why:
            return compare_parts(self._bytes(a, why), self._bytes(b, why), criteria)

    def check(self, path: Path) -> None:
        with suppress(NotUnderstoodError):
            for part in self.parts(path, Criteria()):
                drain(part)

    def summarize(self, path: Path, criteria: Criteria) -> Summary:
        try:
            return summarize_parts(self.parts(path, criteria), criteria)
        except NotUnderstoodError as why:
            return summarize_parts(self._bytes(path, why), criteria)

    def _bytes(self, path: Path, why: Exception) -> Iterator[Part]:
        self.check(path)
        with open_content(path) as stream:
            yield Raw("bytes", read_chunks(stream), str(why))
