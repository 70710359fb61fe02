"""`retest diff`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from retest.interfaces import Comparator, Context, InputError, Task
from retest.io import FILE_COLUMNS, read_names
from retest.options import choice, option
from retest.reproducibility.diff import Comparison, diff_trees
from retest.results import Record


@dataclass(frozen=True, kw_only=True)
class ComparingTask(Task):
    """The options that say what a difference is."""

    level: Literal["content", "bytes"] = option(
        "content", "'content' ignores compression, dates and the like; 'bytes' ignores nothing."
    )
    measure: Literal["binary", "fraction", "max_abs", "rmse"] = option(
        "binary", "What a cell holds: 0 or 1, or the size of the difference."
    )
    atol: float = option(0.0, "Numbers this close are the same.")
    rtol: float = option(0.0, "As atol, relative to the larger of the two numbers.")
    exclude: tuple[str, ...] = option((), "Files or folders to leave out, such as '*.log'.")
    comparator: tuple[Comparator, ...] = choice(
        "comparator", None, "Tried before the others, on the files that it takes.", many=True
    )

    @classmethod
    def scale_options(cls, figure: str) -> tuple[str, ...]:
        return ("measure",)

    def comparison(self) -> Comparison:
        return Comparison(
            self.level, self.measure, self.atol, self.rtol, self.comparator or (), self.exclude
        )


@dataclass(frozen=True, kw_only=True)
class Diff(ComparingTask):
    """Compare two output trees, each with a folder per subject.

    Writes the file × subject matrix, and says where each subject first diverges. The exit status
    is 0 if all is the same, 1 if files differ or are on one side only, 2 if one cannot be read.
    """

    name = "diff"
    plots = "retest.results.plots.diff"
    usage = "A B"
    examples = (
        "retest diff centos6/ centos7/",
        "retest diff old/ new/ atol=1e-5 measure=max_abs 'exclude=[*.log,tmp]'",
    )
    takes = "all"
    compares_trees = True

    order: Path | None = option(None, "The files in creation order, a name a line.")
    workers: int | None = option(None, "Processes to compare with; by default one per core.")

    def run(self, context: Context) -> Record:
        if len(self.inputs) != 2:
            raise InputError(f"`retest diff` needs two folders, not {len(self.inputs)}: A B.")
        order = read_names(self.order, FILE_COLUMNS) if self.order else None
        a, b = self.inputs
        return diff_trees(a, b, self.comparison(), order=order, workers=self.workers).to_record()
