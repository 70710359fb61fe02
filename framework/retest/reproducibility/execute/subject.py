"""All the work on one subject. This is what a launcher's worker runs."""

import shutil
from dataclasses import dataclass

from retest.reproducibility.diff.comparing import Comparison, Finding
from retest.reproducibility.diff.listing import list_files
from retest.reproducibility.diff.trees import Pairs
from retest.reproducibility.execute.evidence import Evidence
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.state import SIDES, Observation, Run, SubjectState
from retest.reproducibility.execute.watching import Goal, Watch, run_once, settle


@dataclass(frozen=True)
class SubjectJob:
    state: SubjectState
    pipeline: Pipeline
    comparison: Comparison
    evidence: Evidence
    last_file: str | None

    def is_done(self) -> bool:
        seen = self.state.observation()
        return (
            seen is not None
            and seen.comparison == repr(self.comparison)
            and all(self.evidence.covers(run, self.last_file) for run in seen.runs)
            and (seen.last_file == self.last_file or all(run.finished for run in seen.runs))
        )

    def run(self) -> bool:
        """Run what is missing under each condition, and compare. False if the pipeline failed."""
        state = self.state
        with state.locked() as lock:
            for receipt in state.receipts():
                settle(receipt, self.pipeline.grace)
            runs = []
            for side in SIDES:
                if not (run := self._run_side(side, lock)):
                    return False
                runs.append(run)
            repeated = []
            if seen := state.observation():
                repeated = list(seen.repeated)
                if any(
                    new != old and not new.carried_on
                    for new, old in zip(runs, seen.runs, strict=True)
                ):
                    repeated.append(self.evidence.length(seen.last_file) or 0)
            findings = self._compare(runs)
            state.save_observation(
                Observation(runs, self.last_file, repr(self.comparison), findings, repeated)
            )
        return True

    def _run_side(self, side: int, lock: int) -> Run | None:
        state, evidence = self.state, self.evidence
        watch = Watch(state.out(side), state.subject, self.comparison.exclude)
        earlier, named = state.run(side), evidence.templates(state.subject)
        if earlier and evidence.covers(earlier, self.last_file) and watch.still_holds(earlier):
            return earlier
        if earlier and not earlier.finished and self.pipeline.resumable:
            # Its record stays, so that a crash in this run loses nothing of that one.
            decided = evidence.decided(earlier)
            watch.roll_back(earlier, {name for name in named if named[name] in decided})
        if not watch.entries:
            state.forget_run(side)
            if watch.folder.exists():
                shutil.rmtree(watch.folder)
            watch.folder.mkdir(parents=True)
        rows = evidence.planned(self.last_file)
        goal = Goal(evidence, side, named, rows) if rows else None
        if run := run_once(self.pipeline, state, side, watch, goal, lock):
            state.save_run(run)
        else:
            state.forget_run(side)
        return run

    def _compare(self, runs: list[Run]) -> dict[str, Finding | None]:
        subject, pairs = self.state.subject, Pairs()
        folders = [self.state.out(side) for side in SIDES]
        listings = [list_files(folder, self.comparison.exclude, subject) for folder in folders]
        for run, listing in zip(runs, listings, strict=True):
            cut_off = {name for name, entry in run.entries.items() if entry.cut_off}
            listing.problems |= dict.fromkeys(cut_off.intersection(listing.files), _CUT_OFF)
        pairs.add(subject, folders, listings)
        found = self.comparison.compare_all(pairs.paths).found | pairs.refused
        return {name: found.get(i) for i, name in enumerate(pairs.names[subject])}


_CUT_OFF = "a process that outlived the command was still writing it"
