"""Edge lists and square matrices as vectors of edges."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import selected
from retest.errors import InputError
from retest.interfaces import Graph, check_values
from retest.io.checks import bounded
from retest.io.labels.finding import noted
from retest.io.options import ReadOptions
from retest.utils.text import count, listing, natural_order

MAX_NODES = 30_000
_MOST_NAMED_EDGES = 10**6
_DENSE_UP_TO = 10**8
DIRECTED = "Add directed=true if each direction has its own weight."


def edge_places(size: int, directed: bool) -> tuple[np.ndarray, ...]:
    """The cells of a matrix that are features: above the diagonal, or off it if directed."""
    return np.nonzero(~np.eye(size, dtype=bool)) if directed else np.triu_indices(size, 1)


def edge_names(nodes: Sequence[str], directed: bool) -> np.ndarray | None:
    if len(nodes) ** 2 > 2 * _MOST_NAMED_EDGES:
        return None
    names, (rows, columns) = np.array(nodes, object), edge_places(len(nodes), directed)
    return names[rows] + "-" + names[columns]


def symmetric(matrix: np.ndarray) -> np.ndarray | None:
    """The matrix, mirrored if one triangle is blank; None if it is not symmetric."""
    if np.array_equal(matrix, matrix.T):
        return matrix
    matrix, below = matrix.astype(float), np.tri(len(matrix), k=-1, dtype=bool)
    for half in (matrix, matrix.T):
        if not np.nan_to_num(half[below]).any():
            return np.where(below, half.T, half)
    scale = np.abs(matrix[np.isfinite(matrix)]).max(initial=0)
    return matrix if np.allclose(matrix, matrix.T, 1e-5, 1e-7 * scale, True) else None


def from_graphs(
    path: Path,
    data: Measurements,
    graphs: Sequence[Graph],
    options: ReadOptions,
    problems: list[str],
) -> Measurements:
    """A feature per pair of the nodes of all the graphs. Conflicts are added to `problems`."""
    codes, names, present = _coded(graphs)
    nodes = _all_nodes(path, data, names, present, options)
    size, position = len(nodes), {node: at for at, node in enumerate(nodes)}
    lookup = np.array([position.get(name, -1) for name in names], np.int32)
    width = size * (size - 1) // (1 if options.directed else 2)
    listed = sum(len(graph.weights) for graph in graphs)
    dense = len(graphs) * width <= max(_DENSE_UP_TO, 4 * listed)
    check_values(path, len(graphs) * width * dense)
    values = np.zeros((len(graphs), width * dense))
    places, weights, conflicts, loops = [], [], [], 0
    for row, (graph, coded) in enumerate(zip(graphs, codes, strict=True)):
        u, v = lookup.take(coded)
        low, high = np.minimum(u, v), np.maximum(u, v)
        if options.directed:
            place = u * (size - 1) + v - (v > u)
        else:
            place = (low * (2 * size - 3 - low) >> 1) + high - 1
        weight = graph.weights
        if low.min(initial=0) < 0 or (low == high).any() or (place[1:] <= place[:-1]).any():
            loops += weight[(low == high) & (low >= 0)].any()
            order = np.flatnonzero((low != high) & (low >= 0))
            order = order[np.argsort(place[order], kind="stable")]
            again = np.flatnonzero(place[order[1:]] == place[order[:-1]])
            if conflict := _conflict(graph, order[again], order[again + 1]):
                conflicts.append(f"\n  {np.asarray(data.origins)[row]}: {conflict}")
            order = np.delete(order, again)
            place, weight = place[order], weight[order]
        if dense:
            values[row][place] = weight
        else:
            places.append(place)
            weights.append(weight)
    if not dense:
        from scipy.sparse import csr_array

        ends = np.cumsum([0, *map(len, places)])
        stored = np.concatenate(weights), np.concatenate(places), ends
        values = csr_array(stored, (len(graphs), width))
    data = replace(
        data, values=values, feature_names=edge_names(list(map(str, nodes)), options.directed)
    )
    data = noted(
        data,
        f"Read edge lists over {count(size, 'node')} in all; an edge that is not listed weighs 0.",
        *[f"Left out the self-loops of {count(loops, 'file')}."] * bool(loops),
    )
    if conflicts:
        problems.append(f"an edge has two weights:{bounded(conflicts)}\nKeep one. {DIRECTED}")
    return data


def _conflict(graph: Graph, first: np.ndarray, second: np.ndarray) -> str:
    """The first pair of listings of one edge that disagree, in words."""
    a, b = graph.weights[first], graph.weights[second]
    if (a == b).all() or (close := np.isclose(a, b, 1e-5, 0, equal_nan=True)).all():
        return ""
    at = close.argmin()
    edge = f"{graph.sources[first[at]]}-{graph.targets[first[at]]}"
    return f"edge {edge} weighs both {a[at]:g} and {b[at]:g}"


def _coded(graphs: Sequence[Graph]) -> tuple[list[np.ndarray], list, list[np.ndarray]]:
    """Each graph's edges as 2 × m codes, the node of each code, and the codes in each graph."""
    import pandas as pd

    numbered = all(graph.sources.dtype.kind == "i" for graph in graphs)
    ends = [
        np.concatenate(
            [g.sources, g.targets, np.array(g.nodes, g.sources.dtype if numbered else object)]
        )
        for g in graphs
    ]
    if numbered and all(0 <= e.min(initial=0) <= e.max(initial=0) <= MAX_NODES for e in ends):
        names = list(range(max(each.max(initial=0) for each in ends) + 1))
    else:
        joined = np.concatenate(ends)
        codes, found = pd.factorize(joined if numbered else joined.astype(str))
        ends, names = np.split(codes, np.cumsum(list(map(len, ends)))[:-1]), found.tolist()
    pairs = [e[: 2 * len(g.weights)].reshape(2, -1) for e, g in zip(ends, graphs, strict=True)]
    return pairs, names, [np.flatnonzero(np.bincount(each)) for each in ends]


