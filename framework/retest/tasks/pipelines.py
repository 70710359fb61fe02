"""From a task's inputs, transforms and distances to pipelines on shared measurements."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from retest.interfaces import (
    Distance,
    Extractor,
    InputError,
    Measurements,
    Transform,
    listing,
    progress,
)
from retest.io import read_versions
from retest.options import choice, option
from retest.reliability import Pipeline, match
from retest.tasks.reading import ReadingTask

Options = tuple[tuple[str, str], ...]
"""The (stage, option) pairs that name an input."""
_DENOISING = ("detrend", "global_signal", "confounds", "band_pass")


@dataclass(frozen=True, kw_only=True)
class PipelineOptions(ReadingTask):
    """A task on several pipelines: each is an input with a transform and a distance."""

    takes = "all"

    transform: tuple[Transform, ...] = choice(
        "transform", None, "Transforms to compare, as a,b; [a,b] applies both.", many=True
    )
    distance: tuple[Distance, ...] = choice(
        "distance", "euclidean", "Distances to compare, as a,b.", many=True
    )
    study: str | None = option(None, "The column that names the study.")
    layout: str | None = option(None, "Stages and study in the inputs' paths: '{atlas}/{study}'.")

    # Options for reading that here take several values, each of them a stage.
    extractor: tuple[Extractor, ...] = choice(  # type: ignore[assignment]
        "extractor", None, "Time series: the features to take, as a,b.", many=True
    )
    detrend: tuple[bool, ...] = option(  # type: ignore[assignment]
        (False,), "Time series: remove a linear trend; false,true compares.", many=True
    )
    global_signal: tuple[bool, ...] = option(  # type: ignore[assignment]
        (False,), "Time series: regress out the regions' mean; false,true compares.", many=True
    )
    confounds: tuple[str | None, ...] = option(  # type: ignore[assignment]
        (), "Time series: the confounds beside each, as 'null,rp_*.txt'.", many=True
    )
    band_pass: tuple[float, ...] | tuple[tuple[float, ...], ...] = option(  # type: ignore[assignment]
        (), "Time series: the band to keep in Hz; [],[0.01,0.1] compares.", many=True
    )

    def alternatives(self, stage: str) -> tuple[Any, ...]:
        values = getattr(self, stage)
        if stage == "band_pass" and not (values and isinstance(values[0], tuple)):
            return (values,)
        return values or (None,)

    def pipelines(
        self,
        covariates: Sequence[str] = (),
        categorical: Sequence[str] = (),
        *,
        categories: bool = False,
        adjusted: bool = False,
    ) -> tuple[list[Pipeline], list[str], int]:
        """The pipelines with these further columns, notes, and the size of the largest input.

        If `adjusted`, the columns are taken out of the features.
        """
        texts = (*categorical, self.study) if self.study else categorical
        taken_out = tuple(dict.fromkeys((*covariates, *categorical))) if adjusted else ()
        given = self._read(covariates, texts, categories)
        inputs, notes = _shared(
            given, loose_ids=bool(self.loose_ids), covariates=taken_out, missing=self.missing
        )
        pipelines = []
        for key, transform, distance in product(inputs, self.transform or [None], self.distance):
            stages = dict(key) if len(inputs) > 1 else {}
            if transform and len(self.transform) > 1:
                stages["transform"] = transform.label
            if len(self.distance) > 1:
                stages["distance"] = distance.label
            name = _name(tuple(stages.items()) or key)
            pipelines.append(Pipeline(name, inputs[key], transform, distance, stages, taken_out))
        return pipelines, notes, max(map(_size, given.values()))

    def _read(
        self, covariates: Sequence[str], categorical: Sequence[str], categories: bool
    ) -> dict[Options, dict[str, Measurements]]:
        """The measurements of each input and extraction, by study."""
        precomputed = any(distance.takes_distances for distance in self.distance)
        strings = any(distance.takes_text for distance in self.distance)
        inputs: dict[Options, dict[str, Measurements]] = {}
        named = [{"input": name} for name in input_names(self.inputs)]
        if self.layout:
            named = _parse_layout(self.layout, self.inputs)
        for path, fields in progress(list(zip(self.inputs, named, strict=True)), "Inputs"):
            folder = fields.pop("study", "")
            wanted = covariates, categorical, precomputed, strings, categories
            versions = read_versions(path, self, *wanted)
            if len(versions) > 1 and len(self.inputs) == 1:
                fields.clear()
            for stages, data in versions:
                studies = inputs.setdefault((*fields.items(), *stages.items()), {})
                parts = _by_study(data, self.study, path) if self.study else {folder: data}
                if studies.keys() & parts.keys():
                    raise InputError(
                        f"{path} is the same pipeline and study as an earlier input. Give it once, "
                        "or tell them apart with a further {field} in layout=."
                    )
                studies |= parts
        return inputs


def _size(studies: dict[str, Measurements]) -> int:
    return sum(len(data.items) for data in studies.values())


def _name(key: Options) -> str:
    """Such as 'fsl, detrend=true'."""
    names = (f"{stage}={choice}" if stage in _DENOISING else choice for stage, choice in key)
    return ", ".join(names) or "all"


def input_names(paths: Sequence[Path]) -> list[str]:
    """What is left of each path without the folders that all begin or end with."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100  (links keep their names)
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(len(part) > 1 and part[end] == parts[0][end] for part in parts):
            parts = [part[rest] for part in parts]
    return ["/".join(part) for part in parts]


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
    labels = data.covariates[column]
    if (labels == "").any():
        raise InputError(f"{path}: some measurements have no '{column}'. Give each its study.")
    return {str(study): data.take(np.flatnonzero(labels == study)) for study in np.unique(labels)}


def _shared(
    inputs: dict[Options, dict[str, Measurements]], **matching: Any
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
        matched, said = match({_name(key): own[study] for key, own in inputs.items()}, **matching)
        notes += [f"{study}: {note}" if study else note for note in said]
        for key in inputs:
            shared[key][study] = matched[_name(key)]
    return shared, notes
