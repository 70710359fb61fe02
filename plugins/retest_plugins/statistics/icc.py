"""The six intraclass correlations of Shrout and Fleiss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal
from warnings import catch_warnings

import numpy as np

from retest.interfaces import (
    ChosenRuns,
    Design,
    Details,
    Jackknife,
    NotApplicableError,
    OwnInterval,
    Prepared,
    PreparedStatistic,
    Statistic,
    cell_means,
    degrees_of_freedom,
)
from retest_plugins.statistics._anova import Anova, Squares
from retest_plugins.statistics._blocks import Blocks, LinearMean
from retest_plugins.statistics._icc_report import Report, complete_rows
from retest_plugins.statistics._icc_table import FeatureTable, form_name

MODELS = {1: "one-way random", 2: "two-way absolute-agreement", 3: "two-way consistency"}
_BATCH_CELLS = 2**21
_MOST_PERMUTED = 1000  # features; for more, and more than there are rows, a Gram matrix is cheaper


@dataclass(frozen=True)
class ICC(PreparedStatistic):
    """Intraclass correlation of each feature, summarised over the features.

    With mean squares B between items, W within items, C between sessions and E residual:
    `model` 1 is (B − W)/(B + (k − 1)W), 2 is (B − E)/(B + (k − 1)E + k(C − E)/n), and 3 is
    (B − E)/(B + (k − 1)E). `average` gives the reliability of the mean of k measurements.
    Model 1 uses every row, with k0 for k. Models 2 and 3 use the items that have every session.
    The default is model 2 if all items have the same sessions, and otherwise model 1. The mean of
    several features' ICCs is corrected for its small-sample bias. Where sessions hold runs, a
    measurement is one run, and `average` takes the mean of all runs of all sessions.
    """

    name = "icc"
    bounds = (-np.inf, 1.0)
    reference = (
        "Shrout and Fleiss (1979), Intraclass correlations: uses in assessing rater reliability, "
        "Psychological Bulletin 86:420"
    )
    needs = "features"
    undefined_when = "no feature varies, other than by session"
    scale_free = True
    per_feature = True

    model: int | None = None
    average: bool = False
    summary: Literal["mean", "median"] = "mean"

    def __post_init__(self) -> None:
        self.require(self.model is None or self.model in MODELS, "model", "1, 2 or 3")
        self.require(self.summary in ("mean", "median"), "summary", "'mean' or 'median'")

    @property
    def title(self) -> str:
        return form_name(self.model or "1 or 2", self.average)

    @property
    def definition(self) -> str:
        unit = "the mean of k measurements" if self.average else "a single measurement"
        kind = MODELS[self.model] if self.model else f"{MODELS[1]} or {MODELS[2]}"
        return f"the {kind} intraclass correlation of {unit}"

    @property
    def uses_sessions(self) -> bool:
        return self.model in (2, 3)

    def chance(self, design: Design) -> float:
        return np.nan if self.average else 0.0

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        return sizes - 1

    def within_sessions(self) -> Statistic | None:
        return self if self.model == 3 else None

    def planning_notes(self, value: float, width: float, confidence_level: float) -> list[str]:
        from scipy.special import ndtri

        z = ndtri((1 + confidence_level) / 2)
        n_items = np.ceil(4 * (z * (1 - value**2) / width) ** 2 + 1)
        return [
            f"Bonett's (2002) formula gives {n_items:,.0f} items × 2 for the F interval of one "
            "feature. That interval holds only for normal data, so retest plans for a wider one."
        ]

    def settle(self, data: np.ndarray, design: Design) -> tuple[Statistic, list[str]]:
        model = self.model or (2 if design.is_crossed else 1)
        kind = _Mean if self.summary == "mean" else _Summary
        is_summary = np.count_nonzero((data != data[0]).any(axis=0)) > 1
        return (kind if is_summary else ICC)(model, self.average, self.summary), []

    def select(self, design: Design) -> tuple[np.ndarray, str]:
        if not self.uses_sessions:
            return super().select(design)
        if design.sessions is None:
            raise NotApplicableError(
                f"{self.title} is a two-way form and needs session labels. Name the sessions, or "
                "use the one-way form, model=1."
            )
        return complete_rows(design), "lacking a session, which the two-way forms need"

    def prepare(self, data: np.ndarray, design: Design) -> Prepared:
        return _Features(self, data, design)

    def prepare_runs(self, data: np.ndarray, design: Design) -> Prepared:
        if self.average:
            return _SessionMeans(self, cell_means(data, design), design.by_session)
        return _SingleRuns(self, data, design)

    def summarise(self, values: np.ndarray) -> np.ndarray:
        """Over the last axis, leaving out features whose ICC is undefined."""
        with catch_warnings(action="ignore", category=RuntimeWarning):
            return (np.nanmean if self.summary == "mean" else np.nanmedian)(values, axis=-1)


@dataclass(frozen=True)
class _Summary(ICC):
    """Each feature's estimate is a little low. In a summary that bias stays, and the noise goes."""

    bias: ClassVar[Any] = "allowed for"

    @property
    def title(self) -> str:
        return f"{self.summary.capitalize()} {super().title}"

    @property
    def definition(self) -> str:
        text = f"the {self.summary} over features of {ICC(self.model).definition}"
        stepped = ", stepped up to the mean of k measurements" if self.average else ""
        return text + stepped


