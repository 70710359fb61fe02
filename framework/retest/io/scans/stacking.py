"""Lines up the contents of many files, or the slices of one array, as rows of features."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from statistics import mode

import numpy as np

from retest.data.checks import duplicates
from retest.data.measurements import Measurements
from retest.data.spaces import Edges, Grid, Names, Voxels
from retest.data.time_series import TimeSeries
from retest.errors import InputError
from retest.interfaces import Array, Graph, check_values
from retest.io.options import ReadOptions
from retest.io.request import Request
from retest.io.scans.connectomes import DIRECTED, from_graphs, symmetric, used_nodes
from retest.io.scans.contents import as_graph, guess_content, has_names
from retest.io.scans.series import from_series
from retest.utils.text import MOST_NAMED, bulleted, count, listing

_APPLIES_TO = {"nodes": ("edges",), "directed": ("edges", "matrix")}
_NEEDS = {
    "edges": "an edge list",
    "matrix": "a square matrix",
    "series": "time points × regions",
    "values": "an array",
}


def stacked(
    data: Measurements, contents: Sequence[Array | Graph | str], request: Request
) -> Measurements | TimeSeries:
    """Give `data` its values. A string among `contents` says why that file could not be read."""
    path, options = request.path, request.options
    kind = guess_content(data, contents, options)
    for name, kinds in _APPLIES_TO.items():
        if getattr(options, name) and kind not in kinds:
            raise InputError(f"{path} holds {kind}, and {name}= does not apply to that.")
    found = [
        _as_kind(path, origin, content, kind, options)
        for origin, content in zip(data.where, contents, strict=True)
    ]
    _reject_misfits(found, data.where, any_length=kind == "series")

    kept = [row for row, content in enumerate(found) if not isinstance(content, str)]
    lines = [why for why in found if isinstance(why, str)]
    if lines and (options.missing != "drop_measurements" or not kept):
        request.problems.append(
            f"{count(len(lines), 'file')} cannot be used:{bulleted(lines)}\n"
            "Repair or remove them, or leave them out with missing=drop_measurements."
        )
    elif lines:
        data = data.noted(f"Dropped {count(len(lines), 'file')}:{bulleted(lines)}")
    if not kept or (lines and duplicates(data)):  # Dropping a file must not hide a duplicate.
        raise data.error("\n".join([*duplicates(data), *request.problems]))

    data = data.take(np.array(kept))
    if options.mask:
        data = data.noted(f"Used only the voxels inside {Path(options.mask).name}.")
    if kind == "edges":
        return from_graphs(data, [graph for graph in found if isinstance(graph, Graph)], request)
    arrays = [content for content in found if isinstance(content, Array)]
    if kind == "series":
        regions = _union((array.columns for array in arrays), arrays[0].values.shape[1])
        scans = [_aligned(array.values, array.columns, regions, 1) for array in arrays]
        return from_series(data, scans, regions, request)
    return (_from_matrices if kind == "matrix" else _from_values)(data, arrays, request)


def _as_kind(
    path: Path, origin: str, content: Array | Graph | str, kind: str, options: ReadOptions
) -> Array | Graph | str:
    """The content in the form that this kind needs, or why it is not of this kind."""
    if isinstance(content, str):
        return content
    if kind == "edges" and (graph := as_graph(content)):
        return graph
    if kind != "edges" and isinstance(content, Array) and _fits(content, kind):
        return _time_in_rows(path / origin, content, options) if kind == "series" else content
    return f"{origin} is {_form(content)}, which is not {_NEEDS[kind]}"


def _reject_misfits(
    found: list[Array | Graph | str], origins: np.ndarray, any_length: bool
) -> None:
    """Put the reason in place of each array that has another shape or space than most."""
    arrays = {row: content for row, content in enumerate(found) if isinstance(content, Array)}
    forms = {row: _form(array, any_length) for row, array in arrays.items()}
    usual, spaces = mode(forms.values() or [""]), [array.space for array in arrays.values()]
    affines = [tuple(s.affine.round(2).flat) if isinstance(s, Voxels) else () for s in spaces]
    space = spaces[affines.index(mode(affines))] if spaces else None
    for row, array in arrays.items():
        if forms[row] != usual:
            found[row] = f"{origins[row]} is {forms[row]}, where most are {usual}"
        elif space and not space.agrees_with(array.space):
            found[row] = f"{origins[row]} has {space.mismatch} than most: resample it"


def _fits(array: Array, kind: str) -> bool:
    shape = array.values.shape
    if kind == "matrix":
        rows, columns = array.rows, array.columns
        both_named = has_names(rows) and has_names(columns)
        named_alike = not both_named or set(rows or ()) == set(columns or ())
        return len(shape) == 2 and shape[0] == shape[1] and named_alike
    return array.values.size > 0 and (kind != "series" or len(shape) == 2)


def _form(content: Array | Graph, any_length: bool = False) -> str:
    """The shape in words, equal for arrays that can be lined up."""
    if isinstance(content, Graph):
        return "a graph"
    names = [content.rows, content.columns, *[None] * content.values.ndim]
    sizes = [
        "named" if n else str(size) for size, n in zip(content.values.shape, names, strict=False)
    ]
    if any_length:
        return f"a series of {sizes[1]} regions"
    return " × ".join(size for size in sizes if size != "1") or "1"


def _time_in_rows(file: Path, array: Array, options: ReadOptions) -> Array:
    points, regions = array.values.shape
    turned = options.transpose
    if turned is None:
        turned = has_names(array.rows) and not has_names(array.columns)
        if not turned and not has_names(array.columns) and regions > points:
            raise InputError(
                f"{file} has {points} rows and {regions} columns without names. Say "
                "transpose=true if time runs along each row, or transpose=false if down the page."
            )
    if turned:
        return Array(array.values.T, columns=array.rows)
    return Array(array.values, columns=array.columns)


def _union(names: Iterable[Sequence[str] | None], size: int) -> list[str]:
    """The names along one axis of all the arrays, or else its positions from 1."""
    found = list(dict.fromkeys(name for each in names for name in each or ()))
    return found or [str(place + 1) for place in range(size)]


def _aligned(
    values: np.ndarray, names: Sequence[str] | None, wanted: list[str], axis: int
) -> np.ndarray:
    """The values in the order of `wanted`, with NaN for a name that this file lacks."""
    if names == wanted or (not names and values.shape[axis] == len(wanted)):
        return values
    place = {
        name: at for at, name in enumerate(names or map(str, range(1, values.shape[axis] + 1)))
    }
    padded = np.insert(values.astype(float), values.shape[axis], np.nan, axis)
    return padded.take([place.get(name, -1) for name in wanted], axis)


def _from_matrices(data: Measurements, arrays: list[Array], request: Request) -> Measurements:
    def nodes_of(array: Array) -> Sequence[str] | None:
        return array.rows if has_names(array.rows) else array.columns or array.rows

    nodes = _union(map(nodes_of, arrays), len(arrays[0].values))
    space = Edges(nodes, used_nodes(nodes, request), request.options.directed)
    values, places, lopsided = _empty_rows(data, arrays, space.size), space.ends(), []
    for row, array in enumerate(arrays):
        own, matrix = nodes_of(array), array.values
        if own and array.columns and {*own} == {*array.columns}:
            matrix = _aligned(matrix, array.columns, list(own), 1)
        if not space.directed and (matrix := symmetric(matrix)) is None:
            lopsided.append(row)
            matrix = array.values
        values[row] = _aligned(_aligned(matrix, own, nodes, 0), own, nodes, 1)[places]
    if lopsided:
        request.problems.append(
            f"not symmetric: {listing(data.where[lopsided], MOST_NAMED)}. {DIRECTED} "
            "If these are not connectomes, say content=values or content=series."
        )
    return replace(data, values=values, space=space).noted(
        f"Read matrices of {count(len(space.used), 'node')}, and took the cells "
        f"{'off' if space.directed else 'above'} the diagonal."
    )


def _from_values(data: Measurements, arrays: list[Array], request: Request) -> Measurements:
    first = arrays[0]
    if not (first.rows or first.columns):
        values = _empty_rows(data, arrays, first.values.size)
        for row, array in enumerate(arrays):
            values[row] = array.values.ravel()
        shape = first.values.squeeze().shape
        return replace(data, values=values, space=first.space or Grid(shape))
    grids = [array.values.reshape(len(array.values), -1) for array in arrays]
    rows = _union((array.rows for array in arrays), len(grids[0]))
    columns = _union((array.columns for array in arrays), grids[0].shape[1])
    columns = list(compress(columns, ~request.excluded(columns)))
    values = _empty_rows(data, arrays, len(rows) * len(columns))
    for row, (grid, array) in enumerate(zip(grids, arrays, strict=True)):
        in_order = _aligned(_aligned(grid, array.rows, rows, 0), array.columns, columns, 1)
        values[row] = in_order.ravel()
    if len(rows) > 1:
        return replace(data, values=values, space=Names(rows, columns if columns[1:] else ()))
    data = replace(data, values=values, space=Names(columns))
    return request.without_labels(data) if first.columns else data


def _empty_rows(data: Measurements, arrays: list[Array], width: int) -> np.ndarray:
    """Room for a row of each array, in the least precision that holds them all."""
    dtype = np.result_type(np.float32, *{array.values.dtype for array in arrays})
    check_values(data.source, len(arrays) * width, dtype.itemsize)
    return np.empty((len(arrays), width), dtype)
