"""The claims of `reproduce`. Its own loop decides, on runs whose results and times are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from retest.data.file_matrix import FileMatrix
from retest.data.target import Target
from retest.reproducibility.predict.ranges import differing_range
from retest.reproducibility.reproduce import Aim
from retest.reproducibility.reproduce.loop import Loop
from retest.reproducibility.reproduce.progress import Progress

from .claims import HOLDS, REJECTS, Claim, Rate, generator, named, share
from .matrices import Rng


class DrawnRuns:
    """A runner. A run is stopped one file past its plan, and costs are the means of whole runs."""

    def __init__(
        self, differs: np.ndarray, changed: np.ndarray, seconds: np.ndarray, fails: np.ndarray
    ) -> None:
        self.differs, self.changed, self.seconds, self.fails = differs, changed, seconds, fails
        self.subjects = FileMatrix.of(differs).subjects
        self.lengths, self.spent = np.zeros(len(self.subjects), int), 0.0
        self.failed: dict[str, int | None] = {}
        self.controlled: set[str] = set()

    def resume(self) -> Progress:
        seen = np.arange(len(self.differs))[:, None] < self.lengths
        whole = self.seconds[:, seen[-1]]
        steps = whole.mean(axis=1) if whole.size else np.zeros(len(seen))
        costs = np.r_[steps[:2].sum(), steps[2:], 0]
        known = FileMatrix.of(np.where(seen, self.differs, np.nan))
        changed = self.changed & seen
        return Progress(known, changed, costs, self.spent, dict(self.failed), set(self.controlled))

    def run(self, targets: Sequence[Target], planned: float | None) -> Progress:
        for target in targets:
            column, length = int(target.subject), target.n_files or len(self.differs)
            self.spent += self.seconds[: length + 1, column].sum()
            if self.fails[column]:
                self.failed[target.subject] = target.n_files
            else:
                self.lengths[column] = length
        return self.resume()

    def control(self, subjects: Sequence[str], planned: float) -> Progress:
        self.spent += self.seconds[:, list(map(int, subjects))].sum() / 2
        self.controlled.update(subjects)
        return self.resume()


@dataclass(frozen=True)
class Design:
    n_subjects: int
    n_affected: int
    aim: Aim
    slower: float = 1
    """How many times longer an affected subject takes."""
    fails: tuple[float, float] = (0, 0)
    """The chance of a failure, for the other subjects and for the affected."""
    first_file: float = 1
    """Its time, beside that of each other file. A quick one makes stopping early pay."""
    n_rounded: int = 0
    """Other subjects, whose files all differ by rounding and so draw the sampler's attention."""

    def draw(self, rng: Rng, n_files: int = 12) -> DrawnRuns:
        order, changed = (
            rng.permutation(self.n_subjects),
            np.zeros((n_files, self.n_subjects), bool),
        )
        changed[rng.integers(n_files) :, order[: self.n_affected]] = True
        differs, affected = changed.copy(), changed[-1]
        differs[:, order[self.n_affected :][: self.n_rounded]] = True
        speeds = rng.lognormal(0, 0.2, self.n_subjects) * np.where(affected, self.slower, 1)
        steps = np.r_[[self.first_file] * 2, np.ones(n_files - 2)]
        fails = rng.random(self.n_subjects) < np.array(self.fails)[affected.astype(int)]
        return DrawnRuns(differs, changed, np.outer(steps, speeds), fails)


_BUDGET, _GOAL = Aim(ratio=0.3), Aim(detect=0.1)
_SLOW, _STOPPED = "6 of 20 change and take 5 times as long", "12 of 40 change, runs stopped early"
BUDGETS = {
    "2 of 20 change": Design(20, 2, _BUDGET),
    _SLOW: Design(20, 6, _BUDGET, slower=5),
    "30 of 60 change and take a fifth as long": Design(60, 30, _BUDGET, slower=0.2),
    "18 of 60 change, and half of those fail": Design(60, 18, _BUDGET, fails=(0, 0.5)),
    _STOPPED: Design(40, 12, _BUDGET, slower=3, first_file=0.05),
    "6 of 40 change and 12 round, runs stopped early": Design(
        40, 6, _BUDGET, first_file=0.05, n_rounded=12
    ),
}
GOALS = {
    "3 of 30 change": Design(30, 3, _GOAL),
    "40 of 400 change and take 5 times as long": Design(400, 40, _GOAL, slower=5),
    "10 of 100 change, and 10% of the others fail": Design(100, 10, _GOAL, fails=(0.1, 0)),
    "10 of 100 change and are slow, with a budget too": Design(100, 10, Aim(0.27, 0.1), slower=5),
}


@cache
def studies(name: str, trials: int) -> pd.DataFrame:
    """A row per study. Ranges are scored on the files that change, since others cannot fail."""
    design, rng, rows = (BUDGETS | GOALS)[name], generator("reproduce", name), []
    for seed in range(trials):
        runs = design.draw(rng)
        progress, ending = Loop(runs.subjects, design.aim, seed=seed).run(runs)
        row = {
            "time": runs.spent / runs.seconds.sum(),
            "missed": ending == "goal" and not progress.changed.any(),
            "met": ending == "goal",
        }
        known, changes = progress.with_failed_in_doubt(), runs.changed.any(axis=1)
        for word, truth in (("changed", runs.changed), ("differing", runs.differs)):
            low, high = differing_range(known, truth & (known.values > 0))
            number = truth.sum(axis=1)
            row[word] = ((low <= number) & (number <= high))[changes].mean()
        rows.append(row)
    return pd.DataFrame(rows, dtype=float)


def ranges(design: str, trials: int) -> Rate:
    found = studies(design, trials)
    worse = min(("changed", "differing"), key=lambda word: found[word].mean())
    return share(found[worse].to_numpy(), f"{found['time'].mean():.0%} of the time of a full run")


def goal(design: str, trials: int) -> Rate:
    found = studies(design, trials)
    return share(found["missed"].to_numpy(), f"the goal is met in {found['met'].mean():.0%}")


CLAIMS = (
    Claim(
        "The range holds the number of subjects, where measured times decide when to stop",
        ("reproduce.files.changed_*", "reproduce.verdicts.differing_*"),
        HOLDS,
        (*BUDGETS, *GOALS),
        ranges,
        quick_trials=10,
        quick_designs=(_SLOW, _STOPPED),
    ),
    Claim(
        "The goal is said to be met, and a change in 10% of the subjects was missed",
        ("reproduce.goal_met", "reproduce.stopped_at"),
        REJECTS,
        tuple(GOALS),
        goal,
        quick_designs=("3 of 30 change",),
    ),
)
DESCRIPTIVE = (
    *named("reproduce", "n_* ratio share_* *seconds_* resumable conditions ignored maps"),
    *named("reproduce", "rounds.* outcomes.* runs.* costs.* observed.* sources.*"),
    *named("reproduce.files", "file n_* observed size scale between_subjects glimpse"),
    *named("reproduce.verdicts", "file observed* predicted* not_compared"),
    *named("reproduce.subjects", "subject group first_divergence source files_done"),
    *named("reproduce.subjects", "same different not_compared"),
    *named("reproduce.differences", "file subject reason n_* max_abs comparator"),
    *named("reproduce.differences", "size scale as_bytes glimpse"),
)
