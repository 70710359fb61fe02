"""The six intraclass correlations of Shrout and Fleiss."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal
from warnings import catch_warnings

import numpy as np

from retest.interfaces import (
    Design,
    NotApplicableError,
    Prepared,
    PreparedStatistic,
    Statistic,
    cell_means,
)
from retest_plugins.statistics._icc_prepared import Features, SessionMeans, SingleRuns
from retest_plugins.statistics._icc_report import complete_rows
from retest_plugins.statistics._icc_table import form_name

MODELS = {1: "one-way random", 2: "two-way absolute-agreement", 3: "two-way consistency"}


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
    is_summary: ClassVar[bool] = False
    """Whether several features vary, as `settle` finds."""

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
    def accepts_disk(self) -> bool:  # type: ignore[override]
        """A median's jackknife keeps every feature's ICC without each item."""
        return self.summary == "mean"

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
        is_summary = np.count_nonzero(data.min(axis=0) < data.max(axis=0)) > 1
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
        return Features(self, data, design)

    def prepare_runs(self, data: np.ndarray, design: Design) -> Prepared:
        if self.average:
            return SessionMeans(self, cell_means(data, design), design.by_session)
        return SingleRuns(self, data, design)

    def summarise(self, values: np.ndarray) -> np.ndarray:
        """Over the last axis, leaving out features whose ICC is undefined."""
        with catch_warnings(action="ignore", category=RuntimeWarning):
            return (np.nanmean if self.summary == "mean" else np.nanmedian)(values, axis=-1)


@dataclass(frozen=True)
class _Summary(ICC):
    """Each feature's estimate is a little low. In a summary that bias stays, and the noise goes."""

    bias: ClassVar[Any] = "allowed for"
    is_summary = True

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
