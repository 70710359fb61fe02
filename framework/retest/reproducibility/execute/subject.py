"""All the work on one subject. This is what a launcher's worker runs."""

import shutil
from dataclasses import dataclass, replace

from retest.data.changes import is_log
from retest.data.difference import Finding
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.diff.listing import list_files
from retest.reproducibility.diff.subject import compare_subject
from retest.reproducibility.execute.evidence import Evidence
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.running import Goal, run_once, settle
from retest.reproducibility.execute.state import SIDES, Observation, Run, SubjectState
from retest.reproducibility.execute.version import EditedError, Version
from retest.reproducibility.execute.watching import Watch

_CUT_OFF = "a process that outlived the command was still writing it"
_WITHHELD = "(not shown: it may hold a secret)"


@dataclass(frozen=True)
class SubjectJob:
    state: SubjectState
    pipeline: Pipeline
    version: Version
    comparison: Comparison
    evidence: Evidence
    last_file: str | None

    def is_done(self) -> bool:
        seen = self.state.observation()
        return (
            seen is not None
            and seen.comparison == self.comparison.settings
            and all(self.evidence.covers(run, self.last_file) for run in seen.runs)
            and (seen.last_file == self.last_file or all(run.finished for run in seen.runs))
            and not (seen.outdated and all(self._watch(r.side).still_holds(r) for r in seen.runs))
        )

    def run(self) -> str | None:
        """Run what is missing under each condition, and compare. Returns the cause of a failure."""
        try:
            with self.state.locked() as lock:
                for path in self.state.receipts():
                    settle(path, self.pipeline.grace)
                runs = []
                for side in SIDES:
                    run = self._run_side(side, lock)
                    if not run:
                        return self._cause()
                    runs.append(run)
                self._observe(runs)
        except (OSError, EditedError) as error:
            return str(error)
        return None

    def _cause(self) -> str:
        path, receipt = self.state.receipts().popitem()
        outcome, condition = receipt["outcome"], self.pipeline.conditions[receipt["side"]]
        what = f"exit status {receipt['status']}" if outcome == "failed" else outcome
        return f"{what} under '{condition}'. See {path.with_suffix('.log')}"

    def _observe(self, runs: list[Run]) -> None:
        repeated = []
        if seen := self.state.observation():
            repeated = list(seen.repeated)
            if any(not (run.carried_on or run in seen.runs) for run in runs):
                repeated.append(self.evidence.length(seen.last_file) or 0)
        findings = self._compare(runs)
        self.state.save_observation(
            Observation(runs, self.last_file, self.comparison.settings, findings, repeated)
        )

    def _watch(self, side: int) -> Watch:
        return Watch(self.state.out(side), self.state.subject, self.comparison.exclude)

    def _run_side(self, side: int, lock: int) -> Run | None:
        state, evidence = self.state, self.evidence
        watch = self._watch(side)
        earlier, named = state.run(side), evidence.templates(state.subject)
        if earlier and evidence.covers(earlier, self.last_file) and watch.still_holds(earlier):
            return earlier
        self.version.check(side)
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
        run = run_once(self.pipeline, state, side, watch, goal, lock)
        if not run:
            state.forget_run(side)
            return None
        if run.carried_on and earlier and self._skipped(earlier, run):
            state.forget_run(side)
            return self._run_side(side, lock)  # from nothing, this time
        self.version.check(side)
        run = replace(run, version=self.version.digests(side))
        state.save_run(run)
        return run

    def _skipped(self, earlier: Run, run: Run) -> bool:
        """Whether the pipeline took a step for done although one of its files was rolled back."""
        lost = {name for name, entry in earlier.entries.items() if entry.stamp} - run.entries.keys()
        if run.finished:
            return bool(lost)
        named = self.evidence.templates(run.subject)
        return not self.evidence.decided(run).isdisjoint(map(named.get, lost))

    def _compare(self, runs: list[Run]) -> dict[str, Finding | None]:
        subject = self.state.subject
        folders = [self.state.out(side) for side in SIDES]
        listings = [list_files(folder, self.comparison.exclude, subject) for folder in folders]
        for run, listing in zip(runs, listings, strict=True):
            cut_off = {name for name, entry in run.entries.items() if entry.cut_off}
            listing.problems |= dict.fromkeys(cut_off.intersection(listing.files), _CUT_OFF)
        found = compare_subject(self.comparison, subject, folders, listings)
        return {name: cell and self._discreet(name, cell.finding) for name, cell in found.items()}

    def _discreet(self, name: str, finding: Finding) -> Finding:
        """Results are shared, so they quote no log, and no line that repeats the command."""
        glimpse = finding.difference.glimpse
        if glimpse and (is_log(name) or self.pipeline.is_quoted_in(glimpse)):
            return finding._replace(difference=replace(finding.difference, glimpse=_WITHHELD))
        return finding
