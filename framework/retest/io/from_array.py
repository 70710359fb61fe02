"""Measurements from one array, labelled by vectors beside it or by a second table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import ID, SUBJECT, as_text, matching, named_like, selected
from retest.errors import InputError
from retest.interfaces import Array
from retest.io.checks import checked, duplicates
from retest.io.formats import MAX_MEASUREMENTS, too_many_measurements
from retest.io.labels.finding import Labeller, Source, noted
from retest.io.labels.joining import Metadata
from retest.io.options import ReadOptions
from retest.io.scans.contents import dense_numbers
from retest.io.scans.images import masking
from retest.io.scans.stacking import stacked


def array_measurements(
    path: Path,
    array: Array,
    options: ReadOptions,
    metadata: Metadata | None,
    wanted: Sequence[str],
    precomputed: bool,
) -> Measurements:
    values = array.values
    is_strings = values.ndim == 1 and values.dtype.kind in "USO"
    if isinstance(values, np.ndarray) and not is_strings:
        values = dense_numbers(path, values)
    elif not is_strings:
        from scipy.sparse import csr_array

        values = csr_array(values)
    if not all(values.shape):
        raise InputError(f"{path} is empty. Check the step that wrote it.")
    rows, columns, notes = array.rows, array.columns, []
    if _last_axis_is_measurements(path, array, options, metadata):
        values = values.T if values.ndim == 2 else np.moveaxis(values, -1, 0)
        rows, columns = columns, rows
        notes.append(f"Took the last axis of {path.name} as the measurements.")
    if values.shape[0] > MAX_MEASUREMENTS:
        raise too_many_measurements(path, " If its rows are features, add transpose=true.")

    vectors = {name: v for name, v in array.labels.items() if len(v) == values.shape[0]}
    # Plurals are usual here: 'subjects', 'items', 'sessions'.
    vectors |= {n[:-1]: v for n, v in vectors.items() if n.endswith("s") and n[:-1] not in vectors}
    source = Source(
        path,
        np.array([f"row {row + 1}" for row in range(values.shape[0])], object),
        list(vectors),
        lambda name: as_text(vectors[name]),
        item_guesses=list(vectors),
        session_guesses=list(vectors),
        can_exclude=False,
        ids=None if rows is None else as_text(rows),
    )
    data = noted(Labeller(source, options, metadata).measurements(wanted), *notes)
    if data.ids is not None and len(set(data.ids)) < len(data.ids):
        data = replace(data, ids=None)
    if values.ndim > 2:
        masked = masking(options.mask)
        slices = [masked(Array(one, affine=array.affine), str(path)) for one in values]
        return stacked(path, data, slices, options)
    if is_strings:
        data = replace(data, values=as_text(values))
    elif precomputed:
        data = replace(data, values=dense_numbers(path, values), precomputed=True)
    else:
        values = values[:, None] if values.ndim == 1 else values
        data = replace(data, values=values if isinstance(values, np.ndarray) else values.tocsr())
        if columns is not None or options.exclude:
            names = as_text(range(1, values.shape[1] + 1) if columns is None else columns)
            kept = np.flatnonzero(~selected(list(names), options.exclude, path))
            values = data.values[:, kept] if options.exclude else data.values
            data = replace(data, values=values, feature_names=names[kept])
    return checked(path, data, options.missing, duplicates(data))


def _last_axis_is_measurements(
    path: Path, array: Array, options: ReadOptions, metadata: Metadata | None
) -> bool:
    """The axis as long as the labels. MATLAB and NIfTI keep measurements on the last one."""
    shape = array.values.shape
    if options.transpose is not None or array.rows is not None:
        return bool(options.transpose)
    singular = {name.removesuffix("s"): name for name in array.labels}
    found = matching(array.labels, options.id or options.item or "")
    found = found or [singular[name] for name in named_like(singular, SUBJECT, ID)]
    if not found and not metadata:
        return False
    size = len(array.labels[found[0]]) if found else len(metadata.table.rows if metadata else ())
    if size not in (shape[0], shape[-1]):
        raise InputError(
            f"{path} is {' × '.join(map(str, shape))}, but there are {size:,} labels. Give one "
            "for each measurement, along the first or the last axis."
        )
    return size == shape[-1] and len(shape) > 1 and (size != shape[0] or array.affine is not None)
