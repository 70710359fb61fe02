"""The ICC on one study: its value, and what permutations and the jackknife make of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar
from warnings import catch_warnings

import numpy as np

from retest.interfaces import (
    ChosenRuns,
    Design,
    Details,
    Jackknife,
    OwnInterval,
    Prepared,
    cell_means,
    degrees_of_freedom,
)
from retest_plugins.statistics._anova import Anova, Squares
from retest_plugins.statistics._blocks import Blocks, LinearMean
from retest_plugins.statistics._icc_report import Report
from retest_plugins.statistics._icc_table import FeatureTable

if TYPE_CHECKING:
    from retest_plugins.statistics.icc import ICC

_BATCH_CELLS = 2**21
_MOST_PERMUTED = 1000  # features; for more, and more than there are rows, a Gram matrix is cheaper


class Features(Prepared):
    statistic: "ICC"
    averages: ClassVar[tuple[bool, ...]] = (False, True)

    def __init__(self, statistic: "ICC", data: np.ndarray, design: Design) -> None:
        super().__init__(statistic, data, design.by_session)
        self._measured = design

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.data, self._measured)

    @property
    def _model(self) -> int:
        return self.statistic.model or 1

    def _stepped(self, single: np.ndarray, squares: Squares) -> np.ndarray:
        """Single ICCs are summarised first, since those of a mean have no lower bound."""
        return squares.stepped_up(single[..., None])[..., 0] if self.statistic.average else single

    def _summary(self, squares: Squares) -> np.ndarray:
        return self._stepped(self.statistic.summarise(squares.icc(self._model)), squares)

    def _terms(self, squares: Squares) -> tuple[np.ndarray, Squares]:
        """What one block adds to the value of each row of its squares, and their counts."""
        values = squares.icc(self._model)
        if self.statistic.summary == "mean":
            defined = ~np.isnan(values)
            values = np.array([values.sum(axis=1, where=defined), defined.sum(axis=1)])
        return values, replace(squares, between=0.0, within=0.0, sessions=0.0)

    def _terms_without_units(self, anova: Anova) -> tuple[np.ndarray, Squares]:
        return self._terms(anova.without_units)

    def _summaries(self, terms: Callable[[Anova], tuple[np.ndarray, Squares]]) -> np.ndarray:
        values, counts = zip(*self.blocks.map(terms), strict=True)
        if self.statistic.summary != "mean":
            return self._stepped(_medians(values), counts[0])
        with np.errstate(invalid="ignore"):
            return self._stepped(np.divide(*np.sum(values, axis=0)), counts[0])

    @cached_property
    def value(self) -> float:
        return float(self._summary(self.blocks.squares))

    @property
    def _is_wide(self) -> bool:
        return len(self.blocks.columns) > max(_MOST_PERMUTED, len(self.design))

    @cached_property
    def _linear(self) -> LinearMean:
        return LinearMean(self.blocks, self._model)

    @property
    def tested(self) -> float:
        if not self._is_wide:
            return self.value
        return float(self.permuted(np.arange(len(self.design))[None])[0])

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        if self._is_wide:
            return self._stepped(self._linear(orders), self.blocks.squares)
        anova, step = self.blocks.whole, max(1, _BATCH_CELLS // len(self.blocks.columns))
        batches = (orders[start : start + step] for start in range(0, len(orders), step))
        return np.concatenate([self._summary(anova.permuted(batch)) for batch in batches])

    def without_items(self) -> np.ndarray:
        if self.design.n_items == 2:
            return np.full(2, np.nan)
        if self.design.clusters is None:
            return self._summaries(self._terms_without_units)
        return self._summaries(lambda anova: self._terms(anova.without(self.design.items)))

    def without_clusters(self) -> np.ndarray:
        return self._summaries(self._terms_without_units)

    def without_measurements(self) -> np.ndarray:
        if self._model > 1 or 1 in self.design.sizes:
            return super().without_measurements()
        return self._summaries(lambda anova: self._terms(anova.without_measurements()))

    def interval(self, confidence_level: float) -> OwnInterval | None:
        if self.statistic.is_summary and self.statistic.summary == "median":
            return self._median_interval(confidence_level)
        defined = self.blocks.columns[~np.isnan(self.blocks.squares.icc(self._model))]
        if self.statistic.is_summary or len(defined) != 1:
            return None
        df = degrees_of_freedom(self.statistic, self.design)
        anova = Blocks(self.data[:, defined], self._measured).whole
        table = FeatureTable(anova, df, confidence_level)
        columns = table.columns(self._model)
        low, high = self._stepped(np.append(columns["low"], columns["high"]), table.squares)
        notes = (f"There is no interval: {FeatureTable.NO_INTERVAL}.",) if np.isnan(low) else ()
        method = "jackknife, widened to hold the interval from the F distribution"
        return OwnInterval((float(low), float(high)), method, notes)

    @cached_property
    def _median_pulls(self) -> tuple[np.ndarray, np.ndarray]:
        """Without each unit: the median ICC, and the mean change of the features' ICCs."""
        left = self.blocks.map(lambda anova: anova.without_units.icc(self._model))
        single = self.blocks.squares.icc(self._model)
        rows = (np.concatenate(row) for row in zip(*left, strict=True))
        with catch_warnings(action="ignore", category=RuntimeWarning):
            return _medians(left), np.array([np.nanmean(row - single) for row in rows])

    def _median_interval(self, level: float) -> OwnInterval | None:
        """A median's jackknife is rough. The features' mean shows their spread better, and their
        bias, which skew can double in a median."""
        design, squares = self.design, self.blocks.squares
        if design.units.max() < 2:
            return None
        (medians, pulls), median = self._median_pulls, float(np.nanmedian(squares.icc(self._model)))
        df, bounds = degrees_of_freedom(self.statistic, design), self.statistic.bounds
        rough = Jackknife(median, medians, "item", df, bounds)
        smooth = replace(
            rough, replicates=median + np.sqrt(np.pi / 2) * pulls, bias=2 * pulls.sum()
        )
        lows, highs = np.transpose([rough.interval(level), smooth.interval(level)])
        low, high = self._stepped(np.array([lows.min(), highs.max()]), squares)
        return OwnInterval((float(low), float(high)), "jackknife, widened to allow for bias")

    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        if self.statistic.summary == "mean":
            self.blocks.expect(self._terms_without_units)
        report = Report(self.statistic, self.blocks, confidence_level, feature_names, self.averages)
        return report.details()


class SessionMeans(Features):
    averages = (True,)


class SingleRuns(Features):
    """It is tested through the sessions' means, which have the same null and more power."""

    averages = (False,)

    @cached_property
    def _means(self) -> Features:
        return Features(self.statistic, cell_means(self.data, self._measured), self.design)

    @property
    def tested(self) -> float:
        return self._means.tested

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        return self._means.permuted(orders)

    def without_measurements(self) -> np.ndarray:
        chosen = ChosenRuns(self.statistic, self.data, self._measured)
        return self.value + chosen.without_measurements() - chosen.value


def _medians(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Of each row across blocks of columns, which are too large to join."""
    with catch_warnings(action="ignore", category=RuntimeWarning):
        if len(blocks) == 1:
            return np.nanmedian(blocks[0], axis=1)
        return np.array([np.nanmedian(np.concatenate(row)) for row in zip(*blocks, strict=True)])
