"""Saving what `diff` needs of a tree, so that it can be compared in the tree's absence."""

from pathlib import Path

from retest.data.manifest import Fingerprint
from retest.errors import InputError
from retest.io.records import write_record
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.diff.listing import excluder
from retest.reproducibility.diff.naming import SUBJECT
from retest.reproducibility.diff.session import NO_TOLERANCE, Session, check_rules, checked_workers
from retest.reproducibility.diff.sides import Location, open_side, read_snapshot
from retest.results.snapshot import Snapshot
from retest.utils.text import listing


def snapshot_tree(
    tree: Location, comparison: Comparison | None = None, *, workers: int | None = None
) -> Snapshot:
    """Describe each file of a tree by digests and a sketch of its numbers.

    Parameters
    ----------
    tree
        A folder, or one file.
    comparison, workers
        What to leave out and to ignore, which later comparisons take over; the processes to use.

    Returns
    -------
    Snapshot
        `save_snapshot` writes it to a folder, which `diff_trees` takes as either side.

    Examples
    --------
    >>> from pathlib import Path
    >>> from retest.reproducibility.diff import diff_trees, save_snapshot
    >>> Path("outputs").mkdir()
    >>> _ = Path("outputs", "volume.txt").write_text("1.5")
    >>> save_snapshot(snapshot_tree("outputs"), "baseline")
    >>> diff_trees("baseline", "outputs").n_different
    0
    """
    comparison = comparison or Comparison()
    if comparison.has_tolerance or comparison.measure != "binary":
        raise InputError(
            NO_TOLERANCE if comparison.has_tolerance else "A snapshot takes no measure."
        )
    if read_snapshot(tree):
        raise InputError(f"{tree} is a snapshot already. Give a folder of outputs.")
    side = open_side(tree, [pattern for pattern in comparison.exclude if SUBJECT not in pattern])
    found, paths = side.listing, list[str]()
    by_folder = {folder: excluder(comparison.exclude, folder) for folder in found.folders}
    for path in found.files:
        folder, _, name = path.partition("/")
        is_out = folder in by_folder and by_folder[folder](name)
        (found.excluded if is_out else paths).append(path)
    if not paths:
        raise InputError(f"{tree} holds no files. Check the path, and exclude=.")
    notes = check_rules(comparison, [side], whole=True)
    if side.hidden:
        notes.append(f"Hidden folders were left out: {listing(sorted(side.hidden))}.")
    if found.excluded:
        notes.append(f"exclude= left out {listing(sorted(found.excluded), 5)}.")
    problems = {path: found.problems[path] for path in paths if path in found.problems}
    paths = [path for path in paths if path not in problems]
    session = Session(comparison, [side], workers=checked_workers(workers))
    files = dict(zip(paths, session.describe(side, paths), strict=True))
    files |= {p: Fingerprint(problem=f"{side.root}/{p}: {why}") for p, why in problems.items()}
    return Snapshot(side.label, files, found.folders, side.is_file, comparison.settings, notes)


def save_snapshot(snapshot: Snapshot, folder: Location) -> None:
    """Write a snapshot to a new folder."""
    if Path(folder).exists():
        raise InputError(f"{folder} exists, and is kept. Choose another folder.")
    Path(folder).mkdir(parents=True)
    write_record(Path(folder), snapshot.to_record())
