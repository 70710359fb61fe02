"""Discriminability from the scores of triples."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from retest.interfaces import Prepared

if TYPE_CHECKING:
    from retest_plugins.statistics.discriminability import Discriminability


class Triples(Prepared):
    """A triple (anchor, repeat, other) scores 2 for a win and 1 for a tie."""

    statistic: "Discriminability"

    @cached_property
    def _scores(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each measurement's total as anchor, as repeat, and as other by the anchor's repeats."""
        raise NotImplementedError

    def _mean(self, scores: np.ndarray, repeats: np.ndarray) -> np.ndarray:
        """From the total scores of the items with each number of repeats."""
        shares = scores * self.statistic.pair_weights(repeats) / (2 * (len(self.design) - repeats))
        return shares.sum(axis=-1) / self.statistic.item_weights(self.design.sizes).sum()

    def _from_ranks(self, rank_sums: np.ndarray) -> np.ndarray:
        """From the repeats' doubled ranks, summed over the items with each number of repeats."""
        n_items, repeats = np.array([members.shape for members in self.design.members]).T
        # An anchor's comparisons among its own repeats always add up to the same.
        most = n_items * repeats * (repeats - 1) * (2 * len(self.design) - repeats)
        return self._mean(most - rank_sums, repeats)

    def without_items(self) -> np.ndarray:
        items, sizes = self.design.items, self.design.sizes
        return self._leave_out(items, np.arange(len(sizes)), sizes, np.zeros(len(sizes)))

    def _leave_out(
        self, units: np.ndarray, item: np.ndarray, removed: np.ndarray, kept: np.ndarray
    ) -> np.ndarray:
        """Each unit takes `removed` rows from its `item`, whose anchors still score `kept`."""
        design, (as_anchor, _, as_other) = self.design, self._scores
        by_item, own = np.bincount(design.items, as_anchor), design.sizes[item]
        total, distinct = kept / (2 * (len(design) - own)), np.unique(design.sizes)
        weights = self.statistic.pair_weights(distinct)
        for repeats, weight, lost in zip(distinct, weights, as_other, strict=True):
            others = by_item[design.sizes == repeats].sum() - by_item[item] * (own == repeats)
            n_others = np.maximum(len(design) - repeats - removed, 1)
            total += weight * (others - np.bincount(units, lost)) / (2 * n_others)
        weigh = self.statistic.item_weights
        left = weigh(design.sizes).sum() - weigh(own) + weigh(own - removed)
        scorable = (left > 0) & (design.n_items - (own == removed) >= 2)
        return np.where(scorable, total / np.maximum(left, 1), np.nan)
