"""Each feature's ICC, with its intervals and its test."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from retest.interfaces import Design, group_sums, ratio_interval
from retest_plugins.statistics._anova import Anova, Squares
from retest_plugins.statistics._blocks import Blocks

_FEWEST_APART = 10
Columns = dict[str, np.ndarray]


def form_name(model: int | str, average: bool) -> str:
    return f"ICC({model},{'k' if average else 1})"


def has_clusters(design: Design) -> bool:
    """Whether some items are related, which the F distribution does not allow for."""
    return bool(design.units.max() + 1 < design.n_items)


class FeatureTable:
    """The jackknife has `df` degrees of freedom."""

    NO_INTERVAL = (
        "one needs several items, some repeats that disagree, and, where most values are tied, "
        f"at least {_FEWEST_APART} items that have another value"
    )

    def __init__(self, anova: Anova, df: float, confidence_level: float) -> None:
        self.anova, self.squares, self.df, self.level = anova, anova.squares, df, confidence_level

    @cached_property
    def _too_tied(self) -> np.ndarray:
        """Features whose floor or ceiling holds half of the values, and that few items leave."""
        X, units = self.anova.given, self.anova.design.units
        found = np.zeros(X.shape[1], bool)
        for end in (X.min(axis=0), X.max(axis=0)):
            apart = end != X
            crowded = np.flatnonzero(2 * apart.sum(axis=0, dtype=np.int32) <= len(X))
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

    def columns(self, model: int, with_robust_test: bool = False) -> Columns:
        """For a single measurement. The interval spans the F interval and the jackknife's."""
        left, value = self.anova.without_units.icc(model), self.squares.icc(model)
        with np.errstate(divide="ignore", invalid="ignore"):
            deviations = np.subtract(left, left.mean(axis=0), out=left)
            deviations *= np.sqrt((len(left) - 1) / len(left))
            low, high = ratio_interval(value, deviations, self.df, self.level)
        f_low, f_high = self.squares.f_interval(model, self.level)
        ends = np.array([np.minimum(low, f_low), np.maximum(high, f_high)])
        ends[:, self._too_tied | self._agree_by_luck | np.isnan(ends).any(axis=0)] = np.nan
        ratio, pvalues = self._test(model) if model == 1 else self._two_way_test
        names = "value", "low", "high", "F", "pvalue", "F_low", "F_high"
        found = dict(zip(names, (value, *ends, ratio, pvalues, f_low, f_high), strict=True))
        # Far out, where a correction for many tests looks, skew and relatives mislead the F test.
        if (are_related := has_clusters(self.anova.design)) or with_robust_test:
            found["pvalue_robust"] = np.maximum(pvalues, self._jackknife_test(value, deviations))
            found["pvalue"] = found["pvalue_robust"] if are_related else pvalues
        return found

    def _jackknife_test(self, value: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        from scipy.special import stdtr

        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.sqrt(np.einsum("ij,ij->j", deviations, deviations))
            t = np.arctanh(value) * (1 - value**2) / error
        unanimous = np.where(value > 0, 0.5 ** (self.df + 1), 1)
        return np.where(np.abs(value) >= 1, unanimous, stdtr(self.df, -t))

    @cached_property
    def _two_way_test(self) -> tuple[np.ndarray, np.ndarray]:
        return self._test(2)

    def _test(self, model: int) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import fdtrc

        anova = self.anova.for_tests
        ratio, df1, df2 = anova.squares.f_test(model)
        pvalues, design = fdtrc(df1, df2, ratio), self.anova.design
        if design.shared_sessions is not None and not design.is_crossed:
            # Items that were seen at other times would differ by a drift alone.
            pvalues = np.fmax(pvalues, anova.pvalues_given_sessions(design.shared_sessions))
        return ratio, np.where(self._too_tied, np.nan, pvalues)


def feature_columns(
    blocks: Blocks, models: Sequence[int], mapped: int, df: float, level: float
) -> dict[int, Columns]:
    """For each model, `FeatureTable.columns` of every feature. Maps hold a robust test."""

    def work(anova: Anova) -> dict[int, Columns]:
        table = FeatureTable(anova, df, level)
        return {model: table.columns(model, model == mapped) for model in models}

    each = blocks.map(work)
    return {
        model: {
            name: blocks.everywhere(np.concatenate([own[model][name] for own in each]))
            for name in each[0][model]
        }
        for model in models
    }


def for_the_mean(columns: Columns, squares: Squares) -> Columns:
    """The same for the mean of k measurements."""
    stepped = "value", "low", "high", "F_low", "F_high"
    return columns | {name: squares.stepped_up(columns[name]) for name in stepped}


def form_columns(columns: Columns, squares: Squares, model: int, average: bool) -> Columns:
    """One form's share of the table of features."""
    _, df1, df2 = squares.f_test(model)
    own = for_the_mean(columns, squares) if average else columns
    cells = own | {"df1": df1, "df2": df2, "n_items": int(squares.items)}
    order = "value", "low", "high", "F", "df1", "df2", "pvalue", "n_items", "F_low", "F_high"
    return {name: np.broadcast_to(cells[name], len(own["value"])) for name in order}
