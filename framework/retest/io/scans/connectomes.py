"""Edge lists and square matrices as vectors of edges."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.names import selected
from retest.data.spaces import Edges
from retest.interfaces import Graph, check_values
from retest.io.request import Request
from retest.utils.text import bulleted, count, listing, natural_order

MAX_NODES = 30_000
_DENSE_UP_TO = 10**8
DIRECTED = "Add directed=true if each direction has its own weight."


def used_nodes(nodes: Sequence[str], request: Request) -> np.ndarray:
    """The positions of the nodes that `exclude=` spares. It may also name edges, as 'a-b'."""
    place, edges = {node: at for at, node in enumerate(nodes)}, {}
    for pattern in request.patterns:
        cuts = [(pattern[:at], pattern[at + 1 :]) for at, mark in enumerate(pattern) if mark == "-"]
        for ends in cuts:
            if pattern not in place and set(ends) <= place.keys():
                in_order = ends if request.options.directed else sorted(ends, key=nodes.index)
                edges[pattern] = "-".join(in_order)
    of_nodes = [pattern for pattern in request.patterns if pattern not in edges]
    request.patterns = list(edges.values())
    return np.flatnonzero(~selected(nodes, of_nodes, request.path, "node"))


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


def from_graphs(data: Measurements, graphs: Sequence[Graph], request: Request) -> Measurements:
    """A feature per pair of the nodes of all the graphs."""
    codes, names, present = _coded(graphs)
    nodes = list(map(str, _all_nodes(data, names, present, request.options.nodes or 0)))
    space = Edges(nodes, used_nodes(nodes, request), request.options.directed)
    size, width = len(space.used), space.size
    position = {nodes[node]: at for at, node in enumerate(space.used)}
    lookup = np.array([position.get(str(name), -1) for name in names], np.int32)
    listed = sum(len(graph.weights) for graph in graphs)
    dense = len(graphs) * width <= max(_DENSE_UP_TO, 4 * listed)
    check_values(data.source, len(graphs) * width if dense else 0)
    values = np.zeros((len(graphs), width if dense else 0))
    places, weights, conflicts, loops = [], [], [], 0
    for row, (graph, coded) in enumerate(zip(graphs, codes, strict=True)):
        u, v = lookup.take(coded)
        low, high = np.minimum(u, v), np.maximum(u, v)
        if space.directed:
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
                conflicts.append(f"{data.where[row]}: {conflict}")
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
    if conflicts:
        request.problems.append(
            f"an edge has two weights:{bulleted(conflicts)}\nKeep one. {DIRECTED}"
        )
    data = replace(data, values=values, space=space).noted(
        f"Read edge lists over {count(size, 'node')} in all; an edge that is not listed weighs 0."
    )
    return data.noted(f"Left out the self-loops of {count(loops, 'file')}.") if loops else data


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


def _all_nodes(data: Measurements, names: list, present: list[np.ndarray], n_nodes: int) -> list:
    each = [{names[code] for code in codes.tolist()} for codes in present]
    numbered = all(isinstance(name, int) for name in names)
    nodes = sorted(set().union(*each), key=None if numbered else natural_order)
    if len(nodes) < 2:
        raise data.error("the graphs have no edges. Check the step that wrote them.")
    if numbered and nodes[0] == 0 and len(nodes) > 4:
        from_zero = np.array([found == set(nodes[:-1]) for found in each])
        from_one = np.array([found == set(nodes[1:]) for found in each])
        if from_zero.any() and from_one.any() and not any({0, nodes[-1]} <= n for n in each):
            raise data.error(
                f"nodes are numbered from 0 in {listing(data.where[from_zero])} but from 1 "
                f"in {listing(data.where[from_one])}. Number them alike."
            )
    if max(len(nodes), n_nodes) > MAX_NODES:
        raise data.error(f"there are over {MAX_NODES:,} nodes, the limit. Use a coarser atlas.")
    if n_nodes:
        if n_nodes < len(nodes):
            raise data.error(f"there are {count(len(nodes), 'node')}, not nodes={n_nodes}.")
        start, seen = (min(nodes[0], 1) if numbered else 1), set(nodes)
        unseen = [n if numbered else f"absent {n}" for n in range(start, start + n_nodes)]
        nodes += [node for node in unseen if node not in seen][: n_nodes - len(nodes)]
        nodes = sorted(nodes) if numbered else nodes
    return nodes
