"""The history of an output folder, and undoing its unfinished part."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from retest.reproducibility.diff.listing import excluder, list_files
from retest.reproducibility.execute.state import Entry, Run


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
