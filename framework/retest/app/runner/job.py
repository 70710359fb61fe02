"""One run of a task, with all that identifies it."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from retest import io
from retest.app.runner import folders
from retest.app.runner.versions import script_hashes, versions
from retest.app.secrets import redact
from retest.errors import InputError
from retest.interfaces import Context, Task
from retest.results import Record


@dataclass(frozen=True)
class Job:
    task: Task
    config: dict[str, Any]
    """As it is saved: without secrets."""
    hashes: dict[str, str]
    versions: dict[str, str]
    tags: dict[str, str]
    key: str
    """Equal for two jobs only if their configs, input contents and versions are."""

    @classmethod
    def of(cls, task: Task, config: dict[str, Any], tags: dict[str, str]) -> "Job":
        hashes, used = _hashes(task), versions(task)
        # Trees are not hashed, so nothing shows that an earlier comparison still holds.
        key = digest([config, hashes, used, task.compares_trees and uuid4().hex])
        return cls(task, redact(config), hashes, used, redact(tags), key)

    def run(self, context: Context) -> Record:
        started = time.monotonic()
        record = self.task.run(context)
        if not self.task.resumes and _hashes(self.task) != self.hashes:
            raise InputError("An input changed while the task was running. Run it again.")
        provenance = stamp(self.config, self.tags, started) | {
            "seed": self.task.seed,
            "inputs": redact(self.hashes),
            "versions": self.versions,
        }
        notes = redact(record.notes)
        return replace(record, task=self.task.name, notes=notes, provenance=provenance)

    def run_in(self, folder: Path) -> Record:
        """As a job of a sweep, which saves itself."""
        if self.task.resumes:
            folder.mkdir(parents=True, exist_ok=True)
        record = self.run(Context(folder))
        (folders.supersede if self.task.resumes else folders.save_as_folder)(folder, record)
        return record


def call_for_effect(work: Callable[[], Record]) -> None:
    """The record is on disk, and need not be sent back."""
    work()


def _hashes(task: Task) -> dict[str, str]:
    sources = task.sources() | script_hashes(task)
    paths = [source for source in sources.values() if isinstance(source, Path)]
    sources |= {str(side): side for path in paths for side in io.side_files(path)}
    return {name: io.content_hash(s) if isinstance(s, Path) else s for name, s in sources.items()}


def stamp(config: dict[str, Any], tags: dict[str, str], started: float) -> dict[str, Any]:
    """The provenance that every record has."""
    return {
        "id": uuid4().hex,
        "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "seconds": round(time.monotonic() - started, 3),
        "directory": str(Path.cwd()),
        "config": config,
        "tags": tags,
    }


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
