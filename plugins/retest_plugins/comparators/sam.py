"""Aligned reads."""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path
from typing import IO, Any

from retest.interfaces import (
    Criteria,
    NotUnderstoodError,
    Part,
    Records,
    check_bgzip,
    is_ignored,
    read_ends,
    read_exactly,
    sorted_lines,
    without_provenance,
)
from retest_plugins.comparators._htslib import GZIP, Htslib, magic, quiet_pysam, unzipped
from retest_plugins.comparators._shared import is_gzipped

_COLUMNS = tuple("QNAME FLAG RNAME POS MAPQ CIGAR RNEXT PNEXT TLEN SEQ QUAL TAGS".split())  # noqa: SIM905
_N_FIXED = 11
_PROVENANCE = re.compile(rb"\t(?:VN|UR|DT|PG):[^\t]*")
_FEW = 100


@dataclass(frozen=True)
class Sam(Htslib):
    """SAM, BAM and CRAM, by record. Sorted reads that start at one place may come in any order."""

    name = "sam"
    suffixes = (".sam", ".bam", ".cram")
    ignores = "the programs, dates, paths and compression of SAM, BAM and CRAM"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        if (form := magic(path)) not in (b"BAM\1", b"CRAM"):
            with unzipped(path) as stream:
                header, lines = [], _text(stream)
                while (line := next(lines, b"")).startswith(b"@"):
                    header.append(line)
                yield from _parts(header, filter(None, chain([line], lines)), criteria)
            return
        if form == b"CRAM" and is_gzipped(path):
            raise NotUnderstoodError("htslib reads no gzipped CRAM")
        self.check(path)
        with quiet_pysam() as pysam, pysam.AlignmentFile(str(path), check_sq=False) as file:
            header = str(file.header).encode().splitlines()
            yield from _parts(header, _decoded(file, form == b"CRAM"), criteria)

    def binary_header(self, path: Path, stream: IO[bytes]) -> list[bytes] | None:
        if (form := stream.read(4)) == b"CRAM" and not is_gzipped(path):
            self.check(path)
            with suppress(NotUnderstoodError):
                return _cram_header(path, stream)
        if form != b"BAM\1":
            return None
        header = list(_header(_counted(stream).rstrip(b"\0").splitlines(), Criteria()))
        (n_references,) = struct.unpack("<I", read_exactly(stream, 4))
        return header + [_counted(stream) + read_exactly(stream, 4) for _ in range(n_references)]

    def check(self, path: Path) -> None:
        with path.open("rb") as file:
            start, end = read_ends(file, 4, 38)
            if start.startswith(GZIP):
                check_bgzip(file)
        if start == b"CRAM":
            if b"EOF" not in (end[-28:-25], end[-20:-17]):  # versions 3 and 2.1
                raise EOFError("the file is cut short: it lacks CRAM's end marker")
            return
        whole = not is_gzipped(path) and (start.startswith(GZIP) or end.endswith(b"\n"))
        if not whole and magic(path) != b"BAM\1":
            super().check(path)


def _cram_header(path: Path, stream: IO[bytes]) -> list[bytes] | None:
    """Reads are stored as edits of the references, so both files must name the same ones.

    Checksums alone would not do: samtools keeps those of its input, even with another reference.
    """
    version = read_exactly(stream, 2)
    with quiet_pysam() as pysam, pysam.AlignmentFile(str(path), check_sq=False) as file:
        stream.seek(file.tell())
        lines = str(file.header).encode().splitlines()
    references = [line for line in lines if line.startswith(b"@SQ")]
    is_pinned = all(b"\tM5:" in line for line in references)
    return [version, *references, *_header(lines, Criteria())] if is_pinned else None


def _counted(stream: IO[bytes]) -> bytes:
    return read_exactly(stream, *struct.unpack("<I", read_exactly(stream, 4)))


def _parts(header: list[bytes], lines: Iterable[bytes], criteria: Criteria) -> Iterator[Part]:
    yield Records("header", _header(header, criteria), measured=False, geometry=True)
    records = _canonical(lines, criteria)
    if header and header[0].startswith(b"@HD") and b"\tSO:coordinate" in header[0]:
        records = _ties_sorted(records)
    yield Records("records", records, _COLUMNS, key=(0,), measured=False, printed=False)


def _header(lines: Iterable[bytes], criteria: Criteria) -> Iterator[bytes]:
    for line in (line.rstrip(b"\r\n") for line in lines):
        if line.startswith(b"@CO"):
            line = without_provenance(b"# " + line[4:], True)
        elif line.startswith(b"@PG") or is_ignored(
            line[:3].decode("latin-1"), criteria.ignore_keys
        ):
            continue
        else:
            line = _PROVENANCE.sub(b"", line)
        if line:
            yield line


def _text(lines: Iterable[bytes]) -> Iterator[bytes]:
    for line in filter(bytes.strip, lines):
        if not line.endswith(b"\n") or (line[:1] != b"@" and line.count(b"\t") < _N_FIXED - 1):
            raise EOFError("a line is cut short, or the file is not SAM")
        yield line.rstrip(b"\r\n")


def _decoded(file: Any, needs_reference: bool) -> Iterator[bytes]:
    try:
        for read in file.fetch(until_eof=True):
            line = read.to_string().encode()
            if b":f:" in line or b":B:f" in line:  # htslib prints only six digits
                line = b"\t".join(_exact(cell, read) for cell in line.split(b"\t"))
            yield line
    except OSError as error:
        if needs_reference:
            cure = "set REF_PATH to its reference, unless it is damaged"
            raise NotUnderstoodError(f"the CRAM cannot be decoded: {cure}") from error
        raise


def _exact(cell: bytes, read: Any) -> bytes:
    if not (cell[2:].startswith((b":f:", b":B:f,")) and read.has_tag(cell[:2])):
        return cell
    value = read.get_tag(cell[:2])
    if isinstance(value, float):
        return b"%s%r" % (cell[:5], value)
    return cell[:7] + ",".join(map(repr, value)).encode()


def _canonical(lines: Iterable[bytes], criteria: Criteria) -> Iterator[bytes]:
    """With the tags sorted."""
    for line in lines:
        cells = line.split(b"\t")
        tags = sorted(cells[_N_FIXED:])
        if criteria.ignore_keys or b"\tPG:Z:" in line:
            ignored = ("PG", *criteria.ignore_keys)
            tags = [tag for tag in tags if not is_ignored(tag[:2].decode("latin-1"), ignored)]
        cells[_N_FIXED:] = tags or [b""]
        yield b"\t".join(cells)


def _ties_sorted(lines: Iterable[bytes]) -> Iterator[bytes]:
    for _, tied in groupby(lines, lambda line: line.split(b"\t", 4)[2:4]):
        first = list(islice(tied, _FEW))
        yield from sorted(first) if len(first) < _FEW else sorted_lines(chain(first, tied))  # noqa: B031
