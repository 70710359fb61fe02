"""Telling which subject each file of a tree belongs to."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from itertools import chain

from retest.data.comparing import plain_name
from retest.errors import InputError
from retest.reproducibility.diff.naming import SUBJECT
from retest.reproducibility.diff.patterns import names_subject, path_expression

PLAIN = "plain"
Place = tuple[str, str]
"""A subject, and the file's name among that subject's files."""
Layout = Callable[[str], Place | None]
"""Takes a path within the tree. None is for a file of no subject."""
Folders = Mapping[str, Collection[str]]
"""Each top folder, with the names of the files under it in any condition."""


def given_layout(pattern: str, folders: Folders) -> Layout:
    """The layout that `layout=` names."""
    if pattern == PLAIN:
        return no_subject
    if pattern.rstrip("/") == SUBJECT:
        return by_folder(folders)
    if not names_subject(pattern):
        raise InputError(
            f"layout={pattern} does not say where the subject is. Write it as in "
            f"'layout={{step}}/{SUBJECT}.*', or give layout={PLAIN} for files without subjects."
        )
    return _without_strays(across_groups(by_pattern(pattern), folders), folders)


def no_subject(path: str) -> None:
    return None


def by_folder(subjects: Collection[str], otherwise: Layout = no_subject) -> Layout:
    def place(path: str) -> Place | None:
        folder, slash, name = path.partition("/")
        return (folder, name or "/") if slash and folder in subjects else otherwise(path)

    return place


def by_pattern(pattern: str) -> Layout:
    expression = re.compile(path_expression(pattern))

    def place(path: str) -> Place | None:
        match = expression.fullmatch(path)
        if not (match and match["subject"]):
            return None
        start, end = match.span("subject")
        return match["subject"], (path[:start] + SUBJECT + path[end:]).removeprefix(f"{SUBJECT}/")

    return place


def by_subject(layout: Layout, folders: Folders) -> Folders:
    paths = (f"{folder}/{name}" for folder, names in folders.items() for name in names)
    held = defaultdict(list)
    for subject, name in filter(None, map(layout, paths)):
        held[subject].append(name)
    return held


def across_groups(layout: Layout, folders: Folders) -> Layout:
    """Where each subject is in one top folder, such as its site, that is no part of a name."""
    homes = [
        {name.partition("/")[0] for name in names} for names in by_subject(layout, folders).values()
    ]
    sizes = Counter(chain.from_iterable(homes))
    if sum(sizes[folder] > 1 for folder in folders) < 2 or sizes.total() > len(homes):
        return layout

    def place(path: str) -> Place | None:
        found = layout(path)
        return found and (found[0], found[1].split("/", 1)[-1].removeprefix(f"{SUBJECT}/"))

    return place


def _without_strays(layout: Layout, folders: Folders) -> Layout:
    """A name such as 'merged/all.vcf' may fit the pattern, but no other subject has its like."""
    held = by_subject(layout, folders)
    alike = alike_folders(held)
    strays = held.keys() - alike if 2 * len(alike) > len(held) else set()

    def place(path: str) -> Place | None:
        found = layout(path)
        return None if found and found[0] in strays else found

    return place


def alike_folders(folders: Folders) -> set[str]:
    """The folders that hold a file which another holds too, under its own ID or the same name."""
    held = {
        folder: {*names, *(plain_name(name).replace(folder, SUBJECT) for name in names)}
        for folder, names in folders.items()
    }
    holders = Counter(chain.from_iterable(held.values()))
    return {folder for folder, names in held.items() if any(holders[n] > 1 for n in names)}
