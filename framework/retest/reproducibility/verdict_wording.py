"""Verdicts in words: what was seen, in how many subjects, and what that leaves open."""

from typing import TYPE_CHECKING

from retest.utils.text import count, listing

if TYPE_CHECKING:
    import pandas as pd

VERDICTS = (
    "reproducible",
    "no_difference_seen",
    "not_reproducible",
    "depends_on_subject",
    "unknown",
)


def overview(files: "pd.DataFrame") -> "pd.DataFrame":
    """A row per verdict, whose range spans those of its files."""
    import pandas as pd

    rows = [
        (
            verdict,
            len(own),
            _span(own["observed"].min(), own["observed"].max()),
            _span(own["differing_low"].min(), own["differing_high"].max()),
            listing(own["file"], 3),
        )
        for verdict, own in _by_verdict(files)
    ]
    columns = ["verdict", "n_files", "subjects_observed", "subjects_differing", "files"]
    return pd.DataFrame(rows, columns=columns)


def verdict_sentences(files: "pd.DataFrame", n_subjects: int) -> str:
    parts = [f"{len(own):,} {_seen(word, own, n_subjects)}" for word, own in _by_verdict(files)]
    return f"Of {count(len(files), 'file')}: {'; '.join(parts)}."


def _seen(verdict: str, files: "pd.DataFrame", n_subjects: int) -> str:
    observed = _span(files["observed"].min(), files["observed"].max())
    among = f"{observed} of {count(n_subjects, 'subject')}"
    if verdict == "no_difference_seen":
        most = files["differing_high"].max()
        return f"with no difference seen, in {among} (up to {most:,} may differ, at 95%)"
    if verdict == "not_reproducible" and files["predicted"].any():
        fewest = files["differing_low"].min()
        return f"different wherever observed, in {among} (at least {fewest:,} differ, at 95%)"
    return {
        "reproducible": "reproducible, with every subject observed",
        "not_reproducible": "different in every subject compared",
        "depends_on_subject": "different in some subjects and the same in others",
        "unknown": "unknown",
    }[verdict]


def _by_verdict(files: "pd.DataFrame") -> "list[tuple[str, pd.DataFrame]]":
    groups = [(verdict, files[files["verdict"] == verdict]) for verdict in VERDICTS]
    return [(verdict, own) for verdict, own in groups if len(own)]


def _span(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"
