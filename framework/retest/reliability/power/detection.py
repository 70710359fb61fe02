"""The power to find a correlation, or a difference of groups, with an unreliable measure."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from retest.errors import InputError
from retest.results.costs import items_bought

MOST_ITEMS = 1_000_000
FEWEST_TO_TEST = 6
_SURE = 30.0  # a noncentrality from which the power is 1, unless the critical value is near it


@dataclass(frozen=True)
class Effect:
    """Between true values, and tested two-sided on each item's mean."""

    correlation: float | None
    difference: float | None
    """Between two groups of equal size, in standard deviations of true values within a group."""
    outcome_reliability: float
    alpha: float

    def __post_init__(self) -> None:
        if self.correlation is not None and self.difference is not None:
            raise InputError("Give correlation= or difference=, not both.")
        if self.correlation is not None and not 0 < abs(self.correlation) < 1:
            raise InputError(
                f"correlation must lie between -1 and 1, and not be 0. It is {self.correlation:g}."
            )
        if self.difference is not None and not 0 < abs(self.difference) <= 10:
            raise InputError(
                "difference is in standard deviations, such as 0.5: not 0, and at most 10. "
                f"It is {self.difference:g}."
            )
        if not 0 < self.outcome_reliability <= 1:
            raise InputError(
                f"outcome_reliability must be above 0, up to 1, not {self.outcome_reliability:g}."
            )
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, such as 0.05, not {self.alpha:g}.")

    @property
    def step(self) -> int:
        """Equal groups grow by two items at a time."""
        return 1 if self.difference is None else 2

    def observed(self, reliability: np.ndarray) -> np.ndarray:
        """Its size once unreliability has shrunk it."""
        size = self.correlation or self.difference or 0
        return size * np.sqrt(reliability * self.outcome_reliability)

    def power(self, reliability: np.ndarray, n_items: np.ndarray) -> np.ndarray:
        size, df = np.abs(self.observed(reliability)), n_items - 2
        critical = -stdtrit(df, self.alpha / 2)
        if self.difference is None:  # Fisher's z with its mean bias, against the t test's bound
            z, bound = np.arctanh(size) + size / (2 * n_items - 2), np.arcsinh(critical / df**0.5)
            tails = (ndtr((side * z - bound) * np.sqrt(n_items - 3)) for side in (-1, 1))
            return np.maximum(sum(tails), self.alpha)
        from scipy.stats import nct

        first = n_items // 2
        shift = size * np.sqrt(first * (n_items - first) / n_items)
        shift = np.minimum(shift, _SURE + 3 * critical)
        return np.minimum(sum(nct.sf(critical, df, side * shift) for side in (-1, 1)), 1)

    def items_needed(self, reliability: np.ndarray, power: float) -> np.ndarray:
        """By bisection. It is 0 where `MOST_ITEMS` would not do."""
        too_few = np.full(np.shape(reliability), FEWEST_TO_TEST // self.step - 1)
        enough = np.full_like(too_few, MOST_ITEMS // self.step)
        while (enough - too_few > 1).any():
            middle = (too_few + enough + 1) // 2
            does = self.power(reliability, middle * self.step) >= power
            too_few, enough = np.where(does, too_few, middle), np.where(does, middle, enough)
        n_items = enough * self.step
        return np.where(self.power(reliability, n_items) >= power, n_items, 0)

    def items_afforded(self, cost_of_item: np.ndarray, budget: float) -> np.ndarray:
        return (
            items_bought(cost_of_item, budget, FEWEST_TO_TEST, MOST_ITEMS) // self.step * self.step
        )
