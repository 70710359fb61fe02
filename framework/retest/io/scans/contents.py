"""What the file of one measurement holds: edges, a matrix, a time series or plain values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import is_unnamed, made_unique, named_like, plain, spelled_like, texts_of
from retest.data.spaces import Grid, Voxels
from retest.data.stray_labels import are_whole, counts_rows
from retest.errors import InputError
from retest.interfaces import Array, Graph, Reader, check_values
from retest.io.formats import blaming, load
from retest.io.options import ReadOptions
from retest.io.scans.connectomes import symmetric
from retest.io.tables.layout import numbered_header
from retest.io.tables.table import Table

_SOURCE = re.compile("source|from|src|u|i|(node|roi|region)[1ai]")
_TARGET = re.compile("target|to|dst|v|j|(node|roi|region)[2bj]")
_ROW_NAMES = re.compile(r"(roi|region|node|label|parcel|gene|feature)?(id|name|index)?")
_TIME = re.compile(r"t|time(s|sec|seconds|point)?|frame|tr")
_SERIES_FILE = re.compile(
    r"time.?series|time.?course|(^|[\W_])(ts|tc|bold)([\W_]|$)", re.IGNORECASE
)
_FEWEST_TIME_POINTS = 20


def read_content(path: Path, reader: Reader, options: ReadOptions) -> Array | Graph:
    """One measurement's file, as dense numbers with any names, or as a graph."""
    with blaming(path, reader):
        plain_numbers = options.decimal != "comma" and path.stat().st_size
        numbers = reader.read_numbers(path) if plain_numbers else None
    if numbers is not None and not numbered_header(numbers[:80], len(numbers)):
        return Array(numbers)
    content, _ = load(path, options, reader=reader)
    if isinstance(content, Table):
        content = _from_table(content, options)
    if isinstance(content, Graph):
        return _with_numbered_nodes(content)
    return replace(content, values=dense_numbers(path, content.values))


def dense_numbers(path: Path, values: np.ndarray) -> np.ndarray:
    if not isinstance(values, np.ndarray):
        check_values(path, values.shape[0] * values.shape[1])
        values = values.toarray()
    if values.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {values.dtype} values. Save real numbers.")
    return np.atleast_1d(values)


def masking(path: Path | None) -> Callable[[Array | Graph, str], Array | Graph]:
    """A function that keeps the values of a named image where this mask is not zero."""
    if path is None:
        return lambda image, _: image
    mask, _ = load(Path(path), ReadOptions())
    if not isinstance(mask, Array) or not (inside := np.nan_to_num(mask.values) != 0).any():
        raise InputError(f"{path} is not a mask: it must be an image that is not all 0.")
    places, mask_space = np.flatnonzero(inside), mask.space

    def masked(image: Array | Graph, name: str) -> Array:
        if not isinstance(image, Array) or image.values.shape != inside.shape:
            shape = " × ".join(map(str, inside.shape))
            raise InputError(f"{name} is not {shape} as the mask is. Resample one to the other.")
        space = image.space or Grid(inside.shape)
        if not space.agrees_with(mask_space):
            raise InputError(f"{name} has {space.mismatch} than the mask. Resample one of them.")
        return Array(image.values[inside], space=space.take(places))

    return masked


def _from_table(table: Table, options: ReadOptions) -> Array | Graph:
    table.require_rows()
    is_text, names = table.text_columns(), table.names
    indexed = table.has_header and is_unnamed(names[0]) and counts_rows(table.numbers[:, :1])[0]
    if options.content in (None, "edges") and (graph := _edge_list(table, indexed, options)):
        return graph
    naming = is_text.copy()
    if table.has_header and len(names) > 1 and len(table.rows) > 1:
        naming[0] |= counts_rows(table.numbers[:, :1])[0] or is_unnamed(names[0])
        naming[0] |= bool(_ROW_NAMES.fullmatch(plain(names[0])))
    if table.has_header and _TIME.fullmatch(plain(names[0])) and len(table.rows) > 2:
        naming[0] = indexed = True
    values = table.numeric(np.flatnonzero(~naming))
    if not values.size:
        raise InputError(f"{table.path} holds no numbers.")
    columns = [name for name, names_rows in zip(names, naming, strict=True) if not names_rows]
    # A column that never changes, such as the subject's ID, is no part of a row's name.
    parts = [part for part in map(table.text, np.flatnonzero(naming)) if len(set(part)) > 1]
    rows = [" ".join(words) for words in zip(*parts, strict=True)]
    if len(rows) == len(columns):
        columns = spelled_like(rows, columns)
    return Array(
        values,
        made_unique(rows) if rows and (not indexed or set(rows) == set(columns)) else None,
        made_unique(columns) if table.has_header else None,
    )


