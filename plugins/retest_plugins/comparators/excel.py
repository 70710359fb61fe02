"""Excel workbooks."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from retest.interfaces import (
    ContentComparator,
    Criteria,
    NotUnderstoodError,
    Part,
    Raw,
    Records,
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
_FORMULA = ("cell", "formula")
_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[\s/>]")
_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row(?=\s)[^>]*\shidden=["'](?:1|true)[^>]*>""")
_ROW_NUMBER = re.compile(rb"""\sr=["'](\d+)""")


@dataclass(frozen=True)
class Excel(ContentComparator):
    """Excel: each sheet as a table of values and formulas, and pictures, charts and notes."""

    name = "excel"
    suffixes = (".xlsx", ".xlsm")
    ignores = "a workbook's dates, author and styles"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        self.check(path)
        with (
            open_content(path) as stream,
            closing(_workbook(stream, False)) as formulas,
            ZipFile(stream) as archive,
            ExitStack() as later,
        ):
            values = cache(lambda: later.enter_context(closing(_workbook(stream, True))))
            sheets = {
                sheet.title: sheet
                for sheet in sorted(formulas.worksheets, key=attrgetter("title"))
                if not is_ignored(sheet.title, criteria.ignore_keys)
            }
            defined = _defined(formulas, sheets)
            yield fields("defined names", defined, criteria)
            # Formulas and names refer to places, and a formula's result is not always stored.
            if in_place := bool(defined) or any(_found(_FORMULA_TAG, archive)):
                order = [name for name in formulas.sheetnames if name in sheets]
                yield fields("places", {"sheets": order} | _places(archive), criteria)
            computed: set[str] = set()
            for name, sheet in sheets.items():
                yield _table(
                    name, _rows(sheet, _results(values, name, computed)), criteria, in_place
                )
            for name in sorted(computed):
                lines = _formulas(sheets[name])
                yield Records(f"the formulas of {name}", lines, _FORMULA, key=(0,), geometry=True)
            for name in sorted(name for name in archive.namelist() if name.startswith(_EMBEDDED)):
                with archive.open(name) as member:
                    yield Raw(name, read_chunks(member))

    def check(self, path: Path) -> None:
        require_ends(path, b"PK", b"PK\5\6", 1024, followed_by=18)


def _workbook(stream: IO[bytes], values: bool) -> Any:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # about styles that it would not write back
        return load_workbook(stream, read_only=True, data_only=values)


def _defined(workbook: Any, sheets: dict[str, Any]) -> dict[str, str]:
    scopes = {"": workbook} | {f"{name}!": sheet for name, sheet in sheets.items()}
    return {
        prefix + name: one.value
        for prefix, scope in scopes.items()
        for name, one in scope.defined_names.items()
    }


def _found(tag: re.Pattern[bytes], archive: ZipFile) -> Iterator[tuple[str, bytes]]:
    """Such tags, each with its sheet's member. openpyxl would parse every cell to find them."""
    for name in sorted(archive.namelist()):
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with archive.open(name) as member:
                rest = b""
                for chunk in read_chunks(member):
                    whole, end, rest = (rest + chunk).rpartition(b">")
                    yield from ((name, match) for match in tag.findall(whole + end))


def _places(archive: ZipFile) -> dict[str, object]:
    """What else a formula can depend on: the ranges of tables, and which rows are hidden."""
    members = (name for name in archive.namelist() if re.fullmatch(r"xl/tables/.*\.xml", name))
    tables = [fromstring(archive.read(name)) for name in members]
    hidden = _found(_HIDDEN_ROW, archive)
    return {
        "tables": {table.get("displayName"): table.get("ref") for table in tables},
        "hidden rows": [[name, *map(int, _ROW_NUMBER.findall(tag))] for name, tag in hidden],
    }


def _table(name: str, rows: Iterator[Row], criteria: Criteria, in_place: bool) -> Records:
    sample = list(islice(rows, SAMPLE))
    header = [text(value) for value in sample.pop(0)] if has_header(sample, criteria) else None
    # A row key that is meant for another sheet is no mistake.
    fits = set(criteria.row_key) <= set(header or ())
    own = criteria if fits else replace(criteria, row_key=())
    found = table(f"sheet {name}", header, chain(sample, rows), own, in_place)
    return replace(found, printed=False)


def _cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state them wrongly
    return sheet.iter_rows()


def _results(values: Callable[[], Any], sheet: str, computed: set[str]) -> Iterator[Any]:
    """The workbook is loaded again for them, but only if a formula turns up."""
    computed.add(sheet)
    yield from _cells(values()[sheet])


def _rows(sheet: Any, results: Iterator[Any]) -> Iterator[Row]:
    """With each formula's result, and without the empty cells and rows at the ends."""
    n_read = n_empty = 0
    for number, row in enumerate(_cells(sheet), 1):
        if any(one.data_type == "f" for one in row):
            row, n_read = next(islice(results, number - n_read - 1, None)), number
        cells = list(map(_value, row))
        while cells and not cells[-1]:
            cells.pop()
        n_empty += 1
        if cells:
            yield from [[b""]] * (n_empty - 1) + [cells]
            n_empty = 0


def _value(one: Any) -> bytes:
    if one.data_type == "e" and one.value == "#VALUE!":
        from openpyxl.styles.numbers import is_date_format

        if is_date_format(one.number_format):
            raise NotUnderstoodError(f"openpyxl loses {one.coordinate}, which is no possible date")
    return b"" if one.value is None else cell(one.value)


def _formulas(sheet: Any) -> Iterator[bytes]:
    for one in chain.from_iterable(_cells(sheet)):
        if one.data_type == "f":
            formula = one.value if isinstance(one.value, str) else sorted(vars(one.value).items())
            yield b"%s\t%s" % (one.coordinate.encode(), cell(formula))
