"""The rounds that were begun. A study that resumes finishes them, so slow subjects stay in."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from retest.data.target import Target
from retest.reproducibility.execute.keeper import save_json

_FILE = "state/.rounds.json"


@dataclass(frozen=True)
class Entry:
    kind: Literal["pilot", "round", "control"]
    targets: list[Target]
    planned: float | None
    """The seconds that it should take. A pilot's are not known."""
    seconds_before: float


@dataclass
class Journal:
    root: Path
    subjects: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)

    @classmethod
    def load(cls, root: Path) -> "Journal":
        if not (root / _FILE).exists():
            return cls(root)
        saved = json.loads((root / _FILE).read_text())
        for entry in saved["entries"]:
            entry["targets"] = [Target(**target) for target in entry["targets"]]
        return cls(root, saved["subjects"], [Entry(**entry) for entry in saved["entries"]])

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        save_json(self.root / _FILE, {"subjects": self.subjects, "entries": self.entries})

    @property
    def targets(self) -> dict[str, Target]:
        """How far each subject was last asked to go."""
        compared = (entry for entry in self.entries if entry.kind != "control")
        return {target.subject: target for entry in compared for target in entry.targets}

    @property
    def controls(self) -> list[str]:
        controls = (entry for entry in self.entries if entry.kind == "control")
        return [target.subject for entry in controls for target in entry.targets]
