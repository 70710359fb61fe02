"""The result of `score`, and the record that is saved of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from retest.inference.jackknife import Interval
from retest.interfaces import MOST_LISTED, Chain, Details, Distance, Statistic, Tester, Transform
from retest.results import features
from retest.results import score_wording as wording
from retest.results.maps import FeatureMaps
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import references


@dataclass(frozen=True)
class Shift:
    """What all items' repeats have in common."""

    share: float
    """Of the squared distance between repeats."""
    pvalue: float
    shown: bool
    value_within_sessions: float


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreResult(Result):
    value: float
    interval: Interval
    """It also spans the intervals of the `other_forms`."""
    other_forms: Mapping[Any, tuple[float, Interval]] = field(repr=False)
    """The value and its interval 'held out' of a fit, and 'by item', where those apply."""
    tested_value: float = field(repr=False)
    """What permutations are compared with: as a rule, the value before any bias correction."""
    shift: Shift | None = field(default=None, repr=False)
    warning: str = field(default="", repr=False)
    standard_error: float = field(repr=False)
    chance: float
    pvalue: float
    """NaN unless `n_resamples` was given."""
    reason: str = field(repr=False)
    """Why the value is undefined, if it is."""
    n_items: int
    n_measurements: int
    n_singletons: int = field(repr=False)
    n_features: int | None = field(repr=False)
    statistic: Statistic
    """With its automatic parameters filled in."""
    distance: Distance = field(repr=False)
    covariates: tuple[str, ...] = field(default=(), repr=False)
    transform: Transform = field(default=Chain(), repr=False)
    tester: Tester | None = field(repr=False)
    confidence_level: float = field(repr=False)
    interval_method: str = field(repr=False)
    null_distribution: np.ndarray | None = field(repr=False)
    test_method: str = field(repr=False)
    scale: str = field(default="", repr=False)
    split_items: Any = field(default=(), repr=False)
    """The items that have measurements in several strata."""
    means_removed: bool = field(repr=False)
    source: str | None = field(repr=False)
    seed: int | None = field(default=None, repr=False)
    items: pd.DataFrame | None = field(default=None, repr=False)
    """Each item's own discriminability, and the value without that item."""
    measurements: pd.DataFrame | None = field(default=None, repr=False)
    """Each measurement's own discriminability, and a flag if it looks wrong."""
    strata: pd.DataFrame | None = field(default=None, repr=False)
    pooled: "ScoreResult | None" = field(default=None, repr=False)
    """The result that ignoring the strata would give."""
    details: Details = field(repr=False)
    """The statistic's own figures and tables, such as each feature's ICCs."""
    maps: FeatureMaps | None = field(default=None, repr=False)
    """Each feature's value, bounds and p-values: `maps["icc"]`, `maps.save(folder)`."""
    agreement: pd.DataFrame | None = field(default=None, repr=False)
    """Each feature's error in its own units: the SEM, bias, limits of agreement and more."""
    compared_sessions: tuple[str, str] | None = field(default=None, repr=False)
    has_agreement: bool = field(default=False, repr=False)
    regions: pd.DataFrame | None = field(default=None, repr=False)
    """With `atlas`: each region's ICC and discriminability."""
    keep: float | None = field(default=None, repr=False)
    kept: pd.DataFrame | None = field(default=None, repr=False)
    """With `keep`: the features whose interval starts there or above.
    The index picks X's columns."""
    categories: pd.DataFrame | None = field(default=None, repr=False)
    """How often each category meets each other in an item's repeats."""
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    data_notes: tuple[str, ...] = field(repr=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or left out."""
        return wording.notes(self)

    @property
    def definition(self) -> str:
        return self.statistic.definition

    @property
    def held_out(self) -> float | None:
        """If anything was fitted to the data: the value with each item left out of the fit."""
        return self.other_forms["held out"][0] if "held out" in self.other_forms else None

    def to_record(self) -> Record:
        rows = [self._row()]
        figures = {
            "value": self.value,
            "interval": list(self.interval),
            "pvalue": self.pvalue,
            "chance": self.chance,
            "standard_error": self.standard_error,
            "n_items": self.n_items,
            "n_measurements": self.n_measurements,
            "n_singletons": self.n_singletons,
            "n_features": self.n_features,
            "title": self.statistic.title,
            "scale": self._scale(),
            "definition": self.definition,
            **({"reason": self.reason} if self.reason else {}),
            **self.details.figures,
            **self._feature_figures(),
        }
        for name, (value, interval) in self.other_forms.items():
            key = name.replace(" ", "_")
            figures |= {key: value, f"{key}_interval": list(interval)}
            rows[0][key] = value
        if self.shift:
            figures |= {"shift_share": self.shift.share, "shift_pvalue": self.shift.pvalue}
            if not np.isnan(self.shift.value_within_sessions):
                figures["value_within_sessions"] = self.shift.value_within_sessions
        arrays = dict(self.arrays)
        if self.statistic.per_feature:
            arrays = {name: own for name, own in arrays.items() if not name.startswith("distance")}
            arrays["per_feature"] = np.array(True)
            if self.maps and self.n_features != 1:
                arrays |= features.plot_arrays(self.maps)
        if self.null_distribution is not None:
            arrays["null"] = self.null_distribution[:100_000]
            arrays["tested_value"] = np.array(self.tested_value)
        if self.pooled:
            rows = [
                {"compared": "within strata", **rows[0]},
                {"compared": "pooled", **self.pooled._row()},
            ]
            figures |= {"pooled_value": self.pooled.value, "pooled_pvalue": self.pooled.pvalue}
        tables = {
            "score": pd.DataFrame(rows),
            "strata": self.strata,
            "regions": self.regions,
            "categories": self.categories,
            "kept": self.kept if self._lists_kept else None,
            **self.details.tables,
            "agreement": self.agreement,
            "items": self.items,
            "measurements": self.measurements,
        }
        return Record(
            "score",
            wording.summary(self),
            figures,
            {name: table for name, table in tables.items() if table is not None},
            arrays,
            notes=(f"{self.statistic.title} is {self.definition}.", *self.notes),
            methods=wording.methods(self),
            references=references(
                self.statistic, self.distance, self.transform, self.tester or self.statistic
            ),
            files=self.maps.files if self.maps and self.n_features != 1 else {},
        )

    @property
    def _lists_kept(self) -> bool:
        """Many voxels are better given as a mask, which is among the maps."""
        if self.kept is None or self.maps is None:
            return False
        return self.maps.space.is_named or len(self.kept) <= MOST_LISTED

    def _feature_figures(self) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        if found := wording.discoveries(self):
            figures["n_features_above_chance"] = found[0]
        if self.kept is not None:
            figures["n_kept"] = len(self.kept)
        if self.agreement is not None and self.n_features == 1:
            for row in self.agreement.drop_duplicates("figure").itertuples():
                figures |= {row.figure: row.value, f"{row.figure}_interval": [row.low, row.high]}
        return figures

    def _scale(self) -> str:
        scale = self.scale
        if self.statistic.has_units:
            return f"{scale}, in the units of {self.source or 'X'} under {self.transform.label}"
        return f"{scale}, without session means" if self.means_removed else scale

    def _row(self) -> dict[str, Any]:
        return {
            "statistic": self.statistic.title,
            "value": self.value,
            "low": self.interval[0],
            "high": self.interval[1],
            "chance": self.chance,
            "pvalue": self.pvalue,
        }