@dataclass(frozen=True)
class _Mean(_Summary):
    """Unlike a median, a mean is smooth enough for the jackknife to correct."""

    bias = "corrected"

    @property
    def definition(self) -> str:
        return f"{super().definition}, corrected for bias by the jackknife"


class _Features(Prepared):
    statistic: ICC
    averages: ClassVar[tuple[bool, ...]] = (False, True)

    def __init__(self, statistic: ICC, data: np.ndarray, design: Design) -> None:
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

    def _summaries(self, varied: Callable[[Anova], Squares]) -> np.ndarray:
        """The value for each row of the squares that `varied` gives for a block."""
        is_mean = self.statistic.summary == "mean"

        def work(anova: Anova) -> tuple[np.ndarray, Squares]:
            squares = varied(anova)
            values = squares.icc(self._model)
            if is_mean:
                defined = ~np.isnan(values)
                values = np.array([values.sum(axis=1, where=defined), defined.sum(axis=1)])
            return values, replace(squares, between=0.0, within=0.0, sessions=0.0)

        values, counts = zip(*self.blocks.map(work), strict=True)
        with np.errstate(invalid="ignore"):
            single = np.divide(*np.sum(values, axis=0)) if is_mean else _medians(values)
        return self._stepped(single, counts[0])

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
        return self._summaries(lambda anova: anova.without(self.design.items))

    def without_clusters(self) -> np.ndarray:
        return self._summaries(lambda anova: anova.without(self.design.units))

    def without_measurements(self) -> np.ndarray:
        if self._model > 1 or 1 in self.design.sizes:
            return super().without_measurements()
        return self._summaries(Anova.without_measurements)

    def interval(self, confidence_level: float) -> OwnInterval | None:
        if isinstance(self.statistic, _Summary) and self.statistic.summary == "median":
            return self._median_interval(confidence_level)
        defined = self.blocks.columns[~np.isnan(self.blocks.squares.icc(self._model))]
        if isinstance(self.statistic, _Summary) or len(defined) != 1:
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
        left = self.blocks.map(lambda anova: anova.without(self.design.units).icc(self._model))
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
        report = Report(self.statistic, self.blocks, confidence_level, feature_names, self.averages)
        return report.details()


class _SessionMeans(_Features):
    averages = (True,)


class _SingleRuns(_Features):
    """It is tested through the sessions' means, which have the same null and more power."""

    averages = (False,)

    @cached_property
    def _means(self) -> _Features:
        return _Features(self.statistic, cell_means(self.data, self._measured), self.design)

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
