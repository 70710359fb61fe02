"""A row of features from each file's matrix or values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from retest.data.disk import empty_table, goes_to_disk
from retest.data.features import dense
from retest.data.measurements import Measurements
from retest.data.spaces import Edges, Grid, Names
from retest.data.stray_labels import named_like_labels
from retest.interfaces import Array, check_values
from retest.io.request import Request
from retest.io.scans.columns import refuse_other_axes, value_columns
from retest.io.scans.connectomes import DIRECTED, symmetric, used_nodes
from retest.io.scans.images import in_common_mask
from retest.io.scans.kinds import has_names
from retest.io.scans.named import aligned, matched_names, with_maps_in_order, without_sample_names
from retest.io.scans.shelf import release
from retest.io.tables.gaps import uncode
from retest.io.tables.programs import recognised
from retest.io.tables.table import table_of_frame
from retest.utils.progress import progress
from retest.utils.text import MOST_NAMED, count, listing

_FILES_FOR_TOTALS = 24


def from_matrices(data: Measurements, arrays: list[Array], request: Request) -> Measurements:
    def nodes_of(array: Array) -> Sequence[str] | None:
        return array.rows if has_names(array.rows) else array.columns or array.rows

    nodes = matched_names(map(nodes_of, arrays), len(arrays[0].values), "node", data, request)
    used = used_nodes(nodes, request)
    if has_names(arrays[0].rows):  # Margins are a row and a column.
        some = [aligned(arrays[at].values, arrays[at].rows, nodes, 0) for at in _some(arrays)[:3]]
        data, totals = _totals(data, nodes, some, request)
        used = used[~totals[used]]
    space = Edges(nodes, used, request.options.directed)
    values, places, lopsided = _empty_rows(data, arrays, space.size), space.ends(), []
    for row, array in _in_turn(arrays):
        own, matrix = nodes_of(array), array.values
        if own and array.columns and {*own} == {*array.columns}:
            matrix = aligned(matrix, array.columns, list(own), 1)
        if not space.directed and (matrix := symmetric(matrix)) is None:
            lopsided.append(row)
            matrix = array.values
        values[row] = aligned(aligned(matrix, own, nodes, 0), own, nodes, 1)[places]
    if lopsided:
        request.problems.append(
            f"not symmetric: {listing(data.where[lopsided], MOST_NAMED)}. {DIRECTED} "
            "If these are not connectomes, say content=values or content=series."
        )
    return replace(data, values=values, space=space).noted(
        f"Read matrices of {count(len(space.used), 'node')}, and took the cells "
        f"{'off' if space.directed else 'above'} the diagonal."
    )


def from_values(data: Measurements, arrays: list[Array], request: Request) -> Measurements:
    first = arrays[0]
    if first.rows or first.columns:
        return _from_named_values(*without_sample_names(data, arrays), request)
    values = _empty_rows(data, arrays, first.values.size)
    for row, array in _in_turn(with_maps_in_order(data, arrays)):
        values[row] = array.values.ravel()
    data = replace(data, values=values, space=first.space or Grid(first.values.squeeze().shape))
    is_volume = first.values.squeeze().ndim == 3 and min(first.values.squeeze().shape) > 4
    is_image = type(data.space) is not Grid or request.options.mask or is_volume
    _refuse_other_structures(data, arrays)
    if not is_image:
        refuse_other_axes(data, arrays)
        return _uncoded(data, request)
    request.options.refuse(["missing_codes"], "the files are images, whose gaps are NaN")
    return in_common_mask(data, request.options)


def _from_named_values(data: Measurements, arrays: list[Array], request: Request) -> Measurements:
    request.options.refuse(["mask"], "the files hold named values. Choose among them by exclude=")
    refuse_other_axes(data, arrays)
    grids = [array.values.reshape(len(array.values), -1) for array in arrays]
    rows = matched_names((a.rows for a in arrays), len(grids[0]), "feature", data, request)
    noun = "column" if rows[1:] else "feature"
    columns = matched_names((a.columns for a in arrays), grids[0].shape[1], noun, data, request)
    columns = list(compress(columns, ~request.excluded(columns)))

    def in_order(file: int) -> np.ndarray:
        array = arrays[file]
        return aligned(aligned(grids[file], array.rows, rows, 0), array.columns, columns, 1)

    if arrays[0].rows:
        data, totals = _totals(data, rows, list(map(in_order, _some(arrays))), request)
        rows = list(compress(rows, ~totals)) if totals.any() else rows
    values = _empty_rows(data, arrays, len(rows) * len(columns))
    for file, _ in _in_turn(arrays):
        values[file] = in_order(file).ravel()
    if len(rows) == 1 and not arrays[0].rows:
        data = _uncoded(replace(data, values=values, space=Names(columns)), request)
        header = table_of_frame(request.path, pd.DataFrame(values[:1], columns=columns))
        _, request.export = recognised(header)
        return request.without_labels(data)
    if columns[1:]:
        values = dense(values, "reading several columns, without value=")
        cube = values.reshape(len(values), len(rows), -1)
        kept, notes = value_columns(cube, columns, bool(arrays[0].rows), request)
        data, columns = data.noted(*notes), list(compress(columns, kept))
        values = values if kept.all() else cube[..., kept].reshape(len(cube), -1)
    data = replace(data, values=values, space=Names(rows, columns if columns[1:] else ()))
    data = _uncoded(data, request)
    is_list = (
        arrays[0].rows and len(grids[0].T) == 1 and not (arrays[0].holds or request.options.value)
    )
    may_have_labels = is_list and (request.options.include or named_like_labels(rows))
    return request.without_labels(data) if may_have_labels else data


def _refuse_other_structures(data: Measurements, arrays: list[Array]) -> None:
    """Both hemispheres have as many vertices, so only a GIFTI file's own word tells them apart."""
    stated = (
        getattr(array.space, "meta", {}).get("AnatomicalStructurePrimary") for array in arrays
    )
    origins = {own: origin for own, origin in zip(stated, data.where, strict=True) if own}
    if len(origins) > 1:
        found = " and ".join(f"{origin} of {own}" for own, origin in origins.items())
        raise data.error(f"the files are of different structures: {found}. Choose by files=.")


