"""NIfTI images."""

import hashlib
from dataclasses import dataclass
from typing import IO

import numpy as np

from retest.interfaces import read_exactly, read_values
from retest_plugins.comparators._volume import Header, Volume

_SET_APART = ("descrip", "vox_offset", "dim", "datatype", "bitpix", "scl_slope", "scl_inter")
_AFFINE = ("srow_", "quatern_", "qoffset_")


@dataclass(frozen=True)
class Nifti(Volume):
    """NIfTI-1, NIfTI-2 and CIFTI: voxels, extensions and every header field but `descrip`.

    Tolerances apply to the scaled voxels.
    """

    name = "nifti"
    suffixes = (".nii",)
    ignores = "NIfTI's description, byte order and padding"

    def header(self, stream: IO[bytes]) -> Header:
        from nibabel import Nifti1Header, Nifti2Header

        block = read_exactly(stream, Nifti1Header.sizeof_hdr)
        if block[4:8] == b"n+2\0":
            block += read_exactly(stream, Nifti2Header.sizeof_hdr - len(block))
            header: Nifti1Header = Nifti2Header(block, check=False)
        elif block[-4:] == b"n+1\0":
            header = Nifti1Header(block, check=False)
        else:
            raise ValueError("it is not a NIfTI file")
        slope, intercept = header.get_slope_inter()
        scaling = (1.0, 0.0) if slope is None else (slope, intercept)
        fields = {
            "affine": np.hstack([header[key] for key in header if key.startswith(_AFFINE)]),
            "scaling": np.array(scaling),
            "header extensions": _extensions(
                stream, max(4, int(header["vox_offset"]) - len(block))
            ),
        }
        for key in header:
            if not (key in _SET_APART or key.startswith(_AFFINE)):
                fields[f"header field {key}"] = header[key]
        return Header(header.get_data_shape(), header.get_data_dtype(), fields, scaling)


def _extensions(stream: IO[bytes], size: int) -> np.ndarray:
    """A digest of the bytes between the header and the voxels, unless all are zero."""
    digest, used = hashlib.sha256(), False
    for block in read_values(stream, np.dtype(np.uint8), size):
        digest.update(block.tobytes())
        used = used or bool(block.any())
    return np.array(digest.hexdigest() if used else "")
