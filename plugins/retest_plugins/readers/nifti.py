"""Brain images."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from isal.igzip import IGzipFile

from retest.interfaces import Array, InputError, Reader, Voxels, check_values
from retest_plugins.readers.cifti import cifti_array


@dataclass(frozen=True)
class Nifti(Reader):
    """A NIfTI or MGH image, scaled as its header says and turned to RAS order; or CIFTI values."""

    name = "nifti"
    suffixes = (".nii", ".nii.gz", ".mgz", ".mgh")

    def read(self, path: Path) -> Array:
        import nibabel

        with _opened(path) as image:
            if isinstance(image, nibabel.Cifti2Image):
                return cifti_array(path, image)
            return _volume(image, image.header, type(image))


@dataclass(frozen=True)
class Analyze(Reader):
    """An Analyze or NIfTI pair of .img and .hdr, placed by SPM's .mat if there is one."""

    name = "analyze"
    suffixes = (".img", ".hdr", ".img.gz", ".hdr.gz")

    def companions(self, path: Path) -> list[Path]:
        from nibabel import Spm2AnalyzeImage

        if not path.name.lower().endswith(self.suffixes):
            return []
        files = Spm2AnalyzeImage.filespec_to_file_map(path).values()
        others = (Path(str(file.filename)) for file in files)
        return [other for other in others if other != path and other.is_file()]

    def read(self, path: Path) -> Array:
        from nibabel import Nifti1Pair

        for kind, file in Nifti1Pair.filespec_to_file_map(path).items():
            if not (half := Path(str(file.filename))).is_file():
                raise InputError(f"{path} lacks its {kind}, {half.name}. Put the two together.")
        with _opened(path) as image:
            if isinstance(image, Nifti1Pair):
                return _volume(image, image.header, type(image))
            # Analyze's own header cannot hold the affine, which a map of the result needs.
            return _volume(image, Nifti1Pair(image.dataobj, image.affine).header, Nifti1Pair)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import nibabel

    image: Any = nibabel.load(path, mmap=False)  # A map would keep each file open.
    check_values(path, prod(int(size) for size in image.shape))
    with ExitStack() as stack:
        if path.name.lower().endswith((".nii.gz", ".mgz")):  # ISA-L unpacks twice as fast.
            files = image.make_file_map({"image": stack.enter_context(IGzipFile(path))})
            image = image.from_file_map(files, mmap=False)
        yield image


def _precision(stored: Any) -> type | None:
    """Scaled 16-bit integers fit in float32, unless their offset takes its spare digits."""
    is_scaled = (stored.slope, stored.inter) != (1, 0) and stored.dtype.itemsize <= 2
    return np.float32 if is_scaled and abs(stored.inter) < 2**17 * abs(stored.slope) else None


def _volume(image: Any, header: Any, image_class: type) -> Array:
    from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

    values = np.asarray(image.dataobj, _precision(image.dataobj))
    values = values.reshape(values.shape + (1,) * (3 - values.ndim))
    as_saved = Voxels(values.shape, image.affine, header, image_class)
    turn = io_orientation(np.eye(4) if as_saved.lists_vertices else image.affine)
    affine = image.affine @ inv_ornt_aff(turn, values.shape)
    values = apply_orientation(values, turn)
    if prod(values.shape[3:]) == 1:
        values = values.reshape(values.shape[:3])
    return Array(values, space=Voxels(values.shape, affine, header, image_class))
