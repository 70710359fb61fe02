"""Regional time series, which an extractor turns into measurements."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from retest.data.denoising import FEWEST_POINTS, FLAT, Denoising
from retest.data.measurements import Measurements
from retest.data.spaces import Edges, Names
from retest.errors import InputError
from retest.utils.limits import check_values
from retest.utils.progress import progress
from retest.utils.text import count
from retest.utils.threads import serial_blas

if TYPE_CHECKING:
    from retest.interfaces import Extractor


def usable_regions(scan: np.ndarray) -> np.ndarray:
    """Which regions have no gap, and vary."""
    return np.isfinite(scan).all(axis=0) & (scan != scan[0]).any(axis=0)


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """Scans as they were read. Any number of extractions can be made from them."""

    about: Measurements
    """The scans' labels and notes, with no values."""
    scans: Sequence[np.ndarray]
    """Time points × `regions`. Their lengths may differ."""
    regions: Sequence[str]
    used: np.ndarray
    """The positions of the regions that count."""
    confounds: Mapping[str, Sequence[np.ndarray]]
    """For each value of `confounds=`, each scan's time points × confounds."""

    def extract(
        self, extractor: "Extractor", denoising: Denoising, windows: int = 1
    ) -> Measurements:
        """A measurement per scan, or per window. What rests on an unusable region is NaN."""
        edges = Edges(self.regions, self.used, extractor.gives == "directed_edges")
        by_region = extractor.gives == "regions"
        space = Names(self.regions, kept=self.used) if by_region else edges
        check_values(self.about.source, len(self.scans) * windows * space.size)
        places = (self.used,) if by_region else edges.ends()
        values = np.full((len(self.scans), windows, space.size), np.nan)
        with serial_blas():
            for row, origin in enumerate(progress(self.about.where, "Extracting")):
                try:
                    pieces = self._pieces(row, extractor, denoising, windows)
                    for window, (piece, regions) in enumerate(pieces):
                        found = np.full((len(self.regions),) * len(places), np.nan)
                        found[np.ix_(*[regions] * len(places))] = extractor(piece)
                        values[row, window] = found[places]
                except InputError as error:
                    raise type(error)(f"{self.about.source}/{origin}: {error}") from error
        after = f", after removing {denoising}" if str(denoising) else ""
        data = self.about.noted(
            f"Took the {extractor.label} of the time series of {len(self.used):,} regions{after}."
        )
        data = _with_windows(data, windows) if windows > 1 else data
        return replace(data, values=values.reshape(len(data.items), -1), space=space)

    def _pieces(
        self, row: int, extractor: "Extractor", denoising: Denoising, windows: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each window of a cleaned scan, with the positions of the regions that vary in it."""
        scan = self.scans[row]
        regions = self.used[usable_regions(scan)[self.used]]
        if not len(regions):
            return
        if len(scan) // windows < FEWEST_POINTS:
            raise InputError(
                f"{count(len(scan), 'time point')} are too few for windows={windows}. "
                f"Each window needs {FEWEST_POINTS}."
            )
        series = scan[:, regions].astype(float)
        confounds = self.confounds[denoising.confounds][row] if denoising.confounds else scan[:, :0]
        least_spread = FLAT * series.std(axis=0)
        cleaned = extractor.clean(series, confounds, denoising)
        for piece in np.split(cleaned[: len(cleaned) // windows * windows], windows):
            if (varies := piece.std(axis=0) > least_spread).any():
                yield piece[:, varies], regions[varies]


def _with_windows(data: Measurements, windows: int) -> Measurements:
    """A scan's windows are runs of its session, or the repeats if an item has no other scan."""
    several_scans = len(set(data.items)) < len(data.items)
    numbers = np.tile(np.arange(1, windows + 1).astype(str).astype(object), len(data.items))
    cut = data.take(np.repeat(np.arange(len(data.items)), windows))
    cut = replace(cut, ids=None, origins=cut.where + ", window " + numbers).noted(
        f"Cut each scan into {windows} windows, dropping any remainder. Windows share their "
        "scan's state and artefacts, so "
        + (
            "only those of different sessions count as repeats."
            if several_scans
            else "this is within-scan reliability, not test-retest."
        )
    )
    if not several_scans:
        return replace(cut, sessions=numbers, runs=None)
    scans = data.where if data.sessions is None else data.sessions
    runs = numbers if cut.runs is None else cut.runs + ", window " + numbers
    return replace(cut, sessions=np.repeat(scans, windows), runs=runs)
