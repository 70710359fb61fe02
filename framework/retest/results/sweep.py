"""What a sweep says: one table of its jobs, and the ranges of the figures that can be compared."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import filter as matching
from pathlib import Path
from typing import Any, Literal, TypedDict

import pandas as pd

from retest.interfaces import Task
from retest.results.cells import cell_text, is_real, scalar_figures
from retest.results.record import Record
from retest.utils.text import count

_MOST_RANGES, _MOST_METHODS, _MOST_PRINTED_NOTES = 4, 4, 4

Row = Mapping[str, Any]


@dataclass
class SweepJob:
    """One point of a sweep, and what became of it."""

    varied: dict[str, Any]
    config: dict[str, Any]
    slot: str
    """Stands for the config, in every run of the sweep."""
    status: Literal["done", "skipped", "failed"] = "done"
    record: Record | None = None
    place: str = ""
    """Its folder, from the sweep's."""
    reused: bool = False
    reason: str | None = None
    traceback: str = ""
    exit_status: int = 0
    """Of a job that gave no record."""

    @property
    def name(self) -> str:
        return _spelled(self.varied)

    @property
    def figures(self) -> dict[str, Any]:
        return scalar_figures(self.record.figures) if self.record else {}


class Scale(TypedDict):
    """Jobs that may share a range, or an axis."""

    figure: str
    """The column that holds their headline."""
    name: str
    rows: list[int]


def sweep_record(task: type[Task], jobs: Sequence[SweepJob]) -> Record:
    figures, swept = [job.figures for job in jobs], list(jobs[0].varied)
    # A figure may share its name with a swept option, such as the ratio reached.
    columns = {n: f"result.{n}" if n in (*swept, "status") else n for row in figures for n in row}
    rows = [
        job.varied
        | {column: found.get(name) for name, column in columns.items()}
        | {"status": job.status, "reason": job.reason, "folder": job.place if job.record else None}
        for job, found in zip(jobs, figures, strict=True)
    ]
    on_scales, tally = scales(task, jobs), Counter(job.status for job in jobs)
    others = "".join(f", {tally[s]:,} {s}" for s in ("skipped", "failed") if tally[s])
    summary = [f"{tally['done']:,} of {count(len(jobs), 'job')} done{others}."]
    summary += _ranges(on_scales, rows)
    if tally["failed"]:
        summary.append("The sweep, and any ranking from it, is incomplete.")
    done = [(job.name, job.record) for job in jobs if job.record]
    statuses = [record.exit_status for _, record in done]
    statuses += [job.exit_status for job in jobs if job.status == "failed" or not done]
    return Record(
        task="sweep",
        summary=" ".join(summary),
        figures={status: tally[status] for status in ("done", "skipped", "failed")}
        | {"complete": not tally["failed"], "swept": swept}
        | {"headline": on_scales[0]["figure"] if on_scales else None}
        | {"scales": on_scales, "jobs": list(map(_listed, jobs))},
        tables={"results": pd.DataFrame(rows, dtype=object)},
        notes=_each_once([(name, record.notes) for name, record in done]),
        methods=_methods(swept, done),
        references=list(dict.fromkeys(cited for _, record in done for cited in record.references)),
        exit_status=max(statuses),
    )


def with_best(sweep: Record, values: Mapping[str, float], figure: str, direction: str) -> Record:
    """A search's record, given the value of each job by name."""
    found = {name: value for name, value in values.items() if not math.isnan(value)}
    if not found:
        return sweep
    choose, word = (max, "highest") if direction == "maximize" else (min, "lowest")
    best = choose(found, key=found.__getitem__)
    summary, figures = f"{sweep.summary} Optuna found the {word} {figure} at {best}", sweep.figures
    if len(figures["scales"]) > 1:
        summary += ", but across scales that does not make it better."
    else:
        figures = {**figures, "best": best}
        summary += (
            f". That job was chosen for being the {word} on these data, so its figures, interval "
            "and p-value are too favourable. Measure it again on new data before you report it."
        )
    methods = f"Optuna chose the jobs, to {direction} the {figure}. {sweep.methods}"
    return replace(sweep, summary=summary, methods=methods, figures=figures)


