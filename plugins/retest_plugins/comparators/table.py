"""CSV and TSV."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from retest.interfaces import CHUNK, ContentComparator, Criteria, Part, open_content, plain_name
from retest_plugins.comparators._delimited import separator, table_parts
from retest_plugins.comparators._shared import ends, text_or_bytes


@dataclass(frozen=True)
class Table(ContentComparator):
    """CSV and TSV, by row key and column."""

    name = "table"
    suffixes = (".csv", ".tsv")
    ignores = "a table's quotes and line endings, and the order of named columns and labelled rows"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        marks = b",;\t" if plain_name(path.name.lower()).endswith(".csv") else b"\t,"
        with open_content(path) as stream:
            start = stream.read(CHUNK)
            stream.seek(0)
            if b"\0" in start or (len(start) == CHUNK and b"\n" not in start):
                yield text_or_bytes("", stream)
                return
            mark = separator(stream, marks) or marks[:1]
            yield from table_parts(stream, mark, criteria, whole=True)

    def check(self, path: Path) -> None:
        if ends(path, 0, 1)[1] not in b"\n":
            super().check(path)
