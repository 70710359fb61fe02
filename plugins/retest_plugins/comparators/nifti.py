"""NIfTI and CIFTI images."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np

from retest.interfaces import Part, Raw, Records, read_exactly, read_values
from retest_plugins.comparators._shared import text_lines
from retest_plugins.comparators._volume import Header, Volume
from retest_plugins.comparators._xml import is_history, xml_lines

SIZE = 348
_LAYOUT = ("vox_offset", "dim", "datatype", "bitpix", "scl_slope", "scl_inter")
_RANGES = ("cal_max", "cal_min", "glmax", "glmin")  # these follow the voxels
_PROVENANCE = ("descrip", "db_name", "exp_date", "exp_time", "generated")
_AFFINE = ("srow_", "quatern_", "qoffset_")
_AFNI_HISTORY = re.compile(r"HISTORY_NOTE|IDCODE_(?:STRING|DATE)|BRICK_STATS")


@dataclass(frozen=True)
class Nifti(Volume):
    """NIfTI-1, NIfTI-2 and CIFTI: voxels, extensions and the header's fields.

    Tolerances apply to the scaled voxels.
    """

    name = "nifti"
    suffixes = (".nii",)
    ignores = "NIfTI's description, display range, byte order, padding and history"

    def header(self, stream: IO[bytes], path: Path) -> Header:
        header = nifti_header(stream, read_exactly(stream, SIZE), b"+")
        if header is None:
            raise ValueError("it is not a NIfTI file")
        size = max(4, int(header["vox_offset"]) - header.sizeof_hdr)
        between = b"".join(block.tobytes() for block in read_values(stream, np.dtype("u1"), size))
        return described(header, between)


def nifti_header(stream: IO[bytes], block: bytes, mark: bytes) -> Any:
    """`mark` is '+' where the voxels follow and 'i' where they have their own file."""
    from nibabel import Nifti1Header, Nifti2Header

    if block[4:8] == b"n%s2\0" % mark:
        block += read_exactly(stream, Nifti2Header.sizeof_hdr - len(block))
        return Nifti2Header(block, check=False)
    return Nifti1Header(block, check=False) if block[-4:] == b"n%s1\0" % mark else None


def described(header: Any, after: bytes) -> Header:
    """What counts in one of nibabel's headers, and in the bytes that follow it."""
    slope, intercept = header.get_slope_inter()
    scaling = (1.0, 0.0) if slope is None else (float(slope), float(intercept or 0))
    fields = {"scaling": np.array(scaling)}
    if affine := [header[key] for key in header if key.startswith(_AFFINE)]:
        fields["affine"] = np.hstack(affine)
    for key in header:
        if not (key in _LAYOUT + _RANGES + _PROVENANCE or key.startswith(_AFFINE)):
            fields[key] = header[key]
    extensions = _Extensions(after, header.endianness)
    return Header(header.get_data_shape(), header.get_data_dtype(), fields, scaling, extensions)


@dataclass(frozen=True)
class _Extensions:
    """Parsed only when they are asked for."""

    data: bytes
    order: str

    def __iter__(self) -> Iterator[Part]:
        data, start = self.data, 4
        while data[:1] != b"\0" and start + 8 <= len(data):
            size, code = struct.unpack_from(f"{self.order}2i", data, start)
            if not 8 <= size <= len(data) - start:
                break
            content = data[start + 8 : start + size].rstrip(b"\0")
            start += size
            if part := _extension(f"extension {code}", content):
                yield part
        yield Raw("padding", [data[start:].rstrip(b"\0")])


def _extension(name: str, content: bytes) -> Part | None:
    if b"\0" in content:
        return Raw(name, [content])
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError:
        lines = list(text_lines(BytesIO(content)))
        return Records(name, lines, geometry=True) if lines else None
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if not _is_history(child)]
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag != "MetaData" or len(child)]
    root.attrib.pop("self_idcode", None)
    return Records(name, xml_lines(BytesIO(ElementTree.tostring(root))), geometry=True)


def _is_history(element: ElementTree.Element) -> bool:
    if element.tag == "MD":
        return is_history(element.findtext("Name", "").strip(), element.findtext("Value", ""))
    return element.tag == "AFNI_atr" and bool(_AFNI_HISTORY.fullmatch(element.get("atr_name", "")))
