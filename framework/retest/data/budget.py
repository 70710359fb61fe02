"""What a sampler may know and spend."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Budget:
    """What a sampler may know and spend. Matrices are files × subjects."""

    known: np.ndarray
    """The values so far; NaN where there is none."""
    computed: np.ndarray
    """The cells of earlier rounds, with or without a value."""
    taken: np.ndarray
    """The cells that the sample must hold: those computed, and those against cold start."""
    costs: np.ndarray
    """The cost of each file, for one subject."""
    total: float
    """What the whole sample may cost, the cells already taken included."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.known.shape[0], self.known.shape[1]

    @property
    def left(self) -> float:
        """What may be spent beyond the cells taken."""
        return self.total - self.cost(self.taken)

    def cost(self, mask: np.ndarray) -> float:
        return float((mask.sum(axis=1) * self.costs).sum())

    def spend(self, turns: np.ndarray, *, in_order: bool = True) -> np.ndarray:
        """The mask that adds cells, lowest turn first, for as long as the budget allows.

        `turns` broadcasts to files × subjects. A cell whose turn is infinite is never added.
        With `in_order`, a cell waits for the files before it, so the prefix rule holds.
        """
        turns = np.where(self.taken, -np.inf, turns)
        if in_order:
            turns = np.maximum.accumulate(turns, axis=0)
        # Listed subject by subject, so that tied cells complete one subject before the next.
        subjects, files = np.nonzero((~self.taken & (turns < np.inf)).T)
        queue = np.argsort(turns[files, subjects], kind="stable")
        files, subjects = files[queue], subjects[queue]
        mask = self.taken.copy()
        while files.size:
            left = self.total * (1 + 1e-9) - self.cost(mask)
            paid = np.searchsorted(np.cumsum(self.costs[files]), left, side="right")
            mask[files[:paid], subjects[:paid]] = True
            # Cheaper cells further back in the queue may still fit.
            left = self.total * (1 + 1e-9) - self.cost(mask)
            barred = ~mask & (self.costs > left)[:, None]
            barred[files[paid : paid + 1], subjects[paid : paid + 1]] = True
            if in_order:
                barred = np.logical_or.accumulate(barred, axis=0)
            waiting = ~(mask | barred)[files, subjects]
            files, subjects = files[waiting], subjects[waiting]
        return mask
