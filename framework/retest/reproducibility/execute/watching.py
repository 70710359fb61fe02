"""One run of the pipeline: watching its folder, and stopping it past the planned files."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from retest.reproducibility.diff.listing import excluder, list_files
from retest.reproducibility.execute import keeper
from retest.reproducibility.execute.evidence import Evidence
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.state import Entry, Run, SubjectState

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 1.0


@dataclass
class Watch:
    """The history of a folder."""

    folder: Path
    subject: str
    exclude: Sequence[str]
    entries: dict[str, Entry] = field(default_factory=dict)
    scans: int = 0

    def stamps(self) -> dict[str, list[int]]:
        stamps = {}
        listing = list_files(self.folder, self.exclude, self.subject)
        for name in listing.files:
            with suppress(OSError):
                path = f"{self.folder}/{name.rstrip('/')}"
                stat = os.stat(path, follow_symlinks=name not in listing.problems)  # noqa: PTH116
                stamps[name] = [stat.st_mtime_ns, stat.st_size, stat.st_ctime_ns, stat.st_ino]
        return stamps

    def scan(self, seconds: float) -> list[str]:
        """Returns the files that appeared, changed or went."""
        self.scans += 1
        stamps, entries = self.stamps(), self.entries
        changed = [name for name, entry in entries.items() if entry.stamp != stamps.get(name)]
        for name in changed:
            entries[name] = entries[name]._replace(last=self.scans, stamp=stamps.get(name))
        new = [name for name in stamps if name not in entries]
        entries.update({name: Entry(self.scans, self.scans, seconds, stamps[name]) for name in new})
        return changed + new

    def among(self, real_paths: Collection[str]) -> list[str]:
        """The files that have one of these real paths."""
        names = self.entries if real_paths else ()
        return [name for name in names if str((self.folder / name).resolve()) in real_paths]

    def cut_off(self, names: Collection[str]) -> None:
        self.entries.update({name: self.entries[name]._replace(cut_off=True) for name in names})

    def keep_only(self, kept: Collection[str]) -> None:
        """Delete the other files. Links are never followed, so only the run's own files go."""
        excluded = excluder(self.exclude, self.subject) or (lambda name: None)
        for parent, folders, files in os.walk(self.folder):
            names = {
                n: Path(parent, n).relative_to(self.folder).as_posix() for n in folders + files
            }
            folders[:] = [name for name in folders if not excluded(names[name])]
            for name in folders + files:
                path, relative = Path(parent, name), names[name]
                if (
                    relative in kept
                    or excluded(relative)
                    or (name in folders and not path.is_symlink())
                ):
                    continue
                if not any(other.startswith(f"{relative}/") for other in kept if name in folders):
                    path.unlink()

    def still_holds(self, run: Run) -> bool:
        """Whether the complete files of a run are there, with their sizes and times."""
        stamps = self.stamps()
        return all(_same(run.entries[name], stamps.get(name)) for name in run.complete_files)

    def roll_back(self, earlier: Run, final: Collection[str]) -> None:
        """Return the folder to the latest moment at which all of its files were final."""
        stamps = self.stamps()
        existing = {name: entry for name, entry in earlier.entries.items() if entry.stamp}
        spoilt = (
            e.first for n, e in existing.items() if n not in final or not _same(e, stamps.get(n))
        )
        cut = min(spoilt, default=1 + max(entry.last for entry in earlier.entries.values()))
        for entry in sorted(existing.values(), key=lambda entry: -entry.last):
            if entry.last >= cut:
                cut = min(cut, entry.first)
        self.entries = {n: e._replace(stamp=stamps[n]) for n, e in existing.items() if e.last < cut}
        self.scans = cut + 1
        self.keep_only(self.entries)


def _same(entry: Entry, stamp: Sequence[int] | None) -> bool:
    return bool(entry.stamp and stamp and entry.stamp[:2] == stamp[:2])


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
        witnesses, named = self.evidence.sides[self.side], self.named
        timeline = {named[name]: entry for name, entry in watch.entries.items() if name in named}
        decided, late = witnesses.judge(timeline)
        if late:
            self.remark = f"it changed '{late[0]}' later than the pilots did"
        if late or any(
            self.evidence.labels[t] in self.rows for t in witnesses.needs.keys() - decided
        ):
            return None
        reached = max((entry.first for entry in timeline.values()), default=0)
        return {
            name
            for name, entry in watch.entries.items()
            if named.get(name) in decided or (name not in named and entry.last < reached)
        }

    def is_planned(self, name: str) -> bool:
        return self.evidence.labels.get(self.named.get(name, "")) in self.rows


def run_once(
    pipeline: Pipeline, state: SubjectState, side: int, watch: Watch, goal: Goal | None, lock: int
) -> Run | None:
    """Run the command in `watch.folder`. Returns None if it failed; its receipt says how."""
    arguments = pipeline.arguments(side, state.subject, watch.folder)
    carried_on = bool(watch.entries)
    path = state.new_receipt(side, carried_on)
    # -P keeps the keeper's own folder off the import path.
    start = [sys.executable, "-P", keeper.__file__, str(path), str(pipeline.grace), *arguments]
    with (
        path.with_suffix(".log").open("wb") as log,
        subprocess.Popen(
            start, 0, None, subprocess.PIPE, log, log, pass_fds=[lock], start_new_session=True
        ) as process,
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
        watch.cut_off(
            [*changed, *(n for n, e in watch.entries.items() if e.stamp and n not in final)]
        )
    elif receipt["left_running"]:
        stamps = {name: entry.stamp for name, entry in watch.entries.items() if entry.stamp}
        watch.cut_off([name for name, stamp in stamps.items() if stamp[0] > receipt["exited_at"]])
    remark = goal.remark if goal and finished else ""
    run = Run(state.subject, side, finished, carried_on, receipt["seconds"], watch.entries, remark)
    if not finished:
        watch.keep_only(set(run.complete_files))
    return run


def settle(path: Path, grace: float) -> dict[str, Any]:
    """A run's receipt, once none of its processes is left. Its keeper must have ended."""
    receipt = json.loads(path.read_text())
    if not receipt["ended"]:
        keeper.end_survivors(receipt, grace)
        receipt["ended"] = True
        keeper.save_json(path, receipt)
    return receipt


def _follow(
    process: "subprocess.Popen[bytes]", watch: Watch, goal: Goal | None, timeout: float | None
) -> tuple[set[str], float]:
    """Scan until the keeper ends or is told to. Returns the files to keep and the time taken."""
    started, final = time.monotonic(), None
    while process.poll() is None:
        elapsed, busy_since, word = time.monotonic() - started, time.thread_time(), b""
        if watch.scan(elapsed) and goal:
            final = goal.files_to_keep(watch)
        if goal and final is not None:
            family = keeper.with_descendants([psutil.Process(process.pid)])
            if any(map(goal.is_planned, busy := watch.among(keeper.open_for_writing(family)))):
                goal.remark = f"it kept '{min(filter(goal.is_planned, busy))}' open"
            else:
                word = b"stopped"
        if timeout and elapsed > timeout:
            word = word or b"timed out"
        if word and process.stdin:
            with suppress(BrokenPipeError):
                process.stdin.write(word)
            break
        # Watching takes at most a tenth of a core.
        pause = min(max(_SHORTEST_PAUSE, elapsed / 500), _LONGEST_PAUSE)
        time.sleep(max(pause, 9 * (time.thread_time() - busy_since)))
    return final or set(), time.monotonic() - started
