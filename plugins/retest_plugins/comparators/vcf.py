"""Variant calls."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import IO

from retest.interfaces import CHUNK, Comparator, Criteria, Difference, open_content

_PROVENANCE = re.compile(rb"##(?:(?:file)?date|[\w.\- ]*(?:command|cmd)[\w.\-]*)=", re.IGNORECASE)


@dataclass(frozen=True)
class Vcf(Comparator):
    """VCF, line by line, without the header lines that hold its date and its commands.

    Those are the `##key=` lines above `#CHROM` whose key is `fileDate` or `date`, or holds
    'command' or 'cmd'. No tolerance applies: positions and genotypes are not measurements.
    """

    name = "vcf"
    suffixes = (".vcf", ".gvcf")
    ignores = "a VCF header's date and command lines"

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        n_different = n_lines = 0
        with open_content(a) as x, open_content(b) as y:
            for one, other in zip_longest(_lines(x), _lines(y)):
                n_different += one != other
                n_lines += 1
        gap = math.inf if n_different else 0.0
        return Difference(n_different, n_lines, gap, gap).named("lines")

    def check(self, path: Path) -> None:
        with open_content(path) as stream:
            for _ in _lines(stream):
                pass


def _lines(stream: IO[bytes]) -> Iterator[bytes]:
    """The lines that count. A very long one comes in pieces."""
    in_header, at_start, ignored = True, True, False
    tabs_above = tabs = 0
    while piece := stream.readline(CHUNK):
        if at_start:
            in_header = in_header and piece.startswith(b"##")
            ignored = in_header and _PROVENANCE.match(piece) is not None
            tabs_above, tabs = tabs, 0
        at_start = piece.endswith(b"\n")
        tabs += piece.count(b"\t")
        if not ignored:
            yield piece
    if in_header or (not at_start and tabs < tabs_above):
        raise EOFError("the file ends in its header or in the middle of a record")
