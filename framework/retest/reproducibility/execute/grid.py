"""Whole runs of one command, with several sets of options, for a search."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from retest.errors import InputError
from retest.reproducibility.execute.keeper import save_json
from retest.reproducibility.execute.pipeline import Pipeline, filled
from retest.reproducibility.execute.rounds import Launch
from retest.reproducibility.execute.running import run_once, settle
from retest.reproducibility.execute.state import Run, SubjectState, enrol
from retest.reproducibility.execute.version import EditedError, Version
from retest.reproducibility.execute.watching import Watch
from retest.utils.progress import progress

_SIDE = 0
_BY_SIGNAL = 128  # a shell's exit status above this


class CommandGrid:
    """Each variant has a folder under `pipelines/`, with `outputs/SUBJECT` and `state/SUBJECT`."""

    def __init__(
        self,
        pipeline: Pipeline,
        variants: Sequence[Mapping[str, str]],
        subjects: Sequence[str],
        folder: Path,
        launch: Launch = map,
        retry_failed: bool = False,
    ) -> None:
        self._pipelines = [replace(pipeline, values=values) for values in variants]
        self._study, self._subjects, self._launch = folder.absolute(), list(subjects), launch
        self._roots = [self._study / "pipelines" / _folder_name(values) for values in variants]
        for variant, own in enumerate(self._pipelines):
            for subject in subjects[:1] if variant else subjects:
                own.arguments(_SIDE, subject, self._state(variant, subject).out(_SIDE))
        self._version = Version.of(_all_in_one(pipeline, variants), self._study)
        code = {key: part.digest for key, part in self._version.parts[_SIDE].items() if part.fixed}
        self._stamp = _digest([list(pipeline.command), code])
        earlier = [
            _State(root, subject)
            for root in self._roots
            if root.exists()
            for subject in enrol(root, [], pipeline, ())
        ]
        self._version = self._version.confirmed_by(earlier)
        # If nothing has worked yet, the fault was in the setup, which may since have been mended.
        self._retries = retry_failed or not any(state.run(_SIDE) for state in earlier)
        self.n_reused = 0

    def run(self, variants: Sequence[int], subjects: Sequence[str]) -> None:
        """Make the runs that have not been made."""
        for variant in variants:
            enrol(self._roots[variant], list(subjects), self._pipelines[variant], ())
        jobs = [self._job(variant, subject) for subject in subjects for variant in variants]
        waiting = [job for job in jobs if not job.is_done(self._retries)]
        self.n_reused += len(jobs) - len(waiting)
        for fault in progress(self._launch(_Job.run, waiting), "Runs", len(waiting)):
            if fault:
                raise InputError(fault)
        self._version = self._version.confirmed_by(job.state for job in waiting)

    def outcome(self, variant: int, subject: str) -> Path | str:
        """The folder of a run that has been made, or why it failed."""
        job = self._job(variant, subject)
        return job.attempt().get("cause") or job.state.out(_SIDE)

    def _state(self, variant: int, subject: str) -> "_State":
        return _State(self._roots[variant], subject)

    def _job(self, variant: int, subject: str) -> "_Job":
        state = self._state(variant, subject)
        return _Job(state, self._pipelines[variant], self._version, self._stamp)


class _State(SubjectState):
    def out(self, side: int) -> Path:
        return self.root / "outputs" / self._name


@dataclass(frozen=True)
class _Job:
    """One run. This is what a launcher's worker gets."""

    state: _State
    pipeline: Pipeline
    version: Version
    stamp: str
    """Of the command and its code. A failure stands only as long as they do."""

    @property
    def _record(self) -> Path:
        return self.state.folder / "attempt.json"

    def attempt(self) -> dict[str, Any]:
        """The latest: its `stamp`, and once it has been seen to end, the `cause` of any failure."""
        return json.loads(self._record.read_text()) if self._record.exists() else {}

    def is_done(self, retries: bool) -> bool:
        attempt = self.attempt()
        if attempt.get("cause"):
            return attempt["stamp"] == self.stamp and not retries
        run = self.state.run(_SIDE)
        return bool(run and "cause" in attempt and self._watch().still_holds(run))

    def run(self) -> str | None:
        """Returns what stops the whole search. A failure of the pipeline does not."""
        try:
            with self.state.locked() as lock:
                for path in self.state.receipts():
                    settle(path, self.pipeline.grace)
                if not self._ended_unseen():
                    return self._start(lock)
        except (OSError, EditedError) as error:
            return str(error)
        return None

    def _watch(self) -> Watch:
        return Watch(self.state.out(_SIDE), self.state.subject, ())

    def _ended_unseen(self) -> bool:
        """Record a run that came to its own end just as the search was killed."""
        if self.attempt() != {"stamp": self.stamp} or not (receipts := self.state.receipts()):
            return False
        receipt, watch = receipts.popitem()[1], self._watch()
        if receipt["outcome"] == "failed" and 0 < receipt["status"] < _BY_SIGNAL:
            self._conclude(self._cause())
        elif receipt["outcome"] == "finished" and not receipt["open"] and watch.scan(0):
            code = {key: p.digest for key, p in self.version.parts[_SIDE].items() if p.fixed}
            subject, seconds = self.state.subject, receipt["seconds"]
            self.state.save_run(Run(subject, _SIDE, True, False, seconds, watch.entries, "", code))
            self._conclude("")
        return "cause" in self.attempt()

    def _start(self, lock: int) -> str | None:
        watch = self._watch()
        self.version.check(_SIDE)
        self._record.unlink(missing_ok=True)
        self.state.forget_run(_SIDE)
        if watch.folder.exists():
            shutil.rmtree(watch.folder)
        watch.folder.mkdir(parents=True)
        save_json(self._record, {"stamp": self.stamp})
        run = run_once(self.pipeline, self.state, _SIDE, watch, None, lock)
        try:
            self.version.check(_SIDE)
        except EditedError:
            self._record.unlink()
            raise
        if self.state.receipts().popitem()[1]["outcome"] == "interrupted":
            return "A run was interrupted. Give the same command, with the same out=, to carry on."
        if not run:
            self._conclude(self._cause())
        elif cut_off := [name for name, entry in run.entries.items() if entry.cut_off]:
            self._conclude(f"a process that outlived the command was still writing '{cut_off[0]}'")
        else:
            self.state.save_run(replace(run, version=self.version.digests(_SIDE)))
            self._conclude("")
        return None

    def _cause(self) -> str:
        path, receipt = self.state.receipts().popitem()
        outcome = receipt["outcome"]
        what = f"exit status {receipt['status']}" if outcome == "failed" else outcome
        return f"{what}; see {path.with_suffix('.log')}"

    def _conclude(self, cause: str) -> None:
        save_json(self._record, {"stamp": self.stamp, "cause": cause})


def _all_in_one(pipeline: Pipeline, variants: Sequence[Mapping[str, str]]) -> Pipeline:
    """A command with the words of every variant, from which all their code is found."""
    first, *others = (filled(pipeline.command, values) for values in variants)
    words = dict.fromkeys(word for command in others for word in command if word not in first)
    programs = {shutil.which(command[0]) for command in others if command[0] != first[0]}
    code = dict.fromkeys(path for values in variants for path in filled(pipeline.code, values))
    return replace(
        pipeline, command=[*first, *words], code=[*code, *sorted(filter(None, programs))]
    )


def _folder_name(values: Mapping[str, str]) -> str:
    """Readable, and the same whatever other options the space has."""
    pairs = sorted(values.items())
    text = "_".join(f"{stage}-{option}" for stage, option in pairs)
    return f"{re.sub(r'[^A-Za-z0-9_.+-]', '-', text)[:80]}_{_digest(pairs)[:10]}"


def _digest(content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
