"""Lines up the scans of regional time series, and finds their confounds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from retest.data.checks import checked
from retest.data.measurements import Measurements
from retest.data.names import selected
from retest.data.spaces import Names
from retest.data.time_series import TimeSeries, usable_regions
from retest.errors import InputError
from retest.io.formats import load
from retest.io.options import ReadOptions
from retest.io.request import Request
from retest.io.scans.connectomes import used_nodes
from retest.io.tables.table import Table
from retest.utils.text import MOST_NAMED, count, listing


def from_series(
    data: Measurements, scans: Sequence[np.ndarray], regions: list[str], request: Request
) -> TimeSeries:
    """Each scan is time points × the same regions. One that is constant or has gaps is missing."""
    options, used = request.options, used_nodes(regions, request)
    usable = np.array([usable_regions(scan)[used] for scan in scans])
    if len(used):
        gaps = np.where(usable | (options.missing != "stop"), 0, np.nan)
        flags = replace(data, values=gaps, space=Names(regions, kept=used))
        checked(flags, "stop", request.problems, gap="constant or incomplete regional signal")
    if options.missing == "drop_features" and not usable.all():
        kept = usable[usable.any(axis=1)].all(axis=0)
        data = data.noted(
            f"Dropped {count((~kept).sum(), 'region')} with gaps or no variation in some scan: "
            f"{listing([regions[at] for at in used[~kept]], MOST_NAMED)}."
        )
        used = used[kept]
    if len(used) < 2:
        raise data.error(f"time series need two usable regions, and there is {len(used)}.")
    confounds = {
        glob: [
            _confounds(request.path / origin, glob, len(scan), options)
            if own.any()
            else scan[:, :0]
            for origin, scan, own in zip(data.where, scans, usable, strict=True)
        ]
        for glob in options.confound_globs
    }
    return TimeSeries(data, scans, regions, used, confounds)


def confound_files(file: Path, glob: str) -> list[Path]:
    """The files beside a time series that match `glob` and belong to its scan."""

    def entities(name: str) -> dict[str, str]:
        return dict(re.findall(r"(?:^|_)(sub|ses|task|acq|dir|run|echo)-([^_.]+)", name))

    found = [
        other
        for other in sorted(file.parent.iterdir())
        if fnmatch(other.name, glob)
        and not other.name.startswith(".")
        and other.suffix != ".json"
        and entities(other.name).items() <= entities(file.name).items()
    ]
    start = file.name.split(".")[0].rpartition("_")[0] + "_"
    return [other for other in found if other.name.startswith(start)] or found


def _confounds(file: Path, glob: str, points: int, options: ReadOptions) -> np.ndarray:
    found = confound_files(file, glob)
    if not found:
        raise InputError(f"{file}: no file beside it matches confounds={glob}.")
    if len({other.read_bytes() for other in found}) > 1:
        names = listing(other.name for other in found)
        raise InputError(f"{file}: {names} all match confounds={glob}. Narrow it down.")
    content, _ = load(found[0], options.for_side_files)
    if isinstance(content, Table):
        wanted = selected(content.names, options.confound_columns or ["*"], found[0])
        values = content.numeric(np.flatnonzero(wanted))
    else:
        values = np.array(getattr(content, "values", ()), float, ndmin=1)
    if len(values) != points:
        raise InputError(f"{file} has {points} time points, but {found[0].name} has {len(values)}.")
    values = values.reshape(points, -1)
    values[0] = np.where(np.isnan(values[0]), values[1], values[0])  # Derivatives start empty.
    if not np.isfinite(values).all():
        raise InputError(f"{found[0]} has gaps. Choose full columns with confound_columns=.")
    return values
