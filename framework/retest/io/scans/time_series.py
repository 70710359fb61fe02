"""Regional time series as connectomes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import selected
from retest.errors import InputError
from retest.interfaces import check_values
from retest.io.checks import checked
from retest.io.formats import load
from retest.io.labels.finding import noted
from retest.io.options import ReadOptions
from retest.io.scans.connectomes import edge_names
from retest.io.tables.table import MOST_NAMED, Table
from retest.utils.progress import progress
from retest.utils.text import count, listing

_FEWEST_POINTS = 3
_FLAT = 1e-9


def cleaned(series: np.ndarray, options: ReadOptions, confounds: np.ndarray | None) -> np.ndarray:
    """The residuals of time points × regions, in units of each region's original spread.

    The band-pass is an ideal filter on the regions and the regressors alike. That equals one
    regression that includes the unwanted frequencies, so no step brings back what another removed.
    """
    points = len(series)
    terms = [np.empty((points, 0)) if confounds is None else confounds]
    terms += [np.arange(points)] * options.detrend + [series.mean(axis=1)] * options.global_signal
    both = np.column_stack([series, *terms])
    both = both[:, np.ptp(both, axis=0) > 0]
    both = both - both.mean(axis=0)
    both /= np.linalg.norm(both, axis=0)
    freedom = points - 1
    if options.band_pass and options.tr:
        frequencies = np.fft.rfftfreq(points, options.tr).round(12)
        kept = (frequencies >= options.band_pass[0]) & (frequencies <= options.band_pass[1])
        both = np.fft.irfft(np.fft.rfft(both, axis=0) * kept[:, None], points, axis=0)
        freedom = min(freedom, 2 * kept[1:].sum())
    regions, regressors = np.hsplit(both, [series.shape[1]])
    basis, sizes, _ = np.linalg.svd(regressors, full_matrices=False)
    basis = basis[:, sizes > _FLAT]
    if freedom - basis.shape[1] < _FEWEST_POINTS - 1:
        raise InputError(
            f"{count(points, 'time point')} leave nothing to correlate after cleaning. Use a "
            "wider band, or fewer confounds with confound_columns=."
        )
    return regions - basis @ (basis.T @ regions)


def correlations(series: np.ndarray) -> np.ndarray:
    """Pearson correlations of the columns, NaN for a flat one."""
    centred = series - series.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    centred /= np.where(lengths > _FLAT, lengths, np.nan)
    return centred.T @ centred


def from_series(
    path: Path,
    data: Measurements,
    scans: Sequence[np.ndarray],
    regions: list[str],
    options: ReadOptions,
    problems: Sequence[str],
) -> Measurements:
    """A connectome per scan, or per window. Each scan is time points × the same regions."""
    from threadpoolctl import threadpool_limits

    usable = np.array([np.isfinite(s).all(axis=0) & (s != s[0]).any(axis=0) for s in scans])
    names, kept = np.array(regions, object), np.ones(len(regions), bool)
    if options.missing == "stop":
        flags = replace(data, values=np.where(usable, 0, np.nan), feature_names=names)
        checked(path, flags, "stop", problems, "constant or incomplete regional signal")
    elif options.missing == "drop_features" and not usable.all():
        kept &= usable[usable.any(axis=1)].all(axis=0)
        data = noted(
            data,
            f"Dropped {count((~kept).sum(), 'region')} with gaps or no variation in some scan: "
            f"{listing(names[~kept], MOST_NAMED)}.",
        )
    size, windows = int(kept.sum()), options.windows
    if size < 2:
        raise InputError(f"{path}: a connectome needs two usable regions, and there is {size}.")
    check_values(path, len(scans) * windows * size**2 // 2)
    upper = np.triu_indices(size, 1)
    values = np.full((len(scans), windows, len(upper[0])), np.nan)
    with threadpool_limits(1, "blas"):
        for row, origin in enumerate(progress(np.asarray(data.origins), "Correlating")):
            if not (good := usable[row, kept]).any():
                continue
            try:
                pieces = _windows(path / origin, scans[row][:, kept][:, good], options)
            except InputError as error:
                raise InputError(f"{path / origin}: {error}") from error
            matrix = np.full((size, size), np.nan)
            for window, piece in enumerate(pieces):
                matrix[np.ix_(good, good)] = correlations(piece)
                values[row, window] = matrix[upper]
    data = noted(data, _description(size, options))
    data = _with_windows(data, windows) if windows > 1 else data
    return replace(
        data,
        values=values.reshape(len(data.items), -1),
        feature_names=edge_names(list(names[kept]), directed=False),
    )


def _windows(file: Path, series: np.ndarray, options: ReadOptions) -> list[np.ndarray]:
    length = len(series) // options.windows
    if length < _FEWEST_POINTS:
        raise InputError(
            f"{count(len(series), 'time point')} are too few for windows={options.windows}. "
            f"Each window needs {_FEWEST_POINTS}."
        )
    confounds = _confounds(file, len(series), options) if options.confounds else None
    residuals = cleaned(series.astype(float), options, confounds)
    return np.split(residuals[: length * options.windows], options.windows)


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


def _confounds(file: Path, points: int, options: ReadOptions) -> np.ndarray:
    found = confound_files(file, options.confounds or "")
    if not found:
        raise InputError(f"no file beside it matches confounds={options.confounds}.")
    if len({other.read_bytes() for other in found}) > 1:
        names = listing(other.name for other in found)
        raise InputError(f"{names} all match confounds={options.confounds}. Narrow it down.")
    content, _ = load(found[0], ReadOptions(decimal=options.decimal))
    if isinstance(content, Table):
        wanted = selected(content.names, options.confound_columns or ["*"], found[0])
        values = content.numeric(np.flatnonzero(wanted))
    else:
        values = np.array(getattr(content, "values", ()), float, ndmin=1)
    if len(values) != points:
        raise InputError(f"it has {points} time points, but {found[0].name} has {len(values)}.")
    values = values.reshape(points, -1)
    values[0] = np.where(np.isnan(values[0]), values[1], values[0])  # Derivatives start empty.
    if not np.isfinite(values).all():
        raise InputError(f"{found[0].name} has gaps. Choose full columns with confound_columns=.")
    return values


def _with_windows(data: Measurements, windows: int) -> Measurements:
    several_scans = len(set(data.items)) < len(data.items)
    numbers = np.tile(np.arange(1, windows + 1).astype(str).astype(object), len(data.items))
    cut = data.take(np.repeat(np.arange(len(data.items)), windows))
    origins = np.asarray(cut.origins) + ", window " + numbers
    sessions = numbers
    if several_scans:
        sessions = origins if cut.sessions is None else cut.sessions + ", window " + numbers
    return noted(
        replace(cut, sessions=sessions, ids=None, origins=origins),
        f"Cut each scan into {windows} windows, dropping any remainder. Windows share their "
        "scan's state and artefacts, so this is within-scan reliability, not test-retest"
        + ("; here it is mixed with that between an item's scans." if several_scans else "."),
    )


def _description(size: int, options: ReadOptions) -> str:
    removed = ["a linear trend"] * options.detrend + ["the global signal"] * options.global_signal
    if options.confounds:
        removed.append(f"the confounds in {options.confounds}")
    if options.band_pass:
        removed.append("frequencies outside {:g} to {:g} Hz".format(*options.band_pass))
    after = f", after removing {', '.join(removed)}" if removed else ""
    return f"Read time series, and took the Pearson correlations of {size:,} regions{after}."
