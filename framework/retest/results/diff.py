"""What the results of `diff` and `execute` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from retest.data.difference import Finding
from retest.data.file_matrix import CellState, FileMatrix
from retest.results.result import Result
from retest.utils.text import count, listing

_SIZES = {"n_different": "Int64", "n_values": "Int64", "max_abs": "float64"}


@dataclass(frozen=True, eq=False)
class ComparedFiles(Result):
    """The outputs of two conditions, compared file by file."""

    matrix: FileMatrix
    details: Sequence[tuple[str, str, Finding]]
    """The file, subject and finding of every pair but those equal byte for byte and sound."""
    settings: Mapping[str, Any]
    """Those of the comparison: `level`, `measure`, `atol`, `rtol` and more."""
    ignored: Sequence[str]
    """What did not count as a difference in these files."""
    conditions: Sequence[str]

    @property
    def n_compared(self) -> int:
        return int(np.sum(self.matrix.values >= 0))

    @property
    def n_different(self) -> int:
        return int(np.sum(self.matrix.values > 0))

    def differences(self) -> pd.DataFrame:
        """The layout of `differences.csv`."""
        rows = []
        for file, subject, (state, difference, comparator) in self.details:
            word = state.name.lower()
            if state == CellState.COMPUTED:
                word = "differs" if difference else "same_content"
            # A comparator that stopped at the first difference has counted nothing.
            counted = difference and (difference.n_values > 1 or np.isfinite(difference.max_abs))
            sizes = [getattr(difference, name) if counted else None for name in _SIZES]
            rows.append((file, subject, word, difference.reason, *sizes, comparator))
        columns = ["file", "subject", "state", "reason", *_SIZES, "comparator"]
        return pd.DataFrame(rows, columns=columns).astype(_SIZES)

    def _how_many_differ(self) -> str:
        verb = "differs" if self.n_different == 1 else "differ"
        return f"{self.n_different:,} of {count(self.n_compared, 'compared file')} {verb}"

    def _gaps(self, one_sided: int, unreadable: int, cause: str = "") -> str:
        """The sentences on the files that a count of differences leaves out."""
        text = f" On one side only: {count(one_sided, 'file')}." if one_sided else ""
        if unreadable:
            text += f" {count(unreadable, 'file')} could not be read{cause}."
        empty = self.matrix.states == CellState.NOT_COMPUTED
        if empty.any():
            fewest, n_subjects = np.sum(~empty, axis=1).min(), len(self.matrix.subjects)
            text += (
                f" Not observed: {empty.sum():,} of {count(empty.size, 'cell')}; the least "
                f"observed file was seen in {fewest:,} of {count(n_subjects, 'subject')}."
            )
        return text

    def _rules(self) -> str:
        if self.settings["level"] == "bytes":
            return "Files were compared byte by byte, and nothing was ignored."
        text = "Files were compared by content"
        atol, rtol = self.settings["atol"], self.settings["rtol"]
        if atol or rtol:
            text += f", with tolerances of {atol:g} (absolute) and {rtol:g} (relative)"
        if rules := self.settings.get("rules"):
            text += f", with rules for {listing(pattern for pattern, _ in rules)}"
        return f"{text}. NaN equals NaN. Ignored: {'; '.join(self.ignored)}."

    def _notes(self) -> list[str]:
        notes = [*self.matrix.notes, self._rules()]
        if unsized := np.isinf(self.matrix.values).sum():
            notes.append(
                f"{self.settings['measure']} is inf in {count(unsized, 'cell')}, where the "
                "difference has no numeric size, such as another shape or word. measure=fraction "
                "is always finite, which `retest predict` needs."
            )
        return notes
