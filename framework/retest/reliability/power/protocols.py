"""The reliability of an item's mean under a protocol: so many sessions and runs of some length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from retest.data.checks import checked, checked_design
from retest.data.design import effective_number
from retest.data.features import dense
from retest.data.measurements import Measurements
from retest.data.runs import ONE_SESSION
from retest.data.spaces import Grid
from retest.errors import InputError, NotApplicableError
from retest.interfaces import Transform, serial_blas
from retest.io.from_python import as_values
from retest.io.recordings import Recordings
from retest.reliability.power.lengthening import Lengthening, pieces_differ, unit_sums
from retest.reliability.power.pilot import FEWEST_ITEMS
from retest.reliability.variance import variance
from retest.results.variance import VarianceResult

_ENDS = ["generalizability", "generalizability_low", "generalizability_high"]
_NEXT_TO_NOTHING = 1e-12
_UNLIKE_PIECES = (
    "The quarters of a recording measure different things, as blocks of conditions would, so they "
    "cannot tell what another length would give. "
)
_MIXING = {
    "trials": "Keep one condition with where=, or shuffle the rows to plan for the same mixture.",
    "minutes": "Keep the time points of one condition, or plan without minutes.",
}


@dataclass(frozen=True, eq=False)
class Components:
    """What a pilot says about other protocols."""

    whole: VarianceResult
    notes: tuple[str, ...]
    shortened: dict[int, VarianceResult] = field(default_factory=dict)
    """By the number of pieces into which each recording was cut."""
    lengthening: Lengthening | None = None

    @property
    def has_runs(self) -> bool:
        return len(self.whole.levels) > 1

    @property
    def n_runs(self) -> int:
        return list(self.whole.levels.values())[1] if self.has_runs else 1

    def reliability(self, sessions: np.ndarray, runs: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The value, low and high end. `times` is a run's length over the pilot's."""
        noise, shorter, longer = np.ones((3, len(times))), times < 1, times > 1
        if self.lengthening:
            noise[:, longer] = self.lengthening.noise(times[longer])
        # Less noise is as good as more runs, or in a pilot without runs more sessions.
        levels = (sessions, runs / noise) if self.has_runs else (sessions / noise, runs)
        by_noise = _decided(self.whole, *map(np.ravel, np.broadcast_arrays(*levels)))
        # The low end goes with the most noise, and the high end with the least.
        found = by_noise.reshape(3, 3, -1)[range(3), range(3)]
        if shorter.any():
            # Between the lengths that were measured, error over signal is linear in 1/length.
            cuts = [_decided(f, sessions[shorter], runs[shorter]) for f in self.shortened.values()]
            inverse = 1 / np.maximum([found[:, shorter], *cuts], _NEXT_TO_NOTHING)
            pieces = [1, *self.shortened]
            weights = [np.interp(1 / times[shorter], pieces, row) for row in np.eye(len(pieces))]
            found[:, shorter] = (1 / np.einsum("kp,kep->ep", weights, inverse)).round(9)
        return found


