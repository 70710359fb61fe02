"""A phenotype, and how much one measurement of each item says about it."""

from typing import Any

import numpy as np
import pandas as pd

from retest.data.design import encode
from retest.data.measurements import Measurements
from retest.errors import InputError
from retest.interfaces import Dataset, Design, split_by
from retest.reliability.effect.dcorr import correlations_without_each
from retest.utils.text import count

FEWEST_UNITS = 8
_MOST_ROUNDS = 20


def known_values(name: str, given: Any, size: int) -> pd.Series:
    """With NaN for what is unknown."""
    values = pd.Series([None] * size if given is None else list(given))
    if len(values) != size:
        raise InputError(f"'{name}' has {len(values):,} values for {size:,} measurements.")
    return values.where(values != "").infer_objects()


class Phenotype:
    """Repeats share their phenotype, so DCorr over all rows would be high even for a random one.

    So do relatives. It is taken on one measurement of each item or cluster, within each stratum,
    and averaged over the choices.
    """

    def __init__(self, values: pd.Series, data: Measurements, rng: np.random.Generator) -> None:
        self.values, self.is_text = values, values.dtype.kind not in "iuf"
        design = Design.of(data.items, data.sessions, data.clusters)
        self._units, self.n_items = design.units, 0
        strata = np.zeros(len(design), int) if data.strata is None else encode(data.strata)[0]
        order = (
            rng.permutation(len(design))
            if data.sessions is None
            else np.unique_inverse(data.sessions)[1]
        )
        self._strata: list[np.ndarray] = []
        """For each stratum, rounds × units: the row of each unit in each round."""
        for rows in split_by(strata):
            rows = rows[values.notna().to_numpy()[rows]]
            if len(set(self._units[rows])) >= FEWEST_UNITS and values.iloc[rows].nunique() > 1:
                rows = rows[np.argsort(order[rows], kind="stable")]
                members = [rows[own] for own in split_by(encode(self._units[rows])[0])]
                self.n_items += len(set(design.items[rows]))
                rounds = min(max(map(len, members)), _MOST_ROUNDS)
                self._strata.append(np.transpose([np.resize(own, rounds) for own in members]))

    @property
    def is_usable(self) -> bool:
        return bool(self._strata)

    @property
    def n_units(self) -> int:
        return len({unit for rounds in self._strata for unit in self._units[rounds[0]]})

    def notes(self, name: str, where: str) -> list[str]:
        levels = count(self.values.nunique(), "category", "categories")
        notes = [f"'{name}' was read as {levels if self.is_text else 'numbers'}."]
        if lacking := int(self.values.isna().sum()):
            notes.append(
                f"'{name}' is unknown for {count(lacking, 'measurement')}{where}, which count for "
                "reliability but not for DCorr."
            )
        if unused := len(set(self._units[self.values.notna()])) - self.n_units:
            notes.append(
                f"For '{name}'{where}, DCorr leaves out {count(unused, 'unrelated item')}, in "
                f"strata where it does not vary or that have under {FEWEST_UNITS}."
            )
        return notes

    def correlations(self, data: Dataset) -> np.ndarray:
        """DCorr without each unit, and last with them all."""
        y = pd.factorize(self.values)[0] if self.is_text else self.values.to_numpy(float)
        total = np.zeros(self._units.max() + 2)
        for rounds in self._strata:
            for rows in rounds:
                gaps = np.abs(y[rows, None] - y[rows])
                gaps = (gaps > 0).astype(float) if self.is_text else gaps
                found = correlations_without_each(data.distances.rows(rows)[:, rows], gaps)
                placed = np.full(len(total), found[-1])
                placed[self._units[rows]] = found[:-1]
                total += placed * len(rows) / len(rounds)
        return total / sum(rounds.shape[1] for rounds in self._strata)
