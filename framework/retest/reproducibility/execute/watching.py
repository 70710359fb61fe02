"""The history of an output folder, and undoing its unfinished part."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from retest.reproducibility.diff.listing import excluder, list_files
from retest.reproducibility.execute.state import FileHistory, Run, Stamp


@dataclass
class Watch:
    """The history of a folder."""

    folder: Path
    subject: str
    exclude: Sequence[str]
    entries: dict[str, FileHistory] = field(default_factory=dict)
    scans: int = 0

    def stamps(self) -> dict[str, Stamp]:
        stamps = {}
        listing = list_files(self.folder, self.exclude, self.subject)
        for name in listing.files:
            with suppress(OSError):
                path = f"{self.folder}/{name.rstrip('/')}"
                stat = os.stat(path, follow_symlinks=name not in listing.problems)  # noqa: PTH116
                stamps[name] = Stamp.of(stat)
        return stamps

    def scan(self, seconds: float) -> list[str]:
        """Returns the files that appeared, changed or went."""
        self.scans += 1
        stamps, entries = self.stamps(), self.entries
        changed = [name for name, entry in entries.items() if entry.stamp != stamps.get(name)]
        for name in changed:
            entries[name] = entries[name]._replace(last=self.scans, stamp=stamps.get(name))
        new = [name for name in stamps if name not in entries]
        entries.update(
            {name: FileHistory(self.scans, self.scans, seconds, stamps[name]) for name in new}
        )
        return changed + new

    def among(self, real_paths: Collection[str]) -> list[str]:
        """The files that have one of these real paths."""
        names = self.entries if real_paths else ()
        return [name for name in names if str((self.folder / name).resolve()) in real_paths]

    def cut_off(self, names: Collection[str]) -> None:
        self.entries.update({name: self.entries[name]._replace(cut_off=True) for name in names})

    def keep_only(self, kept: Collection[str]) -> None:
        """Delete the other files. Links are never followed, so only the run's own files go."""
        excluded = excluder(self.exclude, self.subject)
        for parent, folders, files in os.walk(self.folder):
            here = Path(parent).relative_to(self.folder)
            folders[:] = [name for name in folders if not excluded(str(here / name))]
            links = [name for name in folders if Path(parent, name).is_symlink()]
            for name in files + links:
                relative = str(here / name)
                leads_to_kept = name in links and any(k.startswith(f"{relative}/") for k in kept)
                if not (relative in kept or excluded(relative) or leads_to_kept):
                    Path(parent, name).unlink()

    def still_holds(self, run: Run) -> bool:
        """Whether the complete files of a run are there, with their sizes and times."""
        stamps = self.stamps()
        return all(run.entries[name].matches(stamps.get(name)) for name in run.complete_files)

    def roll_back(self, earlier: Run, final: Collection[str]) -> None:
        """Return the folder to the latest moment at which all of its files were final."""
        stamps = self.stamps()
        existing = {name: entry for name, entry in earlier.entries.items() if entry.stamp}
        cut = 1 + max(entry.last for entry in earlier.entries.values())
        for name, entry in existing.items():
            if name not in final or not entry.matches(stamps.get(name)):
                cut = min(cut, entry.first)
        # A file that changed after the cut goes too, which may move the cut further back.
        for entry in sorted(existing.values(), key=lambda entry: -entry.last):
            if entry.last >= cut:
                cut = min(cut, entry.first)
        self.entries = {n: e._replace(stamp=stamps[n]) for n, e in existing.items() if e.last < cut}
        self.scans = cut + 1
        self.keep_only(self.entries)
