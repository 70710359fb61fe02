"""The paper's figures, with the baselines and our default model added."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retest.results import Panel, Record
from retest.results.evaluate import BASELINES
from retest.results.plots import new_figure
from retest.results.plots.evaluate import (
    baseline_style,
    draw_outcomes,
    draw_roc,
    legend_below,
    line_style,
    outcome_legend,
)
from retest_studies.barghi import REAL
from retest_studies.barghi.claims import IN_TABLE_ONE, of_samplers
from retest_studies.barghi.runs import ALS, ALS_BIASES, DEFAULT, SAMPLERS

_MODELS = {
    "als": ("ALS without biases", ALS.label),
    "als_biases": ("ALS with biases", ALS_BIASES.label),
    "biases": ("Biases alone", "biases_only"),
}
_OURS: dict[str, dict[str, Any]] = {
    "rfnu": {"color": "black", "linewidth": 2},
    "adaptive": {"color": "black", "linewidth": 2, "marker": "*", "markersize": 8},
}


def panels(record: Record) -> list[Panel]:
    means = record.tables["means"]
    rows = of_samplers(means)
    real = rows["matrix"].isin(list(REAL))
    return [
        *(
            _accuracy(part, kind, model)
            for kind, part in (("real", rows[real]), ("synthetic", rows[~real]))
            for model in _MODELS
            if len(part)
        ),
        _roc(rows),
        _parameter(means, "factors"),
        _parameter(means, "iterations"),
        _latent_factors(record),
        _error_maps(record),
        _bitmaps(record, "sample", "Training sets", "8 types at 0.4. White cells are computed."),
        _bitmaps(record, "matrix", "The matrices", "White cells differ between the conditions."),
    ]


def _grid(
    titles: Sequence[str], columns: int, height: float, extra: float = 0
) -> tuple[Figure, list[Axes]]:
    rows = -(-len(titles) // columns)
    figure = new_figure(height=height * rows + extra)
    grid = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    for axes, title in zip(grid, titles, strict=True):
        axes.set_title(title, fontsize=9)
    return figure, grid


def _accuracy(rows: pd.DataFrame, kind: str, model: str) -> Panel:
    title, label = _MODELS[model]
    lines: list[tuple[str, str, str, dict[str, Any]]] = [
        (sampler, sampler, label, line_style(place) | {"markersize": 3, "linewidth": 1})
        for place, sampler in enumerate(SAMPLERS)
    ]
    lines += [(f"{DEFAULT}, {name}", name, DEFAULT, style) for name, style in _OURS.items()]
    lines += [(f"{name}, rfnu", "rfnu", name, baseline_style(name)) for name in BASELINES]
    names = list(rows["matrix"].unique())
    figure, grid = _grid(names, 2, 2.3, 1.4)
    for axes, name in zip(grid, names, strict=True):
        curves = rows[rows["matrix"] == name].groupby(["sampler", "factorizer"])
        for text, sampler, factorizer, style in lines:
            curve = curves.get_group((sampler, factorizer))
            axes.plot(curve["ratio"], curve["accuracy"], label=text, **style)
        axes.set(xlabel="Ratio", ylabel="Accuracy")
    legend_below(figure, grid[0])
    return Panel(
        f"accuracy_{kind}_{model}",
        f"{title}, {kind} matrices",
        "Coloured lines are the paper's model under each sampler. Solid black lines are our "
        "default model, and broken ones the baselines.",
        figure,
    )


def _roc(rows: pd.DataFrame) -> Panel:
    rows = rows[(rows["ratio"] == 0.9) & rows["matrix"].isin(IN_TABLE_ONE)]
    models = [ALS.label, ALS_BIASES.label, DEFAULT, "file_majority"]
    figure, grid = _grid(models, 2, 3, 1)
    for axes, model in zip(grid, models, strict=True):
        own = rows[rows["factorizer"] == model]
        draw_roc(
            axes, [(s, own[own["sampler"] == s], line_style(n)) for n, s in enumerate(SAMPLERS)]
        )
    legend_below(figure, grid[0])
    return Panel("roc", "The ROC plane at 0.9", "A point per matrix of Table I.", figure)


def _parameter(means: pd.DataFrame, study: str) -> Panel:
    rows = means[(means["study"] == study) & means["factorizer"].str.startswith(ALS.name)]
    biased = rows["factorizer"].str.contains("biases")
    figure, grid = _grid(["Without biases", "With biases"], 2, 3, 0.7)
    for axes, part in zip(grid, (rows[~biased], rows[biased]), strict=True):
        curves = part.groupby("setting")
        colours = colormaps["viridis"](np.linspace(0, 0.9, len(curves)))
        for colour, (setting, curve) in zip(colours, curves, strict=True):
            axes.plot(curve["ratio"], curve["accuracy"], color=colour, label=str(setting))
        axes.set(xlabel="Ratio", ylabel="Accuracy", ylim=(0.45, 1.02))
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return Panel(study, f"The number of {study}", "ALS with RFNU on 8 types.", figure)


def _latent_factors(record: Record) -> Panel:
    figure, grid = _grid(["Files", "Subjects"], 1, 2, 0.4)
    for axes, name in zip(grid, ("file", "subject"), strict=True):
        for place, factor in enumerate(record.arrays[f"{name}_factors"].T):
            axes.plot(factor, label=f"factor {place + 1}", linestyle="none", **line_style(place))
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return Panel(
        "latent_factors",
        "Three latent factors",
        "ALS with RFNU on 8 types at 0.8. The files have 3 blocks, and the subjects 8 types.",
        figure,
    )


def _named(record: Record, prefix: str) -> dict[str, np.ndarray]:
    return {
        name.removeprefix(f"{prefix}_"): array
        for name, array in record.arrays.items()
        if name.startswith(f"{prefix}_")
    }


def _error_maps(record: Record) -> Panel:
    maps = _named(record, "errors")
    figure, grid = _grid(list(maps), 2, 2.8, 0.6)
    for axes, outcomes in zip(grid, maps.values(), strict=True):
        draw_outcomes(axes, outcomes)
    outcome_legend(figure, outcomes)
    caption = "Files run down and subjects across. Each pair shares one RFNU sample."
    return Panel("error_maps", "Error maps", caption, figure)


def _bitmaps(record: Record, prefix: str, title: str, caption: str) -> Panel:
    bitmaps = _named(record, prefix)
    figure, grid = _grid(list(bitmaps), 4, 1.75)
    for axes, bits in zip(grid, bitmaps.values(), strict=True):
        axes.imshow(bits, cmap="gray", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
    return Panel(prefix, title, f"{caption} Files run down and subjects across.", figure)
