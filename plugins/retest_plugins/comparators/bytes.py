"""The comparator of last resort."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from retest.interfaces import (
    ContentComparator,
    Criteria,
    Part,
    Records,
    is_ignored,
    open_content,
    plain_name,
    without_stamps,
)
from retest_plugins.comparators._delimited import is_table, separator, table_parts
from retest_plugins.comparators._freesurfer import is_stats, is_surface, stats_parts, surface_parts
from retest_plugins.comparators._shared import text_lines, text_or_bytes

_KEY = re.compile(rb"[#\s]*([^:=\s][^:=]{0,80}?)\s*[:=]")
_PAGES = (".html", ".htm")
_SEQUENCES = (".fa", ".fasta", ".fna", ".fq", ".fastq")  # their numbers are parts of names


@dataclass(frozen=True)
class Bytes(ContentComparator):
    """Any other file, unzipped: byte by byte, unless it starts as text or as a surface does."""

    name = "bytes"
    suffixes: ClassVar[tuple[str, ...]] = ("",)
    structured: ClassVar[bool] = False

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        name = plain_name(path.name.lower())
        with open_content(path) as stream:
            if name.endswith(_SEQUENCES):
                yield Records("text", text_lines(stream), measured=False)
            elif name.endswith(_PAGES):
                yield Records("text", map(without_stamps, text_lines(stream)))
            elif is_surface(stream):
                yield from surface_parts(stream)
            elif is_stats(stream):
                yield from stats_parts(stream, criteria)
            elif criteria.named_columns and (mark := separator(stream, b"\t, ")):
                yield from table_parts(stream, mark.strip(b" ") or None, criteria)
            elif separator(stream, b"\t") and is_table(stream, b"\t"):
                yield from table_parts(stream, b"\t", criteria)
            else:
                part = text_or_bytes("", stream)
                yield _whole_text(part, criteria.ignore_keys) if isinstance(part, Records) else part

    def check(self, path: Path) -> None:
        with open_content(path):
            pass


def _whole_text(part: Records, patterns: tuple[str, ...]) -> Records:
    """Without the lines `key: value` and `key = value` whose keys are to be ignored."""

    def counts(line: bytes) -> bool:
        found = _KEY.match(line)
        return not (found and is_ignored(found[1].decode(errors="replace"), patterns))

    return replace(
        part, lines=filter(counts, part.lines) if patterns else part.lines, is_whole=True
    )
