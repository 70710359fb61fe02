"""Maps of the brain."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retest.interfaces import FeatureSpace, Writer


@dataclass(frozen=True)
class Image(Writer):
    """A NIfTI, MGH, GIFTI or CIFTI file for each map, which overlays the inputs in a viewer."""

    name = "image"

    def suffix(self, space: FeatureSpace) -> str | None:
        return space.image_suffix

    def write(self, path: Path, space: FeatureSpace, maps: Mapping[str, np.ndarray]) -> None:
        [(name, values)] = maps.items()
        space.unflatten(values, name).to_filename(path)
