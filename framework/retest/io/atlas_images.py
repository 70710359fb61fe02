"""Lines up an image of labels with the features. No label is ever interpolated."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from retest.data.spaces import FeatureSpace, Grayordinates, Joined, Vertices, Voxels
from retest.errors import InputError
from retest.interfaces import Array
from retest.utils.text import listing

_OFF_CENTRE = 1e-3  # of a voxel: what a header's single precision can account for
_STRUCTURE = "AnatomicalStructurePrimary"
_RESAMPLE = "Resample it to the inputs' grid, by nearest neighbour."


def read_annotation(path: Path) -> Array:
    """FreeSurfer's .annot. It is no reader, so that folders do not take it for a measurement."""
    from nibabel.freesurfer.io import read_annot

    try:
        codes, colours, names = read_annot(path, orig_ids=True)
    except Exception as error:  # nibabel raises bare ones
        raise InputError(
            f"{path} cannot be read as a FreeSurfer annotation ({error}). Check that it is whole."
        ) from None
    regions = dict(zip(colours[:, 4].tolist(), map(os.fsdecode, names), strict=False))
    return Array(codes, labels={"regions": regions}, space=Vertices(codes.shape))


def region_labels(
    atlas: Any, space: FeatureSpace, source: str
) -> tuple[np.ndarray, Mapping[int, str], list[str]]:
    """Each feature's code, which is 0 outside every region; the codes' names; and notes.

    `atlas` is an `Array` with its space, or a nibabel volume.
    """
    own = getattr(atlas, "space", None)
    values = np.nan_to_num(np.asarray(atlas.dataobj if own is None else atlas.values))
    if (values != np.round(values)).any():
        raise InputError(
            f"{source} holds fractions, so it is no image of labels. Give each region a whole "
            "number, and resample labels only by nearest neighbour."
        )
    if isinstance(space, Joined):
        raise InputError(f"Give atlas= a list with a file for each of {listing(space.parts)}.")
    places, notes = np.arange(space.size) if space.kept is None else space.kept, []
    if (n_vertices := _n_vertices(space)) and _n_vertices(own):
        sides = {getattr(each, "meta", {}).get(_STRUCTURE) for each in (own, space)} - {None}
        if _n_vertices(own) != n_vertices or len(sides) > 1:
            raise InputError(
                f"{source} is of another surface or hemisphere than the inputs, which have "
                f"{n_vertices:,} vertices. Give the labels of theirs."
            )
        # MGH files hold their maps along the last axis, and the others along the first.
        step = space.n_places // n_vertices if isinstance(space, Voxels) else 1
        codes = _one_map(values, n_vertices, source)[places // step % n_vertices]
    elif isinstance(space, Voxels) and (own is None or isinstance(own, Voxels)):
        affine = atlas.affine if own is None else own.affine
        volume = _one_map(values, np.prod(values.shape[:3]), source)
        codes = _at_voxels(volume.reshape((*values.shape, 1, 1)[:3]), affine, space, places, source)
        if abs(np.linalg.det(space.affine) / np.linalg.det(affine)) > 1.5:
            notes.append(
                "The atlas is finer than the inputs: a voxel took the label at its centre."
            )
    elif isinstance(space, Grayordinates) and isinstance(own, Grayordinates):
        codes = _on_axis(_one_map(values, len(own.axis), source), own, space, source)
        codes = codes[places % len(space.axis)]
    else:
        raise InputError(
            f"{source} is not an image of the inputs' kind. Give one that is; for edges or named "
            "features, give a table of names and their groups."
        )
    return codes.astype(int), getattr(atlas, "labels", {}).get("regions", {}), notes


def _n_vertices(space: FeatureSpace | None) -> int:
    """0 unless it is one surface."""
    if isinstance(space, Voxels) and space.lists_vertices:
        return space.shape[0]
    return space.shape[-1] if isinstance(space, Vertices) else 0


def _one_map(values: np.ndarray, size: Any, source: str) -> np.ndarray:
    if values.size != size:
        raise InputError(f"{source} holds {values.size // size} maps. Give one map of labels.")
    return values.ravel()


def _at_voxels(
    volume: np.ndarray, affine: np.ndarray, space: Voxels, places: np.ndarray, source: str
) -> np.ndarray:
    """The atlas may be turned, cropped or finer, if each voxel's centre is one of its own."""
    voxels = np.array(np.unravel_index(places, (*space.shape, 1, 1))[:3])
    to_atlas = np.linalg.solve(affine, space.affine)
    exact = to_atlas[:3, :3] @ voxels + to_atlas[:3, 3:]
    nearest = np.round(exact).astype(int)
    if np.abs(exact - nearest).max() > _OFF_CENTRE:
        raise InputError(f"{source} lies on another grid than the inputs. {_RESAMPLE}")
    inside = ((nearest >= 0) & (nearest < np.array(volume.shape)[:, None])).all(axis=0)
    codes = np.zeros(len(places), int)
    codes[inside] = volume[tuple(nearest[:, inside])]
    return codes


def _on_axis(
    labels: np.ndarray, atlas: Grayordinates, space: Grayordinates, source: str
) -> np.ndarray:
    """A code for each place on the inputs' axis, matched by name, vertex or voxel."""
    theirs, ours = atlas.axis, space.axis
    shared = theirs.nvertices.keys() & ours.nvertices.keys()
    fits = atlas.has_parcels == space.has_parcels
    fits &= all(theirs.nvertices[name] == ours.nvertices[name] for name in shared)
    if theirs.affine is not None and ours.affine is not None:
        fits &= np.allclose(theirs.affine, ours.affine, 0, 1e-3)
    if not fits:
        raise InputError(f"{source} lies on another mesh or grid than the inputs. Resample it.")
    label_at = dict(zip(_spots(atlas), labels.tolist(), strict=True))
    return np.array([label_at.get(spot, 0) for spot in _spots(space)])


def _spots(space: Grayordinates) -> list[Any]:
    axis = space.axis
    if space.has_parcels:
        return axis.name.tolist()
    places = zip(axis.name.tolist(), axis.vertex.tolist(), axis.voxel.tolist(), strict=True)
    return [(name, vertex) if vertex >= 0 else tuple(voxel) for name, vertex, voxel in places]
