"""Lines up the contents of many files, or the slices of one array, as rows of features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mode

import numpy as np

from retest.data.checks import duplicates
from retest.data.measurements import Measurements
from retest.data.spaces import Voxels
from retest.data.time_series import TimeSeries
from retest.errors import InputError
from retest.interfaces import Array, Graph, check_values
from retest.io.options import ReadOptions
from retest.io.request import Request
from retest.io.scans.connectomes import from_graphs
from retest.io.scans.features import from_matrices, from_values
from retest.io.scans.images import in_order_of, mask_file
from retest.io.scans.kinds import as_graph, content_kind, has_names
from retest.io.scans.named import aligned, matched_names
from retest.io.scans.series import from_series
from retest.utils.text import bulleted, count, listing

_APPLIES_TO = {
    "nodes": ("edges",),
    "directed": ("edges", "matrix"),
    "mask": ("values",),
    "include": ("values",),
    "totals": ("values", "matrix"),
    "missing_codes": ("values",),
}
_MOST_LAYOUTS, _MOST_NOTES = 5, 12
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
    kind = content_kind(data, contents, options)
    for name, kinds in _APPLIES_TO.items():
        if getattr(options, name) and kind not in kinds:
            raise InputError(f"{path} holds {kind}, and {name}= does not apply to that.")
    if kind in ("edges", "series"):  # These are held in memory, wherever they waited.
        held = (content.values.nbytes for content in contents if isinstance(content, Array))
        check_values(path, sum(held) // 8)
    found = [
        _as_kind(path, origin, content, kind, options)
        for origin, content in zip(data.where, _in_one_order(contents), strict=True)
    ]
    _reject_misfits(found, data.where, any_length=kind == "series")

    kept = [row for row, content in enumerate(found) if not isinstance(content, str)]
    lines = [why for why in found if isinstance(why, str)]
    if not kept:
        raise data.error("\n".join([*duplicates(data), _none_usable(data, lines)]))
    if lines and options.missing != "drop_measurements":
        request.problems.append(
            f"{count(len(lines), 'file')} cannot be used:{bulleted(lines)}\n"
            "Repair or remove them, or leave them out with missing=drop_measurements."
        )
    elif lines:
        data = data.noted(f"Dropped {count(len(lines), 'file')}:{bulleted(lines)}")
    if lines and duplicates(data):  # Dropping a file must not hide a duplicate.
        raise data.error("\n".join([*duplicates(data), *request.problems]))

    data = data.take(np.array(kept))
    if mask := mask_file(options.mask):
        data = data.noted(f"Used only the voxels inside {mask.name}.")
    if kind == "edges":
        return from_graphs(data, [graph for graph in found if isinstance(graph, Graph)], request)
    arrays = [content for content in found if isinstance(content, Array)]
    data = data.noted(*_shared_notes(data, arrays))
    is_list = arrays[0].rows and not (arrays[0].holds or options.value)
    if options.include and not (is_list or (arrays[0].columns and arrays[0].columns[1:])):
        raise InputError(f"{path} has no columns for include= to keep. Leave it out.")
    if kind == "series":
        each, size = (array.columns for array in arrays), arrays[0].values.shape[1]
        regions = matched_names(each, size, "region", data, request)
        scans = [aligned(array.values, array.columns, regions, 1) for array in arrays]
        return from_series(data, scans, regions, request)
    return (from_matrices if kind == "matrix" else from_values)(data, arrays, request)


def _in_one_order(contents: Sequence[Array | Graph | str]) -> Iterator[Array | Graph | str]:
    """Each array with its places in the order of the first that has the same ones."""
    models: list[Array] = []
    for content in contents:
        if isinstance(content, Array) and content.places is not None:
            ordered = (in_order_of(model, content) for model in models[:_MOST_LAYOUTS])
            if found := next((array for array in ordered if array is not content), None):
                yield found
                continue
            models.append(content)
        yield content


def _none_usable(data: Measurements, lines: list[str]) -> str:
    """Why not. One fault that every file has is most likely in the options, and is said once."""
    faults = {line.replace(origin, "") for line, origin in zip(lines, data.where, strict=True)}
    return lines[0] if len(faults) == 1 else f"no file can be used:{bulleted(lines)}"


def _shared_notes(data: Measurements, arrays: list[Array]) -> list[str]:
    """Each note once, with the files that it holds for unless that is all of them."""
    files = defaultdict(list)
    for origin, array in zip(data.where, arrays, strict=True):
        for note in dict.fromkeys(array.notes):
            files[note].append(origin)
    notes = [
        note
        if len(origins) == len(arrays)
        else f"In {listing(origins, 3)}: {note.replace('each file', 'the file')}"
        for note, origins in files.items()
    ]
    return notes if len(notes) <= _MOST_NOTES else [*notes[:3], f"Also:{bulleted(notes[3:])}"]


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
    layouts = [(a, id(array.places)) for a, array in zip(affines, arrays.values(), strict=True)]
    space = spaces[layouts.index(mode(layouts))] if spaces else None
    for row, array in arrays.items():
        if forms[row] != usual:
            found[row] = f"{origins[row]} is {forms[row]}, where most are {usual}"
            found[row] = f"{found[row]}: resample all to one template" if space else found[row]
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
    if array.holds == "series" and turned:
        raise InputError(f"{file} says which axis is time. Leave out transpose=.")
    if array.holds == "series":
        if array.places is not None and array.places.dtype.kind == "U":
            return Array(array.values, columns=array.places.tolist())
        return array
    if turned is None:
        turned = has_names(array.rows) and not has_names(array.columns)
        if not turned and not has_names(array.columns) and regions > points:
            raise InputError(
                f"{file} has {points} rows and {regions} columns without names. Say "
                "transpose=true if time runs along each row, or transpose=false if down the page."
            )
    if turned:
        return Array(array.values.T, columns=array.rows, notes=array.notes)
    return Array(array.values, columns=array.columns, notes=array.notes)
