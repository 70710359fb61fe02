"""Plots of saved results: a module per task, and what any task needs to draw its own."""

from importlib import import_module

from matplotlib.figure import Figure

from retest.errors import InputError
from retest.results.plots.lines import add_legend, series_style
from retest.results.plots.style import GREY, name_ticks, new_figure, styled
from retest.results.record import Panel, Record
from retest.utils.text import listing

__all__ = ["GREY", "add_legend", "name_ticks", "new_figure", "panels", "plot", "series_style"]


def panels(record: Record) -> list[Panel]:
    """The figures of a record, from the module that is named after its task."""
    with styled():
        return import_module(f"retest.results.plots.{record.task}").panels(record)


def plot(record: Record, name: str | None = None) -> Figure:
    """One figure by name; by default the first."""
    drawn = {panel.name: panel.figure for panel in panels(record)}
    if name is not None and name not in drawn:
        raise InputError(f"This result has no panel '{name}'. Choose from {listing(drawn)}.")
    return drawn[name or next(iter(drawn))]
