"""What the features are, and where each lies in the input."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any, ClassVar, Literal, Self

import numpy as np

_MOST_NAMES = 10**6
MOST_LISTED = 25_000
"""Beyond this many features, maps take the place of long tables."""


@dataclass(frozen=True, eq=False)
class FeatureSpace(ABC):
    """The places in one measurement, numbered from 0, of which some or all are the features."""

    kept: np.ndarray | None = field(default=None, kw_only=True)
    """Each feature's place, or None if every place is a feature."""
    mismatch: ClassVar[str] = "another layout"
    """What messages say of a space that does not agree."""

    @property
    @abstractmethod
    def n_places(self) -> int: ...

    @abstractmethod
    def _names_at(self, places: np.ndarray) -> Sequence[str] | np.ndarray: ...

    @abstractmethod
    def _shaped(self, values: np.ndarray, name: str) -> Any:
        """A value for every place, in the input's form."""

    @property
    def size(self) -> int:
        return self.n_places if self.kept is None else len(self.kept)

    @property
    def is_named(self) -> bool:
        """Whether results list the features by name."""
        return False

    @property
    def image_suffix(self) -> str | None:
        """If it unflattens to a nibabel image: how the name of that image's file ends."""
        return None

    @cached_property
    def names(self) -> np.ndarray | None:
        return self.names_of(np.arange(self.size)) if self.is_named else None

    def names_of(self, features: Any) -> np.ndarray:
        """Some features by name, or else by position, as messages and tables spell them."""
        return np.array(self._names_at(self._places(features)), object)

    @property
    def listed_names(self) -> np.ndarray | None:
        """For a table's rows: the names, or else the positions if there are few enough to list."""
        if self.is_named or self.size > MOST_LISTED:
            return self.names
        return self.names_of(np.arange(self.size))

    def take(self, features: np.ndarray) -> Self:
        """The space of the features at these positions."""
        return replace(self, kept=self._places(features))

    def unflatten(self, values: Any, name: str = "") -> Any:
        """A value per feature in the input's shape, with NaN in each place that is no feature."""
        return self._shaped(self.scattered(values), name)

    def scattered(self, values: Any) -> np.ndarray:
        """From a value per feature, one per place."""
        values = np.asarray(values)
        if values.shape != (self.size,):
            raise ValueError(f"Give a value for each of {self.size} features, not {values.shape}.")
        everywhere = np.full(self.n_places, np.nan, np.result_type(values, np.float32))
        everywhere[slice(None) if self.kept is None else self.kept] = values
        return everywhere

    def agrees_with(self, other: "FeatureSpace | None") -> bool:
        """False if the two are known to lie differently."""
        return True

    def _places(self, features: Any) -> np.ndarray:
        return np.asarray(features, int) if self.kept is None else self.kept[features]


@dataclass(frozen=True, eq=False)
class Names(FeatureSpace):
    """Named values, which unflatten to a Series; with `columns`, a grid and a DataFrame."""

    rows: Sequence[str] | np.ndarray
    columns: Sequence[str] = ()
    is_named = True

    @property
    def n_places(self) -> int:
        return len(self.rows) * max(len(self.columns), 1)

    def _names_at(self, places: np.ndarray) -> Sequence[str] | np.ndarray:
        if not self.columns:
            return np.array(self.rows, object)[places]
        cells = zip(*np.divmod(places, len(self.columns)), strict=True)
        return [f"{self.rows[row]} {self.columns[column]}" for row, column in cells]

    def _shaped(self, values: np.ndarray, name: str) -> Any:
        import pandas as pd

        if not self.columns:
            return pd.Series(values, self.rows, name=name or None)
        return pd.DataFrame(values.reshape(len(self.rows), -1), self.rows, self.columns)


