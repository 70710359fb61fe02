"""`retest search`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from retest import component, io
from retest.interfaces import (
    Context,
    InputError,
    Measurements,
    Statistic,
    Strategy,
    listing,
)
from retest.options import choice, command_option, option
from retest.reliability import (
    Candidate,
    ExtractingRunner,
    Roster,
    Runner,
    combinations,
    search_pipelines,
)
from retest.reproducibility.execute import CommandGrid, Pipeline
from retest.results import Record
from retest.tasks.pipelines import PipelineOptions

_EXAMPLE = "retest search 'space.smooth=[0,4,8]' subjects=s.txt -- cmd {subject} {smooth} {out}"
_COMPONENTS = ("extractor", "transform", "distance")
_SWITCHES = ("detrend", "global_signal")
_FOR_A_COMMAND = ("subjects", "timeout", "grace", "code", "allow_edits", "retry_failed")


@dataclass(frozen=True, kw_only=True)
class Search(PipelineOptions):
    """Which pipeline is the most reliable, from a fraction of the runs?

    All pipelines run on a few subjects, and only the better ones on more. A pipeline is your
    command with an option for each stage, or built-in steps on one folder or table. The command
    writes one subject's repeats into {out}: a file each, or one file with a row each. It is
    supervised as in `retest execute`, and the same out= resumes after a crash.
    """

    name = "search"
    plots = "retest.results.plots.search"
    usage = "[INPUT] [-- COMMAND...]"
    goals = {"value": "maximize"}
    examples = (
        _EXAMPLE,
        "retest search scans/ detrend=false,true transform=raw,rank distance=euclidean,manhattan",
    )
    resumes = True
    launches = True

    space: dict[str, tuple[str, ...]] | None = option(
        None, "Each stage's options, as 'space.smooth=[0,4,8]' for {smooth}."
    )
    budget: float = option(0.2, "The share of all runs to spend; above 1, their number.")
    strategy: Strategy = choice("strategy", "halving", "Which pipelines go on in each round.")
    statistic: Statistic = choice("statistic", "discriminability", "The measure of reliability.")
    confidence_level: float = option(0.95, "The level of the intervals and of the tied set.")
    command: tuple[str, ...] = command_option(
        "The program and its arguments, with {subject}, {out} and each {stage}. No shell."
    )
    subjects: Path | None = option(None, "Command: its subjects, as a list, a table or a folder.")
    timeout: float | None = option(None, "Command: seconds after which a run counts as failed.")
    grace: float = option(5.0, "Command: seconds between SIGTERM and SIGKILL.")
    code: tuple[str, ...] = option((), "Command: more files or folders that must not change.")
    allow_edits: tuple[str, ...] = option((), "Command: files whose edits change no output.")
    retry_failed: bool = option(False, "Command: run again what failed in an earlier search.")
    save_command: bool = option(False, "Command: save all of it, though it may hold a secret.")

    def run(self, context: Context) -> Record:
        if self.study or self.layout:
            raise InputError("A search is on one study, so it takes neither study= nor layout=.")
        candidates, runner, roster = (self._of_command if self.command else self._of_input)(context)
        return search_pipelines(
            candidates,
            runner,
            roster,
            budget=self.budget,
            statistic=self.statistic,
            strategy=self.strategy,
            confidence_level=self.confidence_level,
            rng=self.seed,
        ).to_record()

    def sources(self) -> dict[str, Path | str]:
        """Of a folder of subjects, only the names count."""
        found = super().sources()
        if not (self.subjects and self.subjects.is_dir()):
            return found
        names = os.fsencode("\0".join(io.read_names(self.subjects, io.SUBJECT_COLUMNS)))
        return found | {str(self.subjects): sha256(names).hexdigest()}

    def _is_set(self, name: str) -> bool:
        return bool(getattr(self, name) != getattr(type(self)(), name))

    def __post_init__(self) -> None:
        """`space.transform=[a,b]` is `transform=a,b`, unless the command has {transform}."""
        space, changes = dict(self.space or {}), dict[str, Any]()
        for stage in [s for s in space if not any(f"{{{s}}}" in word for word in self.command)]:
            options = space.pop(stage)
            if stage in _COMPONENTS:
                changes[stage] = tuple(component(stage, name) for name in options)
            elif stage in _SWITCHES and set(options) <= {"false", "true"}:
                changes[stage] = tuple(name == "true" for name in options)
            elif stage in {field.name for field in fields(io.ReadOptions)}:
                raise InputError(
                    f"Give {stage}= without 'space.', as `retest search --help` shows."
                )
            else:
                raise InputError(
                    f"No command has {{{stage}}}, so it would change nothing: {_EXAMPLE}"
                )
            if self._is_set(stage) or not options:
                raise InputError(
                    f"Give the options of {stage} once: as {stage}= or space.{stage}=."
                )
        for name, value in {"space": space or None, **changes}.items():
            object.__setattr__(self, name, value)

    def _candidates(self, variants: Sequence[dict[str, str]], share_runs: bool) -> list[Candidate]:
        """Each variant with each transform and distance."""
        varied = {
            stage: [each.label for each in getattr(self, stage)]
            for stage in ("transform", "distance")
            if len(getattr(self, stage)) > 1
        }
        if twice := varied.keys() & variants[0].keys():
            raise InputError(f"The command's stage {listing(twice)} needs another name.")
        combinations({"variant": range(len(variants)), **varied})  # checks the size, and for twins
        ways = list(zip(combinations(varied), self._ways(), strict=True))
        pairs = product(enumerate(variants), ways)
        return [
            Candidate(options | labels, variant if share_runs else number, *way)
            for number, ((variant, options), (labels, way)) in enumerate(pairs)
        ]

    def _ways(self) -> list[tuple[Any, Any]]:
        return list(product(self.transform or [None], self.distance))

    def _of_input(self, context: Context) -> tuple[list[Candidate], Runner, Roster]:
        if len(self.inputs) != 1:
            raise InputError(
                "A search takes one folder or table. Pipelines that have already run on everyone "
                "are for `retest rank`."
                if self.inputs
                else f"Give a folder or table, or a command: {_EXAMPLE}"
            )
        if used := list(filter(self._is_set, _FOR_A_COMMAND)):
            raise InputError(f"{used[0]}= is for a command, which goes after two dashes.")
        runner = ExtractingRunner(
            self.inputs[0],
            self,
            self.distance,
            len(self._ways()),
            self.statistic.takes_categories,
            context.map,
        )
        if context.map is not map and not runner.has_series:
            raise InputError("A launcher runs commands and extractions, and there are none here.")
        return self._candidates(runner.stages, share_runs=False), runner, runner.roster

    def _of_command(self, context: Context) -> tuple[list[Candidate], Runner, Roster]:
        if os.name != "posix":
            raise InputError("A search of a command needs Linux or macOS. On Windows, use WSL.")
        if self.inputs or self.item or not self.subjects:
            raise InputError(
                f"A command takes subjects=, and neither an input nor item=: {_EXAMPLE}"
            )
        text, space = " ".join(self.command), self.space or {}
        if not ("{subject}" in text and "{out}" in text) or {"subject", "out"} & space.keys():
            raise InputError(
                f"The command needs {{subject}} and {{out}}, which are no stages: {_EXAMPLE}"
            )
        if "{condition}" in text and "condition" not in space:
            raise InputError("The command has {condition}. Give its options as space.condition=.")
        if len(self.extractions()) > 1:
            raise InputError("After a command, only transform= and distance= take several options.")
        variants, roster = combinations(space), self._roster(self.subjects)
        candidates = self._candidates(variants, share_runs=True)
        pipeline = Pipeline(
            self.command,
            timeout=self.timeout,
            grace=self.grace,
            code=self.code,
            allow_edits=self.allow_edits,
        )
        subjects = list(roster.items)
        grid = CommandGrid(
            pipeline, variants, subjects, context.folder, context.map, self.retry_failed
        )
        return candidates, _CommandRunner(grid, replace(self, cluster=None, strata=None)), roster

    def _roster(self, path: Path) -> Roster:
        """cluster= and strata= name columns of the table of subjects."""
        names = np.array(io.read_names(path, io.SUBJECT_COLUMNS), object)
        if not (self.cluster or self.strata):
            return Roster(names)
        table, labels = io.read_table(path), []
        for column in (self.cluster, self.strata):
            labels.append(np.array(table.text(table.find(column)), object) if column else None)
            if column and not all(table.text(table.find(column))):
                raise InputError(f"{path}: some subjects have no '{column}'. Give each its own.")
        return Roster(names, *labels)


class _CommandRunner(Runner):
    def __init__(self, grid: CommandGrid, options: io.ReadOptions) -> None:
        self._grid, self._options = grid, options

    def run(self, variants: Sequence[int], items: Sequence[str]) -> None:
        self._grid.run(variants, items)
        self.n_reused = self._grid.n_reused

    def collect(
        self, variant: int, items: Sequence[str]
    ) -> tuple[Measurements | None, dict[str, str]]:
        outcomes = {item: self._grid.outcome(variant, item) for item in items}
        folders = {item: own for item, own in outcomes.items() if isinstance(own, Path)}
        failures = {item: own for item, own in outcomes.items() if isinstance(own, str)}
        if not folders:
            return None, failures
        try:
            data, unread = io.read_outputs(folders, self._options)
        except InputError as error:
            return None, dict.fromkeys(folders, str(error).rstrip(".")) | failures
        return data, failures | unread
