"""Finding a layout from the names in a tree, or asking where they leave doubt."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import partial
from itertools import chain, islice
from statistics import median

from retest.data.comparing import plain_name
from retest.errors import InputError
from retest.reproducibility.diff.layouts import (
    PLAIN,
    Folders,
    Layout,
    Place,
    across_groups,
    alike_folders,
    by_folder,
    by_pattern,
    by_subject,
    no_subject,
)
from retest.reproducibility.diff.naming import SUBJECT
from retest.utils.text import listing, natural_order

_BIDS_SUBJECT = re.compile(r"(?:^|/)(sub-[A-Za-z0-9+]+)(?=[/_.])")
_USUAL_ID = re.compile(r"(?i)(s|p|sub|subj|subject|sample|patient|donor|[sed]rr|na|hg)[-_]?\d+")
_USUAL_STEP = re.compile(
    r"(?i)^\d\d?[_.-][a-z]{3}|(?<![a-z])(step|stage|raw|trim(med)?|map(ped|ping)?|sort(ed)?|"
    r"align(ed|ment)?|call(ed)?|count|qc|filter(ed)?|dedup|merged|result|figure|plot|table|train|"
    r"test|input|output|bwa|bowtie|star|hisat|minimap|salmon|kallisto|gatk|fastqc|multiqc|"
    r"samtools|bcftools|fsl|spm|afni|ants|freesurfer)s?(?![a-z])"
)
_TEMPLATE = re.compile(r"fsaverage(\d|_sym)?|[lr]h\.EC_average|cvs_avg35\w*")
"""FreeSurfer keeps these among its subjects."""
_BY_STEP = (
    "{step}/{subject}.*",
    "{step}/{subject}_*",
    "{step}/*_{subject}.*",
    "{step}/{subject}/*",
    "**/{subject}.*",
    "**/{subject}/*",
)
_ENOUGH_FOLDERS, _ENOUGH_FILES = 20, 2000


def found_layout(folders: Folders, top_files: Collection[str]) -> tuple[Layout, list[str]]:
    """The layout that the names show, and notes. Asks if the top folders may be steps."""
    if templates := set(filter(_TEMPLATE.fullmatch, folders)):
        rest = {name: own for name, own in folders.items() if name not in templates}
        layout, notes = found_layout(rest, top_files)
        return layout, notes + _not_subjects(templates)
    is_described = "dataset_description.json" in top_files
    if bids := {folder for folder in folders if folder.startswith("sub-")}:
        if len(bids) < len(folders) and not is_described:
            bids |= alike_folders(folders)
        return _bids(bids, folders), _not_subjects(folders.keys() - bids)
    filled = {folder: names for folder, names in folders.items() if names}
    alike = alike_folders(filled)
    are_alike = 2 * len(alike) >= len(filled) > 1
    holders = Counter(chain.from_iterable(labels := list(map(_bids_folders, filled.values()))))
    holds_bids = any(len(own) > 1 for own in labels)
    are_sites = holds_bids and max(holders.values()) == 1
    if are_sites or (not are_alike and (is_described or holds_bids)):
        found = map(_BIDS_SUBJECT.search, chain(top_files, *filled.values()))
        if subjects := {label[1] for label in found if label}:
            return across_groups(_bids(subjects, folders), folders), []
    if len(filled) < 2:
        for only, names in filled.items():  # such as 'results', with the steps inside it
            if not _has_digit(only):
                _ask_if_steps(_by_top_folder(names), f"{only}/")
        return by_folder(folders), _hint(filled, top_files)
    if not are_alike:
        _ask_if_groups(filled)
    _ask_if_steps(filled)
    if not are_alike:
        if len({re.sub(r"\d+", "0", folder) for folder in filled}) == 1:
            return by_folder(folders), []
        return no_subject, [
            f"The top folders ({listing(sorted(filled), 3)}) do not hold the same files, so they "
            f"were not taken for subjects. If they are, give 'layout={SUBJECT}'. If the subjects "
            f"are elsewhere, say where, as in 'layout={_BY_STEP[0]}'."
        ]
    others = set()
    if 2 * len(numbered := list(filter(_has_digit, alike))) > len(alike):
        usual = median(len(filled[folder]) for folder in numbered)
        whole = {folder for folder in alike if 2 * len(filled[folder]) > usual}
        others = {folder for folder in filled.keys() - whole if not _has_digit(folder)}
    return by_folder(folders.keys() - others), _not_subjects(others)


def _bids(subjects: Collection[str], folders: Folders) -> Layout:
    """A subject also has the files that bear its label elsewhere, such as 'sub-01.html'."""
    return by_folder(subjects, otherwise=partial(_by_label, subjects, folders))


def _by_label(subjects: Collection[str], folders: Folders, path: str) -> Place | None:
    label = _BIDS_SUBJECT.search(path)
    if not label or label[1] not in subjects:
        return None
    name = re.sub(rf"{re.escape(label[1])}(?![A-Za-z0-9+])", SUBJECT, path)
    return label[1], f"../{name}" if path in folders.get(label[1], ()) else name


def _bids_folders(names: Collection[str]) -> set[str]:
    return {part for name in names for part in name.split("/")[:-1] if part.startswith("sub-")}


def _by_top_folder(paths: Collection[str]) -> Folders:
    folders = defaultdict(list)
    for folder, slash, name in (path.partition("/") for path in paths):
        if slash:
            folders[folder].append(name)
    return folders


def _ask_if_steps(folders: Folders, above: str = "") -> None:
    """Refuse if the files make a fuller table with the subjects taken from their names."""
    if 2 * sum(f.isdigit() or bool(_USUAL_ID.fullmatch(f)) for f in folders) > len(folders):
        return
    folders = dict(islice(sorted(folders.items()), _ENOUGH_FOLDERS))
    rows = {plain_name(name) for names in folders.values() for name in names}
    masked = {plain_name(n).replace(f, SUBJECT) for f, names in folders.items() for n in names}
    cells = min(len(rows), len(masked)) * len(folders)
    paths = {f"{folder}/{plain_name(n)}" for folder, names in folders.items() for n in names}
    sound_like_steps = 2 * sum(bool(_USUAL_STEP.search(name)) for name in folders) >= len(folders)
    rivals = []
    for pattern in _BY_STEP:
        found = filter(None, map(by_pattern(pattern), paths))
        places = [(s, name.replace(f"/{s}.", f"/{SUBJECT}.")) for s, name in found]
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


def _ask_if_groups(folders: Folders) -> None:
    """Refuse if the folders, such as batches or sites, hold different subjects with like files."""
    if any(map(_USUAL_ID.fullmatch, folders)):
        return
    for ending in ("/*", ".*", "_*"):
        pattern = "{group}/" + SUBJECT + ending
        held = by_subject(across_groups(by_pattern(pattern), folders), folders)
        subjects = sorted(filter(_USUAL_ID.fullmatch, alike_folders(held)), key=natural_order)
        if len(subjects) > len(folders) and 2 * len(subjects) > len(held):
            raise InputError(
                f"The folders {listing(sorted(folders), 4)} look like groups of subjects. If the "
                f"subjects are {listing(subjects, 4)}, give 'layout={pattern}'. If they are the "
                f"folders, give 'layout={SUBJECT}', and if there are none, layout={PLAIN}."
            )


def _hint(folders: Folders, top_files: Collection[str]) -> list[str]:
    """For a tree that is taken for one subject, a layout that would find several."""
    above = "".join(f"{folder}/" for folder in folders)
    if _has_digit(above):
        return []
    paths = [above + name for names in folders.values() for name in names] or top_files
    for ending in ("/*", "_*", ".*"):
        pattern, held = above + SUBJECT + ending, defaultdict(list)
        for subject, name in filter(None, map(by_pattern(pattern), sorted(paths)[:_ENOUGH_FILES])):
            held[subject].append(name)
        subjects = sorted(filter(_has_digit, alike_folders(held)), key=natural_order)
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
