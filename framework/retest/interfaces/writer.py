"""The writer interface: a value per feature, saved in the input's own format."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from retest.data.spaces import FeatureSpace
from retest.interfaces.component import Component
from retest.utils.text import escape_cell

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Writer(Component):
    """Saves maps, which have a value per feature. Every writer that accepts a space is used."""

    kind: ClassVar[str] = "writer"
    joins_maps: ClassVar[bool] = False
    """Whether all maps go into one file, named after the first. Otherwise each has its own."""

    @abstractmethod
    def suffix(self, space: FeatureSpace) -> str | None:
        """The ending of its files, as '.nii.gz', or None if it cannot write this space."""

    @abstractmethod
    def write(self, path: Path, space: FeatureSpace, maps: Mapping[str, np.ndarray]) -> None:
        """Save one map, or all if it `joins_maps`. NaN is a feature without a value."""

    @staticmethod
    def write_table(path: Path, table: "pd.DataFrame", corner: str) -> None:
        """Save numbers as CSV, with row and column names that no spreadsheet runs as formulas."""
        table.rename(index=escape_cell, columns=escape_cell).to_csv(
            path, index_label=corner, float_format="%.8g", errors="surrogateescape"
        )
