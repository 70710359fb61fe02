"""Maps of edges."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retest.interfaces import Edges, FeatureSpace, Writer


@dataclass(frozen=True)
class Matrix(Writer):
    """A CSV matrix for each map of edges, with the nodes' names along both sides."""

    name = "matrix"

    def suffix(self, space: FeatureSpace) -> str | None:
        return ".csv" if isinstance(space, Edges) else None

    def write(self, path: Path, space: FeatureSpace, maps: Mapping[str, np.ndarray]) -> None:
        [values] = maps.values()
        self.write_table(path, space.unflatten(values), "node")
