"""The comparator of last resort."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from retest.interfaces import Comparator, Criteria, Difference, compare_bytes, open_content


@dataclass(frozen=True)
class Bytes(Comparator):
    """Any file, byte by byte, after unzipping it if it is gzipped."""

    name = "bytes"
    suffixes: ClassVar[tuple[str, ...]] = ("",)
    structured = False

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        with open_content(a) as x, open_content(b) as y:
            return compare_bytes(x, y, criteria)

    def check(self, path: Path) -> None:
        with open_content(path):
            pass
