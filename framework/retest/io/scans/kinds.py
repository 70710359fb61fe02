"""Whether the files hold edges, matrices, time series or plain values: known, shown or asked."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import texts_of
from retest.data.spaces import Voxels
from retest.interfaces import Array, Graph
from retest.io.options import ReadOptions
from retest.io.scans.connectomes import symmetric
from retest.utils.text import listing

_EDGE_SUFFIX = re.compile(r"\.(edgelist|edges)(\.gz)?$", re.IGNORECASE)
_BIDS_SERIES = re.compile(r"_(timeseries|bold)\.[^/]*$")
_CALLED_SERIES = re.compile(r"(?i)time.?series|time.?course|(^|[\W_])(ts|tc|bold)([\W_]|$)")
_FEWEST_TIME_POINTS, _FEWEST_REGIONS = 20, 5
_SAMPLE, _MOST_EDGES = 9, 2000


def content_kind(
    data: Measurements, contents: Sequence[Array | Graph | str], options: ReadOptions
) -> str:
    """What most of the files that could be read hold."""
    if options.content or options.for_series:
        return options.content or "series"
    read = {row: content for row, content in enumerate(contents) if not isinstance(content, str)}
    sample = list(read)[:: max(len(read) // _SAMPLE, 1)]
    if kind := mode([_evident(read[row]) for row in sample] or ["values"]):
        return kind
    arrays = {row: content for row, content in read.items() if isinstance(content, Array)}
    some = [arrays[row] for row in sample if row in arrays]
    first, origin = some[0], data.where[next(row for row in sample if row in arrays)]
    graphs = [graph for graph in map(as_graph, some) if graph]
    listed = len(graphs) > len(some) / 2
    told = options.nodes or options.directed or _EDGE_SUFFIX.search(origin)
    if listed and (told or _are_edges(graphs)):
        return "edges"
    if first.values.ndim == 2 and not first.space:
        if _is_square(first):
            return "matrix"
        if _BIDS_SERIES.search(origin) or _are_series(data, arrays, origin):
            return "series"
    cures = [
        *(["content=edges for lines of two nodes and a weight"] if listed else []),
        "content=series for time series of regions",
        "content=values to use each number as a feature",
    ]
    if has_names(first.columns):
        cures.append(f"value=NAME for one column of {listing(first.columns or (), 6)}")
    elif not first.columns and first.values.ndim == 2 and first.values.shape[1] < _FEWEST_REGIONS:
        cures.append("columns= to name the columns and value= to take one")
    raise data.error(
        f"it is unclear what arrays of {' × '.join(map(str, first.values.shape))} hold. "
        f"Say {', '.join(cures[:-1])}, or {cures[-1]}."
    )


def has_names(names: Sequence[str] | None) -> bool:
    """Whether an axis has names that are more than numbers."""
    return not all(re.fullmatch(r"V?\d+", name) for name in texts_of(names or ()))


def as_graph(content: Array | Graph) -> Graph | None:
    if isinstance(content, Graph):
        return content
    values = content.values
    if values.ndim != 2 or values.shape[1] not in (2, 3) or content.rows:
        return None
    with np.errstate(invalid="ignore"):
        ends = values.T[:2].astype(np.int32, order="C")
    if (ends != values.T[:2]).any():
        return None
    weights = (
        values[:, 2].astype(float, copy=False) if values.shape[1] == 3 else np.ones(len(values))
    )
    return Graph(ends[0], ends[1], weights)


def _evident(content: Array | Graph) -> str | None:
    """What one file shows by itself."""
    if isinstance(content, Graph):
        return "edges"
    shape = content.values.shape
    if content.holds:
        return content.holds
    if isinstance(content.space, Voxels):
        return "values" if len(shape) <= 3 else None
    if len(shape) != 2 or min(shape) == 1:
        return "values"
    if _is_square(content):
        return "matrix" if symmetric(content.values) is not None else None
    return "values" if has_names(content.rows) and has_names(content.columns) else None


def _is_square(array: Array) -> bool:
    both_named = has_names(array.rows) and has_names(array.columns)
    crossed = both_named and set(array.rows or ()) != set(array.columns or ())
    return array.values.shape[0] == array.values.shape[1] and not crossed


def _are_edges(graphs: Sequence[Graph]) -> bool:
    """Whether rows of whole numbers behave as edges do, and coordinates or ratings do not."""
    each = [np.union1d(graph.sources, graph.targets) for graph in graphs]
    nodes = np.unique(np.concatenate(each))
    if nodes[0] < 0 or not any(np.isin(g.targets, g.sources).any() for g in graphs):
        return False
    rows = np.array([len(graph.sources) for graph in graphs])
    weighted = any((graph.weights % 1).any() for graph in graphs)
    once = np.mean([_share_listed_once(graph, weighted) for graph in graphs])
    signs = np.concatenate([np.sign(graph.sources - graph.targets) for graph in graphs])
    nodes_recur = sum(map(len, each)) <= rows.sum()
    if once == 1 and nodes_recur and not {-1, 1} <= set(np.unique(signs)):
        return True  # One triangle of a matrix.
    dense = len(nodes) > 9 and rows.mean() > len(nodes) ** 2 / 4
    if once < 0.9 or not (dense or len(nodes) >= 0.8 * nodes[-1]):
        return False
    sources_recur = any(len(np.unique(graph.sources)) < len(graph.sources) for graph in graphs)
    by_source = all((np.diff(graph.sources) >= 0).all() for graph in graphs)
    return sources_recur and (len(set(rows)) > 1 or weighted or (by_source and once == 1))


def _share_listed_once(graph: Graph, weighted: bool) -> float:
    """A row that repeats a weight which is no whole number is a copy, and no coincidence."""
    pairs = (graph.sources.astype(np.int64) << 32 | graph.targets)[:_MOST_EDGES]
    rows = np.unique(pairs + 1j * graph.weights[:_MOST_EDGES]) if weighted else pairs
    return len(np.unique(pairs)) / len(rows)


def _are_series(data: Measurements, arrays: dict[int, Array], origin: str) -> bool:
    """Whether the long axis behaves as time: unlike a list of features, it does not recur.

    The rows of a spectrum or a list of landmarks mean the same in each of an item's files.
    """
    first = next(iter(arrays.values()))
    named_rows = has_names(first.rows)
    has_regions = (
        named_rows != has_names(first.columns) and min(first.values.shape) >= _FEWEST_REGIONS
    )
    if not has_regions and not _CALLED_SERIES.search(origin):
        return False
    if first.values.shape[named_rows] < _FEWEST_TIME_POINTS:
        return False
    rows = sorted(arrays, key=lambda row: data.items[row])
    repeats = [(a, b) for a, b in pairwise(rows) if data.items[a] == data.items[b]]
    agreements = []
    for pair in (repeats or list(pairwise(rows)))[:_SAMPLE]:
        a, b = (arrays[row].values.T if named_rows else arrays[row].values for row in pair)
        if a.shape[1:] == b.shape[1:] and (points := min(len(a), len(b))) > 2:
            agreements.append(_agreement(a[:points], b[:points]) * np.sqrt(points))
    if not agreements or len({len(each) for each in agreements}) > 1:
        return False
    scores = np.sum(agreements, axis=0) / np.sqrt(len(agreements))  # About N(0, 1) if unrelated.
    # Regions move together, so their scores do too: the mean gains little from their number.
    return bool(scores.max() < 6 and scores.mean() < 3)


def _agreement(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Each column's correlation between two files, of its steps; inf if it only rises or falls."""
    with np.errstate(all="ignore"):
        steps = np.diff(np.array([a, b], float), axis=1)
        is_axis = ((steps > 0).all(axis=1) | (steps < 0).all(axis=1)).all(axis=0)
        steps -= steps.mean(axis=1, keepdims=True)
        r = (steps[0] * steps[1]).mean(axis=0) / steps.std(axis=1).prod(axis=0)
    return np.where(is_axis, np.inf, np.nan_to_num(r, posinf=0, neginf=0))
