"""Plots of many series, with one legend."""

from typing import Any

from matplotlib.figure import Figure

from retest.results.plots.style import COLOURS, MARKERS


def series_style(number: int, **changes: Any) -> dict[str, Any]:
    """A colour, marker and dash that stay distinct when the colours run out."""
    turn, place = divmod(number, len(COLOURS) - 1)  # grey is for reference lines
    marker, dash = MARKERS[number % len(MARKERS)], ("-", "--", "-.")[turn % 3]
    return {"color": COLOURS[place], "marker": marker, "ms": 3, "lw": 1.2, "ls": dash} | changes


def add_legend(figure: Figure) -> None:
    """One legend under the figure, for the labelled lines of all its axes.

    A label that starts with '_' is left out, so start a user's name with a space.
    """
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.get_lines()}
    if named := [line for label, line in lines.items() if not label.startswith("_")]:
        columns = 5 if max(len(str(line.get_label())) for line in named) < 12 else 3
        figure.legend(handles=named, loc="outside lower center", ncols=columns, fontsize=8)
