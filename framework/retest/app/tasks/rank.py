"""`retest rank`."""

import os
import re
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import ClassVar

import numpy as np

from retest.app.task import Context, Task
from retest.errors import InputError
from retest.interfaces import Distance, Measurements, Statistic, Tester, Transform
from retest.io import ReadOptions, column_numbers, find_column, read_measurements, read_table
from retest.io.spelling import spelled_alike
from retest.options import choice, option
from retest.progress import progress
from retest.record import Record
from retest.reliability import Pipeline, RankResult, match, rank_pipelines, rank_scores
from retest.reliability.matching import subset
from retest.text import listing

Options = tuple[tuple[str, str], ...]
"""The (stage, option) pairs that name an input."""


@dataclass(frozen=True, kw_only=True)
class Rank(ReadOptions, Task):
    """Which pipeline is the most reliable, and which cannot be told from it?

    A pipeline is an input with a transform and a distance. Measurements are matched by item and
    session or ID, and only those that all pipelines share are used. Over several studies, the
    ranking is by the weighted mean. With scores=, the input is a table of finished scores.
    """

    usage: ClassVar[str] = "INPUT [INPUT...]"
    takes = "all"
    examples: ClassVar[tuple[str, ...]] = (
        "retest rank pipeline_a/ pipeline_b/ pipeline_c/",
        "retest rank voices.csv item=ID transform=raw,zscore distance=euclidean,manhattan",
        "retest rank graphs/*/* 'layout={pipeline}/{study}'",
        "retest rank scores.csv scores=discr study=Dataset weight=nsub 'stages=[Reg,GSR]'",
    )

    statistic: Statistic = choice("statistic", "discriminability", "The measure of reliability.")
    transform: tuple[Transform, ...] = choice(
        "transform", "raw", "Transforms to compare, as a,b; [a,b] applies both.", many=True
    )
    distance: tuple[Distance, ...] = choice(
        "distance", "euclidean", "Distances to compare, as a,b.", many=True
    )
    tester: Tester = choice("tester", "paired_jackknife", "The comparison with the best.")
    n_resamples: int | None = option(None, "Draws, for a tester that resamples.")
    confidence_level: float = option(0.95, "The level of the intervals and of the tied set.")
    study: str | None = option(None, "The column that names the study.")
    layout: str | None = option(None, "Stages and study in the inputs' paths: '{atlas}/{study}'.")
    scores: str | None = option(None, "Table of scores: the column that holds them.")
    pipeline: str | None = option(None, "Table of scores: the column that names the pipeline.")
    stages: tuple[str, ...] = option((), "Table of scores: the columns of stage options.")
    weight: str | None = option(None, "Table of scores: the column of study sizes.")

    def run(self, context: Context) -> Record:
        if not self.inputs:
            raise InputError("Give the files or folders to compare: retest rank A B.")
        if self.scores:
            return self._from_scores(self.scores).to_record()
        if self.pipeline or self.stages or self.weight:
            raise InputError(
                "pipeline=, stages= and weight= describe a table of scores. Name its column of "
                "scores with scores=. For stages in the paths of measurements, use layout=."
            )
        if len(self.inputs) * len(self.transform) * len(self.distance) == 1:
            raise InputError(
                f"{self.inputs[0]} alone is one pipeline. Give several inputs, or alternatives "
                "such as transform=raw,zscore. If it is a table of scores, name their column "
                "with scores=."
            )
        given, reading_notes = self._read()
        inputs, notes = _shared(given, bool(self.loose_ids))
        pipelines = []
        for key, transform, distance in product(inputs, self.transform, self.distance):
            stages = dict(key) if len(inputs) > 1 else {}
            stages |= {"transform": transform.label} if len(self.transform) > 1 else {}
            stages |= {"distance": distance.label} if len(self.distance) > 1 else {}
            name = ", ".join(stages.values()) or _name(key)
            pipelines.append(Pipeline(name, inputs[key], transform, distance, stages))
        result = rank_pipelines(
            pipelines,
            statistic=self.statistic,
            tester=self.tester,
            confidence_level=self.confidence_level,
            n_resamples=self.n_resamples,
            rng=self.seed,
        )
        counts = {**result.counts, "n_most_given": max(map(_size, given.values()))}
        if counts["n_most_given"] == _size(next(iter(inputs.values()))):
            del counts["n_most_given"]
        notes += [*result.notes, *reading_notes]
        return replace(result, counts=counts, notes=tuple(notes)).to_record()

    def _read(self) -> tuple[dict[Options, dict[str, Measurements]], list[str]]:
        """Each input's measurements by study, and the readers' notes."""
        precomputed = any(distance.name == "precomputed" for distance in self.distance)
        labels = (self.study,) if self.study else ()
        inputs: dict[Options, dict[str, Measurements]] = {}
        said: dict[str, list[str]] = {}
        named = _parse_layout(self.layout, self.inputs) if self.layout else _names(self.inputs)
        for path, fields in progress(list(zip(self.inputs, named, strict=True)), "Inputs"):
            data = read_measurements(path, self, labels=labels, precomputed=precomputed)
            for note in data.notes:
                said.setdefault(note, []).append("/".join(fields.values()))
            folder = fields.pop("study", "")
            studies = inputs.setdefault(tuple(fields.items()), {})
            for study, part in (
                _by_study(data, self.study, path) if self.study else {folder: data}
            ).items():
                if studies.setdefault(study, part) is not part:
                    raise InputError(
                        f"{path} is the same pipeline and study as an earlier input. Give it once, "
                        "or tell them apart with a further {field} in layout=."
                    )
        return inputs, [
            note if len(paths) == len(self.inputs) else f"{listing(paths, 3)}: {note}"
            for note, paths in said.items()
        ]

    def _from_scores(self, scores: str) -> RankResult:
        path, *others = self.inputs
        if others:
            raise InputError("With scores=, give one table that holds every pipeline.")
        table = read_table(path)

        def column(name: str | None) -> str | None:
            return find_column(table.columns, name, path) if name else None

        value, weight = find_column(table.columns, scores, path), column(self.weight)
        stages = [find_column(table.columns, name, path) for name in self.stages]
        pipeline = column(self.pipeline or (None if stages else "pipeline"))
        study = column(self.study)
        numbers = {name: column_numbers(table, name, path) for name in (value, weight) if name}
        try:
            result = rank_scores(
                table.assign(**numbers),
                value=value,
                stages=stages,
                pipeline=pipeline,
                study=study,
                weight=weight,
                confidence_level=self.confidence_level,
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return replace(result, notes=(*table.attrs.get("notes", ()), *result.notes))


def _size(studies: dict[str, Measurements]) -> int:
    return sum(len(data.items) for data in studies.values())


def _name(key: Options) -> str:
    return ", ".join(choice for _, choice in key) or "all"


def _names(paths: tuple[Path, ...]) -> list[dict[str, str]]:
    """What is left of each path without the folders that all begin or end with."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100  (links keep their names)
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(len(part) > 1 and part[end] == parts[0][end] for part in parts):
            parts = [part[rest] for part in parts]
    return [{"input": "/".join(part)} for part in parts]


def _parse_layout(layout: str, paths: tuple[Path, ...]) -> list[dict[str, str]]:
    """The fields of `layout`, matched against the end of each path."""
    pieces = re.split(r"\{(\w+)\}", layout.rstrip("/"))
    fields, pattern = pieces[1::2], "([^/]+?)".join(map(re.escape, pieces[::2]))
    found = [re.search(f"/{pattern}$", Path(os.path.abspath(path)).as_posix()) for path in paths]  # noqa: PTH100
    if not fields or not all(found):
        unfit = [path for path, hit in zip(paths, found, strict=True) if not (hit and fields)]
        raise InputError(
            f"layout={layout} does not fit the end of {listing(unfit, 3)}. Write the last parts of "
            "a path with a {name} for each stage, such as '{atlas}_{filter}/{study}'."
        )
    return [dict(zip(fields, hit.groups(), strict=True)) for hit in found if hit]


def _by_study(data: Measurements, column: str, path: Path) -> dict[str, Measurements]:
    labels = data.labels[column]
    if (labels == "").any():
        raise InputError(f"{path}: some measurements have no '{column}'. Give each its study.")
    return {
        str(study): subset(data, np.flatnonzero(labels == study)) for study in np.unique(labels)
    }


def _shared(
    inputs: dict[Options, dict[str, Measurements]], loose: bool
) -> tuple[dict[Options, dict[str, Measurements]], list[str]]:
    """The studies, and in each the measurements, that every input has; and notes."""
    notes = []
    every = sorted(set().union(*inputs.values()))
    studies = [study for study in every if all(study in own for own in inputs.values())]
    if not studies:
        raise InputError(f"No study has every pipeline. The studies are {listing(every)}.")
    if lacking := [study for study in every if study not in studies]:
        notes.append(
            f"This is on fewer studies than were given. Some pipelines lack {listing(lacking)}."
        )
    shared: dict[Options, dict[str, Measurements]] = {key: {} for key in inputs}
    for study in studies:
        matched, said = match(
            spelled_alike({_name(key): own[study] for key, own in inputs.items()}, loose)
        )
        notes += [f"{study}: {note}" if study else note for note in said]
        for key in inputs:
            shared[key][study] = matched[_name(key)]
    return shared, notes


TASK = Rank
