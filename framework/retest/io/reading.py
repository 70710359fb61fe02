"""Reading measurements, whatever their format and layout."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest.data.categories import coded
from retest.data.checks import checked, without_features
from retest.data.measurements import Measurements
from retest.data.time_series import TimeSeries
from retest.errors import InputError
from retest.interfaces import Array, Graph
from retest.io.formats import Formats, load, read_table
from retest.io.from_array import array_measurements
from retest.io.options import ReadOptions
from retest.io.request import Request
from retest.io.scans.from_folder import folder_measurements
from retest.io.selecting import GroupNeededError
from retest.io.tables.from_table import refuse_a_measurement_per_row, table_measurements
from retest.io.tables.table import Table, table_of_frame
from retest.io.trials import trial_measurements
from retest.utils.text import count


def read_measurements(
    path: Path | str,
    options: ReadOptions | None = None,
    *,
    covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
    precomputed: bool = False,
    strings: bool = False,
    categories: bool = False,
    facets: Sequence[str] = (),
) -> Measurements:
    """Read a file, or a folder with a file per measurement.

    Parameters
    ----------
    path, options
        The input, and the command line's options for reading it.
    covariates, categorical : names of further columns, of the input or its metadata
        They are not features. Numbers stay numbers, unless the column is `categorical`.
    precomputed, strings : bool
        The file is a matrix of distances; or its one feature is text, even if that is '0110'.
    categories : bool
        The values are words or codes. They get one codebook, `levels`, and gaps stay gaps.
    facets : names of columns
        Labels that tell an item's repeats apart, as its session does. They join `covariates`.

    Returns
    -------
    Measurements
        With `values`, the labels, `covariates`, the feature `space` and `notes`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "t.csv").write_text("id,age,x,y\\na,31,1,5\\na,32,2,6")
    ...     data = read_measurements(Path(folder, "t.csv"), covariates=["age"])
    >>> data.covariates["age"].tolist(), data.space.unflatten(data.values[0]).to_dict()
    ([31.0, 32.0], {'x': 1.0, 'y': 5.0})
    """
    wanted = covariates, categorical, precomputed, strings, categories, facets
    ((_, data),) = read_versions(Path(path), options or ReadOptions(), *wanted)
    return data


def read_versions(
    path: Path, options: ReadOptions, *wanted: Any
) -> list[tuple[dict[str, str], Measurements]]:
    """As `read_measurements`, but for each extraction, with its stages. Files are read once."""
    request = Request(path, options, *wanted)
    found = read_unextracted(request)
    if not isinstance(found, TimeSeries):
        return [({}, found)]
    return [
        (stages, finished(found.extract(extractor, denoising, options.windows), request))
        for stages, extractor, denoising in options.extractions()
    ]


def groups_of(path: Path, options: ReadOptions, precomputed: bool = False) -> Sequence[str]:
    """The values of `by=` in an input. Reading stops as soon as they are known."""
    try:
        read_unextracted(
            Request(path, options, precomputed=precomputed, categories=bool(options.levels))
        )
    except GroupNeededError as stop:
        return stop.groups
    raise InputError(f"by= needs a column of {path}, and no by_group=.")


def read_rows(path: Path, options: ReadOptions) -> Table:
    """Any table, less its totals and the rows that `where=` and `by=` leave out."""
    request = Request(path, options)
    table = request.chosen_rows(read_table(path, options))
    request.selection.finish(table.names)
    return table


def read_unextracted(request: Request) -> Measurements | TimeSeries:
    """Checked measurements, or the time series from which they are yet to be taken."""
    if not request.path.is_dir():
        found = _read_file(request)
    else:
        found = (trial_measurements if request.options.aggregate else folder_measurements)(request)
    return found if isinstance(found, TimeSeries) else finished(found, request)


def read_frame(frame: pd.DataFrame, request: Request) -> Measurements:
    """A DataFrame, as the same table in a file. Its index counts only where it is needed."""
    options, index = request.options, frame.index
    for_files = ("reader", "part", "encoding", *options.lays_out)
    options.refuse(for_files, "such options are for files, and this is a DataFrame")
    named = {*request.covariates, options.item, options.session, options.strata, options.cluster}
    named.update([*request.facets, options.runs])
    needs_ids = not options.item or options.id or options.pattern or options.metadata
    if not (
        needs_ids
        or options.feature
        or options.where
        or options.by
        or named & set(filter(None, index.names))
    ):
        frame = frame.set_axis(pd.RangeIndex(len(frame)))
    table = table_of_frame(request.path, frame, options.decimal, numeric_kinds="biuf")
    return finished(table_measurements(replace(table, rows=index.to_numpy()), request), request)


def _read_file(request: Request) -> Measurements | TimeSeries:
    path, if_long = request.path, partial(refuse_a_measurement_per_row, request=request)
    options = request.options
    content, notes = load(path, options, header=True, if_long=if_long)
    if not (options.metadata or isinstance(content, Table)):
        options.refuse(["decimal"], f"{path} holds no text")
    if options.encoding and not options.metadata:
        reader = Formats(options).reader(path)
        options.refuse({"encoding"} - reader.parameters.keys(), f"{path} states its own")
    if isinstance(content, Graph):
        raise InputError(f"{path} is one graph. Give a folder with a file per measurement.")
    if isinstance(content, Table):
        if content.has_header:
            return table_measurements(content, request).noted(*notes)
        if not request.metadata:
            raise InputError(
                f"{path} has no header. Name its columns with columns=[a,b,c], or give the "
                "labels of its rows, in order, in a table given as metadata=."
            )
        notes += content.notes
        content = Array(content.numeric(range(len(content.names))))
    return array_measurements(content, request, notes)


def finished(data: Measurements, request: Request) -> Measurements:
    """What every input goes through, once it has its labels and values."""
    data = without_features(with_session_facet(data).noted(*request.notes), request.patterns)
    if request.categories:
        data = coded(data, request.options.levels)
    data = checked(data, request.options.missing, request.problems)
    if data.precomputed:
        what = "their distances"
    elif not request.categories and _looks_like_distances(data.values):
        raise InputError(
            f"{data.source} is square and symmetric with a constant diagonal, so it is not a table "
            "of features. If it holds distances, add distance=precomputed; convert similarities "
            "first."
        )
    else:
        what = "a string each" if data.values.ndim == 1 else count(data.space.size, "feature")
    return data.noted(
        f"Read {count(len(data.items), 'measurement')} of {count(len(set(data.items)), 'item')} "
        f"with {what} from {request.path.name} ({data.where[0]} to {data.where[-1]})."
    )


def with_session_facet(data: Measurements) -> Measurements:
    """Where no column is called so, the facet 'session' stands for the sessions."""
    if "session" not in data.facets or "session" in data.covariates:
        return data
    if data.sessions is None:
        raise data.error("there is no column 'session'. Name the facet's own column.")
    return replace(data, covariates={**data.covariates, "session": data.sessions})


def _looks_like_distances(values: np.ndarray) -> bool:
    if not isinstance(values, np.ndarray) or values.shape != (len(values),) * 2 or len(values) < 4:
        return False
    diagonal = np.diagonal(values)
    varied = len(np.unique(values[0])) > 2
    return varied and np.allclose(diagonal, diagonal[0]) and np.allclose(values, values.T, atol=0)
