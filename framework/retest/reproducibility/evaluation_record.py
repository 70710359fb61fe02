"""What an evaluation says: its figures, tables, sentence and methods paragraph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from retest.interfaces import Component, is_binary
from retest.results.record import Record
from retest.utils.citations import BARGHI, references
from retest.utils.text import count

if TYPE_CHECKING:
    import pandas as pd

    from retest.reproducibility.predict.evaluation import Evaluation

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
_MAP_SIDE = 500


def summarise(runs: "pd.DataFrame", setting: list[str]) -> "pd.DataFrame":
    """The mean of each measure over repetitions, and the spread of accuracy and RMSE."""
    groups = runs.drop(columns="repetition").groupby(setting, sort=False)
    means = groups.mean()
    for name in ("accuracy", "rmse"):
        means.insert(means.columns.get_loc(name) + 1, f"{name}_sd", groups[name].std())
    return means.reset_index()


def outcome_map(trial: "Evaluation") -> np.ndarray:
    """Each cell's place in `OUTCOMES`, for a binary matrix."""
    truth = trial.matrix.values
    guess = trial.predicted > 0.5
    outcomes = np.where(trial.mask, guess, 2 + guess + 2 * (guess != truth))
    return np.where(np.isnan(truth), OUTCOMES.index("no value"), outcomes).astype(np.int8)


def evaluation_record(
    runs: "pd.DataFrame", first: "Evaluation", components: Sequence[Component | None]
) -> Record:
    """The record of some runs. The setting of `first` gives the headline."""
    truth = first.matrix.values
    binary = is_binary(truth)
    headline = "accuracy" if binary else "rmse"
    means = summarise(runs, _SETTING)
    top = means.iloc[0]
    alike = means[means["sampler"] == top["sampler"]].set_index("factorizer")
    rivals = alike.loc[alike["ratio"] == top["ratio"], headline]
    repetitions = runs["repetition"].nunique()
    figures = {
        headline: top[headline],
        **top.drop(["sampler", "factorizer"]).to_dict(),
        **{f"{name}_{headline}": rivals[name] for name in BASELINES},
        "repetitions": repetitions,
        "n_files": truth.shape[0],
        "n_subjects": truth.shape[1],
    }
    cells = outcome_map(first) if binary else np.where(first.mask, np.nan, first.predicted - truth)
    # Every k-th file and subject of a large matrix, which keeps the saved map small.
    steps = [-(-size // _MAP_SIDE) for size in truth.shape]
    used = [component for component in components if component]
    return Record(
        task="evaluate",
        summary=_summary(top, rivals, binary),
        figures=figures,
        tables={"measures": _printed(means, headline), "means": means, "repetitions": runs},
        arrays={"error_map": cells[:: steps[0], :: steps[1]], "map_steps": np.array(steps)},
        curves={
            f"{headline}_by_percent_{label}": [
                (round(100 * ratio), value)
                for ratio, value in sorted(zip(rows["ratio"], rows[headline], strict=True))
                if not np.isnan(value)
            ]
            for label, rows in alike.groupby("factorizer", sort=False)
        },
        notes=[*_others(means, used), *first.matrix.notes, *_notes(first, binary, used)],
        methods=_methods(means, truth.shape, repetitions, binary),
        references=references(BARGHI, *used),
    )


def _printed(means: "pd.DataFrame", headline: str) -> "pd.DataFrame":
    extra = ["sensitivity", "specificity", "errors"] if headline == "accuracy" else []
    columns = [*_SETTING, headline, f"{headline}_sd", *extra]
    return means[columns].rename(columns={f"{headline}_sd": "sd"})


def _percent(share: float) -> str:
    """A percentage that does not round a few errors away."""
    return f"{min(share, 0.999) if share < 1 else 1:.1%}"


def _summary(top: "pd.Series", rivals: "pd.Series", binary: bool) -> str:
    if np.isnan(top["rmse"]):
        return f"At ratio {top['ratio']:g} every cell with a value is computed: none is predicted."
    start = (
        f"With {100 * top['ratio']:.3g}% computed (sampler: {top['sampler']}), {top['factorizer']}"
    )
    if not binary:
        baselines = ", ".join(f"{name} {rivals[name]:.3g}" for name in BASELINES)
        return f"{start} predicts the other cells with an RMSE of {top['rmse']:.3g} ({baselines})."
    baselines = ", ".join(f"{name} {_percent(rivals[name])}" for name in BASELINES)
    expected = top["expected_errors"]
    return (
        f"{start} gets {_percent(top['accuracy'])} of the other cells right ({baselines}). "
        f"Wrong cells in the whole matrix: {round(top['errors'], 1):,.10g}"
        + ("." if np.isnan(expected) else f"; the model expected {round(expected, 1):,.10g}.")
    )


def _others(means: "pd.DataFrame", used: list[Component]) -> list[str]:
    several = len(used) > 2 or means["ratio"].nunique() > 1
    return ["This is the first setting; the table has the others."] if several else []


def _notes(first: "Evaluation", binary: bool, used: list[Component]) -> list[str]:
    notes = []
    empty = np.isnan(first.matrix.values)
    if empty.any():
        notes.append(
            f"Neither learnt from nor scored, for lack of a value: {count(empty.sum(), 'cell')}."
        )
    if guessed := (first.fallback & ~empty).sum():
        notes.append(
            f"In the first sample, a mean stood in for {count(guessed, 'cell')} of files or "
            "subjects with nothing observed. Such cells are scored like the others."
        )
    if not binary:
        notes.append("The values are not all 0 or 1, so they are read as sizes and scored by RMSE.")
    notes += [
        f"The sampler '{component.name}' skips files, so no real study can follow it."
        for component in used
        if not getattr(component, "in_order", True)
    ]
    return notes


def _methods(means: "pd.DataFrame", shape: tuple[int, ...], repetitions: int, binary: bool) -> str:
    def listed(column: str) -> str:
        return ", ".join(map(str, means[column].unique()))

    return (
        f"From a matrix of {count(shape[0], 'file')} × {count(shape[1], 'subject')}, part of the "
        f"cells was treated as computed (sampler: {listed('sampler')}; ratio: {listed('ratio')}) "
        f"and the rest was predicted (models: {listed('factorizer')}). All models saw the same "
        "samples. "
        + (
            "A cell was predicted to differ when its predicted value exceeded 0.5. Accuracy, "
            "sensitivity and specificity were"
            if binary
            else "The root mean squared error was"
        )
        + f" taken on the cells not computed, and averaged over {count(repetitions, 'sample')}."
    )
