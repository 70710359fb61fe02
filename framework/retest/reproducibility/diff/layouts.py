"""Telling which subject each file of a tree belongs to."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import chain, islice

from retest.data.comparing import plain_name
from retest.errors import InputError
from retest.reproducibility.diff.naming import SUBJECT
from retest.reproducibility.diff.patterns import names_subject, path_expression
from retest.utils.text import listing, natural_order

PLAIN = "plain"
Place = tuple[str, str]
"""A subject, and the file's name among that subject's files."""
Layout = Callable[[str], Place | None]
"""Takes a path within the tree. None is for a file of no subject."""
Folders = Mapping[str, Collection[str]]
"""Each top folder, with the names of the files under it in any condition."""

_BIDS_SUBJECT = re.compile(r"(?:^|/)(sub-[A-Za-z0-9+]+)(?=[/_.])")
_USUAL_ID = re.compile(r"(?i)(s|p|sub|subj|subject|sample|patient|donor|[sed]rr|na|hg)[-_]?\d+")
_USUAL_STEP = re.compile(
    r"(?i)^\d\d?[_.-][a-z]{3}|(?<![a-z])(step|stage|raw|trim(med)?|map(ped|ping)?|sort(ed)?|"
    r"align(ed|ment)?|call(ed)?|count|qc|filter(ed)?|dedup|merged|result|figure|plot|table|train|"
    r"test|input|output)s?(?![a-z])"
)
_BY_STEP = (
    "{step}/{subject}.*",
    "{step}/{subject}_*",
    "{step}/*_{subject}.*",
    "{step}/{subject}/*",
    "**/{subject}.*",
)
_ENOUGH_FOLDERS, _ENOUGH_FILES = 20, 2000


def given_layout(pattern: str, folders: Folders) -> Layout:
    """The layout that `layout=` names."""
    if pattern == PLAIN:
        return _plain
    if pattern.rstrip("/") == SUBJECT:
        return _by_folder(folders)
    if not names_subject(pattern):
        raise InputError(
            f"layout={pattern} does not say where the subject is. Write it as in "
            f"'layout={_BY_STEP[0]}', or give layout={PLAIN} for files without subjects."
        )
    return _without_strays(_by_pattern(pattern), folders)


def found_layout(folders: Folders, top_files: Collection[str]) -> tuple[Layout, list[str]]:
    """The layout that the names show, and notes. Asks if the top folders may be steps."""
    is_described = "dataset_description.json" in top_files
    if bids := {folder for folder in folders if folder.startswith("sub-")}:
        if len(bids) < len(folders) and not is_described:
            bids |= _alike(folders)
        return _bids(bids, folders), _not_subjects(folders.keys() - bids)
    filled = {folder: names for folder, names in folders.items() if names}
    alike = _alike(filled)
    are_alike = 2 * len(alike) >= len(filled) > 1
    if not are_alike and (is_described or _holds_bids_folders(filled)):
        labels = map(_BIDS_SUBJECT.search, chain(top_files, *filled.values()))
        if subjects := {label[1] for label in labels if label}:
            return _bids(subjects, folders), []
    if len(filled) < 2:
        for only, names in filled.items():  # such as 'results', with the steps inside it
            if not _has_digit(only):
                _ask_if_steps(_by_top_folder(names), f"{only}/")
        return _by_folder(folders), _hint(filled, top_files)
    _ask_if_steps(filled)
    if not are_alike:
        if len({re.sub(r"\d+", "0", folder) for folder in filled}) == 1:
            return _by_folder(folders), []
        return _plain, [
            f"The top folders ({listing(sorted(filled), 3)}) do not hold the same files, so they "
            f"were not taken for subjects. If they are, give 'layout={SUBJECT}'. If the subjects "
            f"are elsewhere, say where, as in 'layout={_BY_STEP[0]}'."
        ]
    others = set()
    if all(map(_has_digit, alike)):
        others = {folder for folder in filled.keys() - alike if not _has_digit(folder)}
    return _by_folder(folders.keys() - others), _not_subjects(others)


def _plain(path: str) -> None:
    return None


def _by_folder(subjects: Collection[str], otherwise: Layout = _plain) -> Layout:
    def place(path: str) -> Place | None:
        folder, slash, name = path.partition("/")
        return (folder, name or "/") if slash and folder in subjects else otherwise(path)

    return place


def _by_pattern(pattern: str) -> Layout:
    expression = re.compile(path_expression(pattern))

    def place(path: str) -> Place | None:
        match = expression.fullmatch(path)
        if not (match and match["subject"]):
            return None
        start, end = match.span("subject")
        return match["subject"], (path[:start] + SUBJECT + path[end:]).removeprefix(f"{SUBJECT}/")

    return place


def _without_strays(layout: Layout, folders: Folders) -> Layout:
    """A name such as 'merged/all.vcf' may fit the pattern, but no other subject has its like."""
    paths = (f"{folder}/{name}" for folder, names in folders.items() for name in names)
    held = defaultdict(list)
    for subject, name in filter(None, map(layout, paths)):
        held[subject].append(name)
    alike = _alike(held)
    strays = held.keys() - alike if 2 * len(alike) > len(held) else set()

    def place(path: str) -> Place | None:
        found = layout(path)
        return None if found and found[0] in strays else found

    return place


def _bids(subjects: Collection[str], folders: Folders) -> Layout:
    """A subject also has the files that bear its label elsewhere, such as 'sub-01.html'."""
    return _by_folder(subjects, otherwise=partial(_by_label, subjects, folders))


def _by_label(subjects: Collection[str], folders: Folders, path: str) -> Place | None:
    label = _BIDS_SUBJECT.search(path)
    if not label or label[1] not in subjects:
        return None
    name = re.sub(rf"{re.escape(label[1])}(?![A-Za-z0-9+])", SUBJECT, path)
    return label[1], f"../{name}" if path in folders.get(label[1], ()) else name


def _holds_bids_folders(folders: Folders) -> bool:
    """Whether one top folder holds several folders such as 'sub-01'."""
    return any(
        len({part for name in names for part in name.split("/")[:-1] if part.startswith("sub-")})
        > 1
        for names in folders.values()
    )


def _alike(folders: Folders) -> set[str]:
    """The folders that hold a file which another holds too, under its own ID or the same name."""
    held = {
        folder: {*names, *(plain_name(name).replace(folder, SUBJECT) for name in names)}
        for folder, names in folders.items()
    }
    holders = Counter(chain.from_iterable(held.values()))
    return {folder for folder, names in held.items() if any(holders[n] > 1 for n in names)}


def _by_top_folder(paths: Collection[str]) -> Folders:
    folders = defaultdict(list)
    for folder, slash, name in (path.partition("/") for path in paths):
        if slash:
            folders[folder].append(name)
    return folders


def _ask_if_steps(folders: Folders, above: str = "") -> None:
    """Refuse if the files make a fuller table with the subjects taken from their names."""
    if all(folder.isdigit() or _USUAL_ID.fullmatch(folder) for folder in folders):
        return
    folders = dict(islice(sorted(folders.items()), _ENOUGH_FOLDERS))
    rows = {plain_name(name) for names in folders.values() for name in names}
    masked = {plain_name(n).replace(f, SUBJECT) for f, names in folders.items() for n in names}
    cells = min(len(rows), len(masked)) * len(folders)
    paths = {f"{folder}/{plain_name(n)}" for folder, names in folders.items() for n in names}
    sound_like_steps = 2 * sum(bool(_USUAL_STEP.search(name)) for name in folders) >= len(folders)
    rivals = []
    for pattern in _BY_STEP:
        places = [place for place in map(_by_pattern(pattern), paths) if place]
        n_files = Counter(subject for subject, _ in places)
        most = max(n_files.values(), default=0)
        subjects = {subject for subject in n_files if 2 * n_files[subject] > most}
        kept = [name for subject, name in places if subject in subjects]
        n_steps = len({name.partition("/")[0] for name in kept})
        if min(len(subjects), n_steps) < 2 or 2 * len(kept) <= len(paths):
            continue
        table, left_over = len(set(kept)) * len(subjects), len(paths) - len(kept)
        is_fuller = table + left_over * len(folders) < cells and len(kept) >= 0.75 * table
        # With one ending in all steps the two tables are as full, and only the names can tell.
        is_named_so = sound_like_steps or all(map(_USUAL_ID.fullmatch, subjects))
        if is_fuller or (is_named_so and len(kept) >= 0.75 * table):
            rivals.append((table + left_over * len(folders), pattern, subjects))
    if rivals:
        _, pattern, subjects = min(rivals, key=lambda rival: rival[0])
        raise InputError(
            f"The folders {listing((above + f for f in folders), 4)} look like steps, not "
            f"subjects. If the subjects are {listing(sorted(subjects, key=natural_order), 4)}, "
            f"give 'layout={above}{pattern}'. If they are the folders, give "
            f"'layout={above}{SUBJECT}', and if there are none, layout={PLAIN}. IDs that "
            "hold '_' or '.' need their form, as in {subject:*_rep?}."
        )


def _hint(folders: Folders, top_files: Collection[str]) -> list[str]:
    """For a tree that is taken for one subject, a layout that would find several."""
    above = "".join(f"{folder}/" for folder in folders)
    if _has_digit(above):
        return []
    paths = [above + name for names in folders.values() for name in names] or top_files
    for ending in ("/*", "_*", ".*"):
        pattern, held = above + SUBJECT + ending, defaultdict(list)
        for subject, name in filter(None, map(_by_pattern(pattern), sorted(paths)[:_ENOUGH_FILES])):
            held[subject].append(name)
        subjects = sorted(filter(_has_digit, _alike(held)), key=natural_order)
        if len(subjects) > 1 and 2 * len(subjects) > len(held):
            return [
                f"All files were taken for one subject's. If {listing(subjects, 3)} are subjects, "
                f"give 'layout={pattern}'."
            ]
    return []


def _not_subjects(folders: Collection[str]) -> list[str]:
    return [f"These folders are not subjects: {listing(sorted(folders))}."] if folders else []


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))
