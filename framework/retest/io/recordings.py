"""Measurements together with the scans or trials behind them, which can be cut shorter."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.time_series import TimeSeries
from retest.errors import InputError
from retest.io.options import ReadOptions
from retest.io.reading import finished, read_frame, read_unextracted
from retest.io.request import Request
from retest.io.tables.gathering import Rows, contrast_sides, from_trials
from retest.utils.text import FRAME

Unit = Literal["minutes", "trials"]
_SORTED = 0.85
"""The share of steps from trial to trial that go one way. By chance it is a half."""


@dataclass(frozen=True, eq=False)
class Recordings:
    whole: Measurements
    length: float
    """The harmonic mean, since sampling error goes with one over the length."""
    unit: Unit
    uncut: Measurements
    """Before anything was excluded, dropped or filled in."""
    piece: Callable[[int, int], np.ndarray]
    """The values of `uncut` from one piece, given its number and the number of pieces."""

    def pieces(self, n_pieces: int) -> Iterator[Measurements]:
        """Consecutive parts of equal length, each treated as if nothing else had been recorded."""
        cells = np.ix_(*_kept(self.uncut, self.whole))
        was_filled = np.isnan(self.uncut.values[cells])
        short = f"The pilot cannot be cut to {self.length / n_pieces:.3g} {self.unit}"
        for number in range(n_pieces):
            try:
                values = self.piece(number, n_pieces)[cells]
            except InputError as error:
                raise InputError(f"{short}: {error}") from None
            values[was_filled] = self.whole.values[was_filled]
            if (gaps := np.argwhere(~np.isfinite(values))).size:
                row, feature = gaps[0]
                raise InputError(
                    f"{short}: that leaves no value of '{self.whole.space.names_of([feature])[0]}' "
                    f"at {self.whole.where[row]}. Leave that measurement or feature out."
                )
            yield replace(self.whole, values=values)


def read_recordings(
    source: Path | str | pd.DataFrame,
    options: ReadOptions,
    *,
    covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Recordings:
    """Time series, whose length is in minutes by `tr`; or trials, read with `aggregate`."""
    is_frame = isinstance(source, pd.DataFrame)
    request = Request(Path(FRAME if is_frame else str(source)), options, covariates, categorical)
    found = read_frame(source, request) if is_frame else read_unextracted(request)
    if isinstance(found, TimeSeries):
        return _of_scans(found, request)
    if request.trials is None:
        raise found.error(
            "a session's length can only be planned from time series, or from trials that are read "
            "with aggregate=. These are finished measurements, which cannot be shortened."
        )
    return _of_trials(found, *request.trials, options)


def _kept(uncut: Measurements, whole: Measurements) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of `uncut` that are left in `whole`."""
    every, left = (data.space.take(np.arange(data.space.size)).kept for data in (uncut, whole))
    return pd.Index(uncut.where).get_indexer(whole.where), pd.Index(every).get_indexer(left)


def _harmonic_mean(lengths: np.ndarray) -> float:
    return float(1 / np.mean(1 / lengths))


def _of_scans(series: TimeSeries, request: Request) -> Recordings:
    options = request.options
    if options.tr is None or not 0 < options.tr < np.inf:
        raise series.about.error("minutes need tr=, the seconds between time points.")
    ((_, extractor, denoising),) = options.extractions()

    def piece(number: int, n_pieces: int) -> np.ndarray:
        def cut(scans: Sequence[np.ndarray]) -> list[np.ndarray]:
            return [np.array_split(scan, n_pieces)[number] for scan in scans]

        confounds = {name: cut(own) for name, own in series.confounds.items()}
        shorter = replace(series, scans=cut(series.scans), confounds=confounds)
        return shorter.extract(extractor, denoising).values

    uncut = series.extract(extractor, denoising)
    whole = finished(uncut, request)
    points = np.array([len(scan) for scan in series.scans])[_kept(uncut, whole)[0]]
    return Recordings(whole, _harmonic_mean(points) * options.tr / 60, "minutes", uncut, piece)


def _of_trials(
    whole: Measurements, uncut: Measurements, trials: Rows, options: ReadOptions
) -> Recordings:
    """Each condition is cut apart from the others, which may have come in blocks."""
    sides = contrast_sides(uncut, trials.table, options.contrast)[1] if options.contrast else []
    used = ~np.isnan(trials.values) & (sides[0] | sides[1] if sides else True)
    cells = trials.owners * len(trials.feature_names) + trials.features
    keys = np.where(used, 2 * cells + (sides[1] if sides else 0), -1)
    steps = pd.Series(trials.values[used]).groupby(keys[used]).diff()
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    if max(rises, falls) > _SORTED * (rises + falls):
        raise whole.error(
            "the trials are sorted by their value, so the first of them are no shorter session. "
            "Sort the rows into the order in which the trials were run."
        )
    position = (pd.Series(keys).groupby(keys).cumcount() + 0.5) / np.bincount(keys + 1)[keys + 1]
    counts = np.bincount(cells[used], minlength=uncut.values.size).reshape(uncut.values.shape)
    counts = counts[np.ix_(*_kept(uncut, whole))]
    piece = partial(_piece_of_trials, uncut, trials, position.to_numpy(), options)
    return Recordings(whole, _harmonic_mean(counts[counts > 0]), "trials", uncut, piece)


def _piece_of_trials(
    uncut: Measurements,
    trials: Rows,
    position: np.ndarray,
    options: ReadOptions,
    number: int,
    n_pieces: int,
) -> np.ndarray:
    assert options.aggregate
    if options.aggregate == "count":
        raise InputError("aggregate=count measures the length itself.")
    values = np.where((position * n_pieces).astype(int) == number, trials.values, np.nan)
    found = from_trials(uncut, replace(trials, values=values), options.aggregate, options.contrast)
    return found.values * (n_pieces if options.aggregate == "sum" else 1)
