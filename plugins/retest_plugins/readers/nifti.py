"""Brain images."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from retest.interfaces import Array, Grayordinates, Reader, Voxels, check_values


@dataclass(frozen=True)
class Nifti(Reader):
    """A NIfTI or MGH image, scaled as its header says and turned to RAS order; or CIFTI values."""

    name = "nifti"
    suffixes = (".nii", ".nii.gz", ".mgz", ".mgh")

    def read(self, path: Path) -> Array:
        import nibabel

        image: Any = nibabel.load(path, mmap=False)  # A map would keep each file open.
        check_values(path, prod(int(size) for size in image.shape))
        if isinstance(image, nibabel.Cifti2Image):
            space = Grayordinates(image.shape, image.header.get_axis(image.ndim - 1))
            return Array(np.asarray(image.dataobj), space=space)
        turned = nibabel.as_closest_canonical(image)
        values = np.asarray(turned.dataobj)
        if prod(values.shape[3:]) == 1:
            values = values.reshape(values.shape[:3])
        return Array(values, space=Voxels(values.shape, turned.affine, image.header, type(image)))
