"""The result of `variance`, and its words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from retest.inference.jackknife import Interval
from retest.results.features import plot_arrays
from retest.results.maps import FeatureMaps
from retest.results.phrases import estimate_text
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.text import count, listing

if TYPE_CHECKING:
    from retest.reliability.variance.coefficients import Coefficients

_COEFFICIENTS = ("icc", "consistency", "generalizability", "dependability", "sem")
_PLANNED = (1, 2, 3, 4, 5, 6, 8, 10)
_REFERENCES = (
    "Patterson and Thompson (1971), Recovery of inter-block information when block sizes are "
    "unequal, Biometrika 58:545",
    "Brennan (2001), Generalizability Theory, Springer",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class VarianceResult(Result):
    components: pd.DataFrame = field(repr=False)
    """A row per feature, and a column per variance component."""
    features: pd.DataFrame = field(repr=False)
    """A row per feature: the ICC with `low` and `high`, the other coefficients, and the test."""
    levels: Mapping[str, int]
    """How many levels of each facet a typical item has. 'repeat' counts rows that agree in all."""
    covariates: tuple[str, ...]
    n_items: int
    n_measurements: int
    n_clusters: int | None = field(repr=False)
    confidence_level: float = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    maps: FeatureMaps = field(repr=False)
    uncertainty: "Coefficients" = field(repr=False)
    """Its `covariance` is that of the components in `whole`."""

    @cached_property
    def whole(self) -> pd.DataFrame:
        """The components of the whole measurement, which are sums over the features."""
        return self.uncertainty.component_table()

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The `value`, `low` and `high` of each coefficient of the whole measurement."""
        found = self.uncertainty.columns()
        rows = [[found[name + end][0] for end in ("", "_low", "_high")] for name in _COEFFICIENTS]
        index = pd.Index(_COEFFICIENTS, name="coefficient")
        return pd.DataFrame(rows, index, ["value", "low", "high"])

    @property
    def value(self) -> float:
        """The ICC of the whole measurement."""
        return float(self.coefficients.loc["icc", "value"])

    @property
    def interval(self) -> Interval:
        return self._interval("icc")

    def decide(self, **levels: Any) -> pd.DataFrame:
        """The reliability of a mean over other numbers of levels: `decide(session=[1, 2], run=4)`.

        A row per combination, for the whole measurement. Facets left out stay as in `levels`.
        """
        return self.uncertainty.decide(levels)

    def error_weights(self, **levels: float) -> tuple[np.ndarray, np.ndarray]:
        """The weight of each row of `whole` in the relative and the absolute error of that mean."""
        return self.uncertainty.error_weights(levels)

    @cached_property
    def decision(self) -> pd.DataFrame:
        """Up to ten levels of each facet: in all combinations of two, or else one at a time."""
        choices = {name: sorted({*_PLANNED, seen}) for name, seen in self.levels.items()}
        rows = list(product(*choices.values()))
        if len(choices) > 2:
            seen = list(self.levels.values())
            rows = [row for row in rows if np.not_equal(row, seen).sum() <= 1]
        return self.uncertainty.of_designs([dict(zip(choices, row, strict=True)) for row in rows])

    def to_record(self) -> Record:
        figures: dict[str, Any] = {"value": self.value, "interval": list(self.interval)}
        for name in _COEFFICIENTS[1:]:
            figures[name] = float(self.coefficients.loc[name, "value"])
            figures[f"{name}_interval"] = list(self._interval(name))
        figures |= {
            "median_icc": float(self.features["icc"].median()),
            "n_items": self.n_items,
            "n_measurements": self.n_measurements,
            "n_features": len(self.features),
            "levels": dict(self.levels),
            "title": "ICC",
            "scale": "the ICC of one measurement, from variance components",
        }
        tables = {
            "variance": self.whole,
            "coefficients": self.coefficients.reset_index(),
            "decision": self.decision,
        }
        if (names := self.maps.space.listed_names) is not None:
            index = pd.Index(names, name="feature")
            tables["features"] = self.features.set_axis(index).reset_index()
            tables["components"] = self.components.set_axis(index).reset_index()
        return Record(
            "variance",
            self._summary(),
            figures,
            tables,
            self._arrays(),
            notes=(*self._definitions(), *self.notes),
            methods=self._methods(),
            references=_REFERENCES,
            files=self.maps.files,
        )

    def __str__(self) -> str:
        return self._summary()

    def _arrays(self) -> dict[str, np.ndarray]:
        """What the plots show of the features: the spread of each share, and the ICCs."""
        varying = self.components[self.components.sum(axis=1) > 0].to_numpy()
        if len(varying) < 2:
            return {}
        shares = varying / varying.sum(axis=1, keepdims=True)
        arrays = plot_arrays(self.maps)
        if "consistency" in self.maps.columns:
            # With few levels, the ICC's lower bound is high only where they agree by luck.
            own = {k: v for k, v in self.maps.columns.items() if k.startswith("consistency")}
            ranked = plot_arrays(replace(self.maps, columns=own))
            arrays |= {name: ranked[name] for name in ranked if name.startswith("extreme")}
            arrays["extremes_by_consistency"] = np.array(True)
        return arrays | {"share_quantiles": np.quantile(shares, [0.05, 0.25, 0.5, 0.75, 0.95], 0)}

    def _interval(self, name: str) -> Interval:
        return Interval(*self.coefficients.loc[name, ["low", "high"]].astype(float).tolist())

    def _text(self, name: str) -> str:
        value = float(self.coefficients.loc[name, "value"])
        if np.isnan(value):
            return "undefined"
        return estimate_text(value, self._interval(name), self.confidence_level)

    def _sample(self) -> str:
        return (
            f"{self.n_measurements:,} measurements of {self.n_items:,} items, "
            f"{count(len(self.features), 'feature')} each"
        )

    def _design(self) -> str:
        return " × ".join(f"{number} of '{name}'" for name, number in self.levels.items())

    def _summary(self) -> str:
        adjusted = f", adjusted for {listing(self.covariates)}," if self.covariates else ""
        sentences = [
            f"The ICC of one measurement{adjusted} is {self._text('icc')}, from {self._sample()}."
        ]
        shared = self.uncertainty.shared_levels
        if shared:
            sentences.append(
                f"Apart from shifts that all items share, it is {self._text('consistency')}."
            )
        errors = self.whole.iloc[1:]
        if len(errors) > 1 and errors["share"].max() >= 0.01:
            largest = errors.loc[errors["variance"].idxmax()]
            sentences.append(
                f"The largest error is '{largest['component']}', with {largest['share']:.0%} of "
                "the variance."
            )
        mean = f"The mean of {self._design()} has a generalizability of "
        sentences.append(f"{mean}{self._text('generalizability')}.")
        reach = self.coefficients["value"] - self.coefficients["low"]
        if shared and reach["icc"] > 1.25 * reach["consistency"]:
            name = min(shared, key=shared.__getitem__)
            sentences.append(
                f"The ICC's interval reaches so low because {shared[name]} levels of '{name}' say "
                "little about how far others could shift."
            )
        return " ".join(sentences)

    def _definitions(self) -> Sequence[str]:
        notes = [
            "The ICC is the item's share of all the variance: the correlation of two measurements "
            "that differ in every facet. Consistency leaves out the components without the item. "
            f"Dependability and generalizability are those two for the mean of {self._design()}. "
            "SEM is the standard deviation of one measurement's error."
        ]
        if len(self.features) > 1:
            median = self.features["icc"].median()
            notes.append(
                "The whole measurement's components are sums over the features, so features with "
                f"more variance count for more. The median feature has an ICC of {median:.2f}."
            )
        return notes

    def _methods(self) -> str:
        names = listing(self.covariates, None)
        fixed = f" The fixed effects were {names}." if self.covariates else ""
        units = f"{self.n_clusters:,} clusters" if self.n_clusters else "items"
        return (
            f"Variance components were estimated by REML from {self._sample()}, for "
            f"{listing(self.components.columns, None)}.{fixed} The "
            f"{100 * self.confidence_level:g}% intervals combine the chi-square limits of the mean "
            f"squares, and were widened to hold those of a one-step jackknife over {units}."
        )
