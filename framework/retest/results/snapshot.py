"""The result of `snapshot`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from retest.data.manifest import Fingerprint, manifest_table
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.text import count, listing


@dataclass(frozen=True, eq=False)
class Snapshot(Result):
    tree: str
    files: Mapping[str, Fingerprint]
    folders: Sequence[str]
    """The top ones, which may be empty."""
    is_file: bool
    settings: Mapping[str, Any]
    """Those of the comparison."""
    notes: Sequence[str]

    def to_record(self) -> Record:
        manifest = manifest_table(self.files)
        formats = manifest.assign(has_size=manifest["layout"] != "").groupby("comparator")
        overview = formats.agg(
            n_files=("file", "size"), n_bytes=("n_bytes", "sum"), n_with_size=("has_size", "sum")
        ).reset_index()
        problems = [file.problem for file in self.files.values() if file.problem]
        n_sized = int(overview["n_with_size"].sum())
        summary = (
            f"Described {count(len(manifest), 'file')} of {self.tree}. `retest diff` can tell from "
            f"this whether each one changed, and for {n_sized:,} of them about how much."
        )
        if problems:
            summary += f" {count(len(problems), 'file')} could not be read ({problems[0]})."
        notes = list(self.notes)
        if as_bytes := [name for name, file in self.files.items() if file.summary.as_bytes]:
            notes.append(f"Known only as bytes: {listing(sorted(as_bytes), 5)}.")
        if empty := [name for name, file in self.files.items() if file.sha256 and not file.n_bytes]:
            notes.append(f"These files are empty: {listing(sorted(empty), 5)}.")
        if n_sized:
            notes.append(
                "The manifest holds file names and sums of numbers, from which the values of a "
                "file with few numbers can be worked out. Share it as you would those."
            )
        figures = {
            "n_files": len(manifest),
            "n_bytes": int(manifest["n_bytes"].sum()),
            "n_with_size": n_sized,
            "n_unreadable": len(problems),
            "folders": list(self.folders),
            "is_file": self.is_file,
            "settings": self.settings,
        }
        return Record(
            "snapshot",
            summary,
            figures,
            {"formats": overview, "manifest": manifest},
            notes=notes,
            methods=(
                "Each file was described by the SHA-256 of its bytes, a digest of its content "
                "without provenance, and a random linear sketch of its numbers."
            ),
            exit_status=2 if problems else 0,
        )
