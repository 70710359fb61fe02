"""Deciding what to run next, from the results and the times so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from retest.data.target import Target
from retest.reproducibility.predict.planning import plan_pilot, plan_round
from retest.reproducibility.reproduce.aim import Aim
from retest.reproducibility.reproduce.progress import Progress, Runner
from retest.results.reproduce import Ending

Round = list[tuple[Target, float]]
"""Subjects in a random order, each with the seconds that it should take."""

_TOO_MANY_FAILURES = 3
_WHOLE_FIRST, _FOR_WHOLE = 29, 2 / 3
"""Only whole subjects reach the last files. So many come first, within that share of a budget."""
_CRUMBS = 0.05
"""A share of the budget that is not worth a further round."""
_CONTROLS_PER_FILE = 5
_FOR_NEW_FILES, _FOR_FURTHER_CONTROLS = 0.25, 0.1
"""The shares of the budget that controls may take."""


@dataclass
class Loop:
    """A pilot of whole subjects, then rounds and controls until the aim is reached."""

    subjects: Sequence[str]
    aim: Aim
    control: bool = True
    pilots: int = 5
    resumable: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        # A goal is met by the first subjects of this order, whatever else has been run.
        self._order = sorted(self.subjects, key=self._lot)
        self._needed = self.aim.n_needed(len(self.subjects)) if self.aim.detect else 0
        pilot = plan_pilot(self.subjects, self.aim.ratio or 1, self.pilots, rng=0)
        self._n_pilots = min(len(pilot.chosen), self._needed or self.pilots)
        self._overrun = 1.0

    def run(self, runner: Runner) -> tuple[Progress, Ending]:
        self._runner, self._progress = runner, runner.resume()
        while not (self._progress.whole or self._is_failing()) and (
            pilot := self._drawn(self._n_pilots)
        ):
            self._progress = self._runner.run([Target(subject) for subject in pilot], None)
        if self._progress.whole:
            # The last round may be the first to show a change, so a control is kept in hand.
            in_hand = self.control and self._control_cost <= _FOR_FURTHER_CONTROLS * self._budget
            for reserve in (True, False) if in_hand else (False,):
                self._take_controls()
                while not self._is_failing() and self._run_round(reserve):
                    self._take_controls()
        return self._progress, self._ending()

    def _lot(self, subject: str) -> bytes:
        return sha256(f"{self.seed}:{subject}".encode(errors="surrogatepass")).digest()

    def _drawn(self, number: int) -> list[str]:
        """Of the first subjects that have not failed, those that are not whole yet."""
        failed, whole = self._progress.failed, self._progress.whole
        first = [subject for subject in self._order if subject not in failed][:number]
        return [subject for subject in first if subject not in whole]

    def _is_failing(self) -> bool:
        n_failed = len(self._progress.failed)
        n_seen = int(np.count_nonzero(self._progress.without_failed().files_done))
        return n_failed >= _TOO_MANY_FAILURES and n_failed > n_seen

    def _ending(self) -> Ending:
        whole, unfinished = self._progress.whole, self._drawn(len(self.subjects))
        if len(whole) == len(self.subjects):
            return "every subject"
        if self._needed and len(whole) >= self._needed and not self._drawn(self._needed):
            return "goal"
        return "failures" if self._is_failing() or not unfinished else "budget"

    @property
    def _subject_cost(self) -> float:
        return float(self._progress.costs.sum())

    @property
    def _control_cost(self) -> float:
        return self._subject_cost / 2

    @property
    def _budget(self) -> float:
        """In seconds. A goal alone has what it should take."""
        ratio = self.aim.ratio
        return self._subject_cost * (ratio * len(self.subjects) if ratio else self._needed)

    @property
    def _left(self) -> float:
        if self.aim.ratio in (None, 1):
            return np.inf
        return self._budget * (1 + 1e-9) - self._progress.seconds

    def _run_round(self, reserve: bool) -> bool:
        """A quarter goes first. Its time says how much of the rest the budget can pay for."""
        held = self._control_cost if reserve else 0
        planned, ran = self._plan(held), False
        trial = len(planned) // 4 if self._left < np.inf else 0
        for batch in (planned[:trial], planned[trial:]):
            costs = np.array([cost for _, cost in batch])
            scale = self._overrun if any(target.n_files for target, _ in batch) else 1
            paid = scale * np.cumsum(costs) <= self._left - held
            if not paid.any():
                continue
            targets, expected = [target for target, _ in batch[: paid.sum()]], costs[paid].sum()
            before = self._progress
            self._progress = self._runner.run(targets, float(scale * expected))
            ran = ran or self._progress.seconds > before.seconds
            if any(target.n_files for target in targets):
                self._overrun = max(1, (self._progress.seconds - before.seconds) / expected)
            if self._is_failing():
                break
        return ran

    def _plan(self, held: float) -> Round:
        ratio, n_subjects = self.aim.ratio or 1, len(self.subjects)
        first = min(_WHOLE_FIRST, int(_FOR_WHOLE * ratio * n_subjects + 1e-9))
        drawn = self._drawn(self._needed or (n_subjects if ratio == 1 else first))
        if drawn or self._needed or ratio == 1:
            return [(Target(subject), self._subject_cost) for subject in drawn]
        if self._left - held <= _CRUMBS * self._budget or not self._drawn(n_subjects):
            return []
        known = self._progress.without_failed()
        plan = plan_round(
            known,
            ratio,
            costs=self._progress.costs,
            resumable=self.resumable,
            seconds=self._progress.seconds + held,
            rng=self.seed,
        )
        planned = []
        for column in np.flatnonzero(plan.n_files > plan.done):
            subject, length = known.subjects[column], int(plan.n_files[column])
            stop = (length, known.files[length - 1]) if length < len(known.files) else ()
            planned.append((Target(subject, *stop), max(float(plan.cost[column]), 1e-3)))
        return sorted(planned, key=lambda entry: self._lot(entry[0].subject))

    def _take_controls(self) -> None:
        """Choose the subjects that speak for the most changed files that still lack controls."""
        if not self.control:
            return
        progress = self._progress
        subjects, changed = progress.known.subjects, progress.changed
        taken, chosen = np.isin(subjects, list(progress.controlled)), list[str]()
        while (len(chosen) + 1) * self._control_cost <= self._left:
            n_controls = changed[:, taken].sum(axis=1)
            new = changed[n_controls == 0].sum(axis=0) * ~taken
            further = changed[n_controls < _CONTROLS_PER_FILE].sum(axis=0) * ~taken
            gains, share = (new, _FOR_NEW_FILES) if new.any() else (further, _FOR_FURTHER_CONTROLS)
            too_dear = (taken.sum() + 1) * self._control_cost > share * self._budget
            if not gains.any() or (too_dear and taken.any()):
                break
            taken[gains.argmax()] = True
            chosen.append(subjects[gains.argmax()])
        if chosen:
            self._progress = self._runner.control(chosen, len(chosen) * self._control_cost)
