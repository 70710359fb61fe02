"""Which features make up each region: from an image of labels, or a table of groups."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest.data.design import split_by
from retest.data.names import texts_of
from retest.data.spaces import FeatureSpace, Grid, Joined
from retest.errors import InputError
from retest.interfaces import Array
from retest.io.atlas_images import read_annotation, region_labels
from retest.io.atlas_tables import Regions, of_labels, of_mapping, of_table
from retest.io.formats import load
from retest.io.options import ReadOptions
from retest.io.scans.parts import hemisphere
from retest.io.tables.table import Table
from retest.utils.text import count, listing

MOST_REGIONS = 5000


def read_regions(atlas: Any, space: FeatureSpace, scan: str = "") -> tuple[Regions, list[str]]:
    """The positions of each region's features, and notes.

    `atlas` is a path or a nibabel image, or a list with a path for each part of a scan; a table,
    Series or dict from features or nodes to groups; or a label for each feature. `scan` is the name
    of one of the input's files.
    """
    if _are_paths(atlas, space):
        atlas = atlas[0] if len(atlas) == 1 else list(map(Path, atlas))
    source = str(atlas) if isinstance(atlas, str | os.PathLike) else "The atlas"
    if isinstance(space, Grid) and _are_opposite(hemisphere(scan), Path(source)):
        raise InputError(f"{source} is of the other hemisphere than {scan}. Give that one's atlas.")
    regions, notes = _regions(atlas, space, source)
    if not regions:
        raise InputError(
            f"{source} puts none of the features in a region. Check that it fits them."
        )
    if len(regions) > MOST_REGIONS:
        raise InputError(f"{source} makes {len(regions):,} regions. Give at most {MOST_REGIONS:,}.")
    if outside := space.size - len(np.unique(np.concatenate(list(regions.values())))):
        notes.append(
            f"The atlas leaves {count(outside, 'feature')} of {space.size:,} in no region."
        )
    return regions, notes


def _are_opposite(side: str, path: Path) -> bool:
    return {side, hemisphere(path.name)} == {"lh", "rh"}


def _are_paths(atlas: Any, space: FeatureSpace) -> bool:
    """Otherwise a list has a label for each feature."""
    if not (isinstance(atlas, list | tuple) and atlas):
        return False
    one_a_part = isinstance(space, Joined) and len(atlas) == len(space.parts)
    return one_a_part or all(isinstance(each, os.PathLike) for each in atlas)


def _regions(atlas: Any, space: FeatureSpace, source: str) -> tuple[Regions, list[str]]:
    if isinstance(atlas, list) and atlas and isinstance(atlas[0], Path):
        return _of_parts(atlas, space)
    if isinstance(atlas, str | os.PathLike):
        atlas = _loaded(Path(atlas))
    if isinstance(atlas, Table):
        regions, notes = of_table(atlas.all_text(), space, source)
        return regions, [*atlas.notes, *notes]
    if isinstance(atlas, pd.DataFrame):
        cells = [texts_of([name, *column]) for name, column in atlas.items()]
        index = [texts_of(["", *atlas.index])] if len(cells) == 1 else []
        return of_table(np.transpose([*index, *cells]), space, source)
    if isinstance(atlas, Mapping | pd.Series):
        return of_mapping(atlas, space, source)
    if hasattr(atlas, "affine") or (isinstance(atlas, Array) and atlas.space):
        return _of_image(atlas, space, source)
    if hasattr(atlas, "to_filename"):
        raise InputError("Give atlas= the path of a GIFTI or CIFTI file, not the loaded image.")
    return of_labels(atlas.values if isinstance(atlas, Array) else atlas, space, source)


def _loaded(path: Path) -> Any:
    if path.suffix == ".annot":
        return read_annotation(path)
    return load(path, ReadOptions(), header=False)[0]


def _of_image(atlas: Any, space: FeatureSpace, source: str) -> tuple[Regions, list[str]]:
    codes, names, notes = region_labels(atlas, space, source)
    found = np.unique(codes[codes > 0])
    members = split_by(np.searchsorted(found, codes, "right"))[1:]
    named = {code: names.get(code) or str(code) for code in found.tolist()}
    uses = Counter(named.values())
    apart = [name if uses[name] == 1 else f"{name} {code}" for code, name in named.items()]
    return dict(zip(apart, members, strict=True)), notes


def _of_parts(paths: Sequence[Path], space: FeatureSpace) -> tuple[Regions, list[str]]:
    parts = space.parts if isinstance(space, Joined) else {}
    if not isinstance(space, Joined) or len(paths) != len(parts):
        raise InputError(
            f"Give atlas= one file for each part of a scan: {listing(parts) or 'one'}."
        )
    regions, notes, features = {}, [], space.split(np.arange(space.size))
    for path, (key, part) in zip(paths, parts.items(), strict=True):
        words = set(path.name.split("."))
        if _are_opposite(key, path) or (key not in words and words & set(parts)):
            raise InputError(f"{path} stands for '{key}'. Give the order {listing(parts)}.")
        found, own_notes = _regions(path, part, str(path))
        for name, members in found.items():
            if (kept := ~np.isnan(own := features[key][members])).any():
                regions[f"{key} {name}"] = own[kept].astype(int)
        notes += own_notes
    return regions, notes
