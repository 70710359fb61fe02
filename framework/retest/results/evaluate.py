"""The results of `evaluate` and `evaluate_many`, and their words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from retest.interfaces import Component, Factorizer, FileMatrix, Sampler, is_binary
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import BARGHI, references
from retest.utils.text import count

BASELINES = ("file_majority", "dummy")
OUTCOMES = (
    "computed, same",
    "computed, differs",
    "true negative",
    "true positive",
    "false negative",
    "false positive",
    "no value",
)
"""The meaning of each number of an `outcome_map`."""

_SETTING = ["sampler", "factorizer", "ratio"]
_MEASURES = ["accuracy", "errors", "expected_errors", "sensitivity", "specificity"]
_MEASURES += ["varying_accuracy", "rmse"]
_MAP_SIDE = 500


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation(Result):
    """One sample and its prediction, measured on the cells not computed.

    A measure is NaN where there is no cell to take it on. Only `rmse` applies to sizes.
    """

    accuracy: float = np.nan
    errors: float = np.nan
    """The number of wrong cells in the whole filled matrix."""
    expected_errors: float = np.nan
    """The factorizer's own estimate of `errors`, made without the truth."""
    sensitivity: float = np.nan
    """The share of the cells that differ that are predicted to."""
    specificity: float = np.nan
    varying_accuracy: float = np.nan
    """Accuracy on the files that differ for some subjects and not for others."""
    rmse: float
    ratio: float
    mask: np.ndarray = field(repr=False)
    """The cells computed."""
    predicted: np.ndarray = field(repr=False)
    """The filled matrix, as `predict` returns it."""
    fallback: np.ndarray = field(repr=False)
    """The cells of files and subjects that had no value in the sample."""
    matrix: FileMatrix = field(repr=False)
    sampler: Sampler | None
    """None if the mask was given."""
    factorizer: Factorizer
    with_factorizer: Callable[[str], "Evaluation"] = field(repr=False)
    """Evaluates a rival on the same sample."""

    def row(self, repetition: int = 0) -> dict[str, Any]:
        """Its row of `Evaluations.runs`."""
        sampler = self.sampler.label if self.sampler else "given"
        setting = {"sampler": sampler, "factorizer": self.factorizer.label, "ratio": self.ratio}
        return setting | {"repetition": repetition} | {m: getattr(self, m) for m in _MEASURES}

    def to_record(self) -> Record:
        rivals = [self.with_factorizer(name) for name in BASELINES if name != self.factorizer.label]
        runs = pd.DataFrame([trial.row() for trial in (self, *rivals)])
        used = [self.sampler, self.factorizer] if self.sampler else [self.factorizer]
        return Evaluations(runs, self, used).to_record()


@dataclass(frozen=True, eq=False)
class Evaluations(Result):
    """Repeated evaluations of several settings, beside the baselines."""

    runs: pd.DataFrame
    """A row per sampler, ratio, repetition and factorizer, with every measure."""
    first: Evaluation
    """The first repetition of the first setting, which gives the headline."""
    components: Sequence[Component]

    def to_record(self) -> Record:
        first, truth = self.first, self.first.matrix.values
        binary, (n_files, n_subjects) = is_binary(truth), truth.shape
        headline = "accuracy" if binary else "rmse"
        means = summarise(self.runs, _SETTING)
        top = means.iloc[0]
        alike = means[means["sampler"] == top["sampler"]].set_index("factorizer")
        rivals = alike.loc[alike["ratio"] == top["ratio"], headline]
        repetitions = self.runs["repetition"].nunique()
        figures = {
            headline: top[headline],
            **top.drop(["sampler", "factorizer"]).to_dict(),
            **{f"{name}_{headline}": rivals[name] for name in BASELINES},
            "repetitions": repetitions,
            "n_files": n_files,
            "n_subjects": n_subjects,
        }
        printed = means[[*_SETTING, headline]].assign(sd=means[f"{headline}_sd"])
        if binary:
            printed = printed.join(means[["sensitivity", "specificity", "errors"]])
            cells = outcome_map(first)
        else:
            cells = np.where(first.mask, np.nan, first.predicted - truth)
        # Every k-th file and subject of a large matrix, which keeps the saved map small.
        down, across = ceil(n_files / _MAP_SIDE), ceil(n_subjects / _MAP_SIDE)
        curves = {}
        for label, rows in alike.groupby("factorizer", sort=False):
            points = rows.set_index("ratio")[headline].dropna().sort_index().items()
            curves[f"{headline}_by_percent_{label}"] = [(round(100 * x), y) for x, y in points]
        return Record(
            "evaluate",
            _summary(top, rivals, binary),
            figures,
            {"measures": printed, "means": means, "repetitions": self.runs},
            {"error_map": cells[::down, ::across], "map_steps": np.array([down, across])},
            curves,
            notes=self._notes(binary),
            methods=_methods(means, truth.shape, repetitions, binary),
            references=references(BARGHI, *self.components),
        )

    def _notes(self, binary: bool) -> list[str]:
        notes, empty = list(self.first.matrix.notes), np.isnan(self.first.matrix.values)
        if len(self.components) > 2 or self.runs["ratio"].nunique() > 1:
            notes.insert(0, "This is the first setting; the table has the others.")
        if empty.any():
            cells = count(empty.sum(), "cell")
            notes.append(f"Neither learnt from nor scored, for lack of a value: {cells}.")
        if guessed := np.sum(self.first.fallback & ~empty):
            notes.append(
                f"In the first sample, a mean stood in for {count(guessed, 'cell')} of files or "
                "subjects with nothing observed. Such cells are scored like the others."
            )
        if not binary:
            notes.append(
                "The values are not all 0 or 1, so they are read as sizes and scored by RMSE."
            )
        for used in self.components:
            if isinstance(used, Sampler) and not used.in_order:
                notes.append(
                    f"The sampler '{used.name}' skips files, so no real study can follow it."
                )
        return notes


