"""Lines up the scans of regional time series, and finds their confounds."""

import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from fnmatch import fnmatch
from itertools import compress
from math import prod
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
    _refuse_clocks(data, scans, [(at, regions[at]) for at in used], request)
    reader = _Confounds(options)
    confounds = {
        glob: [
            reader.read(request.path / origin, glob, len(scan)) if own.any() else scan[:, :0]
            for origin, scan, own in zip(data.where, scans, usable, strict=True)
        ]
        for glob in options.confound_globs
    }
    return TimeSeries(data.noted(*reader.notes()), scans, regions, used, confounds)


def _refuse_clocks(
    data: Measurements,
    scans: Sequence[np.ndarray],
    regions: list[tuple[int, str]],
    request: Request,
) -> None:
    """Stop if the first or last column rises in even steps in every scan."""
    for at, name in (regions[0], regions[-1]):
        steps = (np.diff(scan[:, at].astype(float)) for scan in scans)
        if all(
            len(step) > 3 and step[0] > 0 and np.allclose(step, step[0], 0.01) for step in steps
        ):
            raise data.error(
                f"'{name}' rises in even steps in every file, so it is a clock or an axis, not a "
                f"region. Leave it out with {request.excluding(name)}."
            )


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


class _Confounds:
    """Reads each scan's confounds. A wildcard need only match in some, as outliers' columns do."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._names: dict[str, None] = {}
        self._filled: dict[str, None] = {}
        self._last = Path()

    def read(self, file: Path, glob: str, points: int) -> np.ndarray:
        found = confound_files(file, glob)
        if not found:
            raise InputError(f"{file}: no file beside it matches confounds={glob}.")
        if len({other.read_bytes() for other in found}) > 1:
            rivals = listing(other.name for other in found)
            raise InputError(f"{file}: {rivals} all match confounds={glob}. Narrow it down.")
        values, names = self._columns(found[0])
        if len(values) != points:
            raise InputError(
                f"{file} has {points} time points, but {found[0].name} has {len(values)}."
            )
        values = values.reshape(points, len(names))
        self._filled |= dict.fromkeys(compress(names, np.isnan(values[0])))
        values[0] = np.where(np.isnan(values[0]), values[1], values[0])  # Derivatives start empty.
        if not np.isfinite(values).all():
            gappy = listing(compress(names, ~np.isfinite(values).all(axis=0)))
            raise InputError(
                f"{found[0]} has gaps in {gappy}. Choose full columns with confound_columns=."
            )
        return values

    def notes(self) -> list[str]:
        """Once all are read. Stops if a wildcard has matched nowhere."""
        if self._options.confound_columns:
            selected(list(self._names), self._options.confound_columns, self._last)
        if not self._filled:
            return []
        return [f"The confounds {listing(self._filled)} start empty; took their second value."]

    def _columns(self, path: Path) -> tuple[np.ndarray, list[str]]:
        content, _ = load(path, self._options.for_side_files)
        self._last = path
        if not isinstance(content, Table):
            values = np.array(getattr(content, "values", ()), float, ndmin=1)
            return values, [str(at + 1) for at in range(prod(values.shape[1:]))]
        names = [name or str(at + 1) for at, name in enumerate(content.names)]
        self._names |= dict.fromkeys(names)
        wanted = np.zeros(len(names), bool)
        for pattern in self._options.confound_columns or ["*"]:
            with suppress(InputError) if "*" in pattern else nullcontext():
                wanted |= selected(names, [pattern], path)
        return content.numeric(np.flatnonzero(wanted)), list(compress(names, wanted))
