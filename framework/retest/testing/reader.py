"""The conformance check for readers."""

import shutil
from contextlib import suppress
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from retest.errors import InputError
from retest.interfaces import Array, Graph, Reader
from retest.io.formats import Loaded, load_parts
from retest.io.options import ReadOptions
from retest.io.tables.table import Table
from retest.registry import check_class


def check_reader(reader: Reader, *samples: str | Path) -> None:
    """Check a reader's suffixes, its refusal of rubbish, and its reading of each sample file.

    A sample must read the same twice and under any name, stay unchanged, and give content whose
    names fit its values. `read_numbers`, where it answers, must agree with `read`.
    """
    check_class(type(reader))
    suffixes = reader.suffixes
    _require(
        isinstance(suffixes, tuple)
        and len(suffixes) > 0
        and all(suffix.startswith(".") and suffix == suffix.lower() for suffix in suffixes),
        reader,
        f"needs a tuple of lower-case suffixes with dots, such as ('.abc',), not {suffixes!r}",
    )
    with TemporaryDirectory() as folder:
        for suffix in suffixes:
            _check_pickle(reader, Path(folder, f"pickled{suffix}"))
        for number, sample in enumerate(map(Path, samples)):
            _check_sample(reader, sample, Path(folder, f"copy {number} é"))


def _require(holds: object, reader: Reader, fault: str) -> None:
    if not holds:
        raise AssertionError(f"The reader '{reader.name}' {fault}.")


def _check_pickle(reader: Reader, path: Path) -> None:
    """The file is a pickle that, if loaded, makes a folder beside it."""
    witness = path.with_name("unpickled")
    path.write_bytes(b"cos\nmkdir\n(V%s\ntR." % str(witness).encode("raw_unicode_escape"))
    with suppress(InputError):
        load_parts(path, ReadOptions(), None, reader)
    _require(not witness.exists(), reader, "unpickles its files, which lets a file run code")


def _check_sample(reader: Reader, sample: Path, folder: Path) -> None:
    found = [suffix for suffix in reader.suffixes if sample.name.lower().endswith(suffix)]
    _require(found, reader, f"lists no suffix that {sample.name} ends in")
    folder.mkdir()
    copy = Path(shutil.copy(sample, folder / f"sub-01_ses-1{max(found, key=len)}"))
    stem = sample.name[: -len(max(found, key=len))]
    for other in reader.companions(sample):
        shutil.copy(other, folder / other.name.replace(stem, "sub-01_ses-1", 1))
    given = {*folder.iterdir()}
    first, second = (_read(reader, copy) for _ in range(2))
    _require(copy.read_bytes() == sample.read_bytes(), reader, f"changes {sample.name}")
    _require({*folder.iterdir()} == given, reader, f"writes files beside {sample.name}")
    _require(_same(first, second), reader, f"reads {sample.name} differently the second time")
    _require(_same(first, _read(reader, sample)), reader, "depends on the file's name or place")
    for part in first.values():
        _require(
            _fits(part), reader, f"gives {sample.name} names or a space that do not fit its values"
        )
    if (numbers := reader.read_numbers(copy)) is not None:
        agree = any(_same(numbers, _fields(part)[0]) for part in first.values())
        _require(agree, reader, f"gives {sample.name} other numbers by read_numbers than by read")


def _read(reader: Reader, path: Path) -> dict[str, Loaded]:
    try:
        return load_parts(path, ReadOptions(), False, reader)
    except InputError as error:
        raise AssertionError(f"The reader '{reader.name}' fails on a sample: {error}") from error


def _fits(part: Loaded) -> bool:
    if isinstance(part, Graph):
        return len(part.sources) == len(part.targets) == len(part.weights)
    if isinstance(part, Array):
        sized = zip((part.rows, part.columns), (*part.values.shape, 1), strict=False)
        names_fit = all(names is None or len(names) == size for names, size in sized)
        return names_fit and (part.space is None or part.space.size == prod(part.values.shape))
    return True


def _fields(part: Loaded) -> list[Any]:
    if isinstance(part, Table):
        return [part.numbers, part.names, part.all_text()]
    if isinstance(part, Graph):
        return [part.weights, part.sources, part.targets, part.nodes]
    values = part.values.toarray() if hasattr(part.values, "toarray") else part.values
    return [values, part.rows, part.columns, getattr(part.space, "affine", None), list(part.labels)]


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(
            _same(x, y) for key in a for x, y in zip(_fields(a[key]), _fields(b[key]), strict=True)
        )
    return np.array_equal(a, b, equal_nan=np.asarray(a).dtype.kind == "f")
