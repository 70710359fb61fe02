"""Comparing the folders of one subject, as soon as it has run."""

from collections.abc import Sequence
from pathlib import Path

from retest.data.changes import Judged
from retest.data.difference import Finding
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.diff.judging import control_differences, judge, may_be_noise
from retest.reproducibility.diff.listing import Listing, list_files, pair_names
from retest.reproducibility.diff.session import Session
from retest.reproducibility.diff.sides import Side


def compare_subject(
    comparison: Comparison,
    subject: str,
    folders: Sequence[Path],
    listings: Sequence[Listing] | None = None,
) -> dict[str, Judged | None]:
    """Each file's finding, kind and size, or None if its bytes are equal and sound.

    The folders are those of the two conditions, and then perhaps a second run of one. The path of
    each is provenance. One subject says little about noise: `judge` pools a file's subjects.
    """
    listings = listings or [list_files(folder, comparison.exclude, subject) for folder in folders]
    a, b, *controls = (Side(str(f), f, own) for f, own in zip(folders, listings, strict=True))
    session = Session(comparison, (a, b), controls[0] if controls else None)
    pairs = pair_names(a.listing.files, b.listing.files)
    found = session.compare(a, b, list(pairs.values())).found
    findings = {name: found.get(i) for i, name in enumerate(pairs)}
    doubtful = {name: pairs[name] for name in pairs if may_be_noise(findings[name])}
    noise: dict[str, list[Finding | None]] = {name: [] for name in pairs}
    for control in controls:
        for place, side in enumerate((a, b)):
            twins = dict(pair_names(side.listing.files, control.listing.files).values())
            wanted = [(pair[place], twins[pair[place]]) for pair in doubtful.values()]
            found = session.compare(side, control, wanted).found
            for i, name in enumerate(doubtful):
                noise[name].append(found.get(i))
    return {
        name: judge([findings[name]], [control_differences([one]) for one in noise[name]])[0]
        for name in pairs
    }
