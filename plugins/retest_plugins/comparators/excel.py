"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from retest.interfaces import (
    ContentComparator,
    Criteria,
    Part,
    Raw,
    cell,
    fields,
    is_ignored,
    open_content,
    read_chunks,
)
from retest_plugins.comparators._shared import require_ends
from retest_plugins.comparators._table import SAMPLE, Row, has_header, table, text

_EMBEDDED = (
    "xl/media/",
    "xl/charts/",
    "xl/drawings/drawing",
    "xl/comments",
    "xl/embeddings/",
    "xl/vbaProject",
)


@dataclass(frozen=True)
class Excel(ContentComparator):
    """Excel: each sheet as a table of values and formulas, and pictures, charts and notes."""

    name = "excel"
    suffixes = (".xlsx", ".xlsm")
    ignores = "a workbook's dates, author, styles and order of sheets"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        self.check(path)
        with (
            open_content(path) as stream,
            closing(_workbook(stream, False)) as formulas,
            closing(_workbook(stream, True)) as values,
            ZipFile(stream) as archive,
        ):
            defined = {name: one.value for name, one in formulas.defined_names.items()}
            yield fields("defined names", defined, criteria)
            for name in sorted(sheet.title for sheet in formulas.worksheets):
                if not is_ignored(name, criteria.ignore_keys):
                    rows = _rows(formulas[name], values[name])
                    sample = list(islice(rows, SAMPLE))
                    named = has_header(sample, criteria)
                    header = [text(value) for value in sample.pop(0)] if named else None
                    # A row key that is meant for another sheet is no mistake.
                    fits = set(criteria.row_key) <= set(header or ())
                    own = criteria if fits else replace(criteria, row_key=())
                    records = table(f"sheet {name}", header, chain(sample, rows), own)
                    yield replace(records, printed=False)
            for name in sorted(name for name in archive.namelist() if name.startswith(_EMBEDDED)):
                with archive.open(name) as member:
                    yield Raw(name, read_chunks(member))

    def check(self, path: Path) -> None:
        require_ends(path, b"PK", b"PK\5\6", 1024, followed_by=18)


def _workbook(stream: IO[bytes], values: bool) -> Any:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # about styles that it would not write back
        return load_workbook(stream, read_only=True, data_only=values)


def _rows(formulas: Any, values: Any) -> Iterator[Row]:
    """Without the empty cells and rows at the ends."""
    for sheet in (formulas, values):
        sheet.reset_dimensions()  # some programs state them wrongly
    results, n_read, n_empty = values.iter_rows(values_only=True), 0, 0
    for number, row in enumerate(formulas.iter_rows(), 1):
        cells = [b"" if one.value is None else cell(one.value) for one in row]
        if places := [i for i, one in enumerate(row) if one.data_type == "f"]:
            result, n_read = next(islice(results, number - n_read - 1, None)), number
            for i in places:
                formula = row[i].value
                formula = formula if isinstance(formula, str) else sorted(vars(formula).items())
                cells[i] = b"%s gives %s" % (cell(formula), cell(result[i]))
        while cells and not cells[-1]:
            cells.pop()
        n_empty += 1
        if cells:
            yield from [[b""]] * (n_empty - 1) + [cells]
            n_empty = 0
