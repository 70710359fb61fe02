"""Results with a value per feature."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest.data.spaces import FeatureSpace


@dataclass(frozen=True, eq=False, repr=False)
class FeatureMaps(Mapping[str, Any]):
    """`maps[name]` has the input's shape: a nibabel image, a labelled matrix or a Series."""

    space: FeatureSpace
    columns: Mapping[str, np.ndarray]
    """Each map as a value per feature."""
    writers: Mapping[str, Callable[[Path], object]]
    """The name of each file, and the function that writes it."""

    def __getitem__(self, name: str) -> Any:
        return self.space.unflatten(self.columns[name], name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        return f"FeatureMaps({', '.join(self)})"

    @property
    def files(self) -> dict[str, Callable[[Path], object]]:
        """For `Record.files`."""
        return {f"maps/{name}": write for name, write in self.writers.items()}

    def to_frame(self) -> pd.DataFrame:
        """A row per feature, and a column per map."""
        names = self.space.names_of(np.arange(self.space.size))
        return pd.DataFrame(self.columns, pd.Index(names, name="feature"))

    def save(self, folder: str | Path) -> list[Path]:
        """Write the maps into a folder in the input's own format, and return the files."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, write in self.writers.items():
            write(Path(folder, name))
        return [Path(folder, name) for name in self.writers]
