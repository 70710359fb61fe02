"""The figures that `diff`, `execute` and `predict` share."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from retest.data.file_matrix import CellState
from retest.results import divergence
from retest.results.plots import style
from retest.results.plots.style import Panel, name_ticks, new_figure
from retest.results.record import Record

PALE_BLUE, PALE_RED = "#C4DFEF", "#F7CDAE"
# Where cells must share a pixel, the one that is later in this table shows.
_LOOKS = {
    CellState.NOT_COMPUTED: ("not computed", "#FFFFFF"),
    divergence.PREDICTED_ABSENT: ("not written, predicted", "#E8E8E8"),
    CellState.ABSENT: ("not written", "#A0A0A0"),
    divergence.PREDICTED_SAME: ("same, predicted", PALE_BLUE),
    CellState.COMPUTED: ("same", style.BLUE),
    divergence.ROUNDING: ("rounding", style.SKY),
    divergence.NOISE: ("noise", style.GREEN),
    divergence.PREDICTED_DIFFERS: ("differs, predicted", PALE_RED),
    divergence.DIFFERS: ("differs", style.RED),
    CellState.ONLY_IN_A: ("only in A", style.YELLOW),
    CellState.ONLY_IN_B: ("only in B", style.PURPLE),
    CellState.UNREADABLE: ("unreadable", "#000000"),
}
_MOST_PIXELS = 350
_MOST_BARS = 20


def matrix_panel(record: Record) -> Panel:
    cells, table = record.arrays["cells"], record.tables["matrix"]
    subjects = record.tables["subjects"]
    keys = [column for column in ("group", "files_done") if column in subjects]
    order = subjects.sort_values(keys, kind="stable").index.to_numpy()
    ranks = np.argsort(list(_LOOKS)).astype(np.int8)[cells[:, order]]
    shown = ranks
    for axis, size in enumerate(cells.shape):
        starts = np.unique(np.linspace(0, size, _MOST_PIXELS, endpoint=False).astype(int))
        shown = np.maximum.reduceat(shown, starts, axis)
    colours = np.array([to_rgb(colour) for _, colour in _LOOKS.values()])

    n_files, n_subjects = cells.shape
    figure, axes = file_rows(table.iloc[:, 0].tolist())
    extent = (-0.5, n_subjects - 0.5, n_files - 0.5, -0.5)
    axes.imshow(colours[shown], aspect="auto", interpolation="nearest", extent=extent)
    if max(cells.shape) <= 60:
        axes.hlines(np.arange(n_files) + 0.5, *extent[:2], "white", linewidth=0.5)
        axes.vlines(np.arange(n_subjects) + 0.5, *extent[2:], "white", linewidth=0.5)
    name_ticks(axes.xaxis, table.columns[1:][order].tolist(), 25, fontsize=8, rotation=90)
    axes.set(xlabel="Subject", ylabel="File, in creation order")
    looks = [list(_LOOKS.values())[rank] for rank in np.unique(ranks)]
    patches = [Patch(facecolor=c, edgecolor=style.GREY, label=label) for label, c in looks]
    figure.legend(
        handles=patches, loc="outside upper center", ncols=3 if len(patches) > 4 else 4, fontsize=9
    )

    caption = "Subjects that behave alike stand together."
    if record.task == "predict":
        caption += " Strong colours were observed, and pale ones are predicted."
    if shown.shape != cells.shape:
        caption += " Where cells share a pixel, a difference shows over a match."
    return Panel("matrix", "Every file of every subject", caption, figure)


def divergence_panel(record: Record) -> Panel:
    subjects = record.tables["subjects"]
    firsts = subjects["first_divergence"]
    counts = firsts[firsts != ""].value_counts()
    commonest = set(counts.index[:_MOST_BARS])
    files = [file for file in record.tables["matrix"].iloc[:, 0] if file in commonest]
    predicted = Counter(firsts[subjects["source"] == "predicted"] if "source" in subjects else [])
    guessed = np.array([predicted[file] for file in files])
    seen = counts[files].to_numpy() - guessed

    figure, axes = bar_rows([*files, "(none found)"], "Subjects", 1.5 + 0.25 * len(files))
    axes.barh(range(len(files)), seen, color=style.RED, label="observed")
    if guessed.any():
        axes.barh(range(len(files)), guessed, left=seen, color=PALE_RED, label="predicted")
        figure.legend(loc="outside upper center", ncols=2, fontsize=9)
    axes.barh(len(files), np.sum(firsts == ""), color=style.GREY)
    caption = (
        "The first file of each subject that differs or is on one side only, in creation order. "
        "The step that writes it is the place to look."
    )
    if len(files) < len(counts):
        caption += f" The {_MOST_BARS} commonest are shown."
    return Panel("divergence", "Where subjects first diverge", caption, figure)


def file_rows(names: list[str], height: float | None = None) -> tuple[Figure, Axes]:
    """A figure with a named row for each, from the top down."""
    figure = new_figure(height=height or min(2.4 + 0.15 * len(names), 8))
    axes = figure.add_subplot(ylim=(len(names) - 0.5, -0.5))
    name_ticks(axes.yaxis, names, fontsize=8)
    return figure, axes


def bar_rows(names: list[str], quantity: str, height: float | None = None) -> tuple[Figure, Axes]:
    """As `file_rows`, with a quantity in whole numbers across."""
    figure, axes = file_rows(names, height)
    axes.set_xlabel(quantity)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure, axes
