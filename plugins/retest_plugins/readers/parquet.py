"""Parquet tables."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retest.interfaces import Reader, check_bytes, check_values, read_bytes

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Parquet(Reader):
    """A Parquet table, with its index if pandas saved one."""

    name = "parquet"
    suffixes = (".parquet", ".pq", ".parquet.gz", ".parquet.gzip")

    def read(self, path: Path) -> "pd.DataFrame":
        from pyarrow.parquet import ParquetFile

        with path.open("rb") as start:  # Under the name .gz, pandas compresses only the inside.
            is_packed = path.suffix.lower() == ".gz" and start.read(4) != b"PAR1"
        source = BytesIO(read_bytes(path)) if is_packed else path
        with ParquetFile(source) as file:
            about, schema = file.metadata, file.schema_arrow
        columns = list(map(about.schema.column, range(about.num_columns)))
        _check_size(path, about, [at for at, c in enumerate(columns) if c.max_repetition_level])
        # Read so, a text that many cells share is held once until its length is known.
        names = set(schema.names)
        texts = [c.path for c in columns if c.physical_type == "BYTE_ARRAY" and c.path in names]
        with ParquetFile(source, metadata=about, read_dictionary=texts) as file:
            table = file.read()
        check_bytes(path, sum(map(_text_bytes, table.columns)))
        return table.cast(schema).to_pandas(integer_object_nulls=True)


def _check_size(path: Path, about: Any, lists: list[int]) -> None:
    groups = list(map(about.row_group, range(about.num_row_groups)))
    values = about.num_rows * about.num_columns
    values += sum(group.column(at).num_values for group in groups for at in lists)
    check_values(path, values, bytes_each=24, rows=about.num_rows)
    check_values(path, sum(group.total_byte_size for group in groups) // 16, bytes_each=32)


def _text_bytes(column: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if not pa.types.is_dictionary(column.type):
        return 0
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(pc.sum(part).as_py() or 0 for part in lengths)
