"""FreeSurfer's MGH and MGZ images."""

import re
import struct
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from retest.interfaces import CHUNK, read_exactly
from retest_plugins.comparators._volume import Header, Volume

_DATA_OFFSET = 284
_FOOTER_SIZE = 20
_MOST_TAG_BYTES = 1 << 25
_TAG = struct.Struct(">iq")
_COMMAND, _TRANSFORM_PATH = 3, 31
_OLD_TAGS = (1, 2, 20, 30)  # these are not followed by a 64-bit length
_COMMAND_START = re.compile(rb"(?=\0\0\0\x03\0{5}...)", re.DOTALL)


@dataclass(frozen=True)
class Mgh(Volume):
    """MGH and MGZ: geometry, voxels, scan parameters and every tag but the command history.

    Of the path of the Talairach transform, only the file's name counts.
    """

    name = "mgh"
    suffixes = (".mgh",)
    ignores = "the command history and the transform's folder in MGH and MGZ"

    def header(self, stream: IO[bytes]) -> Header:
        from nibabel.freesurfer.mghformat import data_type_codes, header_dtype

        header = np.frombuffer(read_exactly(stream, _DATA_OFFSET), header_dtype, 1)[0]
        if header["version"] & 0xFF != 1 or header["type"] not in data_type_codes.value_set():
            raise ValueError("it is not an MGH file of a known type")
        fields = {
            "affine": np.hstack([header[key].ravel() for key in ("delta", "Mdc", "Pxyz_c")]),
            **{f"header field {key}": header[key] for key in ("version", "dof", "goodRASFlag")},
        }
        dtype: Any = data_type_codes.numpy_dtype[int(header["type"])]
        return Header(tuple(header["dims"].tolist()), dtype, fields)

    def trailer(self, stream: IO[bytes]) -> bytes:
        kept = [stream.read(_FOOTER_SIZE)]
        tags = b"".join(stream.read(CHUNK) for _ in range(_MOST_TAG_BYTES // CHUNK))
        start = 0
        while start + _TAG.size <= len(tags):
            tag, length = _TAG.unpack_from(tags, start)
            end = start + _TAG.size + length
            if tag in _OLD_TAGS or length < 0 or end > len(tags):
                if tag == _COMMAND:
                    raise EOFError("the file is cut short in its command history")
                break
            if tag == _TRANSFORM_PATH:
                kept.append(tags[start + _TAG.size : end].rpartition(b"/")[2])
            elif tag != _COMMAND:
                kept.append(tags[start:end])
            start = end
        return b"".join(kept) + _without_final_commands(tags[start:])


def _without_final_commands(tags: bytes) -> bytes:
    """The history is written last, so it can be found from the end, past a colour table."""
    end = len(tags)
    for match in reversed(list(_COMMAND_START.finditer(tags))):
        start = match.start()
        if start + _TAG.size + _TAG.unpack_from(tags, start)[1] == end:
            end = start
    return tags[:end]
