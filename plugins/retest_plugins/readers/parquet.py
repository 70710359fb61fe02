"""Parquet tables."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from retest.interfaces import Reader, check_values, read_bytes

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Parquet(Reader):
    """A Parquet table, with its index if pandas saved one."""

    name = "parquet"
    suffixes = (".parquet", ".pq", ".parquet.gz")

    def read(self, path: Path) -> "pd.DataFrame":
        from pyarrow.parquet import ParquetFile

        packed = path.suffix.lower() == ".gz"
        with ParquetFile(BytesIO(read_bytes(path)) if packed else path) as file:
            check_values(path, file.metadata.num_rows * file.metadata.num_columns, bytes_each=24)
            return file.read().to_pandas(integer_object_nulls=True)