def for_terminal(
    sweep: Record, beside: Sequence[str], most_rows: int, reused: int, folder: Path
) -> Record:
    """With the main columns and the first notes. No job that was skipped or failed is left out."""
    table, figures = sweep.tables["results"], sweep.figures
    wanted = [*figures["swept"], *(scale["figure"] for scale in figures["scales"])]
    wanted += [name for pattern in beside for name in matching(table.columns, pattern)]
    wanted += ["status", "reason"]
    shown = [name for name in dict.fromkeys(wanted) if table[name].notna().any()]
    troubled = table["status"] != "done"
    rows = table.loc[troubled | ((~troubled).cumsum() <= most_rows), shown]
    notes = list(sweep.notes[:_MOST_PRINTED_NOTES])
    if more := len(sweep.notes) - len(notes):
        notes.append(f"{count(more, 'more note')} in the report and in result.json.")
    if reused:
        notes.append(f"Reused {count(reused, 'finished job')} from {folder}.")
    if len(rows) < len(table):
        notes.insert(0, f"{count(len(table) - len(rows), 'more finished job')} in results.csv.")
    return replace(sweep, tables={"results": rows}, notes=notes)


def headline(figures: Row) -> str | None:
    """The first figure that is a number, or undefined."""
    return next((name for name, value in figures.items() if value is None or is_real(value)), None)


def scales(task: type[Task], jobs: Sequence[SweepJob]) -> list[Scale]:
    """The jobs, grouped by what their headline means."""
    groups: dict[tuple[str, str], list[int]] = {}
    for row, job in enumerate(jobs):
        figure = headline(figures := job.figures)
        if figure and is_real(figures[figure]):
            options = task.scale_options(figure)
            presumed = [v for key, v in job.varied.items() if key.partition(".")[0] in options]
            groups.setdefault((figure, str(figures.get("scale") or presumed)), []).append(row)
    everyone = _shared([jobs[row].varied for rows in groups.values() for row in rows])
    found = []
    for (figure, _), rows in groups.items():
        shared = _shared([jobs[row].varied for row in rows])
        own = _spelled({key: value for key, value in shared.items() if key not in everyone})
        column = f"result.{figure}" if figure in jobs[0].varied else figure
        found.append(
            Scale(figure=column, name=f"{figure} with {own}" if own else figure, rows=rows)
        )
    return found


def _ranges(found: Sequence[Scale], rows: Sequence[Row]) -> list[str]:
    """Sentences on the spread within each scale. They name no job, as nothing was tested."""
    sentences = []
    if len(found) > 1:
        sentences.append(f"Their figures are on {len(found):,} scales; compare only within one.")
    several = [scale for scale in found if len(scale["rows"]) > 1]
    varies = False
    for scale in several if len(several) <= _MOST_RANGES else []:
        values = [rows[row][scale["figure"]] for row in scale["rows"]]
        low, high = cell_text(min(values)), cell_text(max(values))
        spread = f"is {low} in all" if low == high else f"runs from {low} to {high} over"
        sentences.append(f"The {scale['name']} {spread} {count(len(values), 'job')}.")
        varies |= low != high
    if varies:
        sentences.append("A sweep does not test whether one job is better than another.")
    return sentences


def _listed(job: SweepJob) -> dict[str, Any]:
    entry = {"name": job.name, "slot": job.slot, "status": job.status}
    if job.record:
        return entry | {"folder": job.place, "id": job.record.provenance["id"]}
    entry |= {"traceback": job.traceback} if job.traceback else {}
    return entry | {"reason": job.reason, "config": job.config}


def _methods(swept: list[str], done: list[tuple[str, Record]]) -> str:
    varied = f" that varied {' and '.join(swept)}" if swept else ""
    each = _each_once([(name, [record.methods]) for name, record in done if record.methods])
    if len(each) > _MOST_METHODS:
        each = [each[0], "Each of the other jobs has its own methods in its result."]
    return " ".join([f"The figures come from {count(len(done), 'job')}{varied}.", *each])


def _each_once(said: Sequence[tuple[str, Iterable[str]]]) -> list[str]:
    """Each text once, with the jobs that it is about unless it is about them all."""
    about: dict[str, list[str]] = {}
    for name, texts in said:
        for text in texts:
            about.setdefault(text, []).append(name)
    found = [text for text, names in about.items() if len(names) >= len(said)]
    for text, names in about.items():
        if len(names) < len(said):
            more = f" and {count(len(names) - 1, 'other job')}" if len(names) > 1 else ""
            found.append(f"{names[0]}{more}: {text}")
    return found


def _spelled(settings: Row) -> str:
    return " ".join(f"{key}={cell_text(v)}" for key, v in settings.items() if v is not None)


def _shared(settings: Sequence[Row]) -> dict[str, Any]:
    first = settings[0] if settings else {}
    return {k: v for k, v in first.items() if v is not None and all(s[k] == v for s in settings)}
