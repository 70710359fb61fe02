"""Variant calls."""

import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from retest.interfaces import (
    CHUNK,
    Criteria,
    NotUnderstoodError,
    Part,
    Records,
    check_bgzip,
    is_ignored,
    is_provenance,
    read_chunks,
    read_exactly,
)
from retest_plugins.comparators._htslib import GZIP, Htslib, quiet_pysam, unzipped

_PROVENANCE = re.compile(
    rb"##(?:(?:file)?date|(?:start|end)_?time|source|reference|VEP(?:-[\w-]+)?"
    rb"|[\w.\- ]*(?:(?:command|cmd)[\w.\-]*|version))=",
    re.IGNORECASE,
)
_PASS = b'##FILTER=<ID=PASS,Description="All filters passed"'  # htslib adds it unasked
_PACKAGING = re.compile(rb",IDX=\d+(?=>$)|(?<=^##contig=)(<.*),URL=[^,>]*")
_ID = re.compile(rb"##(?:INFO|FORMAT)=<ID=([^,>]*)")
_SIZES = struct.Struct("<2I")
_INFO, _FORMAT = 7, 8


@dataclass(frozen=True)
class Vcf(Htslib):
    """VCF and BCF, by record. Tolerances apply to floats, never to positions or counts."""

    name = "vcf"
    suffixes = (".vcf", ".gvcf", ".bcf")
    ignores = "the dates, programs, commands and reference's path in a VCF or BCF header"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        with unzipped(path) as stream:
            binary = _is_bcf(stream)
            *header, names = _bcf_header(stream) if binary else _vcf_header(stream)
            columns = tuple(names.decode(errors="backslashreplace").removeprefix("#").split("\t"))
            kept = (_PACKAGING.sub(rb"\1", line) for line in _kept(header, criteria))
            yield Records("header", kept, measured=False, geometry=True, printed=False)
            by_rules = criteria.ignore_keys or criteria.ignore_columns or criteria.ignore_lines
            longest = -1 if by_rules else max(CHUNK, 200 * len(columns))
            lines = _decoded(path) if binary else _lines(stream, len(columns), longest)
            if criteria.ignore_keys:
                lines = (_without_keys(line, criteria.ignore_keys) for line in lines)
            records = Records("records", lines, columns, key=(0, 1), measured=False)
            if binary and criteria.exact and not by_rules:
                lines, columns = _with_checksums(lines, stream), (*columns, "stored floats")
                records = replace(records, lines=lines, columns=columns, fingerprinted=True)
            yield records

    def binary_header(self, path: Path, stream: IO[bytes]) -> list[bytes] | None:
        return list(_kept(_bcf_header(stream), Criteria())) if _is_bcf(stream) else None

    def check(self, path: Path) -> None:
        if path.suffix.lower() == ".bcf":
            with path.open("rb") as file:
                check_bgzip(file)
                if file.read(2) == GZIP:
                    return
        with unzipped(path) as stream, suppress(NotUnderstoodError):
            binary = _is_bcf(stream)
            names = (_bcf_header(stream) if binary else _vcf_header(stream))[-1]
            for _ in _stored(stream) if binary else _lines(stream, names.count(b"\t") + 1, CHUNK):
                pass


def _is_bcf(stream: Any) -> bool:
    return stream.peek(4).startswith(b"BCF\2")


def _vcf_header(stream: IO[bytes]) -> list[bytes]:
    lines = [stream.readline()]
    while lines[-1].startswith(b"##") or lines[-1].isspace():
        lines.append(stream.readline())
    if not lines[-1].startswith(b"#") or lines[-1].count(b"\t") < _INFO:
        if not lines[-1].endswith(b"\n"):
            raise EOFError("the file ends in its header")
        raise NotUnderstoodError("it has no #CHROM line with tabs")
    return [line.rstrip(b"\r\n") for line in lines if line.strip()]


def _bcf_header(stream: IO[bytes]) -> list[bytes]:
    (size,) = struct.unpack("<5xI", read_exactly(stream, 9))
    return read_exactly(stream, size).rstrip(b"\0").splitlines()


def _kept(header: Iterable[bytes], criteria: Criteria) -> Iterator[bytes]:
    for line in header:
        key, _, value = line[2:].decode("latin-1").partition("=")
        name = found[1].decode("latin-1") if (found := _ID.match(line)) else key
        told = _PROVENANCE.match(line) or is_provenance(key, value) or line.startswith(_PASS)
        if not (told or is_ignored(name, criteria.ignore_keys)):
            yield line


def _lines(stream: IO[bytes], n_columns: int, longest: int) -> Iterator[bytes]:
    """A line that is longer than `longest` comes in pieces."""
    tabs, ended = 0, True
    while piece := stream.readline(longest):
        tabs = tabs * (not ended) + piece.count(b"\t")
        ended = piece.endswith(b"\n")
        if line := piece.rstrip(b"\r\n"):
            yield line
    if not ended and tabs < n_columns - 1:
        raise EOFError("the file ends in the middle of a record")


def _decoded(path: Path) -> Iterator[bytes]:
    with quiet_pysam() as pysam, pysam.VariantFile(str(path)) as file:
        for record in file:
            yield str(record).encode()[:-1]


def _stored(stream: IO[bytes]) -> Iterator[bytes]:
    """BCF's records, cut from large reads: gzip is slow to give a few bytes."""
    data, start = b"", 0
    for chunk in read_chunks(stream):
        data, start = data[start:] + chunk, 0
        while start + _SIZES.size <= len(data):
            end = start + _SIZES.size + sum(_SIZES.unpack_from(data, start))
            if end > len(data):
                break
            yield data[start + _SIZES.size : end]
            start = end
    if start < len(data):
        raise EOFError("the file is cut short")


def _with_checksums(lines: Iterable[bytes], stream: IO[bytes]) -> Iterator[bytes]:
    """htslib prints six digits of a float, and BCF stores more."""
    for line, stored in zip(lines, _stored(stream), strict=True):
        yield b"%s\t#%x" % (line, zlib.crc32(stored))


def _without_keys(line: bytes, patterns: tuple[str, ...]) -> bytes:
    def counts(entry: bytes) -> bool:
        return not is_ignored(entry.partition(b"=")[0].decode("latin-1"), patterns)

    cells = line.split(b"\t")
    if len(cells) > _INFO:
        cells[_INFO] = b";".join(one for one in cells[_INFO].split(b";") if counts(one)) or b"."
    if len(cells) > _FORMAT:
        dropped = {i for i, key in enumerate(cells[_FORMAT].split(b":")) if not counts(key)}
        cells[_FORMAT:] = [
            b":".join(value for i, value in enumerate(cell.split(b":")) if i not in dropped)
            for cell in cells[_FORMAT:]
        ]
    return b"\t".join(cells)
