"""Maps of features that have names, or only positions."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retest.interfaces import FeatureSpace, Grid, Names, Writer


@dataclass(frozen=True)
class Table(Writer):
    """One CSV table, with a row for each feature and a column for each map."""

    name = "table"
    joins_maps = True

    def suffix(self, space: FeatureSpace) -> str | None:
        return ".csv" if isinstance(space, Names) or type(space) is Grid else None

    def write(self, path: Path, space: FeatureSpace, maps: Mapping[str, np.ndarray]) -> None:
        import pandas as pd

        names = space.names_of(np.arange(space.size))
        self.write_table(path, pd.DataFrame(maps, names), "feature")
