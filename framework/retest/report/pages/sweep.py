"""A sweep: its headline figure against each thing that was swept."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from retest.record import Record
from retest.report.style import COLOURS, MARKERS, Panel, name_ticks, new_figure, shorten
from retest.tables import cell_text


def panels(record: Record) -> list[Panel]:
    table, figure = record.tables["results"], record.figures["headline"]
    if figure not in table:
        return []
    table = table[np.isfinite(pd.to_numeric(table[figure], errors="coerce"))]
    swept = [key for key in record.figures["swept"] if table[key].nunique(dropna=False) > 1]
    # A number makes the best axis, so it comes first.
    swept.sort(key=lambda key: key == "seed" or not _is_axis(table[key]))
    return [
        _panel(number, table, figure, key, [other for other in swept if other != key])
        for number, key in enumerate(swept, 1)
    ]


def _is_axis(column: pd.Series) -> bool:
    return column.dtype.kind in "if" and bool(column.notna().all())


def _panel(number: int, table: pd.DataFrame, figure: str, key: str, others: list[str]) -> Panel:
    legible = [k for k in others if k != "seed" and table[k].nunique(dropna=False) <= len(COLOURS)]
    by = legible[0] if legible else None
    numeric = _is_axis(table[key])
    positions, names = pd.factorize(table[key].map(cell_text))
    canvas = new_figure(height=4 if numeric else min(9, 1.8 + 0.3 * len(names)))
    axes = canvas.subplots()
    groups = list(
        table.assign(_at=positions).groupby(
            table[by].map(cell_text) if by else np.zeros(len(table)), sort=False
        )
    )
    handles = []
    for index, (_, rows) in enumerate(groups):
        dodge = 0.5 * ((index + 0.5) / len(groups) - 0.5)
        along = rows[key] if numeric else rows["_at"] + dodge
        handles.append(_points(axes, index, along, rows, figure, numeric))
    labels = (shorten(key), shorten(figure))
    axes.set(xlabel=labels[not numeric], ylabel=labels[numeric])
    if not numeric:
        name_ticks(axes.yaxis, list(names))
        axes.set_ylim(len(names) - 0.5, -0.5)
    if by:
        entries = [shorten(name) for name, _ in groups]
        canvas.legend(handles, entries, title=by, loc="outside upper center", ncols=3)
    caption = "A point per finished job."
    if "interval_low" in table:
        caption += " Bars are each job's interval; overlapping bars are no test of a difference."
    if key == "statistic" or by == "statistic":
        caption += " Different statistics are on different scales."
    return Panel(f"sweep_{number}", f"{figure.capitalize()} against {key}", caption, canvas)


def _points(
    axes: Axes, index: int, along: pd.Series, rows: pd.DataFrame, figure: str, numeric: bool
) -> Artist:
    colour, values = COLOURS[index], rows[figure].astype(float)
    if "interval_low" in rows:
        bars = axes.vlines if numeric else axes.hlines
        bars(along, rows["interval_low"], rows["interval_high"], color=colour, alpha=0.5)
    if numeric:
        means = values.groupby(along).mean()
        axes.plot(means.index, means, color=colour, linewidth=1)
    x, y = (along, values) if numeric else (values, along)
    return axes.scatter(x, y, 24 if len(rows) < 200 else 6, colour, marker=MARKERS[index], zorder=3)