def _decided(fit: VarianceResult, sessions: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """A shift that all items share shrinks no effect, so this is the generalizability."""
    designs = [dict(zip(fit.levels, row, strict=False)) for row in zip(sessions, runs, strict=True)]
    return fit.uncertainty.of_designs(designs)[_ENDS].fillna(0).to_numpy(copy=True).T


def components(
    data: Measurements,
    recordings: Recordings | None,
    most_pieces: int,
    change: Transform,
    covariates: Sequence[str],
    level: float,
) -> Components:
    """With `recordings`, also of their halves, quarters, and pieces as short as `most_pieces`."""
    if ONE_SESSION in data.notes:
        raise NotApplicableError(
            "Each item has one session. Its runs share that day's state, so they cannot tell how "
            "much of a measurement is the item's own. The pilot needs a second session."
        )
    if change.is_supervised:
        raise NotApplicableError(
            f"The transform '{change.label}' learns from the item labels, which flatters their "
            "variance. Fit it to other items, and give its output as the pilot."
        )
    design, data = checked_design(data), _transformed(data, change)
    if (n_repeated := np.count_nonzero(design.by_session.sizes > 1)) < FEWEST_ITEMS:
        raise NotApplicableError(
            f"A pilot needs {FEWEST_ITEMS} items with two sessions, and this has {n_repeated}."
        )
    fit = partial(variance, covariates=list(covariates), confidence_level=level)
    whole, scales, notes = fit(data), None, []
    variances = whole.components.sum(axis=1).to_numpy()
    # Features in different units: under a quarter of them would speak for all.
    if effective_number(variances) - 1 < (np.count_nonzero(variances) - 1) / 4:
        scales = np.sqrt(np.where(variances > 0, variances, 1))
        data = _scaled(data, scales)
        whole = fit(data)
        notes.append(
            "A few features held most of the variance, so each was scaled to a variance of 1."
        )
    if data.sessions is None:
        notes.append("The sessions are not named, so any shift between them counts as error.")
    if np.isnan(whole.coefficients.loc["generalizability", "low"]):
        raise NotApplicableError(
            "The pilot's reliability has no interval to plan on. That needs repeats that "
            "disagree, and enough unrelated items whose values are not tied."
        )
    applicable = [note for note in whole.notes if "facets=" not in note]  # A plan has no others.
    found = Components(whole, (*applicable, *notes))
    if recordings is None:
        return found

    sums_of = partial(unit_sums, design=design, by_session=found.has_runs)
    shortened, sums = {}, {1: sums_of(data)}
    for n_pieces in sorted({2, 4, max(most_pieces, 4)}):
        pieces = (_scaled(_transformed(p, change), scales) for p in recordings.pieces(n_pieces))
        together, mean = _side_by_side_and_mean(pieces)
        shortened[n_pieces], sums[n_pieces] = fit(together), sums_of(together) / n_pieces
        if n_pieces == 4 and pieces_differ(sums[4], sums_of(mean)):
            raise NotApplicableError(_UNLIKE_PIECES + _MIXING[recordings.unit])
    lengthening = Lengthening.of(np.array([sums[1], sums[2], sums[4]]), level)
    return replace(found, shortened=shortened, lengthening=lengthening)


def _transformed(data: Measurements, change: Transform) -> Measurements:
    if change.is_identity:
        return data
    if data.precomputed or data.levels is not None:
        raise InputError(f"The transform '{change.label}' needs numeric features.")
    with data.locating():
        changed = change.transformed(replace(data, values=data.values.astype(float)))
    changed = replace(changed, values=as_values(changed.values))
    return checked(changed, cure=f"It became so under the transform '{change.label}'.")


def _scaled(data: Measurements, scales: np.ndarray | None) -> Measurements:
    if scales is None:
        return data
    return replace(data, values=dense(data.values, "power") / scales)


def _side_by_side_and_mean(pieces: Iterable[Measurements]) -> tuple[Measurements, Measurements]:
    """Side by side, only products of rows count, so no more columns than rows are kept."""
    columns: list[np.ndarray] = []
    total, n_pieces = np.zeros(1), 0
    for piece in pieces:
        values = dense(piece.values, "power")
        total, n_pieces = total + values, n_pieces + 1
        columns.append(values - values.mean(axis=0))
        if sum(part.shape[1] for part in columns) > len(values):
            with serial_blas():
                sizes, vectors = np.linalg.eigh(sum(part @ part.T for part in columns))
            kept = sizes > _NEXT_TO_NOTHING * sizes[-1]
            columns = [vectors[:, kept] * np.sqrt(sizes[kept])]
    values = np.hstack(columns)
    together = replace(piece, values=values, space=Grid(values.shape[1:]))
    return together, replace(piece, values=total / n_pieces)
