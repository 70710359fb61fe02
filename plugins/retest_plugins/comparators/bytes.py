"""The comparator of last resort."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from retest.interfaces import ContentComparator, Criteria, Part, Records, open_content, plain_name
from retest_plugins.comparators._delimited import is_table, separator, table_parts
from retest_plugins.comparators._freesurfer import is_stats, is_surface, stats_parts, surface_parts
from retest_plugins.comparators._shared import text_lines, text_or_bytes

_SEQUENCES = (".fa", ".fasta", ".fna", ".fq", ".fastq")  # their numbers are parts of names


@dataclass(frozen=True)
class Bytes(ContentComparator):
    """Any other file, unzipped: byte by byte, unless it starts as text or as a surface does."""

    name = "bytes"
    suffixes: ClassVar[tuple[str, ...]] = ("",)
    structured: ClassVar[bool] = False

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        by_columns = bool(criteria.ignore_columns or criteria.row_key)
        with open_content(path) as stream:
            if plain_name(path.name.lower()).endswith(_SEQUENCES):
                yield Records("text", text_lines(stream), measured=False)
            elif is_surface(stream):
                yield from surface_parts(stream)
            elif is_stats(stream):
                yield from stats_parts(stream, criteria)
            elif by_columns and (mark := separator(stream, b"\t, ")):
                yield from table_parts(stream, mark.strip(b" ") or None, criteria)
            elif separator(stream, b"\t") and is_table(stream, b"\t"):
                yield from table_parts(stream, b"\t", criteria)
            else:
                yield text_or_bytes("", stream)

    def check(self, path: Path) -> None:
        with open_content(path):
            pass
