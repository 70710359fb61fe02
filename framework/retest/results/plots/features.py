"""The figures of a statistic that has a value for each feature, and of regions."""

import numpy as np

from retest.results.plots.maps import map_panel
from retest.results.plots.style import BLUE, GREY, ORANGE, RED, SKY, Panel, name_ticks, new_figure
from retest.results.record import Record

_MOST_REGIONS = 40
_FEWEST_SPREAD = 20


def feature_panels(record: Record) -> list[Panel]:
    label = record.figures["title"].removeprefix("Mean ").removeprefix("Median ")
    drawn = [
        _spread(record, label) if record.arrays["spread_counts"].sum() > _FEWEST_SPREAD else None,
        map_panel(record, label),
        _extremes(record, label) if len(record.arrays["extreme_names"]) else None,
        _variances(record) if "variances" in record.arrays else None,
    ]
    return [panel for panel in drawn if panel]


def _spread(record: Record, label: str) -> Panel:
    counts, edges = record.arrays["spread_counts"], record.arrays["spread_edges"]
    first, median, third = record.arrays["spread_quartiles"]
    figure = new_figure(height=3.2)
    axes = figure.subplots()
    axes.stairs(counts, edges, fill=True, color=SKY)
    axes.axvline(median, color=BLUE, label=f"Median {median:z.2f}")
    axes.axvline(first, color=BLUE, linestyle=":", label=f"Quartiles {first:z.2f}, {third:z.2f}")
    axes.axvline(third, color=BLUE, linestyle=":")
    axes.set(xlim=(min(edges[np.argmax(counts > 0)], 0), 1), xlabel=label, ylabel="Features")
    figure.legend(loc="outside upper center", ncols=2)
    caption = "Each feature's estimate has its own error, so the true values vary less than these."
    return Panel("spread", "The spread over features", caption, figure)


def _extremes(record: Record, label: str) -> Panel:
    names = list(record.arrays["extreme_names"])
    values, low, high = np.maximum(record.arrays["extreme_values"], -1)
    rows, are_all = np.arange(len(names)), len(names) == record.arrays["spread_counts"].sum()
    colours = np.where(are_all | (rows < len(names) / 2), BLUE, RED).tolist()
    figure = new_figure(height=1 + 0.22 * len(names))
    axes = figure.subplots()
    axes.hlines(rows, low, high, colours)
    axes.scatter(values, rows, 20, colours, clip_on=False)
    axes.axvline(0, color=GREY, linestyle=":")
    name_ticks(axes.yaxis, names, fontsize=8)
    axes.set(xlim=(None, 1), ylim=(len(names) - 0.4, -0.6), xlabel=label)
    caption = (
        "The best have the highest lower bounds, and the worst the lowest upper ones. Of many, "
        "they are partly so by luck, which these intervals do not allow for."
    )
    return Panel("extremes", "The best and worst features", caption, figure)


def _variances(record: Record) -> Panel | None:
    between, within = record.arrays["variances"]
    both = np.append(between, within)
    if not (both > 0).any():
        return None
    least, most = np.quantile(both[both > 0], 0.005) / 2, both.max() * 2
    figure = new_figure(5.6, 5)
    axes = figure.subplots()
    size, alpha = (5, 0.4) if len(between) > 200 else (20, 0.8)
    x, y = np.maximum([within, between], least)
    axes.scatter(x, y, size, BLUE, alpha=alpha, linewidths=0, rasterized=True, clip_on=False)
    line = np.array([least, most])
    for ratio, style in ((9, ":"), (3, "--"), (1, "-")):
        name = f"Between is {ratio / (1 + ratio):.0%} of all"
        axes.plot(line, ratio * line, style, color=ORANGE, label=name)
    axes.set(xscale="log", yscale="log", xlim=(least, most), ylim=(least, most))
    axes.set(xlabel="Variance within an item", ylabel="Variance between items")
    for axis in (axes.xaxis, axes.yaxis):  # The usual labels of a log scale are mathematics.
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    figure.legend(loc="outside upper center", ncols=3, fontsize=8)
    total = record.arrays["spread_counts"].sum()
    caption = (
        "A point is a feature. It is unreliable if it is noisy (to the right) or if items hardly "
        "differ in it (low). The smallest variances, and negative estimates, lie on the axes."
    )
    caption += f" A random {len(between):,} are drawn." if len(between) < total else ""
    return Panel("variances", "Between against within items", caption, figure)


def regions_panel(record: Record) -> Panel:
    table, caption = record.tables["regions"], "Each region's features alone, with intervals."
    names = [name for name in table if f"{name}_low" in table]
    table = table.sort_values(names[0], ascending=False, kind="stable")
    if len(table) > _MOST_REGIONS:
        half = _MOST_REGIONS // 2
        caption += f" These are the first and last {half} of {len(table):,}, partly so by luck."
        table = table.drop(table.index[half:-half])
    figure, rows = new_figure(7.2, 1.1 + 0.2 * len(table)), np.arange(len(table))
    grid = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    titles = {"icc": "ICC, over features", "icc_of_mean": "ICC of their mean"}
    for axes, name in zip(grid, names, strict=True):
        value, low, high = (table[name + end].astype(float) for end in ("", "_low", "_high"))
        axes.hlines(rows, low, high, BLUE)
        axes.plot(value, rows, "o", color=BLUE, markersize=4)
        axes.set_xlabel(titles.get(name, name.capitalize()))
    name_ticks(grid[0].yaxis, list(table["region"]), fontsize=8)
    grid[0].set_ylim(len(table) - 0.4, -0.6)
    return Panel("regions", "By region", caption, figure)
