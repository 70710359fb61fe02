"""The six intraclass correlations of Shrout and Fleiss."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal
from warnings import catch_warnings

import numpy as np

from retest.interfaces import (
    Design,
    Details,
    Jackknife,
    NotApplicableError,
    OwnInterval,
    Prepared,
    PreparedStatistic,
    Statistic,
    count,
    degrees_of_freedom,
    listing,
)
from retest_plugins.statistics._anova import Anova, Squares
from retest_plugins.statistics._icc_table import FeatureTable, form_name

MODELS = {1: "one-way random", 2: "two-way absolute-agreement", 3: "two-way consistency"}
_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class ICC(PreparedStatistic):
    """Intraclass correlation of each feature, summarised over the features.

    With mean squares B between items, W within items, C between sessions and E residual:
    `model` 1 is (B − W)/(B + (k − 1)W), 2 is (B − E)/(B + (k − 1)E + k(C − E)/n), and 3 is
    (B − E)/(B + (k − 1)E). `average` gives the reliability of the mean of k measurements.
    Model 1 uses every row, with k0 for k. Models 2 and 3 use the items that have every session.
    The default is model 2 if all items have the same sessions, and otherwise model 1. The mean of
    several features' ICCs is corrected for its small-sample bias.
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
        return _complete(design), "lacking a session, which the two-way forms need"

    def prepare(self, data: np.ndarray, design: Design) -> Prepared:
        return _Features(self, data, design)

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


def _complete(design: Design) -> np.ndarray:
    assert design.sessions is not None
    return design.sizes[design.items] > design.sessions.max()


