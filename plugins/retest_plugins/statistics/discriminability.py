"""Discriminability."""

from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Literal

import numpy as np

from retest.interfaces import (
    BRIDGEFORD,
    Design,
    NotApplicableError,
    Prepared,
    PreparedStatistic,
    RowMatrix,
    Statistic,
    within_sums,
)
from retest_plugins.statistics._across_runs import AcrossRuns
from retest_plugins.statistics._counted import counted_scores, suits_counting
from retest_plugins.statistics._ranks import doubled_ranks
from retest_plugins.statistics._same_session import SameSession
from retest_plugins.statistics._triples import Triples

_MOST_FOLDED = 3000  # measurements


@dataclass(frozen=True)
class Discriminability(PreparedStatistic):
    """How often a repeat is nearer than another item's measurement.

    The mean, over ordered pairs (a, b) of one item, of the share of other items' measurements c
    with d(a, c) > d(a, b). Ties count one half. An item measured once serves only as c, or with
    `drop_singletons` not at all, as in hyppo and mgc. `weights="items"` takes the mean of the
    items' own means. With `rivals="session"`, c comes only from b's session; "auto" does so if
    session means were removed, which would otherwise raise the value of pure noise.
    """

    name = "discriminability"
    bounds = (0.0, 1.0)
    reference = BRIDGEFORD
    screens = True
    undefined_when = "no repeat shares its session with another item"

    drop_singletons: bool = False
    weights: Literal["pairs", "items"] = "pairs"
    rivals: Literal["auto", "all", "session"] = "auto"

    def __post_init__(self) -> None:
        self.require(self.weights in ("pairs", "items"), "weights", "'pairs' or 'items'")
        allowed = "'auto', 'all' or 'session'"
        self.require(self.rivals in ("auto", "all", "session"), "rivals", allowed)

    @property
    def title(self) -> str:
        title = "Discriminability within sessions" if self.uses_sessions else "Discriminability"
        return f"{title}, by item" if self.weights == "items" else title

    @property
    def definition(self) -> str:
        over = "items and then their ordered" if self.weights == "items" else "ordered within-item"
        among = " in the repeat's session" if self.uses_sessions else ""
        return (
            f"the mean, over {over} pairs, of the share of other items' measurements{among} "
            "that lie farther away, with ties counting one half"
        )

    @property
    def uses_sessions(self) -> bool:
        return self.rivals == "session"

    def chance(self, design: Design) -> float:
        return 0.5

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        return sizes > 1 if self.weights == "items" else super().item_weights(sizes)

    def pair_weights(self, sizes: np.ndarray) -> np.ndarray:
        """Of each pair, in items with these numbers of measurements."""
        return self.item_weights(sizes) / np.maximum(sizes * (sizes - 1), 1)

    def by_items(self) -> Statistic:
        return replace(self, weights="items")

    def within_sessions(self) -> Statistic | None:
        return None if self.rivals == "all" else replace(self, rivals="session")

    def settle(self, data: RowMatrix, design: Design) -> tuple[Statistic, list[str]]:
        if self.uses_sessions and np.mean(_has_rivals(design)) < 0.5:
            raise NotApplicableError(
                f"{self.title} needs session labels that items share, such as visit numbers."
            )
        return self, []

    def select(self, design: Design) -> tuple[np.ndarray, str]:
        return design.sizes[design.items] > self.drop_singletons, "measured only once"

    def prepare(self, data: RowMatrix, design: Design) -> Prepared:
        if not self.uses_sessions:
            return _Ranked(self, data, design)
        return SameSession(self, data, design, self.pair_weights(design.sizes))

    def prepare_runs(self, data: RowMatrix, design: Design) -> Prepared:
        if self.uses_sessions:
            return super().prepare_runs(data, design)
        return AcrossRuns(self, data, design)


def _has_rivals(design: Design) -> np.ndarray | bool:
    return design.sessions is not None and np.bincount(design.sessions)[design.sessions] > 1


class _Ranked(Triples):
    """Ranks each row once."""

    @cached_property
    def ranks(self) -> RowMatrix:
        return self.data.derive(doubled_ranks, np.min_scalar_type(2 * len(self.design)))

    @cached_property
    def value(self) -> float:
        size, design = len(self.design), self.design
        if self.ranks.is_held:
            return float(self.permuted(np.arange(size)[None])[0])
        repeats, group = np.unique(design.sizes[design.items], return_inverse=True)
        return float(self._mean(np.bincount(group, self._scores[0]), repeats))

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        design = self.design
        if len(orders) > 1 and len(design) <= _MOST_FOLDED and design.n_pairs >= 3 * len(design):
            return self._from_ranks(
                within_sums(self._both_ways, design, orders, symmetric=True) / 2
            )
        return self._from_ranks(within_sums(self.ranks, design, orders, symmetric=False))

    @cached_property
    def _both_ways(self) -> np.ndarray:
        """A pair's two ranks added, which halves the lookups of items with several repeats."""
        ranks = self.ranks.whole()
        return np.add(ranks, ranks.T, dtype=np.uint16)

    @cached_property
    def _scores(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tiles = self.data.tiles
        if tiles and suits_counting(tiles, self.design):
            return counted_scores(tiles, self.design)
        items, size = self.design.items, len(self.design)
        repeats, group = np.unique(self.design.sizes[items], return_inverse=True)
        as_anchor, as_repeat = np.zeros(size), np.zeros(size)
        as_other, lock = np.zeros((len(repeats), size)), Lock()

        def work(rows: np.ndarray, ranks: np.ndarray) -> None:
            same = items[rows, None] == items
            same[np.arange(len(rows)), rows] = False
            anchor, repeat = np.nonzero(same)
            rank = ranks[anchor, repeat].astype(np.intp)
            # At each rank: twice the repeats that are nearer, plus those that tie.
            steps = np.zeros((len(rows), 2 * size), np.int32)
            np.add.at(steps, (anchor, rank), np.int32(1))
            np.add.at(steps, (anchor, rank + 1), np.int32(1))
            starts = np.arange(0, steps.size, 2 * size)[:, None]
            beaten = np.cumsum(steps, axis=1, out=steps).take(ranks + starts)
            n_repeats = repeats[group[rows[anchor]]] - 1
            wins = 2 * (size - 1) - rank - (2 * n_repeats - beaten[anchor, repeat] - 1)
            beaten[same] = 0
            with lock:  # whole numbers add up the same in any order
                as_anchor[rows] = np.bincount(anchor, wins, len(rows))
                as_repeat[:] += np.bincount(repeat, wins, size)
                for code in np.unique(group[rows]):
                    as_other[code] += beaten[group[rows] == code].sum(axis=0)

        self.ranks.scan(work)
        return as_anchor, as_repeat, as_other

    def in_form(self, statistic: Statistic) -> Prepared:
        other = _Ranked(statistic, self.data, self.design)
        other.ranks, other._scores = self.ranks, self._scores
        return other

    def contributions(self) -> np.ndarray:
        repeats = self.design.sizes[self.design.items]
        with np.errstate(invalid="ignore"):
            return self._scores[0] / (2 * (repeats - 1) * (len(self.design) - repeats))

    def without_measurements(self) -> np.ndarray:
        takes_its_repeat = self.statistic.drop_singletons and 2 in self.design.sizes
        if takes_its_repeat or self.statistic.weights == "items":
            return super().without_measurements()
        items, (as_anchor, as_repeat, _) = self.design.items, self._scores
        kept = np.bincount(items, as_anchor)[items] - as_anchor - as_repeat
        return self._leave_out(np.arange(len(items)), items, np.ones_like(items), kept)