def _in_turn(arrays: list[Array]) -> Iterator[tuple[int, Array]]:
    for row, array in enumerate(progress(arrays, "Lining up")):
        yield row, array
        release(array)


def _some(arrays: list[Array]) -> range:
    return range(0, len(arrays), 1 + len(arrays) // _FILES_FOR_TOTALS)


def _totals(
    data: Measurements, names: list[str], grids: list[np.ndarray], request: Request
) -> tuple[Measurements, np.ndarray]:
    """Which rows add up in all these files. In one file alone, that may be chance."""
    numbers = np.hstack(grids, dtype=float)
    varies = (np.array(grids) != grids[0]).any(axis=(0, 1))  # The others describe the rows.
    numbers = numbers[:, np.tile(varies, len(grids))] if varies.any() else numbers
    gone, notes = request.summed_features(names, numbers)
    return data.noted(*notes), gone


def _uncoded(data: Measurements, request: Request) -> Measurements:
    """With NaN for the codes that stand for a gap in a table."""
    codes = request.options.missing_codes
    return data.noted(*uncode(data.values, data.space.names_of, codes, request.path))


def _empty_rows(data: Measurements, arrays: list[Array], width: int) -> np.ndarray:
    """Room for a row of each array, in the least precision that holds them all."""
    dtype = np.result_type(np.float32, *{array.values.dtype for array in arrays})
    shape = len(arrays), width
    check_values(data.source, len(arrays) * width, 0 if goes_to_disk(shape) else dtype.itemsize)
    return empty_table(shape, dtype)
