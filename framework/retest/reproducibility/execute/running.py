"""One run of the pipeline, stopped once it is past the planned files."""

import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import psutil

from retest.reproducibility.execute import keeper
from retest.reproducibility.execute.evidence import Evidence, by_template
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.state import Run, SubjectState
from retest.reproducibility.execute.watching import Watch

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 1.0


@dataclass
class Goal:
    """Says when a run has gone far enough."""

    evidence: Evidence
    side: int
    named: dict[str, str]
    rows: set[str]
    remark: str = ""

    def files_to_keep(self, watch: Watch) -> set[str] | None:
        """Once the planned files are final: those that are, and unknown ones that may prove so."""
        timeline = by_template(watch.entries, self.named)
        witnesses = self.evidence.sides[self.side]
        decided, late = witnesses.judge(timeline)
        if late:
            self.remark = f"it changed '{late[0]}' later than the pilots did"
            return None
        if any(self.evidence.labels[t] in self.rows for t in witnesses.needs.keys() - decided):
            return None
        reached = max((entry.first for entry in timeline.values()), default=0)
        return {
            name
            for name, entry in watch.entries.items()
            if self.named.get(name) in decided or (name not in self.named and entry.last < reached)
        }

    def is_planned(self, name: str) -> bool:
        return self.evidence.labels.get(self.named.get(name, "")) in self.rows


def run_once(
    pipeline: Pipeline,
    state: SubjectState,
    side: int,
    watch: Watch,
    goal: Goal | None,
    lock: int,
) -> Run | None:
    """Run the command in `watch.folder`. Returns None if it failed; its receipt says how."""
    arguments = pipeline.arguments(side, state.subject, watch.folder)
    carried_on = bool(watch.entries)
    path = state.new_receipt(side, carried_on)
    # -P keeps the keeper's own folder off the import path.
    start = [sys.executable, "-P", keeper.__file__, str(path), str(pipeline.grace), *arguments]
    options: dict[str, Any] = {"bufsize": 0, "pass_fds": [lock], "start_new_session": True}
    with (
        open(path.with_suffix(".log"), "wb", opener=_private) as log,
        Popen(start, stdin=PIPE, stdout=log, stderr=log, **options) as process,
    ):
        final, seconds = _follow(process, watch, goal, pipeline.timeout)
    receipt = settle(path, pipeline.grace)
    changed = watch.scan(seconds)
    if receipt["outcome"] == "finished" and not any(e.stamp for e in watch.entries.values()):
        receipt["outcome"] = "wrote no files"
        keeper.save_json(path, receipt)
    if receipt["outcome"] not in ("finished", "stopped"):
        return None

    finished = receipt["outcome"] == "finished"
    watch.cut_off(watch.among(receipt["open"]))
    if not finished:
        watch.cut_off(changed)
        watch.cut_off([name for name, e in watch.entries.items() if e.stamp and name not in final])
    elif receipt["left_running"]:
        watch.cut_off([name for name, e in watch.entries.items() if e.mtime > receipt["exited_at"]])
    remark = goal.remark if goal and finished else ""
    run = Run(state.subject, side, finished, carried_on, receipt["seconds"], watch.entries, remark)
    if not finished:
        watch.keep_only(set(run.complete_files))
    return run


def _private(path: str, flags: int) -> int:
    """A pipeline may print a password, so only the log's owner may read it."""
    return os.open(path, flags, 0o600)


def settle(path: Path, grace: float) -> dict[str, Any]:
    """A run's receipt, once none of its processes is left. Its keeper must have ended."""
    receipt = json.loads(path.read_text())
    if not receipt["ended"]:
        keeper.end_survivors(receipt, grace)
        receipt["ended"] = True
        keeper.save_json(path, receipt)
    return receipt


def _follow(
    process: Popen[bytes], watch: Watch, goal: Goal | None, timeout: float | None
) -> tuple[set[str], float]:
    """Scan until the keeper ends or is told to. Returns the files to keep and the time taken."""
    started, final = time.monotonic(), None
    while process.poll() is None:
        elapsed, busy_since, outcome = time.monotonic() - started, time.thread_time(), ""
        if timeout and elapsed > timeout:
            outcome = "timed out"
        if watch.scan(elapsed) and goal:
            final = goal.files_to_keep(watch)
        if goal and final is not None:
            family = keeper.with_descendants([psutil.Process(process.pid)])
            being_written = watch.among(keeper.open_for_writing(family))
            if planned := list(filter(goal.is_planned, being_written)):
                goal.remark = f"it kept '{min(planned)}' open"
            else:
                outcome = "stopped"
        if outcome and process.stdin:
            with suppress(BrokenPipeError):
                process.stdin.write(outcome.encode())
            break
        # Watching takes at most a tenth of a core.
        pause = min(max(_SHORTEST_PAUSE, elapsed / 500), _LONGEST_PAUSE)
        time.sleep(max(pause, 9 * (time.thread_time() - busy_since)))
    return final or set(), time.monotonic() - started
