"""`retest evaluate`."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from retest.interfaces import Context, Factorizer, InputError, Sampler, Task, listing
from retest.io import observed_file, read_costs, read_matrix
from retest.options import choice, option
from retest.reproducibility import evaluate, evaluate_many
from retest.results import Record


@dataclass(frozen=True, kw_only=True)
class Evaluate(Task):
    """Measure how well a finished file × subject matrix is predicted from a part of it.

    Hides all but a sample of the cells, predicts the rest, and scores the prediction beside two
    baselines. Several ratios, samplers or factorizers in one job are drawn together.
    """

    name = "evaluate"
    plots = "retest.results.plots.evaluate"
    usage = "MATRIX"
    shown = ("*dummy*", "*file_majority*")
    goals = {"accuracy": "maximize", "rmse": "minimize"}
    examples = (
        "retest evaluate matrix.csv ratio=0.1,0.3,0.5",
        "retest evaluate matrix.txt -m sampler=rfnu,adaptive factorizer=propagation,als",
    )

    ratio: tuple[float, ...] = option(
        (0.5,), "Share of the cells, or of their cost, that is computed.", many=True
    )
    sampler: tuple[Sampler, ...] = choice("sampler", "rfnu", "Chooses the cells.", many=True)
    factorizer: tuple[Factorizer, ...] = choice(
        "factorizer", "propagation", "Predicts the other cells.", many=True
    )
    repetitions: int = option(10, "Samples to average over.")
    costs: Path | None = option(None, "Table with the columns file and cost.")
    known: Path | None = option(
        None, "A partial matrix, whose cells are the sample: replaces sampler and ratio."
    )

    @classmethod
    def scale_options(cls, figure: str) -> tuple[str, ...]:
        return ("input",) if figure == "rmse" else ()

    def run(self, context: Context) -> Record:
        if self.known:
            return self._check_partial(self.known)
        matrix = read_matrix(self.inputs[0])
        record = evaluate_many(
            matrix,
            self.ratio,
            samplers=self.sampler,
            factorizers=self.factorizer,
            repetitions=self.repetitions,
            costs=read_costs(self.costs, matrix.files) if self.costs else None,
            rng=self.seed,
        ).to_record()
        if not self.costs:
            return record
        note = "The ratio is a share of the total cost of the files, not of the number of cells."
        return replace(record, notes=[*record.notes, note], methods=f"{record.methods} {note}")

    def _check_partial(self, path: Path) -> Record:
        if len(self.factorizer) > 1 or self.costs:
            raise InputError("known= takes one factorizer and no costs. Add -m to try several.")
        full, part = read_matrix(self.inputs[0]), read_matrix(observed_file(path))
        strangers = (set(part.files) - set(full.files)) | (set(part.subjects) - set(full.subjects))
        if strangers:
            raise InputError(
                f"{path} has files or subjects that {self.inputs[0]} lacks: "
                f"{listing(sorted(strangers))}. Give two matrices of the same study."
            )
        cells = pd.DataFrame(part.values, list(part.files), list(part.subjects))
        mask = cells.reindex(index=list(full.files), columns=list(full.subjects)).notna()
        return evaluate(full, mask=mask, factorizer=self.factorizer[0], rng=self.seed).to_record()
