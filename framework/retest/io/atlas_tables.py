"""Regions from names: of features and their groups, or of nodes and their networks."""

from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from retest.data.design import encode, split_by
from retest.data.names import plain, spelled_like, texts_of
from retest.data.spaces import Edges, FeatureSpace, Grid
from retest.errors import InputError
from retest.io.tables.numbers import MISSING
from retest.utils.text import count, is_number, listing

Regions = dict[str, np.ndarray]
_GROUP_COLUMNS = ("group", "region", "network")


def of_labels(given: Any, space: FeatureSpace, source: str) -> tuple[Regions, list[str]]:
    """From a group for each feature or node, in their order."""
    labels = np.ravel(np.array(given, object))
    keys = _keys(space, source)
    if len(labels) != len(keys):
        raise InputError(
            f"{source} has {count(len(labels), 'label')} for {count(len(keys), _noun(space))}. "
            f"Give one each, or a table of {_noun(space)}s and their groups."
        )
    return of_groups(keys, texts_of(labels), space, source)


def of_mapping(given: Any, space: FeatureSpace, source: str) -> tuple[Regions, list[str]]:
    """From each feature to its group, or from each group to a list of its features."""
    pairs = list(given.items())
    if all(is_list_like(own) for _, own in pairs):
        pairs = [(member, group) for group, members in pairs for member in members]
    keys, groups = np.reshape([texts_of(pair) for pair in pairs], (-1, 2)).T
    return of_groups(keys, groups, space, source)


def _noun(space: FeatureSpace) -> str:
    return "node" if isinstance(space, Edges) else "feature"


def _keys(space: FeatureSpace, source: str) -> np.ndarray:
    """What a table can put into groups: the features, or the nodes of edges."""
    if isinstance(space, Edges):
        return np.array(space.nodes, object)
    if not (space.is_named or type(space) is Grid):
        raise InputError(f"{source} is not an image of labels, which these features need.")
    return space.names_of(np.arange(space.size))


def of_table(cells: np.ndarray, space: FeatureSpace, source: str) -> tuple[Regions, list[str]]:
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
    return of_groups(body[:, key], body[:, others[0]], space, source)


def of_groups(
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
