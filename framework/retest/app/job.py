"""One run of a task, with all that identifies it."""

import hashlib
import json
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from retest import io
from retest.app.config import Config, build_task
from retest.app.schema import options_of, task_class
from retest.app.secrets import HIDDEN, redact
from retest.app.versions import versions
from retest.errors import InputError
from retest.interfaces import Context, Task
from retest.reproducibility.execute.pipeline import outline
from retest.results.record import Record


@dataclass(frozen=True)
class Job:
    task: Task
    config: Config
    """As it is saved: without secrets."""
    hashes: dict[str, str]
    versions: dict[str, str]
    tags: dict[str, str]
    key: str
    """Equal for two jobs only if their configs, input contents and versions are."""

    @classmethod
    def of(cls, config: Config, tags: dict[str, str]) -> "Job":
        task = build_task(config)
        hashes, used = input_hashes(task), versions(task)
        config = as_saved(config)
        # Trees are not hashed, so nothing shows that an earlier comparison still holds.
        key = digest([config, hashes, used, task.compares_trees and uuid4().hex])
        return cls(task, redact(config), hashes, used, redact(tags), key)

    def run(self, context: Context) -> Record:
        started = time.monotonic()
        record = self.task.run(context)
        if not self.task.resumes and input_hashes(self.task) != self.hashes:
            raise InputError("An input changed while the task was running. Run it again.")
        provenance = stamp(self.config, self.tags, started) | {
            "seed": self.task.seed,
            "inputs": redact(self.hashes),
            "versions": self.versions,
        }
        return replace(
            record, task=self.task.name, notes=redact(record.notes), provenance=provenance
        )


def input_hashes(task: Task) -> dict[str, str]:
    sources = task.sources()
    paths = [source for source in sources.values() if isinstance(source, Path)]
    sources |= {str(side): side for path in paths for side in io.side_files(path)}
    return {name: io.content_hash(s) if isinstance(s, Path) else s for name, s in sources.items()}


def as_saved(settings: Config, task: str = "") -> Config:
    """Some or all of a task's settings, with only an outline of each command."""
    # A sweep's own settings are still as they were typed.
    if str(settings.get("save_command")).lower() == "true":
        return settings
    saved = dict(settings)
    for key, option in options_of(task_class(task or settings["task"])).items():
        if option.command and (given := settings.get(key)):
            words = given if isinstance(given, list) else [given]
            saved[key] = outline(list(map(str, words)), HIDDEN)
    return saved


def stamp(config: Config, tags: dict[str, str], started: float) -> dict[str, Any]:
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
