"""The six intraclass correlations of Shrout and Fleiss."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal
from warnings import catch_warnings

import numpy as np

from retest.interfaces import (
    Design,
    Details,
    NotApplicableError,
    Prepared,
    PreparedStatistic,
    count,
    listing,
)
from retest_plugins.statistics._anova import Anova, Squares

MODELS = {1: "one-way random", 2: "two-way absolute-agreement", 3: "two-way consistency"}
_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class ICC(PreparedStatistic):
    """Intraclass correlation of each feature, summarised over the features.

    With mean squares B between items, W within items, C between sessions and E residual:
    `model` 1 is (B − W)/(B + (k − 1)W), 2 is (B − E)/(B + (k − 1)E + k(C − E)/n), and 3 is
    (B − E)/(B + (k − 1)E). `average` gives the reliability of the mean of k measurements.
    Model 1 uses every row, with k0 for k. Models 2 and 3 use the items that have every session.
    """

    name: ClassVar[str] = "icc"
    reference: ClassVar[str] = (
        "Shrout and Fleiss (1979), Intraclass correlations: uses in assessing rater reliability, "
        "Psychological Bulletin 86:420"
    )
    needs: ClassVar[Any] = "features"
    undefined_when: ClassVar[str] = "no feature varies, other than by session"

    model: int = 1
    average: bool = False
    summary: Literal["mean", "median"] = "mean"

    def __post_init__(self) -> None:
        self.require(self.model in MODELS, "model", "1, 2 or 3")
        self.require(self.summary in ("mean", "median"), "summary", "'mean' or 'median'")

    @property
    def title(self) -> str:
        return _form(self.model, self.average)

    @property
    def definition(self) -> str:
        unit = "the mean of k measurements" if self.average else "a single measurement"
        return (
            f"the {MODELS[self.model]} intraclass correlation of {unit} "
            f"(for several features, their {self.summary})"
        )

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, 1.0

    @property
    def uses_sessions(self) -> bool:
        return self.model > 1

    def chance(self, design: Design) -> float:
        return np.nan if self.average else 0.0

    def select(self, design: Design) -> tuple[np.ndarray, str]:
        if self.model == 1:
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


def _form(model: int, average: bool) -> str:
    return f"ICC({model},{'k' if average else 1})"


def _complete(design: Design) -> np.ndarray:
    assert design.sessions is not None
    return design.sizes[design.items] > design.sessions.max()


class _Features(Prepared):
    statistic: ICC

    @cached_property
    def anova(self) -> Anova:
        return Anova(self.data, self.design)

    def _icc(self, squares: Squares) -> np.ndarray:
        return squares.icc(self.statistic.model, self.statistic.average)

    @cached_property
    def value(self) -> float:
        return float(self.statistic.summarise(self._icc(self.anova.squares)))

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        step = max(1, _BATCH_CELLS // self.data.shape[1])
        batches = (orders[start : start + step] for start in range(0, len(orders), step))
        iccs = (self._icc(self.anova.permuted(batch)) for batch in batches)
        return np.concatenate([self.statistic.summarise(each) for each in iccs])

    def without_items(self) -> np.ndarray:
        values = self.statistic.summarise(self._icc(self.anova.without_items()))
        return values if self.design.n_items > 2 else np.full(2, np.nan)

    def without_measurements(self) -> np.ndarray:
        if self.statistic.model > 1 or 1 in self.design.sizes:
            return super().without_measurements()
        return self.statistic.summarise(self._icc(self.anova.without_measurements()))

    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        import pandas as pd

        chosen, width = self.statistic, self.data.shape[1]
        names = np.arange(width).astype(str) if feature_names is None else feature_names
        by_model, notes = self._models()
        tables = [
            table
            for model, squares in by_model.items()
            for table in _feature_tables(squares, model, confidence_level, names)
        ]
        tables.sort(key=lambda table: table["form"].iloc[0].endswith("k)"))
        own = next(table for table in tables if table["form"].iloc[0] == chosen.title)
        undefined = names[own["value"].isna()]
        if len(undefined):
            notes.append(
                f"{chosen.title} is undefined for {count(len(undefined), 'constant feature')}, "
                f"left out of the {chosen.summary}: {listing(undefined)}."
            )
        features = pd.concat(tables, ignore_index=True)
        values = {t["form"].iloc[0]: float(chosen.summarise(t["value"].to_numpy())) for t in tables}
        notes.append(f"All forms: {', '.join(f'{form} = {v:.6f}' for form, v in values.items())}.")
        figures = {
            "forms": values,
            "k": float(self.anova.squares.k),
            "n_undefined_features": len(undefined),
        }
        if width - len(undefined) != 1:
            return Details(figures, {"features": features}, tuple(notes))
        row = own.dropna(subset="value").iloc[0]
        notes.append(f"F({row.df1:g}, {row.df2:g}) = {row.F:.6f}, p = {row.pvalue:.3g}.")
        balanced = len(self.design.members) == 1 and chosen.model != 2
        return Details(
            {**figures, "F": float(row.F), "F_pvalue": float(row.pvalue)},
            {"features": features},
            tuple(notes),
            (float(row.low), float(row.high)),
            f"{'' if balanced else 'approximate '}F distribution, which assumes normal data",
        )

    def _models(self) -> tuple[dict[int, Squares], list[str]]:
        """The sums of squares of each model that these data allow."""
        design, squares = self.design, self.anova.squares
        if self.anova.session_sums is not None:
            return dict.fromkeys(MODELS, squares), []
        rows = np.flatnonzero(_complete(design) if design.sessions is not None else [])
        if not (complete := design.take(rows)).scorable:
            return {1: squares}, []
        two_way = Anova(self.data[rows], complete).squares
        lacking = np.delete(design.item_names, design.items[rows])
        return {1: squares, 2: two_way, 3: two_way}, [
            f"The one-way forms use every row, with k0 = {squares.k:.6f}. The two-way forms use "
            f"{count(complete.n_items, 'item')}, and drop those lacking a session: "
            f"{listing(lacking)}."
        ]


def _feature_tables(squares: Squares, model: int, level: float, names: np.ndarray) -> list[Any]:
    """A row per feature, for a single measurement and for the mean of k."""
    import pandas as pd
    from scipy.special import fdtrc

    single = np.array([squares.icc(model), *squares.interval(model, level)])
    ratio, df1, df2 = squares.f_test(model)
    test = {"F": ratio, "df1": df1, "df2": df2, "pvalue": fdtrc(df1, df2, ratio)}
    return [
        pd.DataFrame(
            {
                "feature": names,
                "form": _form(model, average),
                **dict(zip(("value", "low", "high"), values, strict=True)),
                **test,
                "n_items": int(squares.items),
            }
        )
        for average, values in ((False, single), (True, squares.stepped_up(single)))
    ]
