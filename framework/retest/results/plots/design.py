"""The figures of `retest power`, for a study that is to find an effect."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from retest.results.plots.lines import add_legend, series_style
from retest.results.plots.style import BLUE, GREY, ORANGE, RED, Panel, new_figure
from retest.results.record import Record
from retest.utils.text import count

_MOST_CURVES = 6
_RING: dict[str, Any] = {"marker": "o", "ms": 11, "mfc": "none", "mec": RED, "mew": 1.5, "ls": ""}


def panels(record: Record) -> list[Panel]:
    found = [_choices(record), _power(record)] if "power_by_items" in record.arrays else []
    if "length" in record.tables:
        found.append(_length(record))
    return [*found, _sessions(record)]


def _name(row: dict) -> str:
    parts = [count(int(row["repeats"]), "session")]
    if row.get("runs", 0):
        parts.append(count(int(row["runs"]), "run"))
    parts += [f"{row[unit]:g} {unit}" for unit in ("minutes", "trials") if unit in row]
    return " × ".join(parts)


def _table(record: Record, name: str) -> pd.DataFrame:
    """Without runs, unless the pilot has them."""
    table = record.tables[name]
    return (
        table if "runs" in record.tables["designs"] else table.drop(columns="runs", errors="ignore")
    )


def _featured(record: Record) -> dict:
    """The sizes of the design that the answer ends on."""
    sizes = dict(zip(record.tables["grid"], record.arrays["featured"], strict=False))
    return {name: size for name, size in sizes.items() if name in _table(record, "grid")}


def _choices(record: Record) -> Panel:
    table = _table(record, "designs")
    figure = new_figure(height=1.3 + 0.32 * len(table))
    costs, powers = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.08})
    rows, colours = np.arange(len(table)), np.where(table["meets_target"], BLUE, ORANGE)
    costs.barh(rows, table["cost"], 0.6, color=colours)
    powers.hlines(rows, table["power_low"], table["power_high"], colours, lw=3)
    powers.scatter(table["power_low"], rows, s=60, c=colours, marker="|")
    powers.axvline(record.number("target_power"), color=GREY, ls=":")
    if record.figures["budget"] is not None and record.number("budget") < 3 * table["cost"].max():
        costs.axvline(record.number("budget"), color=GREY, ls=":")
    names = [f"{row['items']:,} items × {_name(row)}" for row in table.to_dict("records")]
    costs.set_yticks(rows, names, fontsize=8)
    costs.set(xlabel="Cost", ylim=(len(table) - 0.4, -0.6))
    costs.xaxis.set(major_locator=MaxNLocator(3), major_formatter=StrMethodFormatter("{x:,.10g}"))
    powers.set(xlabel="Power", xlim=(0, 1.03))
    powers.xaxis.set_major_formatter(PercentFormatter(1))
    caption = (
        "The best first. Blue designs meet the target over all the "
        "range that the pilot leaves open, and orange ones do not. Dotted lines are the target."
    )
    return Panel("designs", "The best designs", caption, figure)


def _power(record: Record) -> Panel:
    n_items, value, low, high, perfect = record.arrays["power_by_items"]
    featured, figure = _featured(record), new_figure()
    axes = figure.subplots()
    axes.fill_between(n_items, low, high, color=BLUE, alpha=0.15, lw=0)
    axes.plot(n_items, value, color=BLUE, label=_name(featured))
    axes.plot(n_items, perfect, color=GREY, ls="--", label="a perfect measure")
    at = featured["items"]
    axes.plot(at, np.interp(at, n_items, low), **_RING, label=count(int(at), "item"))
    axes.axhline(record.number("target_power"), color=GREY, ls=":")
    axes.set(xlabel="Items", ylabel="Power", ylim=(0, 1.03), xlim=(0, None))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure)
    caption = (
        "The band is the range that the pilot leaves open, and the ring marks its poor end for the "
        "first design. The gap to the dashed line is what unreliability costs."
    )
    return Panel("power", "Power to find the effect", caption, figure)


def _length(record: Record) -> Panel:
    table, figure = record.tables["length"], new_figure()
    axes, lengths, measured = figure.subplots(), table.iloc[:, 0], table[table["measured"]]
    pilot = measured.iloc[:, 0].max()
    for rows, dash, label in (
        (table[lengths <= pilot], "-", "_between"),
        (table[lengths >= pilot], "--", "extrapolated"),
    ):
        _banded(axes, rows.iloc[:, 0], rows, {"color": BLUE, "ls": dash, "label": label})
    axes.plot(measured.iloc[:, 0], measured["reliability"], "o", color=BLUE, label="measured")
    axes.set(xlabel=f"{str(lengths.name).capitalize()} in a run", xlim=(0, None))
    axes.set(ylabel="Reliability of one run", ylim=(0, 1))
    add_legend(figure)
    caption = (
        "Between sessions, from the pilot's recordings cut shorter. The band is the range that the "
        "pilot leaves open. Beyond its length, that includes how much of the error averages out."
    )
    return Panel("length", "Reliability against length", caption, figure)


def _sessions(record: Record) -> Panel:
    table, featured, figure = _table(record, "protocols"), _featured(record), new_figure()
    axes, others = figure.subplots(), [n for n in featured if n not in ("items", "repeats")]
    if "meets_target" in record.figures:
        table = table[table["repeats"].rank(method="dense") <= max(6, 2 * featured["repeats"])]
    varied = next((name for name in others if table[name].nunique() > 1), None)
    for name in others:
        table = table if name == varied else table[table[name] == featured[name]]
    levels = table[varied].unique() if varied else np.zeros(1)
    own = featured.get(varied, 0)
    for number, level in enumerate(np.union1d(levels[:: -(-len(levels) // _MOST_CURVES)], own)):
        rows = table[table[varied] == level] if varied else table
        label = _name(rows.iloc[0].to_dict()).partition(" × ")[2] or "_only"
        style = series_style(number, label=label)
        if level == own:
            _banded(axes, rows["repeats"], rows, style)
        else:
            axes.plot(rows["repeats"], rows["reliability"], **style)
    if record.figures["target_reliability"] is not None:
        axes.axhline(record.number("target_reliability"), color=GREY, ls=":")
    axes.set(xlabel="Sessions", ylabel="Reliability of an item's mean", ylim=(0, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    add_legend(figure)
    caption = "The band is the range that the pilot leaves open, for the line of the best design."
    return Panel("reliability", "Reliability against sessions", caption, figure)


def _banded(axes: Axes, x: pd.Series, rows: pd.DataFrame, style: dict) -> None:
    ends = rows["reliability_low"], rows["reliability_high"]
    axes.fill_between(x, *ends, color=style["color"], alpha=0.15, lw=3 * (len(rows) == 1))
    axes.plot(x, rows["reliability"], **style)