def _all_nodes(
    path: Path, data: Measurements, names: list, present: list[np.ndarray], options: ReadOptions
) -> list:
    each = [{names[code] for code in codes.tolist()} for codes in present]
    numbered = all(isinstance(name, int) for name in names)
    nodes = sorted(set().union(*each), key=None if numbered else natural_order)
    if len(nodes) < 2:
        raise InputError(f"{path}: the graphs have no edges. Check the step that wrote them.")
    if numbered and nodes[0] == 0 and len(nodes) > 4:
        from_zero = np.array([found == set(nodes[:-1]) for found in each])
        from_one = np.array([found == set(nodes[1:]) for found in each])
        if from_zero.any() and from_one.any() and not any({0, nodes[-1]} <= n for n in each):
            origins = np.asarray(data.origins)
            raise InputError(
                f"{path}: nodes are numbered from 0 in {listing(origins[from_zero])} but from 1 "
                f"in {listing(origins[from_one])}. Number them alike."
            )
    if max(len(nodes), options.nodes or 0) > MAX_NODES:
        raise InputError(f"{path} has over {MAX_NODES:,} nodes, the limit. Use a coarser atlas.")
    if options.nodes:
        if options.nodes < len(nodes):
            raise InputError(f"{path} has {count(len(nodes), 'node')}, not nodes={options.nodes}.")
        start, seen = (min(nodes[0], 1) if numbered else 1), set(nodes)
        unseen = [n if numbered else f"absent {n}" for n in range(start, start + options.nodes)]
        nodes += [node for node in unseen if node not in seen][: options.nodes - len(nodes)]
        nodes = sorted(nodes) if numbered else nodes
    excluded = selected(list(map(str, nodes)), options.exclude, path)
    return [node for node, out in zip(nodes, excluded, strict=True) if not out]
