"""Reading files within the limits on size, and optional libraries."""

from collections.abc import Iterable
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from isal.igzip import IGzipFile

from retest.errors import InputError
from retest.utils.text import decoded

MAX_BYTES = 2**31
"""The most text, or unpacked workbook, that one file may hold."""
MAX_VALUES = 2 * 10**9
"""The most values that one input may hold. The zeros of a sparse matrix do not count."""
MAX_ROWS = 30_000_000
"""The most rows of one table: enough for a row per CpG of the human genome."""
MAX_ROW_BYTES = 2**27
_ALWAYS_FITS = 2**26
_PIECE = 2**24


class TooLargeError(InputError):
    """An input is over a limit, or would not fit in memory. It is never left out as damaged."""


def check_values(path: Path | str, values: int, bytes_each: int = 8, *, rows: int = 0) -> None:
    """Refuse to load this many values, or rows of a table, if over the limits or the memory."""
    if rows > MAX_ROWS:
        raise TooLargeError(
            f"{path} has more than {MAX_ROWS:,} rows, the limit. Use fewer features, or save an "
            "array of measurements × features as .npz or .h5ad."
        )
    if values > MAX_VALUES:
        raise TooLargeError(
            f"{path} holds {values:,} values, and the limit is {MAX_VALUES:,}. "
            "Use fewer features, a mask or a sparse format."
        )
    if (needed := values * bytes_each) > _ALWAYS_FITS and needed > (free := _free_memory()):
        raise TooLargeError(
            f"{path} needs {needed / 2**30:.1f} GiB of memory, and {free / 2**30:.1f} GiB is "
            "free. Use fewer features, a mask, a sparse format or a larger machine."
        )


def check_bytes(path: Path, size: int) -> None:
    """Refuse to parse this much text or markup."""
    if size > MAX_BYTES:
        raise TooLargeError(
            f"{path} holds more than {MAX_BYTES / 2**30:g} GiB of text once unpacked, the limit. "
            "Save its numbers as Parquet, .npz or .h5ad."
        )
    check_values(path, size // 2, bytes_each=8)


def read_bytes(path: Path, *, lines: bool = False) -> bytes:
    """The file's content, unpacked if it is named .gz. With `lines`, its rows are limited too.

    A large file is measured before any of it is kept.
    """
    packed = path.suffix.lower() == ".gz"
    if not packed:
        check_bytes(path, path.stat().st_size)
    with IGzipFile(path) if packed else path.open("rb") as file:
        start = file.read(min(_PIECE, MAX_BYTES) if packed else min(_PIECE, path.stat().st_size))
        if not (more := file.read(1)):
            return start
        _measure(path, chain([start + more], iter(lambda: file.read(_PIECE), b"")), lines)
    with IGzipFile(path) if packed else path.open("rb") as file:
        return file.read()


def read_text(path: Path, encoding: str | None = None) -> str:
    """A text file within the limits, with line feeds for its line endings."""
    try:
        text = decoded(read_bytes(path, lines=True), encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} cannot be read with encoding={encoding}: {error}.") from None
    if "\0" in text:
        raise InputError(f"{path} is not plain text: it holds NUL bytes. Save it as UTF-8 CSV.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _measure(path: Path, pieces: Iterable[bytes], lines: bool) -> None:
    size = rows = in_row = 0
    for piece in pieces:
        check_bytes(path, size := size + len(piece))
        if not lines:
            continue
        ending = b"\n" if b"\n" in piece else b"\r"
        check_values(path, 0, rows=(rows := rows + piece.count(ending)))
        last = piece.rfind(ending)
        in_row = in_row + len(piece) if last < 0 else len(piece) - last
        if in_row > MAX_ROW_BYTES:
            raise TooLargeError(
                f"{path}, row {rows + 1:,} is longer than {MAX_ROW_BYTES // 2**20} MiB, the limit. "
                "Save it as .npz or .h5ad."
            )


def import_extra(module: str, extra: str, path: Path) -> Any:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs {module}. Install it with: pip install 'retest[{extra}]'"
        ) from error


def _free_memory() -> int:
    import psutil

    return psutil.virtual_memory().available
