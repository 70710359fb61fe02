"""The result of `score`, and its words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from retest.inference.jackknife import Interval
from retest.interfaces import MOST_LISTED, Chain, Details, Distance, Statistic, Tester, Transform
from retest.results import features
from retest.results.maps import FeatureMaps
from retest.results.phrases import estimate_text, number_text, p_text
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import references
from retest.utils.text import count, listing

_FORM_PHRASES = {
    "held out": "With each item left out of the fit",
    "by item": "A few items hold most of the pairs. With items counting equally",
}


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
    """With `keep`: the features whose interval starts there or above. The index is the column."""
    categories: pd.DataFrame | None = field(default=None, repr=False)
    """How often each category meets each other in an item's repeats."""
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    data_notes: tuple[str, ...] = field(repr=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or left out."""
        return (*self.data_notes, *self._design_notes(), *self._feature_notes())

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
            self._summary(),
            figures,
            {name: table for name, table in tables.items() if table is not None},
            arrays,
            notes=(f"{self.statistic.title} is {self.definition}.", *self.notes),
            methods=self._methods(),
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

    @property
    def _discoveries(self) -> tuple[int, int] | None:
        return features.n_discoveries(self.maps, self.confidence_level) if self.maps else None

    def _feature_figures(self) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        if found := self._discoveries:
            figures["n_features_above_chance"] = found[0]
        if self.kept is not None:
            figures["n_kept"] = len(self.kept)
        if self.agreement is not None and self.n_features == 1:
            for row in self.agreement.drop_duplicates("figure").itertuples():
                figures |= {row.figure: row.value, f"{row.figure}_interval": [row.low, row.high]}
        return figures

    def _feature_sentences(self) -> list[str]:
        sentences, level = [], self.confidence_level
        if self.agreement is not None and self.n_features == 1 and self.statistic.per_feature:
            sentences.append(features.error_sentence(self.agreement, level))
        if found := self._discoveries:
            sentences.append(
                f"At a false discovery rate of {100 * (1 - level):.3g}%, {found[0]:,} of "
                f"{found[1]:,} features {'is' if found[0] == 1 else 'are'} above chance."
            )
        if self.maps and self.keep is not None:
            sentences.append(features.kept_sentence(self.maps, self.keep))
        return sentences

    def _feature_notes(self) -> list[str]:
        notes = []
        if self.keep is not None:
            notes.append(features.selection_note(self.keep, self.confidence_level))
        if self.has_agreement:
            transform = "" if self.transform.is_identity else self.transform.label
            notes.append(features.agreement_note(self.compared_sessions, transform))
        return notes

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

    def _sample(self) -> str:
        features = f", {count(self.n_features, 'feature')} each" if self.n_features else ""
        return f"{self.n_measurements:,} measurements of {self.n_items:,} items{features}"

    def _summary(self) -> str:
        title = self.statistic.title + (" within strata" if self.pooled else "")
        title += f", adjusted for {listing(self.covariates)}," if self.covariates else ""
        if self.reason:
            return f"{title} is undefined: {self.reason}."
        estimate = estimate_text(self.value, self.interval, self.confidence_level)
        text = f"{title} is {estimate}, from {self._sample()}."
        for name, (value, _) in self.other_forms.items():
            other = "undefined" if np.isnan(value) else number_text(value, self.interval)
            text += f" {_FORM_PHRASES[name]}, it is {other}."
        level = "chance" if np.isnan(self.chance) else f"the chance level of {self.chance:z.2g}"
        if not np.isnan(self.pvalue):
            above = self.pvalue <= round(1 - self.confidence_level, 12)
            verdict = "is above" if above else "cannot be shown to be above"
            subject = "The first value" if self.other_forms else "That"
            text += f" {subject} {verdict} {level} ({p_text(self.pvalue)})."
            null = self.null_distribution
            if (
                not above
                and null is not None
                and null.min() < null.max() <= self.tested_value + 1e-11
            ):
                text += " No permutation beat it: a smaller p needs more items or permutations."
        elif not np.isnan(self.chance):
            text += f" Chance is {self.chance:z.2g}."
        if self.pooled:
            text += (
                f" Pooled, where differences between strata pass for differences between items, "
                f"it is {number_text(self.pooled.value, self.pooled.interval)} "
                f"({p_text(self.pooled.pvalue)})."
            )
        if self.shift and self.shift.shown:
            text += self._shift_sentence(self.shift)
        sentences = [text, *self._feature_sentences(), self.details.warning, self.warning]
        return " ".join(filter(None, sentences))

    def _shift_sentence(self, shift: Shift) -> str:
        share = "under 1%" if shift.share < 0.01 else f"about {min(shift.share, 1):.0%}"
        text = (
            f" The sessions differ ({p_text(shift.pvalue)}): a shift that items share makes up "
            f"{share} of the change between repeats."
        )
        if np.isnan(shift.value_within_sessions):
            return text
        value = number_text(shift.value_within_sessions, self.interval)
        return f"{text} With rivals from the repeat's own session, the value is {value}."

    def _methods(self) -> str:
        text = f"Reliability was measured on {self._sample()}. "
        text += f"{self.statistic.title} is {self.definition}."
        if not self.transform.is_identity:
            text += f" The features were first transformed ({self.transform.label})."
        if self.covariates:
            text += (
                f" The linear effects of {listing(self.covariates)} were removed from each "
                "feature, with the residuals restored to independence (Theil's BLUS)."
            )
        if self.statistic.needs == "distances":
            text += f" The distance was {self.distance.label}."
        if self.pooled:
            text += (
                " Measurements were compared only within their stratum, and strata were weighted "
                "by their numbers of within-item pairs."
            )
        text += (
            f" The {100 * self.confidence_level:g}% interval is from the {self.interval_method}."
        )
        if self.other_forms:
            forms = " and ".join(self.other_forms)
            text += f" It was widened to hold the interval of the value {forms}."
        if self.tester:
            text += f" The p-value is from {self.test_method or f'the test {self.tester.label!r}'}."
        if self._discoveries:
            text += " Features' p-values were adjusted by Benjamini and Hochberg's method."
        return text

    def _design_notes(self) -> list[str]:
        if self.items is None:
            return []
        notes, sizes = [], self.items["n_measurements"]
        if len(once := self.items.loc[sizes == 1, "item"]):
            notes.append(f"{count(len(once), 'item')} had no repeat: {listing(once)}.")
        if (repeats := sizes[sizes > 1]).nunique() > 1:
            notes.append(
                f"Unbalanced: repeated items have {repeats.min()} to {repeats.max()} measurements."
            )
        if len(self.split_items):
            notes.append(
                "Repeats in different strata were not compared, which affects "
                f"{count(len(self.split_items), 'item')}: {listing(self.split_items)}."
            )
        if self.means_removed:
            notes.append(
                "Removing session means makes measurements of different sessions look alike, so a "
                "value that compares them is raised even on noise."
            )
        if self.measurements is None and not self.statistic.takes_categories:
            notes.append(
                "With this much data, only the statistic 'discriminability' looks for "
                "mislabelled or broken measurements."
            )
        if self.measurements is not None and (flagged := self.measurements["flag"] != "").any():
            notes.append(_flags_note(self.measurements[flagged]))
        return notes


def _flags_note(flagged: pd.DataFrame) -> str:
    named = [
        f"item '{row.item}' at {row.source} ({': '.join(filter(None, [row.flag, row.detail]))})"
        for row in flagged.sort_values("discriminability", kind="stable").head(5).itertuples()
    ]
    if len(flagged) > len(named):
        named.append("and more in the table of measurements")
    return f"Check {count(len(flagged), 'measurement')}, all kept: {'; '.join(named)}."
