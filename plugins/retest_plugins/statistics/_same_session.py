"""Discriminability with each repeat's rivals taken from its own session."""

from functools import cached_property

import numpy as np

from retest.interfaces import Design, Prepared, RowMatrix, Statistic, split_by, within_sums


class SameSession(Prepared):
    """`weights` has, for each item, the weight of each of its pairs."""

    def __init__(
        self, statistic: Statistic, data: RowMatrix, design: Design, weights: np.ndarray
    ) -> None:
        super().__init__(statistic, data, design)
        self._sessions, self._weights = np.asarray(design.sessions), weights
        self._n_rivals = np.bincount(self._sessions)[self._sessions] - 1

    @cached_property
    def _pair_weights(self) -> np.ndarray:
        """For each measurement: the weight of the pairs in which it is the repeat."""
        by_item = self._weights * (self.design.sizes - 1)
        return by_item[self.design.items] * (self._n_rivals > 0)

    @cached_property
    def _wins(self) -> tuple[np.ndarray, np.ndarray]:
        """Each measurement's weighted wins as the repeat, and losses as a rival."""
        items, sessions, size = self.design.items, self._sessions, len(self.design)

        def work(rows: np.ndarray, block: np.ndarray) -> np.ndarray:
            anchor, repeat = np.nonzero(items[rows, None] == items)
            distinct = rows[anchor] != repeat
            anchor, repeat, found = anchor[distinct], repeat[distinct], np.zeros((2, size))
            for session in np.unique(sessions[repeat]):
                a, b = (own[sessions[repeat] == session] for own in (anchor, repeat))
                rivals = np.flatnonzero(sessions == session)
                wins = (np.sign(block[np.ix_(a, rivals)] - block[a, b, None]) + 1) / 2
                wins *= (rivals != b[:, None]) * self._weights[items[b], None]
                found[0] += np.bincount(b, wins.sum(axis=1), size)
                found[1, rivals] += wins.sum(axis=0)
            return found

        as_repeat, as_rival = self.data.total(work)
        return as_repeat, as_rival

    @cached_property
    def value(self) -> float:
        total = np.sum(self._wins[0] / np.maximum(self._n_rivals, 1))
        return float(total / (self._pair_weights.sum() or np.nan))

    @cached_property
    def _shares(self) -> RowMatrix:
        """[a, b]: the share of the others in b's session that lie farther from a than b does."""
        from scipy.stats import rankdata

        def shares(rows: np.ndarray, block: np.ndarray) -> np.ndarray:
            for columns in split_by(self._sessions):
                farther = len(columns) - rankdata(block[:, columns], axis=1)
                block[:, columns] = farther / max(len(columns) - 1, 1)
            block[np.arange(len(rows)), rows] = 0
            return block

        return self.data.derive(shares)

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        sums = within_sums(self._shares, self.design, orders, symmetric=False)
        one_of_each_size = np.unique(self.design.sizes, return_index=True)[1]
        return sums @ self._weights[one_of_each_size] / (self._pair_weights.sum() or np.nan)

    def without_items(self) -> np.ndarray:
        sessions, items, (as_repeat, as_rival) = self._sessions, self.design.items, self._wins
        wins = np.bincount(sessions, as_repeat)[sessions]
        weights = np.bincount(sessions, self._pair_weights)[sessions]
        # An item takes one measurement from each of its sessions, and leaves the rest as they are.
        before = wins / np.maximum(self._n_rivals, 1)
        after = (wins - as_repeat - as_rival) / np.maximum(self._n_rivals - 1, 1)
        lost = np.where(self._n_rivals > 1, self._pair_weights, weights)
        total = self.value * self._pair_weights.sum() + np.bincount(items, after - before)
        left = self._pair_weights.sum() - np.bincount(items, lost)
        return total / np.where(left > 1e-9, left, np.nan)
