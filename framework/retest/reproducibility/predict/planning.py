"""How far to run each subject in the next round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from retest.data.file_matrix import FileMatrix
from retest.data.target import WHOLE
from retest.errors import InputError
from retest.interfaces import Sampler
from retest.registry import component, resolve
from retest.reproducibility.predict.checks import as_costs, as_ratio
from retest.reproducibility.predict.merging import files_done
from retest.reproducibility.predict.sampling import next_round
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import BARGHI, references
from retest.utils.text import count


@dataclass(frozen=True, eq=False)
class Plan(Result):
    """Arrays have an entry per subject. Costs are in the unit of the files' costs."""

    known: FileMatrix
    done: np.ndarray
    n_files: np.ndarray
    cost: np.ndarray
    """Of this round, with what has to be computed again."""
    spent: float
    whole: float
    ratio: float
    sampler: Sampler
    resumable: bool

    def to_record(self) -> Record:
        import pandas as pd

        files, subjects = self.known.files, self.known.subjects
        extended = self.n_files > self.done
        n_runs, n_new = int(extended.sum()), int(np.sum(self.n_files - self.done))
        share = (self.spent + float(self.cost.sum())) / self.whole
        notes = list(self.known.notes)
        if n_runs:
            summary = (
                f"Run {count(n_runs, 'subject')} further, for {count(n_new, 'new cell')}. The "
                f"study will then have used {share:.1%} of the cost of a full run; the budget "
                f"is {self.ratio:.1%}."
            )
            if self.sampler.in_rounds:
                notes.append("Plan again on the results: the sampler spends its budget in rounds.")
        else:
            summary = (
                f"Nothing more to run: the study has used {share:.1%} of the cost of a full run, "
                f"and the budget is {self.ratio:.1%}. `retest predict` fills in the rest."
            )
        if not self.resumable and (again := int(np.sum(extended & (self.done > 0)))):
            notes.append(
                f"The cost includes starting {count(again, 'subject')} again from the first file. "
                "If the pipeline skips finished steps, set resumable=true."
            )
        # Rows with work to do come first, since the first rows are the ones shown.
        order = np.lexsort((-self.n_files, ~extended))
        table = pd.DataFrame(
            {
                "subject": subjects,
                "n_files": self.n_files,
                "last_file": [files[n - 1] if n else "" for n in self.n_files],
                "done": self.done,
                "cost": self.cost,
            }
        )
        return Record(
            "plan",
            summary,
            {
                "n_to_run": n_runs,
                "n_new_cells": n_new,
                "n_cells": int(self.n_files.sum()),
                "share_of_cost": share,
                "ratio": self.ratio,
                "n_files": len(files),
                "n_subjects": len(subjects),
            },
            {"plan": table.iloc[order], "files": pd.DataFrame({"file": files})},
            notes=notes,
            methods=(
                f"For each of {count(len(subjects), 'subject')}, a prefix of the pipeline's "
                f"{count(len(files), 'file')} was chosen by the sampler {self.sampler.label}, "
                f"within {self.ratio:.0%} of the cost of running every subject to its end."
            ),
            references=references(BARGHI, self.sampler),
        )


def plan_round(
    known: FileMatrix,
    ratio: float,
    *,
    sampler: str | Sampler | None = None,
    costs: Any = None,
    resumable: bool = False,
    repeats: Any = 0,
    rng: int | None = None,
) -> Plan:
    """Plan within `ratio` of the cost of a full run, for all rounds together.

    Unless the pipeline is `resumable`, a subject that goes further pays for its earlier files
    again, so the default sampler, `adaptive`, then takes two rounds only. `repeats` is how often
    each file has been computed again so far.
    """
    default = component("sampler", "adaptive", **({} if resumable else {"rounds": 2}))
    chosen: Sampler = resolve("sampler", sampler or default)
    prices, done = as_costs(costs, len(known.files)), files_done(known)
    prefix = np.concatenate([[0], np.cumsum(prices)])
    whole, useful = prefix[-1] * len(done), prefix[done].sum()
    spent = useful + np.sum(prices * repeats)

    def lengths(share: float) -> np.ndarray:
        return next_round(known, share, sampler=chosen, costs=prices, done=done, rng=rng)

    def cost(n_files: np.ndarray) -> np.ndarray:
        return np.where(n_files > done, prefix[n_files] - resumable * prefix[done], 0)

    best = lengths(ratio)
    # The sampler knows nothing of reruns, so its share is lowered until they fit too.
    allowed = max(ratio * whole, prefix[best].sum()) * (1 + 1e-9) - spent
    if cost(best).sum() > allowed:
        best, low, high = done, useful / whole, ratio
        for _ in range(8):
            middle = (low + high) / 2
            try:
                n_files = lengths(middle)
            except InputError:  # too little for a first file of every subject
                n_files = done
            if cost(n_files).sum() <= allowed:
                best, low = n_files, middle
            else:
                high = middle
    return Plan(known, done, best, cost(best), spent, whole, ratio, chosen, resumable)


@dataclass(frozen=True)
class PilotPlan(Result):
    """The first round, when not even the files are known."""

    subjects: Sequence[str]
    chosen: Sequence[str]

    def to_record(self) -> Record:
        import pandas as pd

        others = [subject for subject in self.subjects if subject not in self.chosen]
        lengths = [WHOLE] * len(self.chosen) + ["0"] * len(others)
        return Record(
            "plan",
            f"No results yet, so run a pilot: {len(self.chosen):,} of "
            f"{count(len(self.subjects), 'subject')}, to the end. Then plan again on its results.",
            {"n_to_run": len(self.chosen), "n_subjects": len(self.subjects)},
            {"plan": pd.DataFrame({"subject": [*self.chosen, *others], "n_files": lengths})},
            methods=f"A pilot of {count(len(self.chosen), 'subject')} was drawn at random.",
            references=[BARGHI],
        )


def plan_pilot(
    subjects: Sequence[str], ratio: float, size: int = 5, *, rng: Any = None
) -> PilotPlan:
    """Up to `size` subjects at random: at least one, and within half of the budget."""
    if size < 1:
        raise InputError(f"pilots must be 1 or more, not {size}.")
    if not (affordable := int(as_ratio(ratio) * len(subjects) + 1e-9)):
        raise InputError(
            f"A ratio of {ratio:g} does not pay for one whole subject of {len(subjects):,}. "
            f"It must be at least 1/{len(subjects)}."
        )
    drawn = np.random.default_rng(rng).choice(
        len(subjects), min(size, max(1, affordable // 2)), replace=False
    )
    return PilotPlan(subjects, [subjects[i] for i in sorted(drawn)])