def summarise(runs: pd.DataFrame, setting: list[str]) -> pd.DataFrame:
    """The mean of each measure over repetitions, and the spread of accuracy and RMSE."""
    groups = runs.drop(columns="repetition").groupby(setting, sort=False)
    means = groups.mean()
    for name in ("accuracy", "rmse"):
        means.insert(means.columns.get_loc(name) + 1, f"{name}_sd", groups[name].std())
    return means.reset_index()


def outcome_map(trial: Evaluation) -> np.ndarray:
    """Each cell's place in `OUTCOMES`, for a binary matrix."""
    truth, differs = trial.matrix.values, trial.predicted > 0.5
    pair = np.select([trial.mask, differs == truth], [0, 2], 4)  # computed, true or false
    return np.where(np.isnan(truth), OUTCOMES.index("no value"), pair + differs).astype(np.int8)


def _percent(share: float) -> str:
    """A percentage that does not round a few errors away."""
    return f"{min(share, 0.999) if share < 1 else 1:.1%}"


def _summary(top: pd.Series, rivals: pd.Series, binary: bool) -> str:
    if np.isnan(top["rmse"]):
        return f"At ratio {top['ratio']:g} every cell with a value is computed: none is predicted."
    text = f"With {100 * top['ratio']:.3g}% computed (sampler: {top['sampler']}), "
    text += top["factorizer"]
    if not binary:
        baselines = ", ".join(f"{name} {rivals[name]:.3g}" for name in BASELINES)
        return f"{text} predicts the other cells with an RMSE of {top['rmse']:.3g} ({baselines})."
    baselines = ", ".join(f"{name} {_percent(rivals[name])}" for name in BASELINES)
    text += f" gets {_percent(top['accuracy'])} of the other cells right ({baselines})."
    text += f" Wrong cells in the whole matrix: {round(top['errors'], 1):,.10g}"
    if not np.isnan(top["expected_errors"]):
        text += f"; the model expected {round(top['expected_errors'], 1):,.10g}"
    return f"{text}."


def _methods(means: pd.DataFrame, shape: tuple[int, ...], repetitions: int, binary: bool) -> str:
    samplers, models, ratios = (", ".join(map(str, means[key].unique())) for key in _SETTING)
    measures = "The root mean squared error was"
    if binary:
        measures = "A cell was predicted to differ when its predicted value exceeded 0.5. "
        measures += "Accuracy, sensitivity and specificity were"
    return (
        f"From a matrix of {count(shape[0], 'file')} × {count(shape[1], 'subject')}, part of the "
        f"cells was treated as computed (sampler: {samplers}; ratio: {ratios}) and the rest was "
        f"predicted (models: {models}). All models saw the same samples. {measures} taken on the "
        f"cells not computed, and averaged over {count(repetitions, 'sample')}."
    )
