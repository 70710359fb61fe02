"""`retest predict`."""

from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from retest.data.file_matrix import FileMatrix
from retest.errors import InputError
from retest.interfaces import Factorizer
from retest.options import choice, option
from retest.results.record import Record
from retest.tasks.task import Context, Task


@dataclass(frozen=True, kw_only=True)
class MatricesTask(Task):
    """Starts from the results so far: matrices, or result folders that hold one."""

    takes = "all"

    subjects: Path | None = option(
        None, "All subjects: a name a line, a table, or a folder with a folder for each."
    )
    sizes: bool = option(False, "Fractions in a full matrix are measured sizes, not predictions.")

    def input_hashes(self) -> dict[str, str]:
        """Folders may hold terabytes of images, so only what is read from them is hashed."""
        from retest.io.matrices.plans import observed_file

        listed = self.subjects if self.subjects and not self.subjects.is_dir() else None
        read = replace(self, inputs=tuple(map(observed_file, self.inputs)), subjects=listed)
        hashes = Task.input_hashes(read)
        if self.subjects and not listed:
            hashes[str(self.subjects)] = sha256(repr(self.subject_names()).encode()).hexdigest()
        return hashes

    def subject_names(self) -> list[str]:
        from retest.io.matrices.plans import SUBJECT_COLUMNS, read_names

        return read_names(self.subjects, SUBJECT_COLUMNS) if self.subjects else []

    def known(self) -> FileMatrix:
        from retest.io.matrices.plans import read_observed
        from retest.reproducibility.predict.merging import merge_matrices

        matrices = [read_observed(path, self.sizes) for path in self.inputs]
        return merge_matrices(matrices, self.subject_names())


@dataclass(frozen=True, kw_only=True)
class Predict(MatricesTask):
    """Fill in the cells that were not computed, and give a verdict on each file.

    Takes the results of `execute` or `diff`, one or several. verdicts.csv says what was seen of
    each file, with a 95% range for the number of subjects that differ. In matrix.csv a predicted
    cell is the probability of a difference; sources.csv says which cells were observed.
    """

    usage = "MATRIX..."
    examples = ("retest predict study/", "retest predict pilot.csv round1.csv subjects=all.txt")

    factorizer: Factorizer = choice("factorizer", "propagation", "Predicts the empty cells.")

    def run(self, context: Context) -> Record:
        from retest.reproducibility.verdicts import predict_files

        if not self.inputs:
            raise InputError("`retest predict` needs a matrix, from `retest execute` or `diff`.")
        return predict_files(self.known(), factorizer=self.factorizer, rng=self.seed).to_record()


TASK = Predict
