"""`retest snapshot`."""

from dataclasses import dataclass

from retest.interfaces import Context, InputError
from retest.options import option
from retest.reproducibility.diff import Comparison, snapshot_tree
from retest.results import Record
from retest.tasks.diff import ContentTask


@dataclass(frozen=True, kw_only=True)
class Snapshot(ContentTask):
    """Save a small manifest of a tree, which `retest diff` takes as either side.

    Use it as a baseline in CI, or to compare two machines without copying the data. The exit
    status is 2 if a file cannot be read.
    """

    name = "snapshot"
    usage = "TREE"
    examples = ("retest snapshot outputs/ out=baseline", "retest diff baseline outputs/")
    takes = "all"
    compares_trees = True

    workers: int | None = option(None, "Processes to read with; by default one per core.")

    def run(self, context: Context) -> Record:
        if len(self.inputs) != 1:
            raise InputError(f"`retest snapshot` takes one folder or file, not {len(self.inputs)}.")
        comparison = Comparison(
            self.level, comparators=self.comparator or (), exclude=self.exclude, rules=self.rules
        )
        return snapshot_tree(self.inputs[0], comparison, workers=self.workers).to_record()
