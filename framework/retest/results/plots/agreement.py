"""The figures of one feature, and of categories."""

import numpy as np

from retest.results.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    Panel,
    name_ticks,
    new_figure,
    shorten,
)
from retest.results.record import Record

_MOST_CATEGORIES = 20


def pair_panels(record: Record) -> list[Panel]:
    return [_scatter(record), _bland_altman(record)]


def _sessions(record: Record, unnamed: tuple[str, str]) -> tuple[str, ...]:
    names = record.arrays["paired_sessions"]
    return tuple(f"Session {shorten(name, 20)}" for name in names) if any(names) else unnamed


def _points(record: Record) -> tuple[np.ndarray, np.ndarray, tuple[str, ...], dict]:
    first, second = record.arrays["paired_values"]
    style = {"s": 22 if len(first) < 300 else 6, "c": BLUE, "alpha": 0.6, "linewidths": 0}
    return first, second, _sessions(record, ("First listed", "Second listed")), style


def _scatter(record: Record) -> Panel:
    first, second, names, style = _points(record)
    figure = new_figure(4.8, 4.4)
    axes = figure.subplots()
    axes.scatter(first, second, **style)
    span = min(*axes.get_xlim(), *axes.get_ylim()), max(*axes.get_xlim(), *axes.get_ylim())
    axes.plot(span, span, color=GREY, linewidth=1)
    axes.set(xlim=span, ylim=span, aspect="equal", xlabel=names[0], ylabel=names[1])
    caption = "A point is an item. On the line, its two measurements are equal."
    return Panel("scatter", "Test against retest", caption, figure)


def _bland_altman(record: Record) -> Panel:
    first, second, names, style = _points(record)
    figure = new_figure(height=3.9)
    axes = figure.subplots()
    axes.axhline(0, color=GREY, linewidth=1)
    axes.scatter((first + second) / 2, second - first, zorder=3, **style)
    axes.set(xlabel="Mean of the two", ylabel=f"{names[1]} − {names[0].lower()[0]}{names[0][1:]}")
    caption = "Points that fan out or slope mean that the error depends on the size of the value."
    table = record.tables.get("agreement")
    if table is not None and "bias" in set(table["figure"]):
        rows = table.drop_duplicates("figure").set_index("figure")[["value", "low", "high"]]
        for name, colour in (("lower_limit", ORANGE), ("bias", RED), ("upper_limit", ORANGE)):
            value, low, high = rows.loc[name].astype(float)
            label = f"{name.replace('_', ' ').capitalize()} {value:z.3g}"
            axes.axhline(value, color=colour, label=label)
            if np.isfinite([low, high]).all():
                axes.axhspan(low, high, color=colour, alpha=0.12, linewidth=0)
        figure.legend(loc="outside upper center", ncols=3)
        caption = f"The limits hold 95% of normal differences; bands are intervals. {caption}"
    return Panel("bland_altman", "Bland–Altman plot", caption, figure)


def categories_panel(record: Record) -> Panel:
    table = record.tables["categories"].astype({"count": int})
    totals = table.melt("count", value_name="name").groupby("name")["count"].sum()
    common = totals.nlargest(_MOST_CATEGORIES).index
    names = [name for name in record.arrays["categories"] if name in common]
    counts = table.pivot(index="first", columns="second", values="count")
    cells = counts.reindex(index=names, columns=names).fillna(0).to_numpy(int)
    side = min(3 + 0.35 * len(names), 7.2)
    figure = new_figure(side + 0.4, side)
    axes = figure.subplots()
    axes.imshow(cells, cmap="Blues", vmin=0)
    for (row, column), number in np.ndenumerate(cells):
        colour = "white" if number > 0.6 * cells.max() else "black"
        axes.text(column, row, f"{number:,}", ha="center", va="center", color=colour, size=8)
    name_ticks(axes.xaxis, names, rotation=45, ha="right", rotation_mode="anchor")
    name_ticks(axes.yaxis, names)
    first, second = _sessions(record, ("One measurement", "Another of the same item"))
    axes.set(ylabel=first, xlabel=second)
    caption = "Counts of pairs of repeats. Those on the diagonal agree."
    if not any(record.arrays["paired_sessions"]):
        caption += " Each pair is counted in both orders."
    if len(totals) > len(names):
        caption += f" These are the {len(names)} commonest of {len(totals):,} categories."
    return Panel("categories", "The agreement table", caption, figure)
