"""As much of a map as a report draws."""

import numpy as np
import pandas as pd

from retest.data.spaces import Edges, FeatureSpace, Names, Voxels

VIEWS = "sagittal", "coronal", "axial"
_SLICES = 5
_MOST_NODES = 600


def picture(space: FeatureSpace, values: np.ndarray) -> dict[str, np.ndarray]:
    """For `Record.arrays`: slices of a volume, or a matrix. Other spaces have no picture."""
    if not np.isfinite(values).any():
        return {}
    if isinstance(space, Voxels) and sum(side > 1 for side in space.shape[:3]) > 1:
        return _slices(space, values)
    if isinstance(space, Edges) or (isinstance(space, Names) and space.columns):
        return _matrix(space.unflatten(values))
    return {}


def _slices(space: Voxels, values: np.ndarray) -> dict[str, np.ndarray]:
    """Evenly spaced through the box that holds the values, in RAS order."""
    volumes = space.scattered(values).reshape(*(*space.shape, 1)[:3], -1)
    volume = volumes[..., np.argmax(~np.isnan(volumes).all(axis=(0, 1, 2)))]
    filled = np.nonzero(~np.isnan(volume))
    start, end = np.min(filled, axis=1), np.max(filled, axis=1) + 1
    box = volume[tuple(map(slice, start, end))].astype(np.float32)
    arrays = {"picture_voxel": np.linalg.norm(space.affine[:3, :3], axis=0)}
    for axis, view in enumerate(VIEWS):
        cuts = np.unique(((np.arange(_SLICES) + 0.5) * box.shape[axis] / _SLICES).astype(int))
        centres = np.tile((start + end - 1) / 2, (len(cuts), 1))
        centres[:, axis] = start[axis] + cuts
        arrays[f"picture_{view}"] = np.moveaxis(box, axis, 0)[cuts]
        arrays[f"picture_{view}_mm"] = centres @ space.affine[axis, :3] + space.affine[axis, 3]
    return arrays


def _matrix(matrix: pd.DataFrame) -> dict[str, np.ndarray]:
    steps = [-(-side // _MOST_NODES) for side in matrix.shape]
    shown = matrix.iloc[:: steps[0], :: steps[1]]
    return {
        "picture_matrix": shown.to_numpy(np.float32),
        "picture_rows": shown.index.to_numpy(str),
        "picture_columns": shown.columns.to_numpy(str),
        "picture_step": np.array(max(steps)),
    }
