"""Which features make up each region: from an image of labels, or a table of groups."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest.data.design import encode, split_by
from retest.data.names import plain, spelled_like, texts_of
from retest.data.spaces import Edges, FeatureSpace, Grid, Joined
from retest.errors import InputError
from retest.interfaces import Array
from retest.io.atlas_images import region_labels
from retest.io.formats import load
from retest.io.options import ReadOptions
from retest.io.tables.numbers import MISSING
from retest.io.tables.table import Table
from retest.utils.text import count, is_number, listing

Regions = dict[str, np.ndarray]
MOST_REGIONS = 5000
_GROUP_COLUMNS = ("group", "region", "network")


def read_regions(atlas: Any, space: FeatureSpace) -> tuple[Regions, list[str]]:
    """The positions of each region's features, and notes.

    `atlas` is a path or a nibabel image, or a list with a path for each part of a scan; a table,
    Series or dict from features or nodes to groups; or a label for each feature.
    """
    if _are_paths(atlas, space):
        atlas = atlas[0] if len(atlas) == 1 else list(map(Path, atlas))
    source = str(atlas) if isinstance(atlas, str | os.PathLike) else "The atlas"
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
        atlas, _ = load(Path(atlas), ReadOptions(), header=False)
    if isinstance(atlas, Table):
        regions, notes = _of_table(atlas.all_text(), space, source)
        return regions, [*atlas.notes, *notes]
    if isinstance(atlas, pd.DataFrame):
        cells = [texts_of([name, *column]) for name, column in atlas.items()]
        index = [texts_of(["", *atlas.index])] if len(cells) == 1 else []
        return _of_table(np.transpose([*index, *cells]), space, source)
    if isinstance(atlas, Mapping | pd.Series):
        keys, groups = np.reshape([texts_of(pair) for pair in atlas.items()], (-1, 2)).T
        return _of_groups(keys, groups, space, source)
    if hasattr(atlas, "affine") or (isinstance(atlas, Array) and atlas.space):
        codes, names, notes = region_labels(atlas, space, source)
        found = np.unique(codes[codes > 0])
        members = split_by(np.searchsorted(found, codes, "right"))[1:]
        own = [names.get(code) or str(code) for code in found.tolist()]
        own = [n if own.count(n) == 1 else f"{n} {c}" for n, c in zip(own, found, strict=True)]
        return dict(zip(own, members, strict=True)), notes
    labels = np.ravel(np.array(atlas.values if isinstance(atlas, Array) else atlas, object))
    keys = _keys(space, source)
    if len(labels) != len(keys):
        raise InputError(
            f"{source} has {count(len(labels), 'label')} for {count(len(keys), _noun(space))}. "
            f"Give one each, or a table of {_noun(space)}s and their groups."
        )
    return _of_groups(keys, texts_of(labels), space, source)


def _of_parts(paths: Sequence[Path], space: FeatureSpace) -> tuple[Regions, list[str]]:
    parts = space.parts if isinstance(space, Joined) else {}
    if not isinstance(space, Joined) or len(paths) != len(parts):
        raise InputError(
            f"Give atlas= one file for each part of a scan: {listing(parts) or 'one'}."
        )
    regions, notes, features = {}, [], space.split(np.arange(space.size))
    for path, (key, part) in zip(paths, parts.items(), strict=True):
        if key not in (words := path.name.split(".")) and set(words) & set(parts):
            raise InputError(f"{path} stands for '{key}'. Give the order {listing(parts)}.")
        found, own_notes = _regions(path, part, str(path))
        for name, members in found.items():
            if (kept := ~np.isnan(own := features[key][members])).any():
                regions[f"{key} {name}"] = own[kept].astype(int)
        notes += own_notes
    return regions, notes


def _noun(space: FeatureSpace) -> str:
    return "node" if isinstance(space, Edges) else "feature"


def _keys(space: FeatureSpace, source: str) -> np.ndarray:
    """What a table can put into groups: the features, or the nodes of edges."""
    if isinstance(space, Edges):
        return np.array(space.nodes, object)
    if not (space.is_named or type(space) is Grid):
        raise InputError(f"{source} is not an image of labels, which these features need.")
    return space.names_of(np.arange(space.size))


def _of_table(cells: np.ndarray, space: FeatureSpace, source: str) -> tuple[Regions, list[str]]:
    known, noun = list(_keys(space, source)), _noun(space)
    matches = [len(set(spelled_like(known, column)) & set(known)) for column in cells.T]
    key = int(np.argmax(matches))
    if not matches[key] or len(matches) < 2:
        raise InputError(
            f"{source} needs a column of groups, and one of {noun}s such as {listing(known, 3)}."
        )
    others = [column for column in range(len(matches)) if column != key]
    if len(others) > 1:
        others = [column for column in others if plain(cells[0, column]) in _GROUP_COLUMNS]
    if len(others) != 1:
        raise InputError(f"{source} has several columns that could hold groups. Call one 'group'.")
    top = spelled_like(known, [cells[0, key]])[0]
    body = cells[1:] if top not in known and not is_number(top) else cells
    return _of_groups(body[:, key], body[:, others[0]], space, source)


def _of_groups(
    keys: np.ndarray, groups: np.ndarray, space: FeatureSpace, source: str
) -> tuple[Regions, list[str]]:
    known, noun = list(_keys(space, source)), _noun(space)
    places = {name: place for place, name in enumerate(known)}
    at = np.array([places.get(name, -1) for name in spelled_like(known, list(keys))], int)
    strangers, unlisted = keys[at < 0], np.delete(np.array(known, object), at[at >= 0])
    if any(map(is_number, strangers)) and any(map(is_number, unlisted)):
        raise InputError(
            f"{source} lists {listing(strangers, 3)}, which the input lacks, and not "
            f"{listing(unlisted, 3)}. Number the {noun}s as the input does, from '{known[0]}'."
        )
    notes = [f"The atlas lists {noun}s that the input lacks: {listing(strangers)}."]
    used = (at >= 0) & np.array([group not in MISSING for group in groups], bool)
    at, (codes, names) = at[used], encode(groups[used])
    if isinstance(space, Edges):
        regions = _of_networks(at, codes, names, space, source)
    else:
        regions = {name: np.unique(at[codes == code]) for code, name in enumerate(names)}
    return regions, notes if len(strangers) else []


def _of_networks(
    nodes: np.ndarray, codes: np.ndarray, names: np.ndarray, space: Edges, source: str
) -> Regions:
    """The edges within each network, and those between each two."""
    network = np.full(len(space.nodes), -1)
    network[nodes] = codes
    if len(twice := nodes[network[nodes] != codes]):
        raise InputError(
            f"{source} puts the node '{space.nodes[twice[0]]}' in two groups. Keep one."
        )
    ends = network[np.array(space.ends(space.kept))]
    first, second = ends if space.directed else np.sort(ends, axis=0)
    edges = np.flatnonzero(ends.min(axis=0) >= 0)
    pairs, members = np.unique(first[edges] * len(names) + second[edges], return_inverse=True)
    link = " to " if space.directed else " with "
    return {
        names[a] if a == b else f"{names[a]}{link}{names[b]}": edges[own]
        for a, b, own in zip(*np.divmod(pairs, len(names) or 1), split_by(members), strict=False)
    }
