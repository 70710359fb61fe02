"""Rival pipelines, each scored in every study and form. Their distances are not kept."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError, NotApplicableError
from retest.inference.jackknife import pooled
from retest.interfaces import Dataset, Outcome, Question, Statistic, Tester
from retest.reliability.checks.forms import (
    Entrant,
    FormName,
    entrant,
    fair_to_sessions,
    forms_among,
    require_comparable,
)
from retest.reliability.checks.held_out import FEWEST_UNITS
from retest.reliability.checks.scales import check_scales
from retest.reliability.checks.sessions import one_session, session_shift
from retest.reliability.inputs import as_distance
from retest.reliability.pipeline import Pipeline, data_notes, on_same_items
from retest.utils.progress import progress
from retest.utils.text import count, listing

_FORM_NOTES: dict[FormName, str] = {
    "held out": "What is fitted to the data flatters itself, so each item was also scored under a "
    f"fit that left it out, which takes {FEWEST_UNITS} items or more. A difference counts only if "
    "it holds there too.",
    "by item": "A few items hold most of the pairs, so a difference counts only if it also holds "
    "when items count equally.",
    "within sessions": "Session means were removed from some of the data, which raises the value "
    "even of noise. A difference counts only if it also holds within sessions.",
}


class Field:
    """`entrants` has each pipeline's mean over the studies, weighted by their numbers of items."""

    def __init__(self, pipelines: Sequence[Pipeline], statistic: Statistic, level: float) -> None:
        pipelines, halved = on_same_items(pipelines)
        self.pipelines = {pipeline.name: pipeline for pipeline in pipelines}
        if len(self.pipelines) < len(pipelines):
            raise InputError(f"Some pipelines are the same: {listing(p.name for p in pipelines)}.")
        self.studies, self.level = list(pipelines[0].studies), level
        self.statistic = fair_to_sessions(statistic, [p.removes_session_means for p in pipelines])
        if len(pipelines) > 1:
            require_comparable(self.statistic, [as_distance(p.distance) for p in pipelines])
            _require_same_covariates(pipelines)
        self.notes = [*halved, *data_notes(pipelines)]
        self.warnings: list[str] = []
        """What belongs in the answer's own sentences."""
        self.settled: dict[str, Statistic] = {}
        self.n_items: dict[str, int] = {}
        self.n_measurements: dict[str, int] = {}
        self._came_centred: dict[tuple[str, str], bool] = {}
        self._means_removed = self.has_runs = False
        self.by_study = self._score_all()
        if len(set(self._came_centred.values())) > 1 and self.statistic == statistic:
            fair_to_sessions(statistic, list(self._came_centred.values()))  # it may refuse
            self._means_removed = True
            self.by_study = self._score_all()
        self.entrants = {name: self._pooled(own) for name, own in self.by_study.items()}
        self.notes += [_FORM_NOTES[form] for form in forms_among(self.entrants.values())[1:]]

    @property
    def title(self) -> str:
        return " or ".join(self.settled) or self.statistic.title

    @property
    def weights(self) -> pd.Series:
        return pd.Series(self.n_items)

    def _score_all(self) -> dict[str, list[Entrant]]:
        found: dict[str, list[Entrant]] = {name: [] for name in self.pipelines}
        jobs = [(pipeline, study) for pipeline in self.pipelines.values() for study in self.studies]
        for pipeline, study in progress(jobs, "Pipelines"):
            with pipeline.named_in_errors(study):
                found[pipeline.name].append(self._score(pipeline, study))
        return found

    def _score(self, pipeline: Pipeline, study: str) -> Entrant:
        data, where = pipeline.dataset(study, self.statistic), pipeline.place(study)
        prefix, given = f"{study}: " if study else "", pipeline.studies[study].notes
        self.notes += [prefix + note for note in data.measurements.notes if note not in given]
        if warning := one_session(data):
            self.warnings.append(prefix + warning)
        if pipeline.transform is None and (warning := check_scales(data, self.statistic)):
            self.warnings.append(f"{where}: {warning}")
        self.has_runs |= data.design.runs is not None
        estimate = data.estimate(self.statistic)
        settled, design = estimate.statistic, estimate.design
        # Settings that follow the data, such as a bandwidth, are not those of every pipeline.
        if not estimate.reason:
            shared = self.settled.setdefault(settled.title, settled) == settled
            self.settled[settled.title] = settled if shared else self.statistic
        self.n_items[study], self.n_measurements[study] = design.n_items, estimate.n_measurements
        self.notes += [*estimate.notes, *estimate.caveats]
        if once := int(np.sum(design.sizes == 1)):
            self.notes.append(
                f"{count(once, 'item')}{f' of {study}' if study else ''} had no repeat."
            )
        if estimate.reason:
            self.notes.append(
                f"{where} is left out, since its value is undefined: {estimate.reason}."
            )
        shift = session_shift(data)
        self._came_centred[pipeline.name, study] = bool(shift and shift.was_removed)
        return entrant(data, self.statistic, self.level, self._means_removed)

    def _pooled(self, studies: list[Entrant]) -> Entrant:
        if len(studies) == 1:
            return studies[0]
        weights, jackknives = self.weights.to_numpy(), {}
        for form in forms_among(studies):
            parts = [study.jackknife(form) for study in studies]
            lacking = np.array([not part.is_testable for part in parts])
            if form == "held out" and 0 < weights @ lacking <= weights.sum() / 4:
                small = listing(np.array(self.studies)[lacking])
                self.notes.append(f"Too few items to hold any out of a fit in {small}.")
                parts = [
                    s.jackknife("usual" if lacks else form)
                    for s, lacks in zip(studies, lacking, strict=True)
                ]
            jackknives[form] = pooled(parts, weights)
        return Entrant.of(jackknives, self.level)

    def ask(self, tester: Tester, question: Question, a: str, b: str) -> Outcome:
        """The tester's answer on two pipelines."""
        return tester(self.statistic, [self._stand_in(tester, name) for name in (a, b)], question)

    def _stand_in(self, tester: Tester, name: str) -> Any:
        @cache
        def real() -> Dataset:
            if len(self.studies) > 1:
                raise NotApplicableError(
                    f"The tester '{tester.name}' needs the measurements of one study. For several, "
                    "use one that needs only the jackknife, such as 'paired_jackknife'."
                )
            return self.pipelines[name].dataset(self.studies[0], self.statistic)

        def estimate(statistic: Statistic) -> Any:
            if statistic != self.statistic:
                return real().estimate(statistic)
            jackknife = self.entrants[name].jackknife()
            return _StandIn(lambda: real().estimate(statistic), jackknife=jackknife)

        return _StandIn(real, estimate=estimate)


def _require_same_covariates(pipelines: Sequence[Pipeline]) -> None:
    """Otherwise the pipelines would be scored on different items."""
    first, *others = pipelines
    for other in others:
        if other.covariates != first.covariates:
            raise InputError(f"'{first.name}' and '{other.name}' must have the same covariates.")
        for study, name in product(first.studies, first.covariates):
            data = first.studies[study]
            differ = data.covariates[name] != other.studies[study].covariates[name]
            if differ.any():
                raise InputError(
                    f"Pipelines '{first.name}' and '{other.name}' disagree on the '{name}' of "
                    f"{data.place(int(differ.argmax()))}. Correct one, or give the covariate "
                    "once for all, as in metadata=."
                )


class _StandIn:
    """Has some attributes at hand, and turns to the real thing for any other."""

    def __init__(self, real: Callable[[], Any], **at_hand: Any) -> None:
        self._real = real
        vars(self).update(at_hand)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)
