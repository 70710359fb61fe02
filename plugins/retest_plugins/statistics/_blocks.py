"""The analysis of variance of a whole brain, a block of features at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from retest.interfaces import Design, in_threads
from retest_plugins.statistics._anova import Anova, Squares
from retest_plugins.statistics._run_anova import RunAnova

T = TypeVar("T")
_BLOCK_CELLS = 2**18
_NARROWEST = 64


def _squares(anova: Anova) -> Squares:
    return anova.squares


class Blocks:
    """The columns of `X` that vary. `design` is that of `rows`, if those are given."""

    def __init__(self, X: np.ndarray, design: Design, rows: np.ndarray | None = None) -> None:
        self.X, self._rows = X, slice(None) if rows is None else rows
        self.design, self._measured = design.by_session, design
        varies = X.min(axis=0) < X.max(axis=0)
        self.columns = np.flatnonzero(varies) if varies.any() else np.arange(1)
        self._expected: list[Callable[[Anova], Any]] = [_squares]
        self._answers: dict[Callable[[Anova], Any], list[Any]] = {}

    @cached_property
    def whole(self) -> Anova:
        """All in one block."""
        return self._anova(self.columns)

    def _anova(self, columns: np.ndarray) -> Anova:
        span = self.X[self._rows, columns[0] : columns[-1] + 1]
        kind = Anova if self._measured.runs is None else RunAnova
        if len(columns) < span.shape[1]:
            span = span.take(columns - columns[0], axis=1)
        return kind(span, self._measured)

    def of(self, used: np.ndarray) -> "Blocks":
        """The same for a mask over the rows of `self.design`."""
        rows = np.flatnonzero(used[self._measured.cells])
        return Blocks(self.X, self._measured.take(rows), rows)

    def expect(self, work: Callable[[Anova], Any]) -> None:
        """Work that will be asked for, and can share the next pass over the features."""
        self._expected.append(work)

    def map(self, work: Callable[[Anova], T]) -> list[T]:
        if work not in self._answers:
            works = [w for w in dict.fromkeys([work, *self._expected]) if w not in self._answers]
            found = list(self.each(lambda anova: [own(anova) for own in works], _NARROWEST))
            self._answers |= {own: [row[i] for row in found] for i, own in enumerate(works)}
            self._expected = []
        return self._answers.pop(work)

    def each(self, work: Callable[[Anova], T], narrowest: int) -> Iterator[T]:
        width = max(narrowest, _BLOCK_CELLS // len(self._measured))
        if len(self.columns) <= width:
            return iter([work(self.whole)])
        blocks = np.split(self.columns, range(width, len(self.columns), width))
        return in_threads(lambda columns: work(self._anova(columns)), blocks, "Features")

    @cached_property
    def squares(self) -> Squares:
        each = self.map(_squares)
        names = ("between", "within", "sessions")[: 3 if self.design.is_crossed else 2]
        joined = {name: np.concatenate([getattr(own, name) for own in each]) for name in names}
        return replace(each[0], **joined)

    def everywhere(self, values: Any) -> np.ndarray:
        """From a value for each varying column, one for every column; NaN for the constant ones."""
        spread = np.full(self.X.shape[1], np.nan)
        spread[self.columns] = values
        return spread


class LinearMean:
    """The mean ICC with each feature's denominator held where the feature has an ICC of 0.

    No permutation changes that denominator, so the test stays exact. What is left is a sum of
    products within items, and one Gram matrix serves all permutations.
    """

    def __init__(self, blocks: Blocks, model: int) -> None:
        self.design, size = blocks.design, len(blocks.design)

        def terms(anova: Anova) -> tuple[np.ndarray, float, int]:
            squares = anova.squares
            _, error, df2 = squares.mean_squares(model)
            df1 = squares.items - 1
            at_zero = df1 * (squares.between + df2 * error) / (df1 + df2)
            level = replace(
                squares, between=at_zero, within=squares.within + squares.between - at_zero
            )
            total = squares.k * level.variances(model)[1]
            defined = ~np.isnan(squares.icc(model)) & (total > 0)
            slopes = np.divide(1 / df1 + 1 / df2, total, np.zeros(len(total)), where=defined)
            scaled = anova.X * np.sqrt(slopes)
            return scaled @ scaled.T, slopes @ at_zero, int(defined.sum())

        grams, offsets, n_features = np.zeros((size, size)), 0.0, 0
        # In narrower blocks, adding up the Gram matrices would cost more than making them.
        for gram, offset, n_defined in blocks.each(terms, narrowest=size):
            grams += gram
            offsets, n_features = offsets + offset, n_features + n_defined
        divisor = n_features or np.nan
        self._gram, self._offset = grams / divisor, offsets / divisor

    def __call__(self, orders: np.ndarray) -> np.ndarray:
        values = np.full(len(orders), -self._offset)
        for members in self.design.members:
            rows, repeats = orders[:, members], members.shape[1]
            for repeat in range(repeats):
                values += self._gram[rows[..., repeat, None], rows].sum(axis=(1, 2)) / repeats
        return values
