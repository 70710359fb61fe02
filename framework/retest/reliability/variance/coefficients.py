"""Reliability coefficients and the standard error of measurement, with their intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.reliability.variance.terms import Model
from retest.reliability.variance.uncertainty import FEWEST_UNITS, Uncertainty
from retest.utils.text import listing

Columns = dict[str, np.ndarray]


def _with_ends(name: str, figures: np.ndarray) -> Columns:
    return dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Of each of several features, or of the whole measurement."""

    model: Model
    negligible: float
    """The share of the variance up to which a component is reported as 0."""
    uncertainty: Uncertainty
    scale: np.ndarray
    """The variance by which the values were divided."""
    has_interval: np.ndarray

    @property
    def components(self) -> np.ndarray:
        """Terms × features, in the values' own units."""
        return self._shares * self.scale

    @property
    def covariance(self) -> np.ndarray:
        """Of the whole measurement's components, in the order of their table."""
        return self.uncertainty.covariance[np.ix_(self._order, self._order)] * self.scale**2

    @property
    def _shares(self) -> np.ndarray:
        found = self.uncertainty.components
        return np.where(found > self.negligible, found, 0)

    @property
    def shared_levels(self) -> dict[str, int]:
        """The number of levels of each term without the item."""
        return {term.name: term.n_levels for term in self.model.terms if not term.has_item}

    def columns(self) -> Columns:
        """For one measurement, and for the mean of those that a typical item has."""
        single, mean = self.model.error_weights({}), self.model.error_weights(self.model.levels)
        errors = {
            "icc": single[1],
            "consistency": single[0],
            "generalizability": mean[0],
            "dependability": mean[1],
        }
        known: dict[bytes, np.ndarray] = {}
        found: Columns = {}
        for name, error in errors.items():
            found |= _with_ends(name, self._ratio(error[:, None], known))
        return found | _with_ends("sem", np.sqrt(self._total(single[1][:, None])))

    def tests(self) -> Columns:
        plain, guarded = self._where_claimed(self.uncertainty.pvalues(), np.ones(1))
        return {"pvalue": plain, "guarded_pvalue": guarded}

    def component_table(self) -> pd.DataFrame:
        variance, low, high = self._total(np.eye(len(self.model.terms)))
        share = variance / variance.sum()
        table = {"variance": variance, "low": low, "high": high, "share": share}
        frame = pd.DataFrame(table, pd.Index(self.model.names, name="component"))
        return frame.loc[self.model.names_in_order].reset_index()

    def error_weights(self, planned: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        self._require_levels(planned)
        relative, absolute = self.model.error_weights({**self.model.levels, **planned})
        return relative[self._order], absolute[self._order]

    @property
    def _order(self) -> list[int]:
        return [self.model.names.index(name) for name in self.model.names_in_order]

    def _require_levels(self, planned: Mapping[str, Any]) -> None:
        for name, given in planned.items():
            if name not in self.model.levels:
                raise InputError(f"'{name}' is not among the facets, {listing(self.model.levels)}.")
            numbers = np.ravel(given).tolist()
            if not (
                numbers and all(isinstance(n, int | float) and 1 <= n < np.inf for n in numbers)
            ):
                raise InputError(
                    f"The number of levels of '{name}' must be 1 or more, not {given}."
                )

    def decide(self, planned: Mapping[str, Any]) -> pd.DataFrame:
        """A row for each combination of the planned numbers of levels."""
        levels = self.model.levels
        self._require_levels(planned)
        choices = [np.ravel(planned.get(name, seen)).tolist() for name, seen in levels.items()]
        return self.of_designs([dict(zip(levels, row, strict=True)) for row in product(*choices)])

    def of_designs(self, designs: Sequence[Mapping[str, float]]) -> pd.DataFrame:
        relative, absolute = np.stack([self.model.error_weights(row) for row in designs], axis=-1)
        columns = {
            **_with_ends("generalizability", self._ratio(relative, {})),
            **_with_ends("dependability", self._ratio(absolute, {})),
            **_with_ends("sem", np.sqrt(self._total(absolute))),
        }
        return pd.DataFrame(designs).add_prefix("n_").assign(**columns)

    @np.errstate(all="ignore")
    def _ratio(self, error: np.ndarray, known: dict[bytes, np.ndarray]) -> np.ndarray:
        """The value and its ends. Errors that differ only by a factor share the work."""
        item, step = self._shares[self.model.n_shared], error[-1]
        if (key := (error / step).round(12).tobytes()) not in known:
            known[key] = self.uncertainty.ratio(error / step)
        ends = known[key] / (known[key] + step * (1 - known[key]))
        value = item / (item + np.sum(error * self._shares, axis=0))
        return self._about(value, self._where_claimed(ends, error))

    @np.errstate(all="ignore")
    def _total(self, weights: np.ndarray) -> np.ndarray:
        ends = self._where_claimed(self.uncertainty.total(weights), self._all_but_the_item)
        return self._about(np.sum(weights * self._shares, axis=0), ends) * self.scale

    @property
    def _all_but_the_item(self) -> np.ndarray:
        return self.model.error_weights({})[1][:, None]

    def _about(self, value: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return np.array([value, np.minimum(ends[0], value), np.maximum(ends[1], value)])

    def _where_claimed(self, figures: np.ndarray, error: np.ndarray) -> np.ndarray:
        """Repeats that never disagree say nothing of how rarely they do."""
        has_error = np.sum(error * self._shares, axis=0) > 0
        has_units = self.uncertainty.sampling.n_units >= FEWEST_UNITS
        return np.where(self.has_interval & has_error & has_units, figures, np.nan)
