"""What `score` is asked about single features, checked before the work and answered after it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from retest.data.spaces import FeatureSpace, Grid
from retest.interfaces import MOST_LISTED, Dataset, InputError, NotApplicableError, Statistic, dense
from retest.io.atlases import read_regions
from retest.io.maps import feature_maps
from retest.reliability.features.agreement import Figures, between_sessions, error_sizes
from retest.reliability.features.pairs import category_counts, first_two, session_pairs
from retest.reliability.features.regions import region_table
from retest.results.score import ScoreResult

_MOST_UNASKED = 1000  # features whose agreement is worked out by default
_MOST_CELLS_SCREENED = 20_000_000
_MOST_DRAWN = 5000


def wants_distances(data: Dataset, statistic: Statistic) -> bool:
    """Whether the checks on distances are worth it. Beside a whole brain's maps, they are not."""
    cells = np.prod(data.measurements.values.shape)
    return not statistic.per_feature or cells <= _MOST_CELLS_SCREENED


@dataclass(frozen=True, eq=False)
class FeatureRequest:
    statistic: Statistic
    regions: Mapping[str, np.ndarray]
    keep: float | None
    agreement: bool | None
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        data: Dataset,
        statistic: Statistic,
        atlas: Any,
        keep: float | None,
        agreement: bool | None,
    ) -> "FeatureRequest":
        if keep is not None and not (isinstance(keep, Real) and 0 <= keep < 1):
            raise InputError(f"keep= is the least reliability, from 0 to below 1, not {keep!r}.")
        if keep is not None and not statistic.per_feature:
            raise NotApplicableError(
                f"keep= needs a value for each feature, and '{statistic.name}' has one for all "
                "together. Use the statistic 'icc'."
            )
        if agreement and not _has_units(data):
            raise NotApplicableError(
                "agreement= needs numeric features, and the input holds distances, text or "
                "categories."
            )
        if atlas is not None and not _has_features(data):
            raise NotApplicableError(
                "atlas= needs features, and the input holds distances or text."
            )
        if atlas is None:
            return cls(statistic, {}, keep, agreement, ())
        regions, notes = read_regions(
            atlas, data.measurements.space, str(data.measurements.where[0])
        )
        return cls(statistic, regions, keep, agreement, tuple(notes))

    def answered(self, result: ScoreResult, data: Dataset) -> ScoreResult:
        about, level, maps = data.measurements, result.confidence_level, dict(result.details.maps)
        has_runs = data.design.runs is not None
        result = replace(result, data_notes=(*result.data_notes, *self.notes))
        if self.regions:
            table, notes = region_table(data, self.regions, self.statistic, level)
            result = replace(result, regions=table, data_notes=(*result.data_notes, *notes))
        # A fitted slope's error would pass for a bias, and no plot could show an item's own values.
        data = _retests(data.unadjusted or data)
        if about.levels:
            counts, sessions = category_counts(data.measurements)
            arrays = {"categories": list(about.levels.values()), "paired_sessions": sessions}
            result = _with_arrays(replace(result, categories=counts), arrays)
        if _has_units(data) and about.space.size == 1:
            result = _with_arrays(result, _pairs_to_draw(data))
        if self._wants_agreement(data):
            figures = _meaningful(_agreement(data, level), result)
            if about.space.size <= MOST_LISTED:
                names = about.space.names_of(np.arange(about.space.size))
                result = replace(result, agreement=_agreement_table(names, figures))
            if self.agreement:
                maps |= _agreement_maps(figures)
            compared = next(filter(None, figures), None)
            result = replace(result, has_agreement=True, compared_sessions=compared)
        is_paired = result.has_agreement or "paired_sessions" in result.arrays
        if is_paired and has_runs:
            note = "Agreement and its plots use the first run of each session."
            result = replace(result, data_notes=(*result.data_notes, note))
        if self.keep is not None:
            name = next(iter(maps))
            passes = maps[f"{name}_low"] >= self.keep
            maps["kept"], kept = passes, np.flatnonzero(passes)
            result = replace(
                result, keep=self.keep, kept=_kept_table(about.space, maps[name], kept)
            )
        return replace(result, maps=feature_maps(about.space, maps)) if maps else result

    def _wants_agreement(self, data: Dataset) -> bool:
        if self.agreement is not None:
            return self.agreement
        most = _MOST_UNASKED if self.statistic.per_feature else 1
        return _has_units(data) and data.measurements.space.size <= most


def _has_features(data: Dataset) -> bool:
    return data.measurements.values.ndim == 2 and not data.distance.takes_distances


def _has_units(data: Dataset) -> bool:
    return _has_features(data) and not data.measurements.levels


def _retests(data: Dataset) -> Dataset:
    """The first run of each session."""
    if data.design.runs is None:
        return data
    first = data.measurements.take(data.design.first_runs)
    return replace(data, measurements=first, design=data.design.by_session)


def _kept_table(space: FeatureSpace, values: np.ndarray, kept: np.ndarray) -> pd.DataFrame:
    """Its index picks the input's own columns, even if some were excluded or dropped."""
    names = space.names_of(kept)
    index = space.take(kept).kept if type(space) is Grid else names
    return pd.DataFrame({"feature": names, "value": values[kept]}, index)


def _with_arrays(result: ScoreResult, arrays: Mapping[str, Any]) -> ScoreResult:
    return replace(result, arrays={**result.arrays, **{k: np.array(v) for k, v in arrays.items()}})


def _pairs_to_draw(data: Dataset) -> dict[str, Any]:
    pairs = next(iter(session_pairs(data.measurements)), None) or first_two(data.measurements)
    step, values = len(pairs.first) // _MOST_DRAWN + 1, dense(data.features, "the plot")[:, 0]
    shown = values[pairs.first[::step]], values[pairs.second[::step]]
    return {"paired_values": shown, "paired_sessions": pairs.names}


def _agreement(data: Dataset, level: float) -> dict[Any, Figures]:
    """Under None, the figures of all repeats. Then those of two sessions, under their names."""
    pairs = [] if data.within_sessions else session_pairs(data.measurements)
    return {None: error_sizes(data, level)} | {
        pair.names: between_sessions(data, pair, level)
        for pair in (pairs if data.measurements.space.size == 1 else pairs[:1])
    }


def _meaningful(figures: dict[Any, Figures], result: ScoreResult) -> dict[Any, Figures]:
    """A transform moves the zero that a CV needs. Covariates would count towards concordance."""
    void = {"cv": not result.transform.is_identity, "concordance": bool(result.covariates)}
    return {
        sessions: {name: ends for name, ends in own.items() if not void.get(name)}
        for sessions, own in figures.items()
    }


def _agreement_table(names: np.ndarray, figures: dict[Any, Figures]) -> pd.DataFrame:
    keys = [(name, sessions) for sessions, own in figures.items() for name in own]
    ends = np.array([figures[sessions][name] for name, sessions in keys])
    value, low, high = ends.transpose(1, 2, 0).reshape(3, -1)
    labels = np.array([(name, *(sessions or ("", ""))) for name, sessions in keys], object)
    figure, first, second = np.tile(labels.T, len(names))
    columns = {"figure": figure, "value": value, "low": low, "high": high}
    sessions = {"first_session": first, "second_session": second}
    return pd.DataFrame({"feature": np.repeat(names, len(keys)), **columns, **sessions})


def _agreement_maps(figures: dict[Any, Figures]) -> dict[str, np.ndarray]:
    return {
        name + ending: values
        for own in list(figures.values())[:2]
        for name, ends in own.items()
        for ending, values in zip(("", "_low", "_high"), ends, strict=True)
    }
