"""The three kinds of part that a format's plugin yields."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

NUMBER = re.compile(rb"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,4})?|nan|inf)", re.IGNORECASE)
_BREAKS = rb"""\s,;:=|()\[\]{}<>"'"""
_WORD = re.compile(rb"(?:(?! )[%s])+|[^%s]+" % (_BREAKS, _BREAKS))
_KEYS = re.compile(r'\.(?:"((?:[^"]|"")*)"|(\w+))')
_BLOCK = 1 << 14
_MOST_COLUMNS = 64


class NotUnderstoodError(Exception):
    """The file may be sound, but can be compared only as bytes. The message says why."""


@dataclass(frozen=True)
class Numbers:
    """An array, in flat blocks of any sizes."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Iterable[np.ndarray]
    fortran: bool = False
    """Whether the first index runs fastest."""
    scaling: tuple[float, float] = (1.0, 0.0)
    """The slope and intercept that turn what is stored into values."""
    geometry: bool = False
    """It describes the data: tolerances are narrowed, and it adds to no size."""

    @classmethod
    def of(cls, name: str, values: object, geometry: bool = False) -> "Numbers":
        array = np.asarray(values)
        return cls(name, array.shape, array.dtype, [array.ravel()], geometry=geometry)

    @property
    def layout(self) -> str:
        native = self.dtype.newbyteorder("=")
        return f"{native if native.names else native.name} {tuple(map(int, self.shape))}"

    @property
    def width(self) -> int:
        """The columns of a tall matrix may have different units, so each is judged alone."""
        tall = len(self.shape) == 2 and 0 < self.shape[1] < min(self.shape[0], _MOST_COLUMNS)
        return self.shape[1] if tall and not self.fortran else 1

    def path(self, field: str = "") -> str:
        """The name by which a rule knows the array, or one of its fields."""
        return self.name.removesuffix(".npy").lstrip("/") + field.replace(".", "/")

    def columns(self, size: int) -> np.ndarray | None:
        """The column of each value in a block, unless there is only one."""
        return np.arange(size) % self.width if self.width > 1 else None

    def even_blocks(self) -> Iterator[np.ndarray]:
        """Blocks whose sizes depend on the shape alone."""
        size = _BLOCK - _BLOCK % self.width
        rest, total = np.empty(0, self.dtype), 0
        for block in self.blocks:
            total += len(block)
            block = np.concatenate([rest, block]) if len(rest) else block
            end = len(block) - len(block) % size
            yield from (block[start : start + size] for start in range(0, end, size))
            rest = block[end:]
        if total != prod(self.shape) and self.dtype.itemsize:
            raise EOFError(f"it holds {total} values of {prod(self.shape)}")
        if len(rest):
            yield rest

    def scale(self, block: np.ndarray) -> np.ndarray:
        if self.scaling == (1, 0) or block.dtype.names:
            return block
        return block.astype(np.result_type(block, np.float64)) * self.scaling[0] + self.scaling[1]


@dataclass(frozen=True)
class Records:
    """Lines whose order counts. A format in which it does not yields them sorted."""

    name: str
    lines: Iterable[bytes]
    columns: tuple[str, ...] = ()
    """Names for the cells, which tabs part; the last takes what is left. Free text has none."""
    key: tuple[int, ...] = ()
    """The columns that tell which records belong together."""
    positions: tuple[int, ...] = ()
    """Columns to which no tolerance applies."""
    measured: bool = True
    """False if its numbers have no common size, so that only the share of records is told."""
    geometry: bool = False
    """It describes the data, as in `Numbers`."""
    printed: bool = True
    """False if its numbers were stored in binary, so that their last digits say nothing."""
    filtered: bool = False
    """The lines to ignore are gone already: these are no longer as the file spells them."""
    named_values: bool = False
    """Each line is a name and a value, and the values of one name or list make a column."""
    is_table: bool = False
    """Its rows go by the criteria's `row_key`."""
    is_whole: bool = False
    """It is all of its file, so its numbers need no reading unless a line differs."""
    fingerprinted: bool = False
    """The last cell is a checksum of floats that hold more digits than the other cells show."""

    def split(self, line: bytes) -> list[bytes]:
        return line.split(b"\t", len(self.columns) - 1) if self.columns else words(line)

    def path(self, cells: list[bytes], place: int) -> str:
        """The name by which a rule knows a cell: its column, or its key as in 'a/b'."""
        if self.named_values:
            return "/".join(
                "".join(key) for key in _KEYS.findall(cells[0].decode(errors="replace"))
            )
        return self.columns[place] if self.columns else ""

    def key_function(self) -> Callable[[bytes], Hashable]:
        last, key = max(self.key), self.key

        def find(line: bytes) -> Hashable:
            cells = line.split(b"\t", last + 1)
            return tuple(cells[i] for i in key) if len(cells) > last else line

        return find


@dataclass(frozen=True)
class Raw:
    """Bytes of no known structure."""

    name: str
    chunks: Iterable[bytes]
    why: str = ""
    """Why it is compared only as bytes. Empty if bytes are all that there is to it."""


Part = Numbers | Records | Raw


def words(line: bytes) -> list[bytes]:
    """Words and the breaks between them, without spaces."""
    return _WORD.findall(line)


def leaves(block: np.ndarray, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The plain arrays within structured or complex values."""
    if block.dtype.names:
        for field in block.dtype.names:
            yield from leaves(block[field], f"{name}.{field}")
    elif block.dtype.kind == "c":
        yield from ((f"{name}.real", block.real), (f"{name}.imag", block.imag))
    else:
        yield name, block


def drain(part: Part) -> None:
    """Read a part to its end, where damage shows."""
    if isinstance(part, Numbers):
        pieces: Iterable[object] = part.even_blocks()
    else:
        pieces = part.lines if isinstance(part, Records) else part.chunks
    for _ in pieces:
        pass
