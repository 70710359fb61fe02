"""The figures of `retest evaluate`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from retest.results.evaluate import BASELINES, OUTCOMES
from retest.results.plots.style import (
    BLUE,
    COLOURS,
    GREY,
    MARKERS,
    PURPLE,
    RED,
    SKY,
    YELLOW,
    Panel,
    new_figure,
    shorten,
)
from retest.results.record import Record

_OUTCOME_COLOURS = ("#000000", "#FFFFFF", BLUE, SKY, RED, YELLOW, PURPLE)

Series = list[tuple[str, pd.DataFrame, dict[str, Any]]]
"""For each line: its label, its rows and its style."""


def panels(record: Record) -> list[Panel]:
    means = record.tables["means"]
    binary = next(iter(record.figures)) == "accuracy"
    series = _series(means)
    drawn = [_against_ratio(series, "accuracy" if binary else "rmse")]
    if means[["sensitivity", "specificity"]].notna().all(axis=1).any():
        drawn.append(_roc(series))
    return [*drawn, _error_map(record, binary)]


def _series(means: pd.DataFrame) -> Series:
    """A line per sampler and factorizer, and the baselines under the first sampler."""
    several = means["sampler"].nunique() > 1
    series: Series = []
    for (sampler, factorizer), rows in means.groupby(["sampler", "factorizer"], sort=False):
        style = line_style(len(series))
        if factorizer in BASELINES and not set(means["factorizer"]) <= set(BASELINES):
            if sampler != means["sampler"].iloc[0]:
                continue
            style = baseline_style(factorizer)
        label = shorten(factorizer) + (f", {shorten(sampler, 20)}" if several else "")
        series.append((label, rows.sort_values("ratio"), style))
    return series


def line_style(number: int) -> dict[str, Any]:
    colours = (*COLOURS[:6], "#882255")  # black and grey are the baselines'
    return {"color": colours[number % 7], "marker": MARKERS[number % 8], "markersize": 5}


def baseline_style(name: str) -> dict[str, Any]:
    colour, dashes, marker = ("black", "--", "x") if name == BASELINES[0] else (GREY, ":", "+")
    return {"color": colour, "linestyle": dashes, "marker": marker}


def _against_ratio(series: Series, measure: str) -> Panel:
    name = "Accuracy" if measure == "accuracy" else "RMSE"
    figure = new_figure(height=3.8 + 0.11 * len(series))
    axes = figure.subplots()
    _, first_rows, _ = series[0]
    ratios = first_rows["ratio"]
    if len(ratios) > 1:
        for label, rows, style in series:
            spread = rows[f"{measure}_sd"].fillna(0)
            low, high = rows[measure] - spread, rows[measure] + spread
            high = high.clip(upper=1) if measure == "accuracy" else high
            axes.fill_between(rows["ratio"], low, high, color=style["color"], alpha=0.15, lw=0)
            axes.plot(rows["ratio"], rows[measure], label=label, **style)
        axes.set(xlabel="Share computed", ylabel=name)
        legend_below(figure, axes)
    else:
        figure.set_figheight(1.2 + 0.35 * len(series))
        for place, (_, rows, style) in enumerate(series):
            axes.errorbar(rows[measure], place, xerr=rows[f"{measure}_sd"].fillna(0), **style)
        axes.set_yticks(range(len(series)), [label for label, _, _ in series])
        axes.set(xlabel=f"{name} at ratio {ratios.iloc[0]:.3g}", ylim=(len(series) - 0.5, -0.5))
    return Panel(
        measure,
        f"{name} beside the baselines",
        "On the cells not computed: the mean and one standard deviation over the samples. "
        "A model earns its keep only where it beats file_majority.",
        figure,
    )


def _roc(series: Series) -> Panel:
    figure = new_figure(height=4.4 + 0.11 * len(series))
    axes = figure.subplots()
    draw_roc(axes, series)
    legend_below(figure, axes)
    return Panel(
        "roc",
        "The ROC plane",
        "A point per ratio. The top left corner is perfect; the diagonal is chance.",
        figure,
    )


def draw_roc(axes: Axes, series: Series) -> None:
    axes.plot([0, 1], [0, 1], color="0.85", linewidth=1)
    for label, rows, style in series:
        style = style | {"linestyle": "none", "markersize": 7, "markerfacecolor": "none"}
        axes.plot(1 - rows["specificity"], rows["sensitivity"], label=label, **style)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")


def legend_below(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _error_map(record: Record, binary: bool) -> Panel:
    cells, steps = record.arrays["error_map"], record.arrays["map_steps"]
    figure = new_figure(height=5.6)
    axes = figure.subplots()
    extent = (0.5, record.number("n_subjects") + 0.5, record.number("n_files") + 0.5, 0.5)
    if binary:
        draw_outcomes(axes, cells, extent=extent)
        outcome_legend(figure, cells)
        meaning = "A positive is a file predicted to differ."
    else:
        limit = np.abs(np.nan_to_num(cells)).max() or 1
        axes.set_facecolor(GREY)
        style: dict[str, Any] = {"cmap": "PuOr_r", "aspect": "auto", "interpolation": "nearest"}
        image = axes.imshow(cells, vmin=-limit, vmax=limit, extent=extent, **style)
        figure.colorbar(image, label="Predicted − true")
        meaning = "Grey cells were computed or have no value."
    axes.set(xlabel="Subject", ylabel="File, in order of creation")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    first = record.tables["means"].iloc[0]
    thinned = f" It shows 1 file in {steps[0]} and 1 subject in {steps[1]}."
    return Panel(
        "error_map",
        "Where the errors are",
        f"The first sample, for {first['factorizer']} at ratio {first['ratio']:.3g} "
        f"(sampler: {first['sampler']}). {meaning}{thinned if steps.max() > 1 else ''}",
        figure,
    )


def draw_outcomes(axes: Axes, outcomes: np.ndarray, **options: Any) -> None:
    """Draw an `outcome_map`."""
    axes.imshow(
        outcomes,
        cmap=ListedColormap(_OUTCOME_COLOURS),
        vmin=-0.5,
        vmax=len(OUTCOMES) - 0.5,
        aspect="auto",
        interpolation="nearest",
        **options,
    )
    axes.spines[:].set_visible(True)


def outcome_legend(figure: Figure, outcomes: np.ndarray) -> None:
    shown = max(len(OUTCOMES) - 1, outcomes.max() + 1)
    patches = [
        Patch(facecolor=colour, edgecolor=GREY, label=label)
        for colour, label in zip(_OUTCOME_COLOURS, OUTCOMES, strict=True)
    ]
    figure.legend(handles=patches[:shown], loc="outside lower center", ncols=3)
