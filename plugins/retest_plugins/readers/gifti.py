"""GIFTI surface data."""

import re
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np

from retest.interfaces import Array, InputError, Reader, Vertices, check_values, read_bytes
from retest_plugins.readers.cifti import CODES


@dataclass(frozen=True)
class Gifti(Reader):
    """The values at each vertex of a surface: one map, several, or a time series."""

    name = "gifti"
    suffixes = (".gii", ".gii.gz")

    def read(self, path: Path) -> Array:
        from nibabel.gifti.gifti import GiftiImage
        from nibabel.nifti1 import intent_codes

        markup = read_bytes(path)
        tags = re.findall(rb"<DataArray\s[^>]*", markup)
        if any(b"ExternalFileBinary" in tag for tag in tags):
            raise InputError(f"{path} points to another file. Save it as one file.")
        sides = (re.findall(rb"Dim\d\s*=\s*.(\d+)", tag) for tag in tags)
        check_values(path, sum(prod(map(int, each)) for each in sides))
        image = GiftiImage.from_bytes(markup)
        intents = {intent_codes.label[array.intent] for array in image.darrays}
        if not intents or intents & {"pointset", "triangle"}:
            raise InputError(
                f"{path} holds no values at vertices, as a .shape.gii or .func.gii does. "
                "Choose those with files=."
            )
        if "node index" in intents:
            raise InputError(f"{path} lists only some vertices. Save a value for every vertex.")
        values = np.vstack([array.data.reshape(len(array.data), -1).T for array in image.darrays])
        names = [array.meta.get("Name", "") for array in image.darrays]
        given = {**image.darrays[0].meta, **image.meta}
        meta = {key: text for key, text in given.items() if key.startswith("Anatomical")}
        timed = "time series" in intents and len(values) > 1
        regions = image.labeltable.get_labels_as_dict() if "label" in intents else None
        return Array(
            values,
            labels={"regions": regions} if regions else {},
            space=Vertices(values.shape, form="gifti", meta=meta),
            holds="series" if timed else "values" if len(values) == 1 or all(names) else None,
            maps=names if len(names) == len(values) else [""] * len(values),
            notes=(CODES,) if "label" in intents else (),
        )
