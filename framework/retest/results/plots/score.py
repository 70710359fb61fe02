"""The figures of `score`."""

import numpy as np

from retest.results.plots.agreement import categories_panel, pair_panels
from retest.results.plots.features import feature_panels, regions_panel
from retest.results.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    SKY,
    Panel,
    name_ticks,
    new_figure,
    shorten,
)
from retest.results.record import Record

_WORST = 15


def panels(record: Record) -> list[Panel]:
    """Those of what the record holds. A statistic of features or categories shows no distances."""
    drawn, arrays = [], record.arrays
    of_distances = "per_feature" not in arrays and "categories" not in arrays
    if "categories" in record.tables and len(record.tables["categories"]):
        drawn.append(categories_panel(record))
    if of_distances and "distances" in arrays:
        drawn += [_within_and_between(record), _matrix(record)]
    if "paired_values" in arrays:
        drawn += pair_panels(record)
    if "spread_counts" in arrays:
        drawn += feature_panels(record)
    if "regions" in record.tables:
        drawn.append(regions_panel(record))
    if np.isfinite(arrays.get("null", [])).any():
        drawn.append(_null(record))
    if of_distances and "discriminability" in record.tables.get("items", ()):
        drawn.append(_worst_items(record))
    return drawn or [_value(record)]


def _sampled(record: Record) -> str:
    shown = len(record.arrays["distances"])
    if shown >= record.number("n_measurements"):
        return ""
    return f" Drawn from {shown:,} measurements, of items evenly spaced in the input."


def _within_and_between(record: Record) -> Panel:
    distances, items, strata = (
        record.arrays[name] for name in ("distances", "distance_items", "distance_strata")
    )
    compared = np.triu(strata[:, None] == strata, 1)
    same = items[:, None] == items
    top = np.quantile(distances[compared], 0.995, method="higher") if compared.any() else 0
    edges = np.histogram_bin_edges(np.minimum(distances[compared], top), min(40, 4 + len(items)))
    figure = new_figure(height=3.4)
    axes = figure.subplots()
    for pairs, label, colour in ((~same, "Between items", ORANGE), (same, "Within an item", BLUE)):
        if len(values := np.minimum(distances[compared & pairs], top)):
            shares = np.histogram(values, edges)[0] / len(values)
            axes.stairs(shares, edges, fill=True, alpha=0.6, color=colour, label=label)
    axes.set(xlabel="Distance", ylabel="Share of pairs")
    figure.legend(loc="outside upper center", ncols=2)
    caption = (
        "Reliable measurements lie nearer their own repeats than other items' measurements. "
        "The last bin also holds the farthest 0.5% of pairs."
    )
    return Panel(
        "distances", "Distances within and between items", caption + _sampled(record), figure
    )


def _matrix(record: Record) -> Panel:
    distances, items = record.arrays["distances"], record.arrays["distance_items"]
    figure = new_figure(height=5.4)
    axes = figure.subplots()
    hidden = np.ma.masked_array(distances, np.eye(len(items), dtype=bool))
    low, high = np.quantile(hidden.compressed(), [0, 0.98])
    image = axes.imshow(hidden, vmin=low, vmax=high, interpolation="nearest")
    figure.colorbar(image, label="Distance", shrink=0.8, extend="max")
    starts = np.flatnonzero(np.append(True, items[1:] != items[:-1]))
    middles = (starts + np.append(starts[1:], len(items)) - 1) / 2
    step = -(-len(starts) // 25)
    names = [shorten(name, 18) for name in items[starts][::step]]
    axes.set_xticks(middles[::step], names, rotation=90, fontsize=8)
    axes.set_yticks(middles[::step], names, fontsize=8)
    caption = "Rows are ordered by item. Dark blocks on the diagonal are repeats that agree."
    return Panel("matrix", "The distance matrix", caption + _sampled(record), figure)


def _null(record: Record) -> Panel:
    null, value = (
        record.arrays["null"],
        float(record.arrays.get("tested_value", record.number("value"))),
    )
    figure = new_figure(height=3.2)
    axes = figure.subplots()
    axes.hist(null[np.isfinite(null)].astype(np.float32), 40, color=GREY, label="Labels permuted")
    if np.isfinite(value):
        axes.axvline(value, color=RED, label=f"Observed, p = {record.number('pvalue'):.3g}")
    axes.set(xlabel=record.figures["title"], ylabel="Permutations")
    figure.legend(loc="outside upper center", ncols=2)
    caption = "What the statistic would be if the measurements said nothing about their item."
    if "per_feature" in record.arrays and not np.isclose(value, record.number("value")):
        caption += " It is tested in a simpler form, so the line is not at the reported value."
    return Panel("null", "Against chance", caption, figure)


def _worst_items(record: Record) -> Panel:
    items, measurements = record.tables["items"], record.tables["measurements"]
    worst = items.dropna(subset="discriminability").nsmallest(_WORST, "discriminability")
    figure = new_figure(height=1.4 + 0.24 * len(worst))
    axes = figure.subplots()
    place = measurements["item"].map({item: row for row, item in enumerate(worst["item"])})
    flagged = measurements["flag"] != ""
    axes.barh(range(len(worst)), worst["discriminability"], color=SKY, label="Item")
    for rows, style, colour, label in (
        (~flagged, ".", "black", "Measurement"),
        (flagged, "x", RED, "Flagged"),
    ):
        if (rows := rows & place.notna()).any():
            scores = measurements.loc[rows, "discriminability"]
            axes.plot(scores, place[rows], style, color=colour, label=label, clip_on=False)
    axes.axvline(0.5, color=GREY, linestyle=":", label="Chance")
    name_ticks(axes.yaxis, list(worst["item"]))
    axes.set(xlim=(0, 1), ylim=(len(worst) - 0.4, -0.6), xlabel="Discriminability")
    figure.legend(loc="outside upper center", ncols=4)
    caption = "Each item's own discriminability, lowest first, with that of its measurements."
    return Panel("worst_items", "The least reliable items", caption, figure)


def _value(record: Record) -> Panel:
    figure = new_figure(height=1.6)
    axes = figure.subplots()
    if "score" in record.tables:
        axes.hlines(0, *record.tables["score"].loc[0, ["low", "high"]].astype(float))
    axes.plot(record.number("value"), 0, "o")
    axes.set(xlabel=record.figures["title"], yticks=[])
    return Panel("value", "The value", "The estimate and its interval.", figure)
