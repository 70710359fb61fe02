"""Measurements from one array, labelled by vectors beside it or by a second table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.names import ID, SUBJECT, called, named_like, texts_of
from retest.data.spaces import Grayordinates, Grid, Names, Vertices, Voxels
from retest.data.time_series import TimeSeries
from retest.errors import InputError
from retest.interfaces import Array, is_sparse
from retest.io.formats import MAX_MEASUREMENTS, too_many_measurements
from retest.io.labels.finding import Labeller
from retest.io.request import Request
from retest.io.scans.contents import dense_numbers
from retest.io.scans.images import masking
from retest.io.scans.stacking import stacked
from retest.io.tables.table import empty_file, table_of_frame


def array_measurements(
    array: Array, request: Request, notes: Sequence[str]
) -> Measurements | TimeSeries:
    path, values, rows, columns = request.path, array.values, array.rows, array.columns
    for_tables = ("feature", "value", "session_columns", "include", "aggregate", "totals")
    request.options.refuse(
        [*for_tables, "missing_codes"], f"{path} is an array, and has no named columns"
    )
    is_maps = isinstance(array.space, Grayordinates | Vertices) and not request.options.transpose
    if values.ndim <= 2 and not is_maps:
        request.options.refuse_for_one_table(path)
    is_strings = values.dtype.kind in "USO" and values.ndim <= 1 + request.categories
    if not is_strings and (request.precomputed or not is_sparse(values)):
        values = dense_numbers(path, values)
    if not all(values.shape):
        raise empty_file(path)
    if is_turned := _last_axis_is_measurements(array, request):
        values = values.T if values.ndim == 2 else np.moveaxis(values, -1, 0)
        rows, columns = columns, rows
        notes = [f"Took the last axis of {path.name} as the measurements.", *notes]
    if values.shape[0] > MAX_MEASUREMENTS:
        raise too_many_measurements(path, " If its rows are features, add transpose=true.")
    data, kept = _labelled(array, values.shape[0], rows, request)
    data = data.noted(*notes)
    if len(kept) < values.shape[0]:
        values = (values.tocsr() if is_sparse(values) else values)[kept]
        values = values[:, kept] if request.precomputed and values.ndim == 2 else values

    # An image's measurements lie along its last axis, and a CIFTI file's along its first.
    space = Grid(values.shape[1:])
    if isinstance(array.space, Voxels if is_turned else Grayordinates | Vertices):
        space = replace(array.space, shape=values.shape[1:])
    if values.ndim > 2 or (is_maps and not is_turned):
        masked = masking(request.options.mask)
        return stacked(
            data, [masked(Array(one, space=space), str(path)) for one in values], request
        )
    if is_strings:
        return replace(data, values=texts_of(values.flat).reshape(values.shape))
    if is_sparse(values):
        from scipy.sparse import csr_array

        values = csr_array(values)
    return replace(
        data,
        values=values.reshape(values.shape[0], -1),
        space=space if columns is None else Names(texts_of(columns)),
        precomputed=request.precomputed,
    )


def _labelled(
    array: Array, size: int, ids: Sequence[str] | None, request: Request
) -> tuple[Measurements, np.ndarray]:
    """The labels of the rows that are chosen, and those rows."""
    vectors = {name: list(vector) for name, vector in array.labels.items() if len(vector) == size}
    # Plurals are usual here: 'subjects', 'items', 'sessions'.
    vectors |= {n[:-1]: v for n, v in vectors.items() if n.endswith("s") and n[:-1] not in vectors}
    table = table_of_frame(request.path, pd.DataFrame(vectors, range(size)))
    own_ids = None if ids is None else texts_of(ids)
    labeller = Labeller(
        request, table, table.origins, own_ids, table.names, table.names, can_exclude=False
    )
    data = labeller.measurements()
    if data.ids is not None and len(set(data.ids)) < len(data.ids):
        data = replace(data, ids=None)
    return data, labeller.kept


def _last_axis_is_measurements(array: Array, request: Request) -> bool:
    """The axis as long as the labels. MATLAB and NIfTI keep measurements on the last one."""
    shape, options = array.values.shape, request.options
    if options.transpose is not None or array.rows is not None:
        return bool(options.transpose)
    singular = {name.removesuffix("s"): name for name in array.labels}
    found = called(array.labels, options.id or options.item or "")
    found = found or [singular[name] for name in named_like(singular, SUBJECT, ID)]
    if found:
        size = len(array.labels[found[0]])
    elif request.metadata:
        size = len(request.metadata.table.rows)
    else:
        return False
    if size not in (shape[0], shape[-1]):
        raise InputError(
            f"{request.path} is {' × '.join(map(str, shape))}, but there are {size:,} labels. Give "
            "one for each measurement, along the first or the last axis."
        )
    is_image = isinstance(array.space, Voxels)
    return size == shape[-1] and len(shape) > 1 and (size != shape[0] or is_image)
