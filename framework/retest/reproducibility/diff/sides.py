"""One side of a comparison: a folder, a file, or a snapshot of either."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from retest.data.manifest import Fingerprint, manifest_files
from retest.errors import InputError
from retest.io.records import RESULT, read_record
from retest.reproducibility.diff.listing import Listing, excluder, list_files

Location = str | PathLike[str]
_MANIFEST = "manifest.csv"


@dataclass(frozen=True)
class Saved:
    """A snapshot, as it is read back."""

    files: Mapping[str, Fingerprint]
    folders: Sequence[str]
    is_file: bool
    settings: Mapping[str, Any]
    version: str


@dataclass(eq=False)
class Side:
    label: str
    root: Path
    listing: Listing
    """Of the whole tree. Its `folders` are the top ones."""
    is_file: bool = False
    hidden: Sequence[str] = ()
    saved: Saved | None = None
    subjects: dict[str, dict[str, str]] = field(default_factory=dict)
    """The path of each of a subject's files, by its name, once the layout is known."""

    def folders(self) -> dict[str, list[str]]:
        """The names under each top folder, and under '' those beside them."""
        held: dict[str, list[str]] = defaultdict(list, {name: [] for name in self.listing.folders})
        for path in self.listing.files:
            folder, slash, name = path.partition("/")
            held[folder if slash else ""].append(name if slash else path)
        return held

    def keep_only(self, wanted: Mapping[str, Collection[str]]) -> None:
        held = {subject: self.subjects.get(subject, {}) for subject in wanted}
        self.subjects = {
            subject: {name: own[name] for name in own.keys() & set(wanted[subject])}
            for subject, own in held.items()
        }


def read_snapshot(location: Location) -> Saved | None:
    """None unless this is the folder that `retest snapshot` wrote, or its manifest."""
    path = Path(location)
    folder = path.parent if path.name == _MANIFEST else path
    task = None
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        if (folder / RESULT).is_file() and (folder / RESULT).stat().st_size < 2**24:
            task = json.loads((folder / RESULT).read_bytes()).get("task")
    if task != "snapshot":
        return None
    try:
        figures = (record := read_record(folder)).figures
        files = manifest_files(record.tables["manifest"])
        if len(files) != figures["n_files"]:
            raise ValueError(f"it lists {len(files)} of {figures['n_files']} files")
        version = record.provenance.get("versions", {}).get("retest", "")
        return Saved(files, figures["folders"], figures["is_file"], figures["settings"], version)
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"The snapshot {folder} is damaged ({error}). Restore its {RESULT} and {_MANIFEST}, "
            "or take it again."
        ) from None


def open_side(location: Location, exclude: Sequence[str], saved: Saved | None = None) -> Side:
    """Patterns match within a top folder, or its name. Hidden top folders are left out."""
    label, root = str(location), Path(location)
    if saved:
        return Side(label, root, _saved_listing(saved, exclude), saved.is_file, saved=saved)
    if root.is_file():
        return Side(label, root.parent, Listing([root.name]), is_file=True)
    if not root.is_dir():
        fault = "is not a folder or a regular file" if root.exists() else "does not exist"
        raise InputError(f"{root} {fault}. Give a folder of outputs, a file or a snapshot.")
    whole = list_files(root, exclude, deep=False)
    if cause := whole.problems.get("/"):
        raise InputError(f"{root}: {cause}. Check its permissions.")
    if not (whole.files or whole.folders):
        raise InputError(f"{root} holds no files to compare. Check the path, and exclude=.")
    hidden = [folder for folder in whole.folders if folder.startswith(".")]
    whole.folders = sorted(set(whole.folders).difference(hidden))
    for folder in whole.folders:
        found, above = list_files(root / folder, exclude), f"{folder}/"
        whole.files += [above + name.lstrip("/") for name in found.files]
        whole.excluded += [above + name for name in found.excluded]
        whole.problems |= {above + name.lstrip("/"): why for name, why in found.problems.items()}
    return Side(label, root, whole, hidden=hidden)


def _saved_listing(saved: Saved, exclude: Sequence[str]) -> Listing:
    excluded = excluder(exclude, "")
    listing = Listing(folders=[folder for folder in saved.folders if not excluded(folder)])
    for path in saved.files:
        is_out = not saved.is_file and any(map(excluded, path.split("/", 1)))
        (listing.excluded if is_out else listing.files).append(path)
    return listing
