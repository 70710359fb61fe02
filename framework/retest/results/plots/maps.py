"""A value per feature, drawn in the input's shape."""

from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure

from retest.results.pictures import VIEWS
from retest.results.plots.style import Panel, name_ticks, new_figure
from retest.results.record import Record

_SIDES = ("P", "A"), ("L", "R"), ("L", "R")


def map_panel(record: Record, label: str) -> Panel | None:
    """The record's `picture` of reliabilities, if it has one."""
    colours = colormaps["viridis"].with_extremes(bad="#e8e8e8")
    style = {"vmin": 0, "vmax": 1, "cmap": colours, "interpolation": "none"}
    if "picture_matrix" in record.arrays:
        figure, caption = _matrix(record, style)
    elif "picture_voxel" in record.arrays:
        figure, caption = _slices(record, style)
    else:
        return None
    drawn = [axes for axes in figure.axes if axes.images]
    figure.colorbar(drawn[0].images[0], ax=figure.axes, label=label, shrink=0.6, extend="min")
    caption += " Grey has no value. The folder 'maps' holds every value, with its bounds."
    return Panel("map", "Where it is reliable", caption, figure)


def _matrix(record: Record, style: dict[str, Any]) -> tuple[Figure, str]:
    matrix, step = record.arrays["picture_matrix"], int(record.arrays["picture_step"])
    figure = new_figure(height=5.6)
    figure.set_layout_engine("compressed")  # or a square matrix pushes its names off the page
    axes = figure.subplots()
    axes.imshow(matrix, aspect="equal" if len(matrix) == matrix.shape[1] else "auto", **style)
    name_ticks(axes.xaxis, list(record.arrays["picture_columns"]), 25, rotation=90, fontsize=7)
    name_ticks(axes.yaxis, list(record.arrays["picture_rows"]), 25, fontsize=7)
    return figure, "A cell is a feature." + (f" One row in {step} is drawn." if step > 1 else "")


def _slices(record: Record, style: dict[str, Any]) -> tuple[Figure, str]:
    sizes, stacks = record.arrays["picture_voxel"], [record.arrays[f"picture_{v}"] for v in VIEWS]
    views = [axis for axis, stack in enumerate(stacks) if min(stack.shape[1:]) > 1] or [2]
    figure = new_figure(7.2, 0.3 + 1.5 * len(views))
    figure.set_layout_engine(None)  # Solving a layout for so many axes would take most of the time.
    figure.subplots_adjust(0.02, 0.08, 1, 1 - 0.3 / figure.get_figheight(), 0.08, 0.4)
    grid = figure.subplots(len(views), max(len(stacks[axis]) for axis in views), squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for row, axis in zip(grid, views, strict=True):
        across, up = (size for other, size in enumerate(sizes) if other != axis)
        places, (left, right) = record.arrays[f"picture_{VIEWS[axis]}_mm"], _SIDES[axis]
        for axes, plane, place in zip(row, stacks[axis], places, strict=False):
            axes.imshow(plane.T, origin="lower", aspect=up / across, **style)
            axes.set_title(f"{'xyz'[axis]} = {place:z.4g}", fontsize=8, y=1)
            for x, letter, align in ((0, left, "left"), (1, right, "right")):
                axes.text(x, -0.02, letter, transform=axes.transAxes, ha=align, va="top", size=7)
    return figure, "Slices at these millimetres. The subject's right is on the right."
