"""The analysis of variance of single runs, where sessions hold several."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from retest.interfaces import Design, cell_means, group_sums
from retest_plugins.statistics._anova import Anova, Squares


class RunAnova(Anova):
    """The sums of squares, averaged over every way to take one run of each session.

    The mean of a quadratic form x'Ax is its value at the sessions' means, plus each diagonal entry
    of A times the variance of that session's runs.
    """

    def __init__(self, X: np.ndarray, design: Design) -> None:
        means = cell_means(X, design)
        self._of_means = Anova(means, design.by_session)
        self.design, self.given, self.means = design.by_session, means, self._of_means.means
        self._noise = group_sums((X - means[design.cells]) ** 2, design.cells)
        self._noise /= design.n_runs[:, None]
        self._shared = self._noise / self.design.sizes[self.design.items, None]

    @property
    def for_tests(self) -> Anova:
        """The sessions' means have the same null, and more power."""
        return self._of_means

    @cached_property
    def squares(self) -> Squares:
        return self._added(self._of_means.squares, lambda values: values.sum(axis=0))

    def without(self, units: np.ndarray) -> Squares:
        return self._added(
            self._of_means.without(units),
            lambda values: np.maximum(values.sum(axis=0) - group_sums(values, units), 0),
        )

    def _added(self, squares: Squares, total: Any) -> Squares:
        noise, shared = total(self._noise), total(self._shared)
        sessions = noise * (1 / squares.items - 1 / squares.rows) * self.design.is_crossed
        return replace(
            squares,
            between=squares.between + shared - noise / squares.rows,
            within=squares.within + noise - shared,
            sessions=squares.sessions + sessions,
        )
