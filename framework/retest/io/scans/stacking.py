"""Lines up the contents of many files, or the slices of one array, as rows of features."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import matching, selected
from retest.errors import InputError
from retest.interfaces import Array, Graph, check_values
from retest.io.checks import bounded, checked, duplicates, refuse_labels
from retest.io.labels.finding import noted
from retest.io.options import ReadOptions
from retest.io.scans.connectomes import DIRECTED, edge_names, edge_places, from_graphs, symmetric
from retest.io.scans.contents import as_graph, guess_content, has_names
from retest.io.scans.images import same_space, usual_affine
from retest.io.scans.time_series import from_series
from retest.io.tables.table import MOST_NAMED
from retest.utils.text import count, listing

_APPLIES_TO = {"nodes": ("edges",), "directed": ("edges", "matrix")}
_NEEDS = {
    "edges": "an edge list",
    "matrix": "a square matrix",
    "series": "time points × regions",
    "values": "an array",
}


def stacked(
    path: Path, data: Measurements, contents: Sequence[Array | Graph | str], options: ReadOptions
) -> Measurements:
    """Give `data` its values. A string among `contents` says why that file could not be read."""
    origins = np.asarray(data.origins)
    problems = duplicates(data)
    kind = guess_content(path, contents, origins, options)
    for name, kinds in _APPLIES_TO.items():
        if getattr(options, name) and kind not in kinds:
            raise InputError(f"{path} holds {kind}, and {name}= does not apply to that.")
    found = [
        _as_kind(path, origin, content, kind, options)
        for origin, content in zip(origins, contents, strict=True)
    ]
    _reject_misfits(found, origins, any_length=kind == "series")

    kept = [row for row, content in enumerate(found) if not isinstance(content, str)]
    lines = [f"\n  {why}" for why in found if isinstance(why, str)]
    if lines and (options.missing != "drop_measurements" or not kept):
        problems.append(
            f"{count(len(lines), 'file')} cannot be used:{bounded(lines)}\n"
            "Repair or remove them, or leave them out with missing=drop_measurements."
        )
    elif lines:
        data = noted(data, f"Dropped {count(len(lines), 'file')}:{bounded(lines)}")
    if not kept:
        raise InputError(f"{path}: " + "\n".join(problems))

    data = data.take(np.array(kept))
    arrays = [content for content in found if isinstance(content, Array)]
    if kind == "edges":
        graphs = [content for content in found if isinstance(content, Graph)]
        data = from_graphs(path, data, graphs, options, problems)
    elif kind == "matrix":
        data = _from_matrices(path, data, arrays, options, problems)
    elif kind == "series":
        size = arrays[0].values.shape[1]
        regions = _union(path, (array.columns for array in arrays), size, options.exclude)
        scans = [_aligned(array.values, array.columns, regions, 1) for array in arrays]
        data = from_series(path, data, scans, regions, options, problems)
    else:
        data = _from_values(path, data, arrays, options)
    if options.mask:
        data = noted(data, f"Used only the voxels inside {Path(options.mask).name}.")
    return checked(path, data, options.missing, problems)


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
    usual, space = mode(forms.values() or [""]), usual_affine(arrays.values())
    for row, array in arrays.items():
        if forms[row] != usual:
            found[row] = f"{origins[row]} is {forms[row]}, where most are {usual}"
        elif not same_space(array.affine, space):
            found[row] = f"{origins[row]} has another affine than most: resample it"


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


def _union(
    path: Path, names: Iterable[Sequence[str] | None], size: int, exclude: Sequence[str] = ()
) -> list[str]:
    """The names along one axis of all the arrays, or else its positions from 1."""
    found = list(dict.fromkeys(name for each in names for name in each or ()))
    found = found or [str(place + 1) for place in range(size)]
    return [
        name for name, out in zip(found, selected(found, exclude, path), strict=True) if not out
    ]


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


def _from_matrices(
    path: Path, data: Measurements, arrays: list[Array], options: ReadOptions, problems: list[str]
) -> Measurements:
    def nodes_of(array: Array) -> Sequence[str] | None:
        return array.rows if has_names(array.rows) else array.columns or array.rows

    nodes = _union(path, map(nodes_of, arrays), len(arrays[0].values), options.exclude)
    places = edge_places(len(nodes), options.directed)
    check_values(path, len(arrays) * len(places[0]))
    values, lopsided = np.empty((len(arrays), len(places[0]))), []
    for row, array in enumerate(arrays):
        own, matrix = nodes_of(array), array.values
        if own and array.columns and {*own} == {*array.columns}:
            matrix = _aligned(matrix, array.columns, list(own), 1)
        if not options.directed and (matrix := symmetric(matrix)) is None:
            lopsided.append(row)
            matrix = array.values
        values[row] = _aligned(_aligned(matrix, own, nodes, 0), own, nodes, 1)[places]
    if lopsided:
        problems.append(
            f"not symmetric: {listing(np.asarray(data.origins)[lopsided], MOST_NAMED)}. {DIRECTED} "
            "If these are not connectomes, say content=values or content=series."
        )
    cells = "off" if options.directed else "above"
    return noted(
        replace(data, values=values, feature_names=edge_names(nodes, options.directed)),
        f"Read matrices of {count(len(nodes), 'node')}, and took the cells {cells} the diagonal.",
    )


def _from_values(
    path: Path, data: Measurements, arrays: list[Array], options: ReadOptions
) -> Measurements:
    first, names = arrays[0], None
    if first.rows or first.columns:
        grids = [array.values.reshape(len(array.values), -1) for array in arrays]
        columns = _union(path, (array.columns for array in arrays), grids[0].shape[1])
        of_columns = [pattern for pattern in options.exclude if matching(columns, pattern)]
        columns = _union(path, [columns], 0, of_columns)
        rows = _union(path, (array.rows for array in arrays), len(grids[0]))
        check_values(path, len(arrays) * len(rows) * len(columns))
        vectors = [
            _aligned(_aligned(grid, array.rows, rows, 0), array.columns, columns, 1)
            for grid, array in zip(grids, arrays, strict=True)
        ]
        both = [f"{row} {column}" for row in rows for column in columns]
        names = columns if len(rows) == 1 else rows if len(columns) == 1 else both
        rest = [pattern for pattern in options.exclude if pattern not in of_columns]
        inside = ~selected(names, rest, path)
    else:
        vectors = [array.values for array in arrays]
        inside = np.ones(first.values.size, bool)
        if options.exclude:
            raise InputError(f"{path}: its features have no names, so exclude= cannot apply.")
    dtype = np.result_type(np.float32, *{vector.dtype for vector in vectors})
    check_values(path, len(vectors) * int(inside.sum()), dtype.itemsize)
    values = np.empty((len(vectors), inside.sum()), dtype)
    for row, vector in enumerate(vectors):
        values[row] = vector.ravel()[inside]
    if names is None:
        return replace(data, values=values)
    kept = np.array(names, object)[inside]
    if len(first.values) == 1 and first.columns:
        refuse_labels(path, values, list(kept), data.items, options)
    return replace(data, values=values, feature_names=kept)
