"""Each feature's ICC, with its intervals and its test."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from retest.interfaces import group_sums, ratio_interval
from retest_plugins.statistics._anova import Anova, Squares

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_APART = 10


def form_name(model: int | str, average: bool) -> str:
    return f"ICC({model},{'k' if average else 1})"


class FeatureTable:
    """The jackknife has `df` degrees of freedom."""

    NO_INTERVAL = (
        "one needs several items, some repeats that disagree, and, where most values are tied, "
        f"at least {_FEWEST_APART} items that have another value"
    )

    def __init__(self, anova: Anova, df: float, confidence_level: float) -> None:
        self.anova, self.squares, self.df, self.level = anova, anova.squares, df, confidence_level

    @cached_property
    def _left_out(self) -> Squares:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.anova.without(self.anova.design.units)

    @cached_property
    def _too_tied(self) -> np.ndarray:
        """Features whose floor or ceiling holds half of the values, and that few items leave."""
        X, units = self.anova.given, self.anova.design.units
        found = np.zeros(X.shape[1], bool)
        for end in (X.min(axis=0), X.max(axis=0)):
            apart = end != X
            crowded = np.flatnonzero(2 * apart.sum(axis=0) <= len(X))
            n_apart = np.count_nonzero(group_sums(apart[:, crowded], units), axis=0)
            found[crowded[n_apart < _FEWEST_APART]] = True
        return found

    @cached_property
    def _agree_by_luck(self) -> np.ndarray:
        """Repeats that are all equal, on a scale so coarse that items tie too."""
        found = self.squares.within == 0
        means = np.sort(self.anova.means[:, found], axis=0)
        found[found] = (means[1:] == means[:-1]).any(axis=0)
        return found

    def interval(self, model: int) -> np.ndarray:
        """For a single measurement: the union of the F interval and the jackknife's."""
        left, value = self._left_out.icc(model), self.squares.icc(model)
        with np.errstate(invalid="ignore"):
            deviations = (left - left.mean(axis=0)) * np.sqrt((len(left) - 1) / len(left))
            low, high = ratio_interval(value, deviations, self.df, self.level)
        f_low, f_high = self.squares.f_interval(model, self.level)
        ends = np.array([np.minimum(low, f_low), np.maximum(high, f_high)])
        ends[:, self._too_tied | self._agree_by_luck | np.isnan(ends).any(axis=0)] = np.nan
        return ends

    def _test(self, model: int) -> dict[str, np.ndarray | float]:
        from scipy.special import fdtrc

        ratio, df1, df2 = self.squares.f_test(model)
        pvalues, design = fdtrc(df1, df2, ratio), self.anova.design
        if design.shared_sessions is not None and not design.is_crossed:
            # Items that were seen at other times would differ by a drift alone.
            pvalues = np.fmax(pvalues, self.anova.pvalues_given_sessions(design.shared_sessions))
        return {
            "F": ratio,
            "df1": df1,
            "df2": df2,
            "pvalue": np.where(self._too_tied, np.nan, pvalues),
        }

    def frames(self, model: int, names: np.ndarray) -> list["pd.DataFrame"]:
        """A row per feature: for a single measurement, and for the mean of k."""
        import pandas as pd

        squares, test = self.squares, self._test(model)
        single = np.array(
            [squares.icc(model), *self.interval(model), *squares.f_interval(model, self.level)]
        )
        return [
            pd.DataFrame(
                {
                    "feature": names,
                    "form": form_name(model, average),
                    "value": value,
                    "low": low,
                    "high": high,
                    **test,
                    "n_items": int(squares.items),
                    "F_low": f_low,
                    "F_high": f_high,
                }
            )
            for average, (value, low, high, f_low, f_high) in (
                (False, single),
                (True, squares.stepped_up(single)),
            )
        ]