class _Features(Prepared):
    statistic: ICC

    @cached_property
    def anova(self) -> Anova:
        return Anova(self.data, self.design)

    @property
    def _model(self) -> int:
        return self.statistic.model or 1

    def _summary(self, squares: Squares) -> np.ndarray:
        """Single ICCs are summarised first, since those of a mean have no lower bound."""
        single = self.statistic.summarise(squares.icc(self._model))
        if not self.statistic.average:
            return single
        return squares.stepped_up(single[..., None])[..., 0]

    @cached_property
    def value(self) -> float:
        return float(self._summary(self.anova.squares))

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        step = max(1, _BATCH_CELLS // self.data.shape[1])
        batches = (orders[start : start + step] for start in range(0, len(orders), step))
        return np.concatenate([self._summary(self.anova.permuted(batch)) for batch in batches])

    def without_items(self) -> np.ndarray:
        if self.design.n_items == 2:
            return np.full(2, np.nan)
        return self._summary(self.anova.without(self.design.items))

    def without_clusters(self) -> np.ndarray:
        return self._summary(self.anova.without(self.design.units))

    def without_measurements(self) -> np.ndarray:
        if self._model > 1 or 1 in self.design.sizes:
            return super().without_measurements()
        return self._summary(self.anova.without_measurements())

    def _table(self, anova: Anova, level: float) -> FeatureTable:
        return FeatureTable(anova, degrees_of_freedom(self.statistic, anova.design), level)

    def interval(self, confidence_level: float) -> OwnInterval | None:
        if isinstance(self.statistic, _Summary) and self.statistic.summary == "median":
            return self._median_interval(confidence_level)
        defined = np.flatnonzero(~np.isnan(self.anova.squares.icc(self._model)))
        if isinstance(self.statistic, _Summary) or len(defined) != 1:
            return None
        table = self._table(Anova(self.data[:, defined], self.design), confidence_level)
        ends = table.interval(self._model)[:, 0]
        low, high = table.squares.stepped_up(ends) if self.statistic.average else ends
        notes = (f"There is no interval: {FeatureTable.NO_INTERVAL}.",) if np.isnan(low) else ()
        method = "jackknife, widened to hold the interval from the F distribution"
        return OwnInterval((float(low), float(high)), method, notes)

    def _median_interval(self, level: float) -> OwnInterval | None:
        """A median's jackknife is rough. The features' mean shows their spread better, and their
        bias, which skew can double in a median."""
        design, squares = self.design, self.anova.squares
        if design.units.max() < 2:
            return None
        single, left = squares.icc(self._model), self.anova.without(design.units).icc(self._model)
        pulls, median = np.nanmean(left - single, axis=1), float(np.nanmedian(single))
        df, bounds = degrees_of_freedom(self.statistic, design), self.statistic.bounds
        rough = Jackknife(median, np.nanmedian(left, axis=1), "item", df, bounds)
        smooth = replace(
            rough, replicates=median + np.sqrt(np.pi / 2) * pulls, bias=2 * pulls.sum()
        )
        lows, highs = np.transpose([rough.interval(level), smooth.interval(level)])
        ends = np.array([lows.min(), highs.max()])
        low, high = squares.stepped_up(ends) if self.statistic.average else ends
        return OwnInterval((float(low), float(high)), "jackknife, widened to allow for bias")

    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        import pandas as pd

        chosen, width = self.statistic, self.data.shape[1]
        names = np.arange(width).astype(str) if feature_names is None else feature_names
        tables, notes = self._tables(confidence_level)
        frames, values = {}, {}
        by_model = {model: table.frames(model, names) for model, table in tables.items()}
        for average in (False, True):
            for model, table in tables.items():
                form = form_name(model, average)
                frames[form] = by_model[model][average]
                summary = chosen.summarise(table.squares.icc(model))
                values[form] = float(table.squares.stepped_up(summary) if average else summary)
        form = form_name(self._model, chosen.average)
        own = frames[form].dropna(subset="value")
        if len(undefined := names[frames[form]["value"].isna()]):
            notes.append(
                f"{form} is undefined for {count(len(undefined), 'constant feature')}, "
                f"left out of the {chosen.summary}: {listing(undefined)}."
            )
        figures: dict[str, Any] = {
            "forms": values,
            "k": float(self.anova.squares.k),
            "n_undefined_features": len(undefined),
        }
        listed = ", ".join(f"{form} = {value:.6f}" for form, value in values.items())
        if len(own) == 1:
            row = own.iloc[0]
            figures |= {"F": row.F, "F_pvalue": row.pvalue, "F_interval": [row.F_low, row.F_high]}
            notes += [
                f"All forms: {listed}.",
                f"F({row.df1:g}, {row.df2:g}) = {row.F:.6f}, p = {row.pvalue:.3g}. The F interval, "
                f"which holds only for normal data, is {row.F_low:.6f} to {row.F_high:.6f}.",
            ]
        else:
            figures[f"plain_{chosen.summary}"] = self.value
            notes.append(f"The plain {chosen.summary} of each form, with its bias: {listed}.")
            if lacking := int(own["low"].isna().sum()):
                notes.append(
                    f"There is no interval for {count(lacking, 'feature')}: "
                    f"{FeatureTable.NO_INTERVAL}."
                )
        agreement, warning = values.get(form_name(2, chosen.average), np.nan), ""
        if self._model == 1 and agreement > values[form] + 0.05:
            warning = (
                f"{form} takes a shift between sessions for noise. On the "
                f"{tables[2].squares.items:,.0f} items that have every session, "
                f"{form_name(2, chosen.average)} is {agreement:.2f}."
            )
        features = pd.concat(frames.values(), ignore_index=True)
        return Details(figures, {"features": features}, tuple(notes), warning)

    def _tables(self, level: float) -> tuple[dict[int, FeatureTable], list[str]]:
        """One for each model that these data allow."""
        design, one_way = self.design, self._table(self.anova, level)
        if design.is_crossed:
            return dict.fromkeys(MODELS, one_way), []
        rows = np.flatnonzero(_complete(design) if design.sessions is not None else [])
        if not (complete := design.take(rows)).scorable:
            return {1: one_way}, []
        two_way = self._table(Anova(self.data[rows], complete), level)
        lacking = np.delete(design.item_names, design.items[rows])
        return {1: one_way, 2: two_way, 3: two_way}, [
            f"The one-way forms use every row, with k0 = {one_way.squares.k:.6f}. The two-way "
            f"forms use {count(complete.n_items, 'item')}, and drop those lacking a session: "
            f"{listing(lacking)}."
        ]
