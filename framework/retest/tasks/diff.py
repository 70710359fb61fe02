"""`retest diff`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from retest.interfaces import Comparator, Context, InputError, Task
from retest.io import FILE_COLUMNS, read_names
from retest.options import choice, option
from retest.reproducibility.diff import Comparison, Gate, diff_conditions, record_with_pairs
from retest.results import Record


@dataclass(frozen=True, kw_only=True)
class ContentTask(Task):
    """The options that say what the content of a tree is."""

    level: Literal["content", "bytes"] = option(
        "content", "'content' ignores compression, dates and the like; 'bytes' ignores nothing."
    )
    exclude: tuple[str, ...] = option((), "Files or folders to leave out, such as '*.log'.")
    comparator: tuple[Comparator, ...] = choice(
        "comparator", None, "Tried before the others, on the files that it takes.", many=True
    )
    rules: Path | None = option(
        None, "A YAML file: by file pattern, keys, lines and columns to ignore, and tolerances."
    )


@dataclass(frozen=True, kw_only=True)
class ComparingTask(ContentTask):
    """The options that say what a difference is."""

    measure: Literal["binary", "fraction", "max_abs", "rmse"] = option(
        "binary", "What a cell holds: 0 or 1, or the size of the difference."
    )
    atol: float = option(0.0, "Numbers this close are the same.")
    rtol: float = option(0.0, "As atol, relative to the larger of the two numbers.")

    @classmethod
    def scale_options(cls, figure: str) -> tuple[str, ...]:
        return ("measure",)

    def comparison(self) -> Comparison:
        return Comparison(
            self.level,
            self.measure,
            self.atol,
            self.rtol,
            self.comparator or (),
            self.exclude,
            self.rules,
        )


@dataclass(frozen=True, kw_only=True)
class Diff(ComparingTask):
    """What changed between output trees, where did it start, and does it matter?

    Takes two or more folders, files or snapshots. Lists the files, the largest difference first.
    The exit status is 0 if all is the same, 1 if files differ or are on one side only, and 2 if
    one cannot be read.
    """

    name = "diff"
    plots = "retest.results.plots.diff"
    usage = "A B [C ...]"
    examples = (
        "retest diff centos6/ centos7/",
        "retest diff old/ new/ control=old-again/ 'layout={step}/{subject}.*'",
        "retest diff baseline/ new/ fail_above=1e-6",
        "retest diff old/ new/ atol=1e-5 measure=max_abs 'exclude=[*.log,tmp]'",
    )
    takes = "all"
    compares_trees = True

    control: Path | None = option(None, "A second run of one condition, to tell noise from change.")
    layout: str | None = option(
        None, "Where subjects are, as in '{step}/{subject}.*', or 'plain'. By default, top folders."
    )
    fail_on: Literal["rounding", "noise", "changed"] = option(
        "rounding", "The least kind of difference that makes the exit status 1."
    )
    fail_above: float = option(0.0, "Numbers that moved by up to this size leave the status at 0.")
    complete: bool = option(
        False, "Make the exit status 1 if a subject lacks, on both sides, files that others have."
    )
    order: Path | None = option(None, "The files in creation order, a name a line.")
    workers: int | None = option(None, "Processes to compare with; by default one per core.")

    def sources(self) -> dict[str, Path | str]:
        return {name: path for name, path in super().sources().items() if path != self.control}

    def run(self, context: Context) -> Record:
        if self.control and context.folder.resolve().is_relative_to(self.control.resolve()):
            raise InputError(
                f"{context.folder} is inside {self.control}, which is being compared. Run from "
                "another folder, with out= outside the trees."
            )
        found = diff_conditions(
            self.inputs,
            self.comparison(),
            control=self.control,
            layout=self.layout,
            gate=Gate(self.fail_on, self.fail_above, self.complete),
            order=read_names(self.order, FILE_COLUMNS) if self.order else None,
            workers=self.workers,
        )
        return record_with_pairs(found)
