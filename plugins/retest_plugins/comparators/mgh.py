"""FreeSurfer's MGH and MGZ images."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from retest.interfaces import Numbers, Part, read_exactly
from retest_plugins.comparators._freesurfer import tags
from retest_plugins.comparators._volume import Header, Volume

_DATA_OFFSET = 284
_FOOTER_SIZE = 20


@dataclass(frozen=True)
class Mgh(Volume):
    """MGH and MGZ: geometry, voxels, scan parameters and every tag but the command history.

    Of the paths of the Talairach transform and the colour table, only the files' names count.
    """

    name = "mgh"
    suffixes = (".mgh",)
    ignores = "the command history and the folders of the transform and colours in MGH and MGZ"

    def header(self, stream: IO[bytes], path: Path) -> Header:
        from nibabel.freesurfer.mghformat import data_type_codes, header_dtype

        header = np.frombuffer(read_exactly(stream, _DATA_OFFSET), header_dtype, 1)[0]
        if header["version"] & 0xFF != 1 or header["type"] not in data_type_codes.value_set():
            raise ValueError("it is not an MGH file of a known type")
        fields = {
            "affine": np.hstack([header[key].ravel() for key in ("delta", "Mdc", "Pxyz_c")]),
            **{key: header[key] for key in ("version", "dof", "goodRASFlag")},
        }
        dtype: Any = data_type_codes.numpy_dtype[int(header["type"])]
        return Header(tuple(header["dims"].tolist()), dtype, fields)

    def trailer(self, stream: IO[bytes]) -> Iterator[Part]:
        footer = stream.read(_FOOTER_SIZE).ljust(_FOOTER_SIZE, b"\0")
        yield Numbers.of("scan parameters", np.frombuffer(footer, ">f4"), geometry=True)
        yield tags(stream)
