"""What alignments and variant calls share."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from isal.igzip import IGzipFile

from retest.interfaces import (
    ContentComparator,
    Criteria,
    Difference,
    check_bgzip,
    compare_bytes,
    read_exactly,
)
from retest_plugins.comparators._shared import library

GZIP = b"\x1f\x8b"


@contextmanager
def unzipped(path: Path) -> Iterator[IO[bytes]]:
    """As htslib does, this goes by the first bytes and not by the name."""
    with path.open("rb") as file:
        zipped = read_exactly(file, 2) == GZIP
        file.seek(0)
        if not zipped:
            yield file
            return
        check_bgzip(file)
        with IGzipFile(fileobj=file) as content:
            yield cast(IO[bytes], content)


def magic(path: Path) -> bytes:
    with unzipped(path) as stream:
        return stream.read(4)


@contextmanager
def quiet_pysam() -> Iterator[Any]:
    pysam = library("pysam", "genomics")
    verbosity = pysam.set_verbosity(0)
    try:
        yield pysam
    finally:
        if verbosity:  # of two files that are open at once, the first knows the old level
            pysam.set_verbosity(verbosity)


@dataclass(frozen=True)
class Htslib(ContentComparator):
    """Binary records that are equal byte for byte, under equal headers, need no decoding."""

    @abstractmethod
    def binary_header(self, path: Path, stream: IO[bytes]) -> list[bytes] | None:
        """Read up to the first record and return what counts, or None for another form."""

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        with unzipped(a) as x, unzipped(b) as y:
            header = self.binary_header(a, x)
            alike = header is not None and header == self.binary_header(b, y)
            if alike and not compare_bytes(x, y, Criteria()):
                return Difference()
        return super().compare(a, b, criteria)
