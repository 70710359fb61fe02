"""Finding the files under a folder, and pairing those of two conditions."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from glob import escape
from pathlib import Path

from retest.data.comparing import plain_name
from retest.reproducibility.diff.naming import SUBJECT


@dataclass
class Listing:
    """Names are relative to the folder, with '/' between their parts."""

    files: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    """What cannot be read, and why. Each is among `files`; a folder's name ends in '/'."""
    excluded: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """The folders that were not entered."""

    def problem(self, name: str) -> str | None:
        """Why this file, or a folder above it, cannot be read."""
        above = (name[: i + 1] for i, character in enumerate(name) if character == "/")
        return next(filter(None, map(self.problems.get, (name, "/", *above))), None)


def excluder(patterns: Sequence[str], subject: str) -> Callable[[str], object]:
    """A test of a relative name. A pattern may match any run of its parts."""
    if not patterns:
        return lambda name: False
    globs = (pattern.rstrip("/").replace(SUBJECT, escape(subject)) for pattern in patterns)
    either = "|".join(translate(glob + inside) for glob in globs for inside in ("", "/*"))
    return re.compile(f"(?:.*/)?(?:{either})", re.DOTALL).match


def list_files(
    root: Path, exclude: Sequence[str] = (), subject: str = "", *, deep: bool = True
) -> Listing:
    """Links are followed. Pipes and devices are listed as problems, and never opened."""
    listing, excluded = Listing(), excluder(exclude, subject)
    pending: list[tuple[str, str, tuple[Path, ...]]] = [(f"{root}/", "", (root.resolve(),))]
    while pending:
        folder, prefix, entered = pending.pop()
        try:
            with os.scandir(folder) as scan:
                entries = list(scan)
        except OSError as error:
            listing.problems[prefix or "/"] = f"the folder cannot be listed: {error.strerror}"
            continue
        for entry in entries:
            name = prefix + entry.name
            try:
                if excluded(name):
                    listing.excluded.append(name)
                elif entry.is_file():
                    listing.files.append(name)
                elif not entry.is_dir():
                    entry.stat()
                    listing.problems[name] = "it is a pipe, a socket or a device"
                elif not deep:
                    listing.folders.append(name)
                elif not entry.is_symlink():
                    pending.append((entry.path, f"{name}/", entered))
                else:
                    here, target = Path(folder).resolve(), Path(entry.path).resolve()
                    if any(above.is_relative_to(target) for above in (*entered, here)):
                        listing.problems[f"{name}/"] = "it links to a folder that holds it"
                    else:
                        pending.append((entry.path, f"{name}/", (*entered, here)))
            except OSError as error:
                link = "the link is broken: " if entry.is_symlink() else ""
                listing.problems[name] = f"{link}{error.strerror}"
    listing.files += listing.problems
    return listing


def pair_names(a: Iterable[str], b: Iterable[str]) -> dict[str, tuple[str | None, str | None]]:
    """Each file's name under A and under B. 't.nii' is paired with 't.nii.gz', if both are free."""
    left, right = set(a), set(b)
    pairs: dict[str, tuple[str | None, str | None]] = {name: (name, name) for name in left & right}
    unpaired = right - left
    by_plain_name = {plain_name(name): name for name in sorted(unpaired)}
    for name in sorted(left - right):
        twin = by_plain_name.pop(plain_name(name), None)
        unpaired.discard(twin)
        pairs[min(name, twin or name)] = name, twin
    return pairs | {name: (None, name) for name in unpaired}
