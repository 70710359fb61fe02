"""The figure of `retest plan`."""

import numpy as np

from retest.data.target import WHOLE
from retest.results.plots.file_matrices import file_rows
from retest.results.plots.style import BLUE, ORANGE, Panel, name_ticks
from retest.results.record import Record


def panels(record: Record) -> list[Panel]:
    plan = record.tables["plan"]
    if "files" in record.tables:
        files = record.tables["files"]["file"].tolist()
        plan = plan.sort_values(["n_files", "done"], ascending=False, kind="stable")
    else:
        files = ["the whole pipeline"]
        plan = plan.assign(n_files=(plan["n_files"] == WHOLE).astype(int), done=0)
    figure, axes = file_rows(files)
    edges = np.arange(len(plan) + 1) - 0.5
    for column, colour, label in (("n_files", ORANGE, "this round"), ("done", BLUE, "done")):
        axes.stairs(plan[column] - 0.5, edges, baseline=-0.5, fill=True, color=colour, label=label)
    name_ticks(axes.xaxis, plan["subject"].tolist(), 25, fontsize=8, rotation=90)
    axes.set(xlabel="Subject", xlim=edges[[0, -1]])
    figure.legend(loc="outside upper center", ncols=2, fontsize=9)
    caption = "Files run from the top down. The white cells are left to be predicted."
    return [Panel("plan", "How far each subject goes", caption, figure)]
