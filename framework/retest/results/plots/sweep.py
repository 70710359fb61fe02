"""A sweep: its headline figure against each thing that was swept, with an axis for each scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from retest.results.cells import cell_text
from retest.results.plots.style import COLOURS, MARKERS, Panel, name_ticks, new_figure, shorten
from retest.results.record import Record

_MOST_SCALES = 12


@dataclass(frozen=True)
class _Scale:
    """Jobs whose figures can be compared."""

    name: str
    figure: str
    table: pd.DataFrame

    @property
    def has_intervals(self) -> bool:
        """A result's interval is that of its `value`, which is not always its headline."""
        return self.figure == "value" and "interval_low" in self.table


def panels(record: Record) -> list[Panel]:
    scales = [scale for scale in _scales(record) if len(scale.table)]
    if not scales:
        return []
    table = pd.concat([scale.table for scale in scales])
    swept = [key for key in record.figures["swept"] if _varies(table[key])]
    # A number makes the best axis, so it comes first.
    swept.sort(key=lambda key: key == "seed" or not _is_axis(table[key]))
    within = [key for key in swept if any(_varies(scale.table[key]) for scale in scales)]
    return [
        _panel(number, scales, table, key, [other for other in within if other != key])
        for number, key in enumerate(within or swept[:1], 1)
    ]


def _scales(record: Record) -> list[_Scale]:
    table, headline = record.tables["results"], record.figures["headline"]
    if "scales" in record.figures:
        found = [(s["name"], s["figure"], table.iloc[s["rows"]]) for s in record.figures["scales"]]
    elif headline in table:  # format 1 has no scales
        keys = [k for k in record.figures["swept"] if k.startswith(("statistic", "distance"))]
        names = [" ".join(map(cell_text, [headline, *row])) for row in table[keys].to_numpy()]
        found = [(name, headline, rows) for name, rows in table.groupby(np.array(names))]
    else:
        found = []
    return [
        _Scale(name, figure, rows[np.isfinite(pd.to_numeric(rows[figure], errors="coerce"))])
        for name, figure, rows in found
    ]


def _varies(column: pd.Series) -> bool:
    return bool(column.nunique(dropna=False) > 1)


def _is_axis(column: pd.Series) -> bool:
    return column.dtype.kind in "if" and bool(column.notna().all())


def _panel(
    number: int, scales: list[_Scale], table: pd.DataFrame, key: str, others: list[str]
) -> Panel:
    legible = [k for k in others if k != "seed" and table[k].nunique(dropna=False) <= len(COLOURS)]
    by = legible[0] if legible else None
    series = list(table[by].map(cell_text).unique()) if by else [""]
    numeric, shown = _is_axis(table[key]), scales[:_MOST_SCALES]
    heights = [2.4 if numeric else min(8, 0.8 + 0.3 * s.table[key].nunique()) for s in shown]
    canvas = new_figure(height=sum(heights) + 1)
    grid = canvas.subplots(len(shown), squeeze=False, height_ratios=heights)
    handles: dict[str, Artist] = {}
    for axes, scale in zip(grid[:, 0], shown, strict=True):
        handles |= _draw(axes, scale, key, numeric, by, series)
        if len(scales) > 1:
            axes.set_title(shorten(scale.name, 60), loc="left")
    if by:
        entries = list(map(shorten, handles))
        canvas.legend(handles.values(), entries, title=by, loc="outside upper center", ncols=3)
    caption = "A point per finished job."
    if any(scale.has_intervals for scale in shown):
        caption += " Bars are each job's interval; overlapping bars are no test of a difference."
    if len(scales) > 1:
        caption += " Each plot has its own scale, and cannot be compared with another."
    if len(shown) < len(scales):
        caption += f" These are the first {len(shown)} of {len(scales):,}; the table has the rest."
    figures = " and ".join(dict.fromkeys(scale.figure for scale in shown))
    return Panel(f"sweep_{number}", f"{figures.capitalize()} against {key}", caption, canvas)


def _draw(
    axes: Axes, scale: _Scale, key: str, numeric: bool, by: str | None, series: list[str]
) -> dict[str, Artist]:
    """Plot one scale. Returns the marks of each value of `by`, whose colours follow `series`."""
    table = scale.table
    positions, names = pd.factorize(table[key].map(cell_text))
    labels = table[by].map(cell_text).to_numpy() if by else np.full(len(table), "")
    handles = {}
    for index, label in enumerate(series):
        if (chosen := labels == label).any():
            dodge = 0.5 * ((index + 0.5) / len(series) - 0.5)
            along = table[key][chosen] if numeric else positions[chosen] + dodge
            handles[label] = _points(axes, index, along, table[chosen], scale, numeric)
    titles = (shorten(key), shorten(scale.figure))
    axes.set(xlabel=titles[not numeric], ylabel=titles[numeric])
    if not numeric:
        name_ticks(axes.yaxis, list(names))
        axes.set_ylim(len(names) - 0.5, -0.5)
    return handles


def _points(
    axes: Axes, index: int, along: pd.Series, rows: pd.DataFrame, scale: _Scale, numeric: bool
) -> Artist:
    colour, values = COLOURS[index], rows[scale.figure].astype(float)
    if scale.has_intervals:
        bars = axes.vlines if numeric else axes.hlines
        bars(along, rows["interval_low"], rows["interval_high"], color=colour, alpha=0.5)
    if numeric:
        means = values.groupby(along).mean()
        axes.plot(means.index, means, color=colour, linewidth=1)
    x, y = (along, values) if numeric else (values, along)
    return axes.scatter(x, y, 24 if len(rows) < 200 else 6, colour, marker=MARKERS[index], zorder=3)
