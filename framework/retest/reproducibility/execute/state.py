"""What `execute` keeps on disk. Each subject has its own files, so workers share nothing."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from retest.data.difference import Difference, Finding
from retest.data.file_matrix import CellState
from retest.errors import InputError
from retest.reproducibility.diff.listing import excluder
from retest.reproducibility.execute.keeper import save_json
from retest.reproducibility.execute.migration import close_logs, comparison_settings
from retest.reproducibility.execute.pipeline import Pipeline

FORMAT = 2
"""The version of everything under `state/`."""
SIDES = (0, 1)
_STUDY = "state/.study.json"


class Stamp(NamedTuple):
    """What any write to a file changes."""

    mtime: int
    size: int
    ctime: int
    inode: int

    @classmethod
    def of(cls, stat: os.stat_result) -> "Stamp":
        return cls(stat.st_mtime_ns, stat.st_size, stat.st_ctime_ns, stat.st_ino)


class FileHistory(NamedTuple):
    """The life of one file in a run. The folder is scanned again and again; scans are numbered."""

    first: int
    """The scan in which it appeared."""
    last: int
    """The scan in which it was last seen to have changed, or to have gone."""
    seconds: float
    """When it appeared, from the start of the run."""
    stamp: Stamp | None
    """None once the pipeline has deleted it."""
    cut_off: bool = False
    """Whether it may have been incomplete when the run was ended."""

    @property
    def mtime(self) -> int:
        return self.stamp.mtime if self.stamp else 0

    def matches(self, now: Stamp | None) -> bool:
        """Whether the file has kept its time and size, as it does when the study is moved."""
        return bool(self.stamp and now and (self.mtime, self.stamp.size) == (now.mtime, now.size))


@dataclass(frozen=True)
class Run:
    """A run that ended well: the pipeline finished, or was stopped past its planned files."""

    subject: str
    side: int
    finished: bool
    carried_on: bool
    seconds: float
    entries: dict[str, FileHistory]
    remark: str = ""
    """Why it was not stopped earlier."""
    version: dict[str, str] = field(default_factory=dict)
    """The digest of each part of the pipeline, by its key. Format 1 has none."""

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "Run":
        for name, fields in saved["entries"].items():
            entry = FileHistory(*fields)
            saved["entries"][name] = entry._replace(stamp=entry.stamp and Stamp(*entry.stamp))
        return cls(**saved)

    @property
    def complete_files(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.stamp and not entry.cut_off]


@dataclass(frozen=True)
class Observation:
    """A subject's comparison. It stands until a later round has a whole new one."""

    runs: Sequence[Run]
    last_file: str | None
    """How far the plan went. None is to the end."""
    comparison: dict[str, Any]
    """The `settings` of the comparison."""
    findings: dict[str, Finding | None]
    """None where the bytes are equal."""
    repeated: Sequence[int] = ()
    """The lengths of the earlier prefixes that had to be computed again."""
    outdated: bool = False
    """Format 1 took paths and more for differences, so its files are compared again if kept."""


