"""Sorting the files of all sides by subject, in one layout."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from retest.data.changes import TOP
from retest.errors import InputError
from retest.reproducibility.diff.guessing import found_layout
from retest.reproducibility.diff.layouts import PLAIN, Layout, given_layout
from retest.reproducibility.diff.listing import excluder
from retest.reproducibility.diff.naming import SUBJECT
from retest.reproducibility.diff.sides import Side
from retest.utils.text import listing


def arrange(sides: Sequence[Side], pattern: str | None, exclude: Sequence[str]) -> list[str]:
    """Fill in each side's `subjects`. Returns notes."""
    _check_apart(sides)
    if any(side.is_file for side in sides):
        return _arrange_files(sides, pattern, exclude)
    folders: dict[str, set[str]] = defaultdict(set)
    for side in sides:
        for folder, names in side.folders().items():
            folders[folder].update(names)
    top_files, notes = folders.pop("", set()), list[str]()
    if pattern is None:
        _check_shared(sides, [set(side.listing.folders) for side in sides], pattern)
        layout, notes = found_layout(folders, top_files)
    else:
        layout = given_layout(pattern, folders)
    for side in sides:
        _place(side, layout)
        if pattern not in (None, PLAIN) and side.subjects.keys() == {TOP}:
            raise InputError(
                f"layout={pattern} fits no file of {side.label}, which has "
                f"{listing(sorted(side.listing.files), 3) or 'none'}. Write the path from there, "
                f"with {SUBJECT} in place of the ID."
            )
        _exclude(side, exclude, is_relative=pattern is None)
    _check_shared(sides, [side.subjects.keys() - {TOP} for side in sides], pattern)
    if hidden := sorted({name for side in sides for name in side.hidden}):
        notes.append(f"Hidden folders are not subjects, and were left out: {listing(hidden)}.")
    if excluded := sorted({name for side in sides for name in side.listing.excluded}):
        notes.append(f"exclude= left out {listing(excluded, 5)}.")
    return notes


def _arrange_files(sides: Sequence[Side], pattern: str | None, exclude: Sequence[str]) -> list[str]:
    if folders := [side.label for side in sides if not side.is_file]:
        file = next(side.label for side in sides if side.is_file)
        raise InputError(f"{file} is not a folder, and {folders[0]} is. Give two of a kind.")
    if pattern or exclude:
        raise InputError("layout= and exclude= are for folders. Leave them out to compare files.")
    for side in sides:
        side.subjects = {TOP: {sides[0].listing.files[0]: side.listing.files[0]}}
    return []


def _place(side: Side, layout: Layout) -> None:
    subjects: dict[str, dict[str, str]] = defaultdict(dict, {TOP: {}})
    for folder in side.listing.folders:
        if layout(f"{folder}/") == (folder, "/"):  # a subject, even if its folder is empty
            subjects[folder] = {}
    for path in side.listing.files:
        subject, name = layout(path) or (TOP, path)
        own = subjects[subject]
        own[f"../{path}" if name in own else name] = path
    side.subjects = dict(subjects)


def _exclude(side: Side, exclude: Sequence[str], is_relative: bool) -> None:
    """Apply the patterns that the listing could not: with the subject, or with a top folder."""
    patterns = [pattern for pattern in exclude if SUBJECT in pattern or "/" in pattern.rstrip("/")]
    for subject, own in side.subjects.items() if patterns else ():
        excluded = excluder(patterns, subject)
        for name, path in list(own.items()):
            in_folder = is_relative and path == f"{subject}/{name}"
            if excluded(name if in_folder else path):
                side.listing.excluded.append(own.pop(name))


def _check_apart(sides: Sequence[Side]) -> None:
    for one, other in combinations(sides, 2):
        a, b = Path(one.label).resolve(), Path(other.label).resolve()
        if a.is_relative_to(b) or b.is_relative_to(a):
            raise InputError(
                f"{one.label} and {other.label} are one folder or file, or one holds the other. "
                "Give the outputs of separate runs."
            )


def _check_shared(sides: Sequence[Side], held: Sequence[set[str]], pattern: str | None) -> None:
    for side, own in zip(sides[1:], held[1:], strict=True):
        if (own or held[0]) and not own & held[0]:
            first, second = (listing(sorted(names), 3) or "no folder" for names in (held[0], own))
            cure = (
                "Check layout=" if pattern else f"For files without subjects, give layout={PLAIN}"
            )
            raise InputError(
                f"{sides[0].label} and {side.label} share no subject: the first has {first}, the "
                f"second {second}. Check the paths. {cure}."
            )
