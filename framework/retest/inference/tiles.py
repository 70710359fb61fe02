"""Distances by tiles, for work that only asks which of two is the larger."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Block = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Tiles:
    """A source of rows that can also give any tile, roughly, without the cost of exact ties."""

    rows: Callable[[np.ndarray], np.ndarray]
    exact: Block
    """The distances from some rows to some columns, as a plain loop gives them."""
    rough: Block
    """Numbers in the order of those distances, up to the margin."""
    margin: Block | None = None
    """Given rows and a rough value in each: how near to it another may be on the wrong side."""

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.rows(rows)

    def take(self, kept: np.ndarray) -> "Tiles":
        """Between some of the measurements."""
        margin = self.margin
        return Tiles(
            lambda rows: self.rows(kept[rows])[:, kept],
            lambda rows, columns: self.exact(kept[rows], kept[columns]),
            lambda rows, columns: self.rough(kept[rows], kept[columns]),
            margin and (lambda rows, values: margin(kept[rows], values)),
        )

    def then(self, finish: Callable[[np.ndarray], np.ndarray], joins: float = 0.0) -> "Tiles":
        """After a change that keeps the order. It may join values within `joins` or the margin."""
        margin = self.margin

        def exact(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return finish(self.exact(rows, columns))

        def rough(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            values = self.rough(rows, columns)
            return values if self.margin else finish(values)

        wider = margin and (lambda rows, values: margin(rows, values) + joins)
        return Tiles(lambda rows: finish(self.rows(rows)), exact, rough, wider)
