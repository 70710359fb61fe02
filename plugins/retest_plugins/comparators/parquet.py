"""Parquet tables."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from retest.interfaces import (
    ContentComparator,
    Criteria,
    Part,
    cell,
    fields,
    is_ignored,
    open_content,
)
from retest_plugins.comparators._shared import require_ends
from retest_plugins.comparators._table import Row, table

_CELLS = 1 << 16
_WRITERS = (b"pandas", b"ARROW:schema")


@dataclass(frozen=True)
class Parquet(ContentComparator):
    """Parquet, by row key and column, with the columns' types."""

    name = "parquet"
    suffixes = (".parquet", ".pq")
    ignores = "Parquet's writer, compression and row groups"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        from pyarrow.parquet import ParquetFile

        with open_content(path) as stream:
            file = ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            schema, metadata = file.schema_arrow, file.metadata.metadata or {}
            index = json.loads(metadata.get(b"pandas", "{}")).get("index_columns", [])
            kept = [f for f in schema if not is_ignored(f.name, criteria.ignore_columns)]
            told = {
                key.decode(errors="backslashreplace"): value.decode(errors="surrogateescape")
                for key, value in metadata.items()
                if key not in _WRITERS
            }
            types = sorted((field.name, _type(field.type)) for field in kept)
            ranges = [(r["name"], r["start"], r["step"]) for r in index if isinstance(r, dict)]
            told |= {"<types>": types, "<index>": [r for r in ranges if r != (None, 0, 1)]}
            yield fields("metadata", told, criteria)
            order = sorted(range(len(schema)), key=lambda i: schema.names[i] not in index)
            names = [schema.names[i] for i in order]
            yield replace(table("rows", names, _rows(file, order), criteria), printed=False)

    def check(self, path: Path) -> None:
        require_ends(path, b"PAR", b"PAR", 4)


def _type(kind: Any) -> str:
    import pyarrow as pa

    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return str(kind).replace("large_", "").replace("element:", "item:")


def _rows(file: Any, order: list[int]) -> Iterator[Row]:
    size = max(_CELLS // max(len(order), 1), 16)
    for batch in file.iter_batches(size, use_threads=False):
        yield from zip(*(_cells(batch.column(i)) for i in order), strict=True)


def _cells(column: Any) -> list[bytes]:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type) and column.type.ordered:  # each level has a rank
        pairs = zip(column.to_pylist(), column.indices.to_pylist(), strict=True)
        return [b"%s (level %s)" % (cell(value), cell(rank)) for value, rank in pairs]
    if pa.types.is_floating(column.type):
        column = pc.add(column.cast(pa.float64()), 0.0)  # which turns −0 into 0
    elif not (pa.types.is_integer(column.type) or pa.types.is_temporal(column.type)):
        column = column.storage if isinstance(column, pa.ExtensionArray) else column
        return [cell(value) for value in column.to_pylist()]
    return column.cast(pa.string()).fill_null("None").cast(pa.binary()).to_pylist()
