"""A result folder: `result.json`, a CSV file per table, and `arrays.npz`."""

import csv
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.io.writing import CSV_TEXT, write_csv, write_json
from retest.results.record import Record
from retest.utils.atomic import atomically
from retest.utils.text import unescape_cell

FORMAT = 1
RESULT = "result.json"
_ARRAYS = "arrays.npz"
_TEXTS = ("task", "summary", "notes", "methods", "references", "curves", "exit_status")
_PROVENANCE = (
    "id",
    "created",
    "seconds",
    "directory",
    "config",
    "seed",
    "inputs",
    "versions",
    "tags",
    "series",
    "tracking",
)
_RESERVED = {"format", "tables", "extra_files", *_TEXTS, *_PROVENANCE}


def write_record(folder: Path, record: Record) -> None:
    """Save a record. `result.json` comes last, so a folder that has it is whole."""
    if taken := _RESERVED & record.figures.keys():
        raise ValueError(f"These names cannot be used for figures: {sorted(taken)}")
    if strays := [name for name in record.files if not _is_inside(name)]:
        raise ValueError(f"These files would be outside the result folder: {strays}")
    for name, table in record.tables.items():
        write_csv(folder / f"{name}.csv", table)
    if record.arrays:
        arrays: dict[str, Any] = dict(record.arrays)
        with atomically(folder / _ARRAYS) as partial, partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
    for name, write in record.files.items():
        if write:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write(folder / name)
    layouts = {
        name: "".join(_kind(column) for _, column in table.items())
        for name, table in record.tables.items()
    }
    texts = {name: getattr(record, name) for name in _TEXTS}
    texts |= {"extra_files": list(record.files)} if record.files else {}
    write_json(
        folder / RESULT,
        {"format": FORMAT, **record.figures, **texts, "tables": layouts, **record.provenance},
    )


def read_record(folder: Path, *, tables: bool = True) -> Record:
    """Load a saved record; without `tables`, only what `result.json` holds."""
    saved = _read_result(folder)
    frames, arrays = {}, {}
    if tables:
        frames = {
            name: read_csv(folder / f"{name}.csv", own) for name, own in saved["tables"].items()
        }
        if (folder / _ARRAYS).exists():
            with np.load(folder / _ARRAYS, allow_pickle=False) as archive:
                arrays = dict(archive)
    return Record(
        figures={name: value for name, value in saved.items() if name not in _RESERVED},
        tables=frames,
        arrays=arrays,
        files=dict.fromkeys(saved.get("extra_files", ())),
        provenance={name: saved[name] for name in _PROVENANCE if name in saved},
        **{name: saved[name] for name in _TEXTS},
    )


def record_files(folder: Path) -> list[Path]:
    """The files and subfolders of the record in a folder, `result.json` last."""
    saved = _read_result(folder)
    extra = dict.fromkeys(Path(name).parts[0] for name in saved.get("extra_files", ()))
    names = [*(f"{name}.csv" for name in saved["tables"]), *extra, _ARRAYS, RESULT]
    return [folder / name for name in names if (folder / name).exists()]


def _read_result(folder: Path) -> dict[str, Any]:
    path = folder / RESULT
    if not path.is_file():
        raise InputError(f"{folder} has no {RESULT}. Name a folder that a retest task wrote.")
    try:
        saved = json.loads(path.read_bytes())
        newer, tables = saved["format"] > FORMAT, saved["tables"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a retest result ({error!r}).") from None
    if newer:
        raise InputError(f"{path} has format {saved['format']}, from a newer retest. Upgrade.")
    if not all(map(_is_inside, [*tables, *saved.get("extra_files", ())])):
        raise InputError(f"{path} names a file outside its folder, so it was not opened.")
    return saved


def _is_inside(name: str) -> bool:
    path = Path(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _kind(column: pd.Series) -> str:
    """Boolean, number, text or mixed. CSV alone would turn the subject '007' into 7."""
    inferred = pd.api.types.infer_dtype(column.astype(object), skipna=True)
    numbers = ("integer", "floating", "mixed-integer-float", "integer-na", "empty")
    if inferred in numbers:
        return "n"
    return {"boolean": "b", "string": "t"}.get(inferred, "m")


def _number(cell: str) -> Any:
    with suppress(ValueError):
        return int(cell)
    with suppress(ValueError):
        return float(cell or "nan")
    return unescape_cell(cell)


def read_csv(path: Path, kinds: str = "") -> pd.DataFrame:
    """The inverse of `write_csv`. `kinds` has a letter per column; by default all are text."""
    with path.open(**CSV_TEXT) as file:
        header, *rows = csv.reader(file)
    if any(len(row) != len(kinds or header) for row in (header, *rows)):
        raise InputError(f"{path} no longer has the columns that it was saved with. Run it again.")
    table = pd.DataFrame(np.array(rows, object).reshape(len(rows), len(header)), copy=False)
    readers: dict[str, Any] = {"t": unescape_cell, "b": {"True": True, "False": False}.get}
    is_escaped = b"'" in path.read_bytes()
    for column, kind in enumerate(kinds or "t" * len(header)):
        if kind != "t" or is_escaped:
            table[column] = list(map(readers.get(kind, _number), table[column]))
    return table.set_axis([unescape_cell(name) for name in header], axis="columns")
