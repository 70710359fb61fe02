"""What the axes of a CIFTI-2 file say of its rows and columns."""

from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from retest.interfaces import Array, Grayordinates, InputError

CODES = "The files hold labels, whose codes were taken as numbers."


def cifti_array(path: Path, image: Any) -> Array:
    from nibabel.cifti2 import cifti2_axes as axes

    if image.ndim != 2:
        raise InputError(f"{path} has {image.ndim} axes. Save one matrix or map of it.")
    values, (first, last) = np.asarray(image.dataobj), map(image.header.get_axis, (0, 1))
    spatial = axes.BrainModelAxis | axes.ParcelsAxis
    if isinstance(first, spatial) and isinstance(last, spatial):
        rows, columns = _names(first), _names(last)
        return Array(values, rows, columns, holds="matrix" if {*rows} == {*columns} else "values")
    if isinstance(first, spatial):
        values, first, last = values.T, last, first
    if not isinstance(last, spatial):
        raise InputError(f"{path} has no axis of vertices or parcels. Save its numbers as text.")
    timed = isinstance(first, axes.SeriesAxis)
    coded = isinstance(first, axes.LabelAxis)
    regions = {code: name for code, (name, _) in first.label[0].items()} if coded else None
    return Array(
        values,
        labels={"regions": regions} if regions else {},
        space=Grayordinates(values.shape, last),
        holds="series" if timed and len(values) > 1 else "values",
        maps=None if timed else first.name.tolist(),
        places=last.name if isinstance(last, axes.ParcelsAxis) else _codes(last),
        notes=(CODES,) if coded else (),
    )


def _names(axis: Any) -> list[str]:
    if not hasattr(axis, "vertex"):
        return axis.name.tolist()
    return [
        f"{name.removeprefix('CIFTI_STRUCTURE_')} {vertex if vertex >= 0 else tuple(voxel)}"
        for name, vertex, voxel in zip(
            axis.name.tolist(), axis.vertex.tolist(), axis.voxel.tolist(), strict=True
        )
    ]


def _codes(axis: Any) -> np.ndarray:
    """A number for each grayordinate: its structure and mesh or grid, then its place there."""
    codes = np.empty(len(axis), np.int64)
    starts = np.flatnonzero(np.append(True, axis.name[1:] != axis.name[:-1]))
    for start, end in zip(starts, [*starts[1:], len(axis)], strict=True):
        if (name := str(axis.name[start])) in axis.nvertices:
            within, frame = axis.vertex[start:end], [int(axis.nvertices[name])]
        else:
            within = np.ravel_multi_index(axis.voxel[start:end].T, axis.volume_shape)
            frame = [*map(int, axis.volume_shape), *(axis.affine.round(3) + 0.0).ravel().tolist()]
        codes[start:end] = (crc32(f"{name} {frame}".encode()) << 31) + within.astype(np.int64)
    return codes
