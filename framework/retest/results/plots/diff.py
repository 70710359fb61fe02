"""The figures of `retest diff`."""

from dataclasses import replace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullLocator

from retest.data.changes import KINDS, TOP
from retest.results.changes import OWN_VALUES, SCALES
from retest.results.plots import style
from retest.results.plots.file_matrices import divergence_panel, file_rows, matrix_panel
from retest.results.plots.style import Panel, name_ticks, new_figure, shorten
from retest.results.record import Record

_COLOURS = dict(zip(KINDS, (style.BLUE, style.SKY, style.GREEN, style.RED), strict=True))
_MARKERS = dict(zip(SCALES.values(), "osD^", strict=False)) | {
    f"{SCALES['sd']}, at most": "<",
    OWN_VALUES: "P",
    f"{OWN_VALUES}, at most": "X",
}
_MOST_FILES = 25


def panels(record: Record) -> list[Panel]:
    if "pairs" in record.tables:
        return [_pairs_panel(record), *_size_panels(record)]
    if "files" not in record.tables:  # saved before differences had kinds
        return [matrix_panel(record), divergence_panel(record)]
    maps = [_map_panel(record, number) for number in range(len(record.figures["maps"]))]
    return [*_size_panels(record), *maps, matrix_panel(record), *_first_change_panels(record)]


def _size_panels(record: Record) -> list[Panel]:
    differing = record.tables["files"].query("n_differing > 0")
    files = differing.head(_MOST_FILES).reset_index(drop=True)
    sizes = files["size"].to_numpy(float)
    sized = (sizes > 0) & (sizes < np.inf)
    if not sized.any():
        return []
    figure, axes = file_rows(files["file"].tolist(), 1.7 + 0.24 * len(files))
    left, right = min(sizes[sized].min() / 10, 0.01), max(sizes[sized].max(), 1) * 3
    handles: list[Artist] = []
    for row, file in files.iterrows():
        colour = _COLOURS[file["kind"]]
        if sized[row]:
            axes.hlines(row, left, file["size"], colour, linewidth=1)
            axes.plot(file["size"], row, _MARKERS[file["scale"]], color=colour)
        else:
            axes.text(left, row, " no size", color=colour, va="center", fontsize=8)
    for kind in files["kind"].unique():
        handles.append(Patch(color=_COLOURS[kind], label=kind))
    for scale in files["scale"][sized].unique():
        label = scale if scale.startswith("share") else f"over {scale}"
        handles += axes.plot([], [], _MARKERS[scale], color=style.GREY, label=label)
    axes.axvline(1, color=style.GREY, linestyle=":", linewidth=1)
    axes.set(xscale="log", xlim=(left, right), xlabel="Size of the difference")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    figure.legend(handles=handles, loc="outside upper center", ncols=3, fontsize=9)
    caption = (
        "At 1, the dotted line, the conditions are as far apart as two subjects are, or every "
        "record changed. At 0.001 few results would move."
    )
    if len(files) < len(differing):
        caption += f" The first {_MOST_FILES} of {len(differing):,} files are shown."
    return [Panel("sizes", "How much each file differs", caption, figure)]


def _map_panel(record: Record, number: int) -> Panel:
    file, subject, *titles = record.figures["maps"][number]
    gaps = [record.arrays[f"gaps_{number}_{view}"].astype(float) for view in range(len(titles))]
    largest = max(view[np.isfinite(view)].max(initial=0) for view in gaps) or 1.0
    figure = new_figure(height=2.7 if len(titles) > 1 else 4)
    row = figure.subplots(1, len(titles), squeeze=False)[0]
    for view, (axes, title) in enumerate(zip(row, titles, strict=True)):
        axes.imshow(record.arrays[f"image_{number}_{view}"], cmap="gray", interpolation="nearest")
        shown = np.ma.masked_equal(np.nan_to_num(gaps[view], posinf=largest), 0)
        image = axes.imshow(shown, cmap="plasma", vmin=0, vmax=largest, interpolation="nearest")
        axes.set_title(shorten(title), fontsize=9)
        axes.set_axis_off()
    figure.colorbar(image, ax=row, label="|A − B|", shrink=0.8, format="%.2g")
    whose = "" if subject == TOP else f" Shown for '{subject}', who differs most."
    caption = f"The largest gap behind each pixel. Where there is none, A shows in grey.{whose}"
    return Panel(f"map_{number + 1}", f"Where {file} differs", caption, figure)


def _first_change_panels(record: Record) -> list[Panel]:
    subjects = record.tables["subjects"]
    if len(subjects) < 2 or not subjects["first_changed"].astype(bool).any():
        return []
    tables = {
        **record.tables,
        "subjects": subjects.assign(first_divergence=subjects["first_changed"]),
    }
    caption = (
        "The earliest changed file of each subject. Rounding and noise do not count, nor a log "
        "unless nothing else changed. The step that writes it is the place to look."
    )
    panel = divergence_panel(replace(record, tables=tables))
    return [replace(panel, title="Where subjects first change", caption=caption)]


def _pairs_panel(record: Record) -> Panel:
    conditions = record.tables["conditions"].sort_values("group", kind="stable")["condition"]
    place = {name: i for i, name in enumerate(conditions)}
    kinds = np.full((len(place),) * 2, np.nan)
    figure, axes = file_rows(list(place), 2.2 + 0.35 * len(place))
    for pair in record.tables["pairs"].itertuples():
        for row, column in ((place[pair.a], place[pair.b]), (place[pair.b], place[pair.a])):
            kinds[row, column] = KINDS.index(pair.kind)
            if pair.n_files_changed:
                axes.text(
                    column, row, pair.n_files_changed, color="white", ha="center", va="center"
                )
    colours = ListedColormap(list(_COLOURS.values()))
    axes.imshow(kinds, cmap=colours, vmin=-0.5, vmax=len(KINDS) - 0.5, interpolation="nearest")
    name_ticks(axes.xaxis, list(place), fontsize=8, rotation=45, ha="right")
    handles = [Patch(color=colour, label=kind) for kind, colour in _COLOURS.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=4, fontsize=9)
    caption = "The most serious kind of difference in each pair, and how many files changed."
    return Panel("pairs", "Which conditions agree", caption, figure)
