"""Pipelines of built-in steps, on one folder or table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from retest.data.checks import checked
from retest.data.measurements import Measurements
from retest.data.time_series import TimeSeries
from retest.errors import InputError
from retest.interfaces import Denoising, Distance, Extractor
from retest.io.options import ReadOptions
from retest.io.reading import read_unextracted
from retest.io.request import Request
from retest.reliability.search.space import Outputs, Roster, Runner
from retest.utils.progress import progress


class ExtractingRunner(Runner):
    """Takes features from a scan only when a pipeline needs them, and once for all that do.

    With `n_ways` transforms and distances, a variant's extraction is its number // `n_ways`.
    """

    runs_users_code = False

    def __init__(
        self,
        path: Path,
        options: ReadOptions,
        distances: Sequence[Distance],
        n_ways: int,
        categories: bool,
        launch: Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]] = map,
    ) -> None:
        precomputed = any(distance.takes_distances for distance in distances)
        strings = any(distance.takes_text for distance in distances)
        self._read = read_unextracted(
            Request(path, options, (), (), precomputed, strings, categories)
        )
        self._options, self._n_ways, self._launch = options, n_ways, launch
        self._extractions = options.extractions() if self.has_series else []
        self._pieces: dict[int, list[Measurements | str]] = {}
        self._extracted: dict[int, set[str]] = {}
        self.stages = [stages for stages, _, _ in self._extractions] or [{}]
        """The options of each extraction."""
        self.roster = Roster.of(
            self._read.about if isinstance(self._read, TimeSeries) else self._read
        )

    @property
    def has_series(self) -> bool:
        return isinstance(self._read, TimeSeries)

    def run(self, variants: Sequence[int], items: Sequence[str]) -> None:
        if not isinstance(self._read, TimeSeries):
            return
        jobs = {}
        for at in sorted({variant // self._n_ways for variant in variants}):
            done = self._extracted.setdefault(at, set())
            if new := [item for item in items if item not in done]:
                scans = _scans_at(self._read, _rows_of(self._read.about, new))
                jobs[at] = _Extraction(scans, *self._extractions[at][1:], self._options.windows)
                done.update(new)
        found = self._launch(_Extraction.run, list(jobs.values()))
        for at, piece in zip(jobs, progress(found, "Extractions", len(jobs)), strict=True):
            self._pieces.setdefault(at, []).append(piece)

    def collect(self, variant: int, items: Sequence[str]) -> Outputs:
        if isinstance(self._read, Measurements):
            return self._read.take(_rows_of(self._read, items)), {}
        pieces = self._pieces[variant // self._n_ways]
        try:
            if faults := [piece for piece in pieces if isinstance(piece, str)]:
                raise InputError(faults[0])
            data = _joined([piece for piece in pieces if isinstance(piece, Measurements)])
            missing = self._options.missing.replace("stop", "drop_measurements")
            data = checked(data.take(_rows_of(data, items)), missing)
        except InputError as error:
            return None, dict.fromkeys(items, str(error).rstrip("."))
        lost = sorted(set(items) - set(data.items))
        return data, dict.fromkeys(lost, "its features have gaps")


@dataclass(frozen=True)
class _Extraction:
    scans: TimeSeries
    extractor: Extractor
    denoising: Denoising
    windows: int

    def run(self) -> Measurements | str:
        try:
            return self.scans.extract(self.extractor, self.denoising, self.windows)
        except InputError as error:
            return str(error)


def _rows_of(data: Measurements, items: Sequence[str]) -> np.ndarray:
    wanted = set(items)
    return np.flatnonzero([item in wanted for item in data.items])


def _scans_at(series: TimeSeries, rows: np.ndarray) -> TimeSeries:
    confounds = {glob: [own[row] for row in rows] for glob, own in series.confounds.items()}
    scans = [series.scans[row] for row in rows]
    return replace(series, about=series.about.take(rows), scans=scans, confounds=confounds)


def _joined(pieces: Sequence[Measurements]) -> Measurements:
    """Every array of a `Measurements` has an entry for each row."""
    columns: dict[str, Any] = {
        field.name: np.concatenate([getattr(piece, field.name) for piece in pieces])
        for field in fields(Measurements)
        if all(isinstance(getattr(piece, field.name), np.ndarray) for piece in pieces)
    }
    covariates = {
        name: np.concatenate([piece.covariates[name] for piece in pieces])
        for name in pieces[0].covariates
    }
    return replace(pieces[0], **columns, covariates=covariates)
