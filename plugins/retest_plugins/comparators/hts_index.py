"""The indexes of alignments and variant calls."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from retest.interfaces import (
    ContentComparator,
    Criteria,
    Part,
    Raw,
    Records,
    check_bgzip,
    read_chunks,
    read_exactly,
    skip_bytes,
)
from retest_plugins.comparators._htslib import magic, unzipped

_BLOCK = 1 << 16
_BGZF_HEADER = 18
_BAI_DEPTH = 5
_REFERENCE_AT = {b"BAM\1": 4, b"BCF\2": 8}
"""Where in a record the number of its reference is."""


@dataclass(frozen=True)
class HtsIndex(ContentComparator):
    """BAI, CSI, TBI, CRAI and GZI: the references, and the count or the span of records on each.

    Offsets move with the header and the compression of the data, so they are not compared but
    followed. An index whose offsets do not lead to records is compared as bytes.
    """

    name = "hts_index"
    suffixes = (".bai", ".csi", ".tbi", ".crai", ".gzi")
    ignores = "the offsets in an index that fits its BAM, CRAM, VCF or BCF"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        read = {".crai": _crai, ".gzi": _gzi}.get(path.suffix.lower(), _binned)
        names = (path.with_suffix(""), path.with_suffix(".bam"), path.with_suffix(".cram"))
        why = "the file that it indexes is not beside it"
        if data := next((name for name in names if name.is_file()), None):
            try:
                with unzipped(path) as stream:
                    lines = list(read(stream, data))
            except _MisfitError:
                why = f"it does not fit {data.name}"
            else:
                yield Records("index", lines, measured=False)
                return
        with unzipped(path) as stream:
            yield Raw("index", read_chunks(stream), why)

    def check(self, path: Path) -> None:
        with unzipped(path) as stream:
            if path.suffix.lower() == ".crai":
                stream.read()
            elif path.suffix.lower() == ".gzi":
                skip_bytes(stream, 16 * _read(stream, "Q")[0])
            elif path.suffix.lower() == ".bai":  # the others end in bgzip's marker
                _skim_bai(stream)


class _MisfitError(Exception):
    """An offset leads to no record."""


def _read(stream: IO[bytes], form: str) -> Any:
    return struct.unpack(f"<{form}", read_exactly(stream, struct.calcsize(f"<{form}")))


def _skim_bai(stream: IO[bytes]) -> None:
    start, n_references = _read(stream, "4sI")
    if start != b"BAI\1":
        raise ValueError("it is not a BAM index")
    for _ in range(n_references):
        for _ in range(*_read(stream, "I")):
            read_exactly(stream, 16 * _read(stream, "4xI")[0])
        read_exactly(stream, 8 * _read(stream, "I")[0])


def _gzi(stream: IO[bytes], data: Path) -> Iterator[bytes]:
    """bgzip's list of blocks says nothing that the file beside it does not."""
    start = unpacked = 0
    with data.open("rb") as file:
        for _ in range(*_read(stream, "Q")):
            listed = _read(stream, "2Q")
            while start < listed[0]:
                file.seek(start)
                header = file.read(_BGZF_HEADER)
                if header[12:14] != b"BC":
                    raise _MisfitError
                start += int.from_bytes(header[-2:], "little") + 1
                file.seek(start - 4)
                unpacked += int.from_bytes(file.read(4), "little")
            if listed != (start, unpacked):
                raise _MisfitError
    yield b"blocks"


def _binned(stream: IO[bytes], data: Path) -> Iterator[bytes]:
    form, depth = read_exactly(stream, 4), _BAI_DEPTH
    if form == b"CSI\1":
        shift, depth, size = _read(stream, "3I")
        yield b"bins %d %d %a" % (shift, depth, read_exactly(stream, size))
    elif form not in (b"BAI\1", b"TBI\1"):
        raise ValueError("it is not an index of a known form")
    (n_references,) = _read(stream, "I")
    if form == b"TBI\1":
        *settings, size = _read(stream, "7i")
        yield b"columns %a %a" % (settings, read_exactly(stream, size))
    counts_bin = (8 ** (min(depth, 20) + 1) - 1) // 7 + 1
    with data.open("rb") as file:
        blocks = _Blocks(file, data)
        for reference in range(n_references):
            starts, ends, counts = set(), set(), ()
            for _ in range(*_read(stream, "I")):
                number, n_chunks = _read(stream, "I8xI" if form == b"CSI\1" else "2I")
                chunks = _read(stream, f"{2 * n_chunks}Q")
                if number == counts_bin:
                    chunks, counts = chunks[:2], chunks[2:]
                starts.update(chunks[::2])
                ends.update(chunks[1::2])
            if form != b"CSI\1":
                starts.update(_read(stream, f"{_read(stream, 'I')[0]}Q"))
            for offset in sorted((starts | ends) - {0}):
                blocks.follow(offset, reference if offset in starts else None)
            yield b"reference %d: mapped and unmapped %a" % (reference, counts)
    yield b"without a position: %d" % int.from_bytes(stream.read(8), "little")


class _Blocks:
    """Follows virtual offsets into a bgzip file."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        try:
            check_bgzip(file)
            self._at = _REFERENCE_AT.get(magic(path))
        except (OSError, EOFError) as error:
            raise _MisfitError from error
        self._file = file
        self._block = lru_cache(2)(self._unzip)

    def follow(self, offset: int, reference: int | None) -> None:
        """It must lead to a record of this reference or, given none, to any record or the end."""
        start, within = divmod(offset, _BLOCK)
        block, following = self._block(start)
        if within > len(block):
            raise _MisfitError
        if self._at is None:
            if within and block[within - 1 : within] != b"\n":
                raise _MisfitError
        elif reference is not None:
            record = block[within : within + 12]
            record += self._block(following)[0][:12] if len(record) < 12 else b""
            if record[self._at : self._at + 4] != struct.pack("<i", reference):
                raise _MisfitError

    def _unzip(self, start: int) -> tuple[bytes, int]:
        """The block at this place, and where the next one starts."""
        self._file.seek(start)
        header = self._file.read(_BGZF_HEADER)
        if not header and self._file.seek(0, 2) == start:
            return b"", start
        size = int.from_bytes(header[-2:], "little") + 1
        try:
            return zlib.decompress(
                header + self._file.read(max(size - _BGZF_HEADER, 0)), 31
            ), start + size
        except zlib.error as error:
            raise _MisfitError from error


def _crai(stream: IO[bytes], data: Path) -> Iterator[bytes]:
    spans: dict[int, tuple[int, int]] = {}
    size = data.stat().st_size
    with data.open("rb") as file:
        for line in stream:
            reference, start, span, container, offset, length = map(int, line.split())
            file.seek(container)
            stated = int.from_bytes(file.read(4), "little")
            if not offset + length <= stated <= size - container:
                raise _MisfitError
            first, last = spans.get(reference, (start, start))
            spans[reference] = min(first, start), max(last, start + span)
    return (b"reference %d: %d to %d" % (reference, *span) for reference, span in spans.items())
