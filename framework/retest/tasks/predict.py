"""`retest predict`."""

from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from retest.interfaces import Context, Factorizer, FileMatrix, InputError, Task
from retest.io import SUBJECT_COLUMNS, observed_file, read_names, read_observed
from retest.options import choice, option
from retest.reproducibility import merge_matrices
from retest.reproducibility.verdicts import predict_files
from retest.results import Record


@dataclass(frozen=True, kw_only=True)
class SubjectsTask(Task):
    """Takes the list of all subjects."""

    subjects: Path | None = option(
        None, "All subjects: a name a line, a table, or a folder with a folder for each."
    )

    def sources(self) -> dict[str, Path | str]:
        """Folders may hold terabytes of images, so only what is read from them is hashed."""
        found = Task.sources(replace(self, inputs=tuple(map(observed_file, self.inputs))))
        if self.subjects and self.subjects.is_dir():
            found[str(self.subjects)] = sha256(repr(self.subject_names()).encode()).hexdigest()
        return found

    def subject_names(self) -> list[str]:
        return read_names(self.subjects, SUBJECT_COLUMNS) if self.subjects else []


@dataclass(frozen=True, kw_only=True)
class MatricesTask(SubjectsTask):
    """Starts from the results so far: matrices, or result folders that hold one."""

    takes = "all"

    sizes: bool = option(False, "Fractions in a full matrix are measured sizes, not predictions.")

    def known(self) -> FileMatrix:
        matrices = [read_observed(path, self.sizes) for path in self.inputs]
        return merge_matrices(matrices, self.subject_names())


@dataclass(frozen=True, kw_only=True)
class Predict(MatricesTask):
    """Fill in the cells that were not computed, and give a verdict on each file.

    Takes the results of `execute` or `diff`, one or several. verdicts.csv says what was seen of
    each file, with a 95% range for the number of subjects that differ. In matrix.csv a predicted
    cell is the probability of a difference; sources.csv says which cells were observed.
    """

    name = "predict"
    plots = "retest.results.plots.predict"
    usage = "MATRIX..."
    examples = ("retest predict study/", "retest predict pilot.csv round1.csv subjects=all.txt")

    factorizer: Factorizer = choice("factorizer", "propagation", "Predicts the empty cells.")

    def run(self, context: Context) -> Record:
        if not self.inputs:
            raise InputError("`retest predict` needs a matrix, from `retest execute` or `diff`.")
        return predict_files(self.known(), factorizer=self.factorizer, rng=self.seed).to_record()
