"""The analysis of variance behind the ICC, for many features at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from retest.interfaces import Design, group_sums, map_threads, split_by

_CACHED_CELLS = 2**16  # what a core's cache holds with room to spare


@dataclass(frozen=True)
class Squares:
    """Counts and sums of squares. The last axis of an array runs over features."""

    rows: Any
    items: Any
    sizes2: Any
    """ΣJ², where J is an item's number of measurements."""
    between: Any
    within: Any
    sessions: Any = 0.0
    """The part of `within` that session means explain."""

    @property
    def k(self) -> Any:
        """The number of repeats; k0 if the design is unbalanced."""
        with np.errstate(invalid="ignore"):
            return (self.rows - self.sizes2 / self.rows) / (self.items - 1)

    def mean_squares(self, model: int) -> tuple[Any, Any, Any]:
        """Between items, of the error, and the error's degrees of freedom."""
        if model == 1:
            df, error = self.rows - self.items, self.within
        else:
            df, error = (self.items - 1) * (self.k - 1), self.within - self.sessions
            error = np.where(error > 1e-14 * self.within, error, 0)
        return self.between / (self.items - 1), error / df, df

    def variances(self, model: int) -> tuple[Any, Any]:
        """The variance between items, and all the variance that the model counts."""
        with np.errstate(divide="ignore", invalid="ignore"):
            between, total = self._times_k(model)
            return between / self.k, total / self.k

    def _times_k(self, model: int) -> tuple[Any, Any]:
        k, (between, error, _) = self.k, self.mean_squares(model)
        total = between + (k - 1) * error
        if model == 2:
            total = total + k / self.items * (self.sessions / (k - 1) - error)
        return between - error, total

    def icc(self, model: int) -> np.ndarray:
        """Of a single measurement."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide(*self._times_k(model))

    def stepped_up(self, single: np.ndarray) -> np.ndarray:
        """The Spearman–Brown formula, for the mean of k measurements."""
        below = 1 + (self.k - 1) * single
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(below <= 1e-14, -np.inf, self.k * single / below)

    def f_test(self, model: int) -> tuple[np.ndarray, float, float]:
        between, error, df = self.mean_squares(model)
        with np.errstate(divide="ignore", invalid="ignore"):
            return between / error, self.items - 1, df

    def f_interval(self, model: int, confidence_level: float) -> np.ndarray:
        """The lower and upper bounds for a single measurement (Shrout and Fleiss 1979)."""
        from scipy.special import fdtri

        n, k, level = self.items, self.k, (1 + confidence_level) / 2
        (ratio, df1, df2), (between, error, _) = self.f_test(model), self.mean_squares(model)
        icc = self.icc(model)
        with np.errstate(divide="ignore", invalid="ignore"):
            if model != 2:
                ratios = np.array([ratio / fdtri(df1, df2, level), ratio * fdtri(df2, df1, level)])
                return 1 - k / (ratios + k - 1)
            sessions = self.sessions / (k - 1)
            a, b = k * icc * sessions, (n * (1 + (k - 1) * icc) - k * icc) * error
            df = np.nan_to_num((a + b) ** 2 / (a**2 / (k - 1) + b**2 / df2), nan=k - 1)
            rest = k * sessions + (k * n - k - n) * error
            scaled = between * np.array([1 / fdtri(df1, df, level), fdtri(df, df1, level)])
            return n * (scaled - error) / (rest + n * scaled)


class Anova:
    """Each column of `X` by item and, if every item has every session, by session."""

    def __init__(self, X: np.ndarray, design: Design) -> None:
        self.design, self.given = design, X
        self.X = X - X[0]  # a constant column is exactly 0
        self.X -= self.X.mean(axis=0)
        first = self.X[np.unique(design.items, return_index=True)[1]]
        self.residuals = self.X - first[design.items]  # and so are equal repeats
        offsets = group_sums(self.residuals, design.items) / design.sizes[:, None]
        self.residuals -= offsets[design.items]
        self.means = first + offsets

    @property
    def for_tests(self) -> "Anova":
        return self

    @cached_property
    def session_sums(self) -> np.ndarray | None:
        sessions = self.design.sessions
        if sessions is None or not self.design.is_crossed:
            return None
        return group_sums(self.residuals, sessions)

    @cached_property
    def squares(self) -> Squares:
        design, sums = self.design, self.session_sums
        within = _column_squares(self.residuals)
        between = np.einsum("i,ij,ij->j", design.sizes, self.means, self.means)
        sessions = 0.0 if sums is None else _column_squares(sums) / design.n_items
        counts = map(np.float64, (len(design), design.n_items, design.sizes @ design.sizes))
        return Squares(*counts, _beyond_rounding(between, within), within, sessions)  # type: ignore[call-arg]

    def permuted(self, orders: np.ndarray) -> Squares:
        """A row per order. The orders must keep sessions for `sessions` to hold."""
        from scipy.sparse import csr_array

        design, squares = self.design, self.squares
        width = min(self.X.shape[1], max(16, _CACHED_CELLS // len(design)))
        step = max(1, _CACHED_CELLS // (design.n_items * width))
        by_item, adders = np.argsort(design.items, kind="stable"), []
        for start in range(0, len(orders), step):
            rows = orders[start : start + step, by_item]
            sizes = np.tile(design.sizes, len(rows))
            entries = np.repeat(sizes**-0.5, sizes), rows.ravel(), np.append(0, np.cumsum(sizes))
            adders.append(csr_array(entries, (len(sizes), len(design))))

        def work(start: int) -> np.ndarray:
            X = np.ascontiguousarray(self.X[:, start : start + width])
            sums = ((adder @ X).reshape(-1, design.n_items, X.shape[1]) for adder in adders)
            return np.concatenate([np.einsum("bij,bij->bj", each, each) for each in sums])

        total, starts = squares.between + squares.within, range(0, self.X.shape[1], width)
        between = _beyond_rounding(np.hstack(map_threads(work, starts, "Features")), total)
        return replace(squares, between=between, within=_beyond_rounding(total - between, total))

    @cached_property
    def without_units(self) -> Squares:
        """A row per cluster, or per item if there are none."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.without(self.design.units)

    def without(self, units: np.ndarray) -> Squares:
        """A row per unit, which is one whole item or several. `units` has a code per row."""
        design, squares = self.design, self.squares
        of_item = units[np.unique(design.items, return_index=True)[1]]
        sizes, total = design.sizes[:, None].astype(float), squares.between + squares.within
        rows = squares.rows - group_sums(sizes, of_item)
        items = squares.items - np.bincount(of_item)[:, None]
        sums = sizes * self.means
        lost = group_sums(sums, of_item) ** 2
        lost /= rows
        lost += group_sums(sums * self.means, of_item)
        between = _beyond_rounding(squares.between - lost, total)
        within = squares.within - group_sums(self.residuals**2, units)
        within = _beyond_rounding(within, squares.within)
        sessions = np.zeros_like(within)
        if self.session_sums is not None and design.sessions is not None:
            for whole, own in zip(self.session_sums, split_by(design.sessions), strict=True):
                sessions += (whole - group_sums(self.residuals[own], units[own])) ** 2
            sessions *= (within > 0) / items
        # Where a unit held nearly all of a feature's variance, only rounding error is left.
        spent = between + within < 1e-6 * total
        for unit in np.flatnonzero(spent.any(axis=1)):
            rest, columns = np.flatnonzero(units != unit), spent[unit]
            again = Anova(self.given[np.ix_(rest, columns)], design.take(rest)).squares
            between[unit, columns], within[unit, columns] = again.between, again.within
            sessions[unit, columns] = again.sessions
        sizes2 = squares.sizes2 - group_sums(sizes**2, of_item)
        return Squares(rows, items, sizes2, between, within, sessions)

    def pvalues_given_sessions(self, sessions: np.ndarray) -> np.ndarray:
        """The F test of items after the sessions' means, for items with unlike sessions."""
        from scipy.special import fdtrc

        design, squares, counts = self.design, self.squares, np.bincount(sessions)
        present = group_sums(np.eye(len(counts))[sessions], design.items)
        overlap = np.diag(counts) - present.T @ (present / design.sizes[:, None])
        sums, rank = group_sums(self.residuals, sessions), np.linalg.matrix_rank(overlap, 1e-8)
        explained = np.einsum("sj,sj->j", sums, np.linalg.pinv(overlap, 1e-10) @ sums)
        error, df2 = np.maximum(squares.within - explained, 0), squares.rows - squares.items - rank
        by_sessions = (group_sums(self.X, sessions) ** 2 / counts[:, None]).sum(axis=0)
        gain = np.maximum(squares.between + squares.within - by_sessions - error, 0)
        df1 = squares.rows - len(counts) - df2
        with np.errstate(divide="ignore", invalid="ignore"):
            return fdtrc(df1, df2, gain / df1 / (error / df2))

    def without_measurements(self) -> Squares:
        """A row per measurement, for the one-way model. Every item must have a repeat."""
        squares, sizes = self.squares, self.design.sizes[self.design.items, None]
        whole = squares.between + squares.within
        total = whole - self.X**2 * (squares.rows / (squares.rows - 1))
        within = _beyond_rounding(squares.within - self.residuals**2 * (sizes / (sizes - 1)), whole)
        between = _beyond_rounding(total - within, whole)
        return Squares(
            squares.rows - 1, squares.items, squares.sizes2 - 2 * sizes + 1, between, within
        )


def _column_squares(X: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", X, X)


def _beyond_rounding(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return values * (values > 1e-14 * scale)
