"""`retest plan`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retest.interfaces import Context, FileMatrix, InputError, Sampler
from retest.io import FILE_COLUMNS, read_costs, read_names, read_reruns, read_timings
from retest.options import choice, option
from retest.reproducibility import plan_pilot, plan_round
from retest.results import Record
from retest.tasks.predict import MatricesTask


@dataclass(frozen=True, kw_only=True)
class Plan(MatricesTask):
    """Say how far to run each subject, within a budget.

    With no results yet, plans a pilot. Given the results so far, plans the next round, until
    there is nothing more to run. `retest execute` and schedulers read plan.csv.
    """

    name = "plan"
    plots = "retest.results.plots.plan"
    usage = "[MATRIX...]"
    examples = (
        "retest plan subjects=subjects.txt out=pilot",
        "retest plan study/ ratio=0.3",
        "retest plan subjects=subjects.txt order=files.txt ratio=0.5 sampler=rfnu",
    )

    ratio: float = option(0.3, "The budget of all rounds together, as a share of a full run.")
    sampler: Sampler | None = choice(
        "sampler", None, "By default adaptive, in two rounds unless the pipeline is resumable."
    )
    costs: Path | None = option(
        None, "Table with the columns file and cost. By default as `execute` measured, else equal."
    )
    order: Path | None = option(None, "The files in creation order, to plan without a pilot.")
    resumable: bool | None = option(
        None, "The pipeline skips finished steps. By default as `execute` was told, else false."
    )
    pilots: int = option(5, "Subjects in the pilot, within half of the budget.")

    def run(self, context: Context) -> Record:
        if not (self.inputs or self.subjects):
            raise InputError("`retest plan` needs subjects=FILE, the results so far, or both.")
        if self.inputs and self.order:
            raise InputError("A matrix has its own order. Give order= to `retest diff` instead.")
        if self.order:
            files, subjects = tuple(read_names(self.order, FILE_COLUMNS)), self.subject_names()
            empty = np.full((len(files), len(subjects)), np.nan)
            known = FileMatrix.of(empty, files, tuple(subjects))
        elif self.inputs:
            known = self.known()
        else:
            subjects = self.subject_names()
            return plan_pilot(subjects, self.ratio, self.pilots, rng=self.seed).to_record()
        repeats, resumable = read_reruns(self.inputs, known.files)
        costs, seconds = read_timings(self.inputs, known.files) or (None, None)
        if self.costs:
            given = read_costs(self.costs, known.files)
            if costs is None or not np.allclose(given, costs):
                costs, seconds = given, None
        return plan_round(
            known,
            self.ratio,
            sampler=self.sampler,
            costs=costs,
            resumable=resumable if self.resumable is None else self.resumable,
            repeats=repeats,
            seconds=seconds,
            rng=self.seed,
        ).to_record()