@dataclass(frozen=True, eq=False)
class Edges(FeatureSpace):
    """The cells above a matrix's diagonal, or off it if directed. They unflatten to a DataFrame."""

    nodes: Sequence[str]
    used: np.ndarray
    """The positions of the nodes whose edges count."""
    directed: bool = False

    @property
    def n_places(self) -> int:
        return len(self.used) * (len(self.used) - 1) // (1 if self.directed else 2)

    @property
    def is_named(self) -> bool:
        return self.size <= _MOST_NAMES

    def ends(self, places: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The two nodes of each place, as positions in `nodes`."""
        places = np.arange(self.n_places) if places is None else places
        if self.directed:
            rows, others = np.divmod(places, len(self.used) - 1)
            return self.used[rows], self.used[others + (others >= rows)]
        row_ends = np.cumsum(np.arange(len(self.used))[::-1])
        rows = np.searchsorted(row_ends, places, "right")
        return self.used[rows], self.used[len(self.used) - (row_ends[rows] - places)]

    def _names_at(self, places: np.ndarray) -> np.ndarray:
        nodes, (rows, columns) = np.array(self.nodes, object), self.ends(places)
        return nodes[rows] + "-" + nodes[columns]

    def _shaped(self, values: np.ndarray, name: str) -> Any:
        import pandas as pd

        matrix, (rows, columns) = np.full((len(self.nodes),) * 2, np.nan), self.ends()
        matrix[rows, columns] = values
        if not self.directed:
            matrix[columns, rows] = values
        return pd.DataFrame(matrix, self.nodes, self.nodes)


@dataclass(frozen=True, eq=False)
class Grid(FeatureSpace):
    """The cells of a bare array, row by row. Files count them from 1, and Python from 0."""

    shape: tuple[int, ...]
    first: int = field(default=1, kw_only=True)

    @property
    def n_places(self) -> int:
        return prod(self.shape)

    @property
    def is_named(self) -> bool:
        """Once a vector has lost features, their order no longer says which they are."""
        return type(self) is Grid and len(self.shape) == 1 and self.kept is not None

    def _names_at(self, places: np.ndarray) -> Sequence[str] | np.ndarray:
        return (places + self.first).astype(str)

    def _shaped(self, values: np.ndarray, name: str) -> Any:
        return values.reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Voxels(Grid):
    """An image in RAS order. It unflattens to a nibabel image that lies as its file did.

    An MGH file of one column lists a surface's vertices, and keeps its own order.
    """

    affine: np.ndarray
    header: Any
    """The file's own nibabel header."""
    image_class: type
    mismatch = "another affine"

    @property
    def image_suffix(self) -> str:
        return ".mgz" if self.image_class.__name__ == "MGHImage" else ".nii.gz"

    @property
    def lists_vertices(self) -> bool:
        return self.image_suffix == ".mgz" and tuple(self.header.get_data_shape()[1:3]) == (1, 1)

    @property
    def mask(self) -> np.ndarray:
        """Which voxels are features, in RAS order as `affine` is."""
        mask = np.zeros(self.shape, bool)
        mask.flat[slice(None) if self.kept is None else self.kept] = True
        return mask

    def agrees_with(self, other: FeatureSpace | None) -> bool:
        if not isinstance(other, Voxels) or (self.lists_vertices and other.lists_vertices):
            return True
        return np.allclose(self.affine, other.affine, 0, 1e-3)

    def _names_at(self, places: np.ndarray) -> list[str]:
        voxels = np.transpose(np.unravel_index(places, self.shape)[:3])
        n_volumes = prod(self.shape[3:])
        names = _vertices(voxels[:, 0]) if self.lists_vertices else _points(voxels, self.affine)
        return _in_maps(names, places % n_volumes, n_volumes)

    def _shaped(self, values: np.ndarray, name: str) -> Any:
        import nibabel
        from nibabel.orientations import apply_orientation, io_orientation

        own_affine = self.header.get_best_affine()
        back = io_orientation(np.linalg.solve(own_affine, self.affine))
        volume = apply_orientation(np.atleast_3d(values.reshape(self.shape)), back)
        image_class = self.image_class
        if image_class.__name__.endswith("Pair"):  # One file is easier to hand on than two.
            image_class = getattr(nibabel, image_class.__name__.replace("Pair", "Image"))
        image = image_class(volume.astype(np.float32), own_affine, self.header)
        image.set_data_dtype(np.float32)
        if "cal_max" in image.header:  # NIfTI also says what the input's values were.
            image.header["cal_min"] = image.header["cal_max"] = image.header["intent_code"] = 0
            image.header["descrip"], image.header["intent_name"] = name.encode(), b""
            image.header.extensions.clear()
        return image


@dataclass(frozen=True, eq=False)
class Grayordinates(Grid):
    """The vertices and voxels, or the parcels, of a CIFTI file. They unflatten to its scalars."""

    axis: Any
    """nibabel's `BrainModelAxis` or `ParcelsAxis`."""

    @property
    def has_parcels(self) -> bool:
        return hasattr(self.axis, "voxels")

    @property
    def image_suffix(self) -> str:
        return ".pscalar.nii" if self.has_parcels else ".dscalar.nii"

    @property
    def is_named(self) -> bool:
        return self.has_parcels

    def agrees_with(self, other: FeatureSpace | None) -> bool:
        return not isinstance(other, Grayordinates) or self.axis == other.axis

    def _names_at(self, places: np.ndarray) -> list[str]:
        axis, (maps, at) = self.axis, np.divmod(places, len(self.axis))
        names = [str(name).removeprefix("CIFTI_STRUCTURE_") for name in axis.name[at]]
        if not self.has_parcels:
            spots = np.array(_vertices(axis.vertex[at]), object)
            if (deep := axis.vertex[at] < 0).any():
                spots[deep] = _points(axis.voxel[at][deep], axis.affine)
            names = [f"{name} {spot}" for name, spot in zip(names, spots, strict=True)]
        return _in_maps(names, maps, self.n_places // len(axis))

    def _shaped(self, values: np.ndarray, name: str) -> Any:
        from nibabel.cifti2 import cifti2, cifti2_axes

        maps = values.reshape(-1, len(self.axis)).astype(np.float32)
        image = cifti2.Cifti2Image(maps, (cifti2_axes.ScalarAxis([name] * len(maps)), self.axis))
        image.nifti_header.set_intent("ConnParcelScalr" if self.has_parcels else "ConnDenseScalar")
        return image


@dataclass(frozen=True, eq=False)
class Vertices(Grid):
    """One surface's vertices, or maps × vertices. They unflatten to a GIFTI image; those of
    FreeSurfer's 'curv' files unflatten to its other form of overlay, an MGH image."""

    form: Literal["gifti", "curv"] = field(default="gifti", kw_only=True)
    meta: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """What a GIFTI file says of its surface, such as 'AnatomicalStructurePrimary'."""

    @property
    def image_suffix(self) -> str:
        return ".func.gii" if self.form == "gifti" else ".mgz"

    def _names_at(self, places: np.ndarray) -> list[str]:
        maps, vertices = np.divmod(places, self.shape[-1])
        return _in_maps(_vertices(vertices), maps, prod(self.shape[:-1]))

    def _shaped(self, values: np.ndarray, name: str) -> Any:
        from nibabel.freesurfer.mghformat import MGHImage
        from nibabel.gifti import gifti

        maps = values.reshape(-1, self.shape[-1]).astype(np.float32)
        if self.form == "curv":
            return MGHImage(maps.reshape(-1, 1, 1), np.eye(4))
        arrays = [gifti.GiftiDataArray(each, meta={"Name": name}) for each in maps]
        return gifti.GiftiImage(meta=gifti.GiftiMetaData(self.meta), darrays=arrays)


@dataclass(frozen=True, eq=False)
class Joined(FeatureSpace):
    """The features of several files end to end, such as hemispheres. It unflattens to a dict."""

    parts: Mapping[str, FeatureSpace]

    @property
    def n_places(self) -> int:
        return sum(part.size for part in self.parts.values())

    @property
    def is_named(self) -> bool:
        return all(part.is_named for part in self.parts.values())

    def split(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """From a value per feature, one for each feature of each part; NaN if it was left out."""
        return self._by_part(self.scattered(values))

    def agrees_with(self, other: FeatureSpace | None) -> bool:
        return not isinstance(other, Joined) or (
            list(self.parts) == list(other.parts)
            and all(part.agrees_with(other.parts[key]) for key, part in self.parts.items())
        )

    def _by_part(self, values: np.ndarray) -> dict[str, np.ndarray]:
        ends = np.cumsum([part.size for part in self.parts.values()])
        return dict(zip(self.parts, np.split(values, ends[:-1]), strict=True))

    def _names_at(self, places: np.ndarray) -> np.ndarray:
        names, start = np.empty(len(places), object), 0
        for key, part in self.parts.items():
            own = (start <= places) & (places < start + part.size)
            names[own] = f"{key} " + part.names_of(places[own] - start)
            start += part.size
        return names

    def _shaped(self, values: np.ndarray, name: str) -> Any:
        by_part = self._by_part(values)
        return {key: part.unflatten(by_part[key], name) for key, part in self.parts.items()}


def _vertices(numbers: np.ndarray) -> list[str]:
    return [f"vertex {number}" for number in numbers]


def _points(voxels: np.ndarray, affine: np.ndarray) -> list[str]:
    points = voxels @ affine[:3, : voxels.shape[1]].T + affine[:3, 3]
    return ["({:g}, {:g}, {:g}) mm".format(*point) for point in points]


def _in_maps(names: list[str], maps: np.ndarray, n_maps: int) -> list[str]:
    """The names with the number of each one's map, if a file has several."""
    if n_maps == 1:
        return names
    return [f"{name}, map {number + 1}" for name, number in zip(names, maps, strict=True)]
