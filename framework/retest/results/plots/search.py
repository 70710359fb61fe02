"""The figures of `search`."""

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from retest.results.plots.rank import _stages
from retest.results.plots.style import BLUE, GREY, RED, SKY, Panel, new_figure, shorten
from retest.results.record import Record


def panels(record: Record) -> list[Panel]:
    caption = (
        "A line for each pipeline, with its value on the items so far, ends where it was dropped. "
        "Filled ends cannot be told from the best. The red bar is the winner's value and interval, "
        "once its having been chosen is allowed for."
    )
    drawn = [Panel("race", "The race", caption, _race(record))]
    if "stages" in record.tables:
        drawn.append(_stages(record))
    return drawn


def _race(record: Record) -> Figure:
    race, results, rounds = (record.tables[name] for name in ("race", "results", "rounds"))
    race, winner = race.astype({"measured": float}).dropna(), results["pipeline"].iloc[0]
    paths = {
        name: own[["n_items", "measured"]].to_numpy() for name, own in race.groupby("pipeline")
    }
    figure = new_figure(height=4.6)
    axes = figure.subplots()
    axes.add_collection(LineCollection(list(paths.values()), color=GREY, lw=0.6, alpha=0.45))
    tied = results["tied_with_best"].astype(str).str.lower().eq("true")
    for ends, colour, face, label in (
        (results[~tied], GREY, "white", "Worse"),
        (results[tied][1:], SKY, SKY, "Tied with the best"),
    ):
        if len(ends):
            points = ends["n_items"], ends["measured"].astype(float)
            axes.plot(*points, "o", color=colour, mfc=face, ms=4, label=label)
    axes.plot(*paths[winner].T, "o-", color=BLUE, lw=2, ms=5, label="The winner")
    _mark_winner(axes, record, 1.12 * rounds["n_items"].iloc[-1])
    axes.set_xscale("log")
    axes.set_xlim(rounds["n_items"].iloc[0] / 1.15, rounds["n_items"].iloc[-1] * 1.25)
    labels = [f"{row.n_items:,}\n({row.n_pipelines:,})" for row in rounds.itertuples()]
    axes.set_xticks(rounds["n_items"], labels)
    axes.set_xticks([], minor=True)
    axes.set(xlabel="Items (and pipelines that ran)", ylabel=shorten(record.figures["title"], 50))
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _mark_winner(axes: Axes, record: Record, place: float) -> None:
    ends = record.figures["interval"]
    if None not in ends:
        axes.plot([place, place], list(map(float, ends)), color=RED, lw=2)
    label = f"On its last {record.figures['n_fresh']:,} items, without its luck"
    axes.plot(place, record.number("value"), "D", color=RED, ms=6, label=label)
