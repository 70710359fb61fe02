"""A result in the form in which it is saved, printed, tracked and drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Panel:
    """One figure of a report."""

    name: str
    """The stem of its SVG and PNG files."""
    title: str
    caption: str
    """How to read it."""
    figure: "Figure"


@dataclass(frozen=True, eq=False)
class Record:
    """Everything that a report needs, so that one can be rebuilt without the data."""

    task: str
    summary: str
    """The answer, in a sentence or two."""
    figures: Mapping[str, Any]
    """The top level of `result.json`. The first is the headline; numbers become metrics."""
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    """Each is saved as NAME.csv, without its index. The first is the one printed."""
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Numbers that only plots need."""
    curves: Mapping[str, Sequence[tuple[int, float]]] = field(default_factory=dict)
    """(step, value) series for MLflow."""
    notes: Sequence[str] = ()
    """Exclusions, assumptions and caveats."""
    methods: str = ""
    """A paragraph for a paper."""
    references: Sequence[str] = ()
    exit_status: int = 0
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """`config`, `seed`, `versions`, `inputs` and `id`; filled in by the command line."""
    files: Mapping[str, Callable[[Path], object] | None] = field(default_factory=dict)
    """More files, such as 'maps/icc.nii.gz', each with a function that writes it to a path.
    A record that was read has their names alone."""

    def number(self, name: str) -> float:
        """A figure as a float. Strict JSON holds NaN as null and infinity as text."""
        value = self.figures[name]
        return np.nan if value is None else float(value)
