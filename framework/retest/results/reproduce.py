"""The result of `reproduce`: what changed, in how many subjects, and what it took to know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from retest.data.changes import is_log
from retest.data.file_matrix import CellState
from retest.results.execute import Execution
from retest.results.predict import Verdicts
from retest.results.record import Record
from retest.results.result import Result
from retest.results.tree_diff import TreeDiff
from retest.utils.text import count, listing

Ending = Literal["every subject", "goal", "budget", "failures"]
_FROM_DIFF = ("n_files_changed", "n_files_noise", "n_files_rounding", "n_files_as_bytes", "maps")
_FROM_PREDICT = ("n_predicted", "expected_errors")


class Goal(NamedTuple):
    share: float
    confidence: float
    n_affected: int
    n_needed: int


class Outcome(NamedTuple):
    """What there is to say once a subject has been compared."""

    diff: TreeDiff
    verdicts: Verdicts
    changed: np.ndarray
    """The cells of that kind."""
    changed_low: np.ndarray
    changed_high: np.ndarray
    """The ends of each file's 95% range for the number of subjects in which it changed."""


@dataclass(frozen=True, eq=False)
class Reproduction(Result):
    execution: Execution
    """Its runs include the controls."""
    outcome: Outcome | None
    rounds: pd.DataFrame
    ending: Ending
    ratio: float | None
    goal: Goal | None
    n_whole: int
    controls: Sequence[str] | None
    """The subjects that have one. None if none was wanted."""
    failed_controls: Mapping[str, str]

    @property
    def goal_met(self) -> bool:
        """A file that could not be read may hide a change."""
        is_read = not np.any(self.execution.matrix.states == CellState.UNREADABLE)
        return bool(self.goal) and self.ending in ("goal", "every subject") and is_read

    def files(self) -> pd.DataFrame:
        """The layout of `files.csv`: that of `diff`, with the ranges."""
        if not self.outcome:
            return pd.DataFrame(columns=["file", "kind", "n_differing", "size"])
        matrix = self.execution.matrix
        counts = {
            "observed": np.sum(matrix.states != CellState.NOT_COMPUTED, axis=1),
            "n_changed": self.outcome.changed.sum(axis=1),
            "changed_low": self.outcome.changed_low,
            "changed_high": self.outcome.changed_high,
        }
        table = self.outcome.diff.files().join(pd.DataFrame(counts, list(matrix.files)), on="file")
        last = ["n_differing", "glimpse", "between_subjects"]
        return table[[*table.columns.drop(last), *last]]

    def to_record(self) -> Record:
        executed = self.execution.to_record()
        share = 1 - executed.figures["share_saved"]
        figures: dict[str, Any] = {
            "stopped_at": self.ending,
            "ratio": self.ratio,
            "share_of_time": share,
            "goal_met": self.goal_met if self.goal else None,
            "n_whole_subjects": self.n_whole,
            "n_controls": len(self.controls or ()),
            **executed.figures,
        }
        tables = {name: executed.tables[name] for name in ("outcomes", "runs", "costs")}
        record = replace(
            executed,
            task="reproduce",
            figures={"n_files_changed": np.nan, **figures},
            tables=tables | {"rounds": self.rounds},
            exit_status=int(bool(executed.exit_status or self.failed_controls)),
        )
        failed = self.execution.failed
        opening = [f"{count(len(failed), 'subject')} failed: {listing(failed, 3)}."] * bool(failed)
        if not self.outcome:
            summary = " ".join([*opening, "No file could be compared."])
            return replace(record, summary=summary, notes=self.execution.matrix.notes)

        diffed, predicted = self.outcome.diff.to_record(), self.outcome.verdicts.to_record()
        # The ranges say what the unobserved cells leave open, so their number is only a note.
        seen, mark, unseen = diffed.summary.partition(" Not observed:")
        stop = self._stop(record.number("seconds_spent"), share)
        sentences = [self._leading_change(), seen, self._unseen_change(), stop]
        gaps = [(mark + unseen).strip()] if mark else []
        hidden = self.outcome.verdicts.predicted
        return replace(
            record,
            summary=" ".join(filter(None, [*opening, *sentences])),
            figures={name: diffed.figures[name] for name in _FROM_DIFF}
            | {name: predicted.figures[name] for name in _FROM_PREDICT}
            | figures,
            tables={"files": self.files(), **_merged(diffed, predicted), **record.tables},
            arrays={
                **diffed.arrays,
                "cells": np.where(hidden, predicted.arrays["cells"], diffed.arrays["cells"]),
            },
            notes=[*gaps, *self._control_notes(self.outcome), *diffed.notes],
            methods=" ".join([self._design(), executed.methods, predicted.methods]),
            references=predicted.references,
        )

    def _leading_change(self) -> str:
        first, n_subjects = self.files().iloc[0], len(self.execution.matrix.subjects)
        if not first["changed_low"] or is_log(first["file"]):
            return ""
        text = f"'{first['file']}' changed in {first['n_changed']:,} of"
        if first["observed"] == n_subjects:
            return f"{text} {count(n_subjects, 'subject')}."
        return (
            f"{text} the {count(first['observed'], 'subject')} observed, so in "
            f"{first['changed_low']:,} to {first['changed_high']:,} of all {n_subjects:,}, at 95%."
        )

    def _unseen_change(self) -> str:
        most = self.files().query("n_changed == 0")["changed_high"].to_numpy().max(initial=0)
        if not most:
            return ""
        subjects = count(len(self.execution.matrix.subjects), "subject")
        return f"A file with no change seen may change in up to {most:,} of {subjects}, at 95%."

    def _stop(self, seconds: float, share: float) -> str:
        took = f"The runs took {seconds:,.1f} s, {share:.0%} of the time of a full run"
        sentences = [f"{took}; the budget was {self.ratio:.0%}." if self.ratio else f"{took}."]
        if self.ending == "failures":
            sentences.append("Failures ended the study.")
        if self.goal:
            sentences.append(self._goal_sentence(self.goal))
        return " ".join(sentences)

    def _goal_sentence(self, goal: Goal) -> str:
        if self.goal_met:
            among = ", among those on which the pipeline runs," if self.execution.failed else ""
            return (
                f"The goal is met: a change that affects {100 * goal.share:g}% of the subjects "
                f"({goal.n_affected:,}){among} shows with at least {100 * goal.confidence:g}% "
                "confidence."
            )
        if self.ending in ("goal", "every subject"):
            return "The goal is not met for the files that could not be read."
        cure = " Raise ratio=, with the same out=." if self.ending == "budget" else ""
        return (
            f"The goal is not met: it takes {count(goal.n_needed, 'whole subject')}, drawn at "
            f"random, and {self.n_whole:,} ran to the end.{cure}"
        )

    def _control_notes(self, outcome: Outcome) -> list[str]:
        notes = [f"The control of '{s}' failed: {why}" for s, why in self.failed_controls.items()]
        if self.controls is None:
            return notes
        matrix, changed = self.execution.matrix, outcome.changed
        if self.controls:
            notes.append(
                f"As a control, {listing(self.controls, 3)} ran again under "
                f"'{self.execution.conditions[0]}'. What differs no more than that is noise."
            )
        checked = np.any(matrix.values[:, np.isin(matrix.subjects, self.controls)] > 0, axis=1)
        changed = changed & (matrix.values > 0)
        if unchecked := [matrix.files[row] for row in np.flatnonzero(changed.any(1) & ~checked)]:
            notes.append(
                f"No control repeats a subject in which {listing(unchecked, 3)} changed, so that "
                "may be noise from run to run. A larger budget, with the same out=, pays for one."
            )
        return notes

    def _design(self) -> str:
        chosen = "in rounds, from the results and the times so far"
        if self.goal:
            chosen = "at random, in a number fixed beforehand by the hypergeometric distribution"
        text = f"After a random pilot, subjects were chosen {chosen}."
        if self.controls:
            text += (
                f" The first condition was run again for {count(len(self.controls), 'subject')} "
                "with a change, and differences of that size were called noise."
            )
        return text


def _merged(diffed: Record, predicted: Record) -> dict[str, pd.DataFrame]:
    """The tables of `predict`, with the measured sizes and the kinds of `diff`."""
    tables = {name: predicted.tables[name] for name in ("verdicts", "matrix", "sources")}
    firsts = diffed.tables["subjects"]["first_changed"]
    return tables | {
        "observed": diffed.tables["matrix"],
        "subjects": predicted.tables["subjects"].assign(first_changed=firsts),
        "differences": diffed.tables["differences"],
    }
