"""`retest demo`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from retest.interfaces import Context, FileMatrix, Task
from retest.reliability import score
from retest.reproducibility import evaluate_many, synthetic_matrix
from retest.results import Panel, Record, flatten

_SUBJECTS, _VISITS, _FEATURES = 40, 2, 12
_RATIOS = (0.3, 0.1, 0.2, 0.5, 0.7)  # the first is the headline


@dataclass(frozen=True, kw_only=True)
class Demo(Task):
    """Run both main jobs on simulated data, and save those data to try the other tasks on."""

    name = "demo"
    examples = ("retest demo",)
    takes = "none"

    def run(self, context: Context) -> Record:
        rng = np.random.default_rng(self.seed)
        table = _simulated_measurements(rng)
        features, subjects, visits = table.iloc[:, 2:], table["subject"], table["visit"]
        scored = score(features, subjects, sessions=visits, n_resamples=999, rng=rng).to_record()
        matrix = _simulated_matrix(rng)
        evaluated = evaluate_many(
            matrix, _RATIOS, samplers=["adaptive"], repetitions=3, rng=rng
        ).to_record()
        parts = (scored, evaluated)
        answers = pd.DataFrame(
            [
                ("How reliable are the measurements?", "discriminability", scored.number("value")),
                ("Can the other files be predicted?", "accuracy", evaluated.number("accuracy")),
            ],
            columns=["question", "figure", "value"],
        )
        return Record(
            task="demo",
            summary="All of these data are simulated.\n"
            f"Reliability: {scored.summary}\nReproducibility: {evaluated.summary}",
            figures={part.task: part.figures for part in parts},
            tables={"answers": answers, "measurements": table, "matrix": matrix.to_frame()}
            | {f"{part.task}_{name}": t for part in parts for name, t in part.tables.items()},
            arrays={f"{part.task}_{name}": a for part in parts for name, a in part.arrays.items()},
            curves=flatten({part.task: part.curves for part in parts}),
            notes=[
                "The simulated data are saved with the results. Next, try "
                "`retest rank measurements.csv transform=raw,zscore` or "
                "`retest evaluate matrix.csv sampler=adaptive` in that folder."
            ],
            methods=f"The data are simulated. {scored.methods} {evaluated.methods}",
            references=[*scored.references, *evaluated.references],
        )

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        from retest.results.plots import panels

        return [
            replace(panel, name=f"{task}_{panel.name}")
            for task in record.figures
            for panel in panels(_part(record, task))
        ]


def _simulated_measurements(rng: np.random.Generator) -> pd.DataFrame:
    """Features on different scales, so that the transform matters, though none dominates."""
    truth = np.repeat(rng.normal(size=(_SUBJECTS, _FEATURES)), _VISITS, axis=0)
    values = (truth + 0.7 * rng.normal(size=truth.shape)) * 1.2 ** np.arange(_FEATURES)
    table = pd.DataFrame(values.round(3), columns=[f"feature_{n + 1}" for n in range(_FEATURES)])
    table.insert(0, "visit", [f"ses-{row % _VISITS + 1}" for row in range(len(table))])
    table.insert(0, "subject", [f"sub-{row // _VISITS + 1:02}" for row in range(len(table))])
    return table


def _simulated_matrix(rng: np.random.Generator) -> FileMatrix:
    """Eight types of subject, whose differences show early and pass on to later files."""
    values = synthetic_matrix(8, (40, 60), blocks="interleaved", shuffle=True, rng=rng)
    files = tuple(f"step_{n + 1:02}.nii.gz" for n in range(values.shape[0]))
    return FileMatrix.of(values, files, tuple(f"sub-{n + 1:02}" for n in range(values.shape[1])))


def _part(record: Record, task: str) -> Record:
    def own(named: dict) -> dict:
        prefix = f"{task}_"
        return {k.removeprefix(prefix): v for k, v in named.items() if k.startswith(prefix)}

    return Record(task, "", record.figures[task], own({**record.tables}), own({**record.arrays}))