def _edge_list(table: Table, indexed: bool, options: ReadOptions) -> Graph | None:
    """The graph, if the header or two columns of names show that the rows are edges."""
    columns = list(range(int(indexed), len(table.names)))
    named = [named_like(table.names, end) for end in (_SOURCE, _TARGET)]
    by_name = all(len(found) == 1 for found in named) and len(table.rows) + 1 != len(columns) < 12
    ends = [table.names.index(found[0]) for found in named] if by_name else columns[:2]
    if len(ends) < 2:
        return None
    is_text = table.text_columns()[ends]
    if not (by_name or options.content or is_text.all()):
        return None
    sources, targets = map(table.text, ends)
    if not (by_name or options.content or set(sources) & set(targets)):
        return None
    rest = [column for column in columns if column not in ends]
    rest = [column for column in rest if plain(table.names[column]) == "weight"] or rest
    rest = [column for column in rest if not table.words[:, column].all()] or rest
    if len(rest) > 1:
        raise InputError(f"{table.path} has several weights an edge. Call one 'weight'.")
    if not is_text.any() and are_whole(table.numeric(ends)).all():
        sources, targets = table.numbers[:, ends].T.astype(int)
    elif not (is_text.all() and all(sources) and all(targets)):
        raise InputError(f"{table.path}: each edge needs two nodes, as names or whole numbers.")
    return Graph(sources, targets, table.numeric(rest)[:, 0] if rest else np.ones(len(sources)))


def _with_numbered_nodes(graph: Graph) -> Graph:
    """The graph with whole numbers for nodes, if that is what their names are."""
    if graph.sources.dtype.kind == "i":
        return graph
    names = {*graph.sources.tolist(), *graph.targets.tolist(), *graph.nodes}
    if not all(re.fullmatch(r"0|[1-9][0-9]{0,15}", str(name)) for name in names):
        return graph
    nodes = np.array(graph.nodes, int).tolist()
    return Graph(graph.sources.astype(int), graph.targets.astype(int), graph.weights, nodes)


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


def guess_content(
    data: Measurements, contents: Sequence[Array | Graph | str], options: ReadOptions
) -> str:
    """What most of the files that could be read evidently hold."""
    if options.content or options.for_series:
        return options.content or "series"
    read = [(c, at) for c, at in zip(contents, data.where, strict=True) if not isinstance(c, str)]
    sample = read[:: max(len(read) // 9, 1)]
    if guess := mode([_guess(content, name) for content, name in sample] or ["values"]):
        return guess
    shape = next(content.values.shape for content, _ in sample if isinstance(content, Array))
    raise data.error(
        f"it is unclear what arrays of {' × '.join(map(str, shape))} hold. Say "
        "content=series for time series of regions, or content=values to use each number as a "
        "feature."
    )


def _guess(content: Array | Graph, origin: str) -> str | None:
    if isinstance(content, Graph):
        return "edges"
    shape = content.values.shape
    if isinstance(content.space, Voxels):
        return "values" if len(shape) <= 3 else None
    if len(shape) != 2 or min(shape) == 1:
        return "values"
    named_rows, named_columns = has_names(content.rows), has_names(content.columns)
    crossed = named_rows and named_columns and set(content.rows or ()) != set(content.columns or ())
    square = shape[0] == shape[1] and not crossed
    if square and symmetric(content.values) is not None:
        return "matrix"
    if (graph := as_graph(content)) and min(graph.sources.min(), graph.targets.min()) >= 0:
        linked = np.isin(graph.targets, graph.sources).mean() > (0.5 if named_columns else 0)
        if linked and (shape[0] < 9 or len(np.unique(graph.sources)) < shape[0] or shape[1] == 3):
            return "edges"
    if crossed:
        return "values"
    if square:
        return "matrix"
    n_points = shape[1] if named_rows else shape[0]
    named_series = named_rows != named_columns and n_points >= _FEWEST_TIME_POINTS
    named_series &= not are_whole(content.values[:, 0]).all()
    return "series" if named_series or _SERIES_FILE.search(origin) else None


def has_names(names: Sequence[str] | None) -> bool:
    """Whether an axis has names that are more than numbers."""
    return not all(re.fullmatch(r"V?\d+", name) for name in texts_of(names or ()))
