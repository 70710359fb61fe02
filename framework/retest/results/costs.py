"""What a study costs, and what a budget buys."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError

_ROUNDING = 1 + 1e-12


@dataclass(frozen=True)
class Costs:
    item: float
    repeat: float
    run: float = 0.0
    length: float = 0.0
    """Of a minute or a trial."""

    def __post_init__(self) -> None:
        costs = np.array(astuple(self))
        if not ((costs >= 0).all() and 0 < costs.sum() < np.inf):
            raise InputError(
                "cost_per_item, cost_per_repeat and the other costs must be from 0 up, and not "
                "all 0."
            )

    def of_item(self, repeats: Any, runs: Any = 1, length: Any = 0) -> Any:
        return self.item + repeats * (self.repeat + runs * (self.run + length * self.length))


def require_budget(budget: float | None) -> None:
    if budget is not None and not 0 < budget < np.inf:
        raise InputError(f"budget must be above 0, not {budget:g}.")


def affordable(designs: pd.DataFrame, budget: float | None) -> pd.Series:
    return designs["cost"] <= (budget or np.inf) * _ROUNDING


def require_affordable(designs: pd.DataFrame, budget: float | None) -> None:
    if not affordable(designs, budget).any():
        raise InputError(
            f"A budget of {budget:,.10g} buys no design: the cheapest costs "
            f"{designs['cost'].min():,.10g}. Raise it, or try smaller designs."
        )


def items_bought(cost_of_item: Any, budget: float, fewest: int, most: int) -> np.ndarray:
    """Between `fewest` and `most`, even where the budget does not reach the first."""
    return np.clip(budget * _ROUNDING / np.asarray(cost_of_item), fewest, most).astype(int)
