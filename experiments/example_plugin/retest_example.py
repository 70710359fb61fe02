from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from retest.interfaces import (
    Budget,
    Component,
    Context,
    Design,
    Distance,
    PairSums,
    Prepared,
    RowMatrix,
    Sampler,
    Statistic,
    Sums,
    hookimpl,
)
from retest.options import choice, option
from retest.results import Panel, Record
from retest.tasks import ReadingTask


@dataclass(frozen=True)
class Separation(Statistic):
    """One minus the ratio of the mean within-item to the mean between-item distance."""

    name = "separation"
    exponent: float = 1.0

    def __post_init__(self) -> None:
        self.require(self.exponent > 0, "exponent", "above 0")

    def __call__(self, data: np.ndarray, design: Design) -> float:
        same = design.items[:, None] == design.items
        within = (data[same] ** self.exponent).sum() / design.n_pairs
        between = (data[~same] ** self.exponent).mean()
        return 1 - within / between if between else np.nan

    def prepare(self, data: RowMatrix, design: Design) -> Prepared:
        powers = data.derive(lambda _, block: block**self.exponent)
        return PairSums(self, powers, design, self.from_sums)

    def from_sums(self, sums: Sums) -> np.ndarray:
        within = sums.within / (sums.sizes2 - sums.n)
        between = (sums.total - sums.within) / (sums.n**2 - sums.sizes2)
        return 1 - within / between


@dataclass(frozen=True)
class Chebyshev(Distance):
    """The largest difference in any one feature."""

    name = "chebyshev"

    def __call__(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return cdist(A, B, "chebyshev")


@dataclass(frozen=True)
class Staircase(Sampler):
    """Each subject advances through its files at a random speed of its own."""

    name = "staircase"

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        files, subjects = budget.shape
        return budget.spend(np.arange(files)[:, None] / rng.random(subjects))


@dataclass(frozen=True, kw_only=True)
class Spread(ReadingTask):
    """How far apart are each item's repeats?"""

    name = "spread"
    usage = "INPUT"
    goals = {"mean": "minimize"}

    distance: Distance = choice("distance", "euclidean", "How measurements are compared.")
    quantile: float = option(1.0, "Of the distances within an item; 1 is the largest.")

    def __post_init__(self) -> None:
        self.require(0 <= self.quantile <= 1, "quantile", "from 0 to 1")

    def run(self, context: Context) -> Record:
        import pandas as pd

        data, rows = self.read(self.inputs[0], self.distance), []
        for item in np.unique(data.items):
            own = data.values[data.items == item]
            if len(own) > 1:
                pairs = self.distance(own, own)[np.triu_indices(len(own), 1)]
                rows.append((item, np.quantile(pairs, self.quantile)))
        table = pd.DataFrame(rows, columns=["item", "spread"])
        mean = table["spread"].mean()
        summary = f"The repeats of {len(table)} items lie {mean:.3g} apart, on average."
        return Record(self.name, summary, {"mean": mean}, {"spreads": table}, notes=data.notes)

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        from retest.results.plots import new_figure

        figure = new_figure()
        axes = figure.subplots()
        axes.hist(record.tables["spreads"]["spread"])
        axes.set(xlabel="Spread", ylabel="Items")
        return [Panel("spreads", "The spread of each item", "Lower is more alike.", figure)]


@hookimpl
def retest_components() -> list[type[Component]]:
    return [Separation, Chebyshev, Staircase, Spread]