@dataclass(frozen=True)
class SubjectState:
    """`trees/a/SUBJECT` and `trees/b/SUBJECT` hold the outputs, `state/SUBJECT` the rest."""

    root: Path
    subject: str
    exclude: Sequence[str] = ()

    @property
    def _name(self) -> str:
        name = self.subject.replace("%", "%25").replace("/", "%2F")
        return f"%2E{name[1:]}" if name.startswith(".") else name

    @property
    def folder(self) -> Path:
        return self.root / "state" / self._name

    def out(self, side: int) -> Path:
        return self.root / "trees" / "ab"[side] / self._name

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Waits for the keeper of a killed run, which inherits this descriptor, to clean up."""
        import fcntl  # not on Windows, which must be able to load this module

        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield lock.fileno()

    def receipts(self) -> dict[Path, dict[str, Any]]:
        """A receipt for every start of the command, whatever became of it. Its log is beside it."""
        paths = sorted(self.folder.glob("run-*.json"), key=lambda path: int(path.stem[4:]))
        return {path: json.loads(path.read_text()) for path in paths}

    def new_receipt(self, side: int, carried_on: bool) -> Path:
        path = self.folder / f"run-{len(self.receipts()) + 1}.json"
        blank = {"outcome": "interrupted", "ended": False, "status": None, "left_running": 0}
        spent = {"seconds": 0.0, "cpu_seconds": 0.0, "host": "", "processes": []}
        save_json(path, {"side": side, "carried_on": carried_on, **blank, **spent})
        return path

    def run(self, side: int) -> Run | None:
        """The run whose files are in `out(side)`, unless a later one has been started there."""
        if not (saved := self._read(f"{'ab'[side]}.json")):
            return None
        excluded = excluder(self.exclude, self.subject)  # which may have grown since
        saved["entries"] = {n: e for n, e in saved["entries"].items() if not excluded(n)}
        return Run.load(saved)

    def kept_runs(self) -> list[Run]:
        """Every run that a result rests on, or may come to."""
        seen = self.observation()
        return [*filter(None, map(self.run, SIDES)), *(seen.runs if seen else ())]

    def save_run(self, run: Run) -> None:
        save_json(self.folder / f"{'ab'[run.side]}.json", run)

    def forget_run(self, side: int) -> None:
        (self.folder / f"{'ab'[side]}.json").unlink(missing_ok=True)

    def observation(self) -> Observation | None:
        if not (saved := self._read("observed.json")):
            return None
        for name, found in saved["findings"].items():
            if found:
                state, sizes, comparator = found
                saved["findings"][name] = Finding(CellState(state), Difference(**sizes), comparator)
        saved["runs"] = [Run.load(run) for run in saved["runs"]]
        if isinstance(saved["comparison"], str):
            saved["comparison"] = comparison_settings(saved["comparison"])
            saved["outdated"] = True
        return Observation(**saved)

    def save_observation(self, observation: Observation) -> None:
        save_json(self.folder / "observed.json", observation)

    def _read(self, name: str) -> Any:
        path = self.folder / name
        return json.loads(path.read_text()) if path.exists() else None


def enrol(root: Path, subjects: list[str], pipeline: Pipeline, exclude: Sequence[str]) -> list[str]:
    """All the subjects of this folder's plans. One folder never mixes two pipelines."""
    path = root / _STUDY
    settings = _settings(pipeline, exclude)
    if path.exists():
        saved = json.loads(path.read_text())
        if saved["format"] > FORMAT:
            raise InputError(f"{root} has format {saved['format']}, from a newer retest. Upgrade.")
        earlier = saved["subjects"]
        if any(SubjectState(root, subject).kept_runs() for subject in earlier):
            # More may be left out later, but what was left out was never watched.
            if set(saved["exclude"]) <= set(settings["exclude"]):
                saved["exclude"] = settings["exclude"]
            if changed := [key for key, value in settings.items() if saved[key] != value]:
                raise InputError(
                    f"{root} holds runs made with another value of {changed[0]}=. "
                    "Give the same again to carry on, or choose another out= folder."
                )
        if saved["format"] == 1:
            close_logs(path.parent)
        subjects = list(dict.fromkeys(earlier + subjects))
    elif taken := [name for name in ("state", "trees") if any((root / name).glob("[!.]*"))]:
        raise InputError(f"{root / taken[0]} was not made by retest. Choose another out= folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    save_json(path, {"format": FORMAT, **settings, "subjects": subjects})
    return subjects


def is_study_of(
    root: Path, subjects: list[str], pipeline: Pipeline, exclude: Sequence[str]
) -> bool:
    """Whether a folder was begun for just these subjects, with this pipeline."""
    wanted = _settings(pipeline, exclude) | {"subjects": subjects}
    path = root / _STUDY
    return path.exists() and wanted.items() <= json.loads(path.read_text()).items()


def _settings(pipeline: Pipeline, exclude: Sequence[str]) -> dict[str, Any]:
    # A command may hold a password, so only its hash is kept.
    first, second = (sha256(json.dumps(words).encode()).hexdigest() for words in pipeline.commands)
    return {
        "command": first,
        "command_b": second,
        "conditions": list(pipeline.conditions),
        "exclude": sorted(exclude),
    }
