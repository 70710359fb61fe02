"""The result of `simulate`, and its words."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from retest.interfaces import Distance, Simulation, Tester, Transform
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.text import count


@dataclass(frozen=True, eq=False)
class SimulationResult(Result):
    table: pd.DataFrame
    """statistic, noise, value (the mean), sd, standard_error, power (against chance),
    comparison_power, bayes_error."""
    simulation: Simulation
    repetitions: int
    alpha: float
    seed: int | None
    example: np.ndarray = field(repr=False)
    """One draw without noise: items × repeats × up to two features."""
    notes: tuple[str, ...]
    n_items: int
    transform: Transform
    distance: Distance
    n_resamples: int
    tester: Tester | None
    references: tuple[str, ...] = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        return self.table

    def to_record(self) -> Record:
        by_statistic = self.table.groupby("statistic", sort=False)
        means = (
            by_statistic[["value", "power", "comparison_power"]].mean().dropna(axis=1, how="all")
        )
        summary = (
            f"Simulated '{self.simulation.label}' {count(self.repetitions, 'time')} at "
            f"{count(self.table['noise'].nunique(), 'noise level')}."
        )
        figures = {}
        for column, aim in (("power", "beat chance"), ("comparison_power", "detect the noise")):
            if column in means:
                best, figures[column] = means[column].idxmax(), means[column].max()
                summary += (
                    f" The {'highest ' * (len(means) > 1)}mean power to {aim} is "
                    f"{figures[column]:.2f}, for '{best}'."
                )
        tables = {"curves": self.table}
        if len(means) == 1:
            figures["value"] = self.table["value"].mean()
        else:
            tables = {"means": means.add_prefix("mean_").reset_index()} | tables
        return Record(
            "simulate",
            summary,
            figures | {"repetitions": self.repetitions, "alpha": self.alpha},
            tables,
            {"example": self.example},
            {
                f"{name}.{column}": list(enumerate(rows[column]))
                for name, rows in by_statistic
                for column in means
            },
            notes=(
                *self.notes,
                f"A power has a standard error of at most {0.5 / self.repetitions**0.5:.3f}.",
            ),
            methods=self._methods(),
            references=self.references,
        )

    def _methods(self) -> str:
        text = (
            f"We drew {self.n_items} items × {self.simulation.repeats} repeats from the simulation "
            f"'{self.simulation.label}' {count(self.repetitions, 'time')}, added Gaussian "
            f"noise at each standard deviation, and used the transform '{self.transform.label}' "
            f"and the distance '{self.distance.label}'. "
            f"Power is the share of repetitions with p ≤ {self.alpha:g}."
        )
        if self.n_resamples:
            text += f" The test against chance used {count(self.n_resamples, 'permutation')}."
        if self.tester:
            text += (
                f" The one-sided test '{self.tester.label}' compared a sample without noise with a "
                "fresh, noisy sample from the same items."
            )
        return text
