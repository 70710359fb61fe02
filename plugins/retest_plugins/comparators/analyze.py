"""Images that keep their header and their voxels in two files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from retest.interfaces import (
    Criteria,
    DifferenceMap,
    NotUnderstoodError,
    Numbers,
    Part,
    Raw,
    open_content,
    plain_name,
    read_exactly,
)
from retest_plugins.comparators._shared import ends
from retest_plugins.comparators._volume import Header, Volume
from retest_plugins.comparators.bytes import Bytes
from retest_plugins.comparators.nifti import SIZE, described, nifti_header

_SIZES = {size.to_bytes(4, order) for size in (SIZE, 540) for order in ("little", "big")}


@dataclass(frozen=True)
class Analyze(Volume):
    """Analyze and NIfTI pairs. The .hdr holds the fields, and says how to read the .img."""

    name = "analyze"
    suffixes = (".hdr", ".img")
    ignores = "the description, dates, display range and byte order of Analyze images"

    def header(self, stream: IO[bytes], path: Path) -> Header:
        plain = Path(path.parent, plain_name(path.name))
        name = plain.with_suffix(".HDR" if plain.suffix.isupper() else ".hdr")
        beside = next(filter(Path.is_file, (name, Path(f"{name}.gz"))), None)
        if not (beside and _is_header(beside)):
            ends(path, 1, 1)
            raise NotUnderstoodError("no Analyze header is beside it")
        header, offset = _read(beside)
        before = read_exactly(stream, offset).rstrip(b"\0")
        return replace(header, fields={}, extensions=[Raw("data before the voxels", [before])])

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        if _holds_voxels(path):
            yield from super().parts(path, criteria)
        elif _is_header(path):
            header = _read(path)[0]
            layout = Numbers("", header.shape, header.dtype, ()).layout
            yield Raw("shape and type", [layout.encode()])
            yield from header.parts(criteria)
        else:
            yield from Bytes().parts(path, criteria)

    def check(self, path: Path) -> None:
        if _holds_voxels(path):
            with suppress(NotUnderstoodError):
                super().check(path)
        elif _is_header(path):
            _read(path)

    def difference_map(self, a: Path, b: Path) -> DifferenceMap | None:
        with suppress(NotUnderstoodError):
            return super().difference_map(a, b) if _holds_voxels(a) else None
        return None


def _holds_voxels(path: Path) -> bool:
    return plain_name(path.name.lower()).endswith(".img")


def _is_header(path: Path) -> bool:
    return ends(path, 4, 1)[0] in _SIZES


def _read(path: Path) -> tuple[Header, int]:
    """The header, and the offset of the voxels."""
    from nibabel import Spm2AnalyzeHeader

    with open_content(path) as stream:
        block = read_exactly(stream, SIZE)
        header = nifti_header(stream, block, b"i") or Spm2AnalyzeHeader(block, check=False)
        return described(header, stream.read()), max(int(header["vox_offset"]), 0)
