"""Successive halving."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from retest.interfaces import Race, Step, Strategy

_FEWEST = 3  # items in the first round, and new ones in the last
_ENOUGH, _MOST_SHARE = 10, 0.55  # a small budget gives up to this share to start with that many
_LEAST_GROWTH = 1.4


@dataclass(frozen=True)
class Halving(Strategy):
    """Run all on a few items; then keep the better ones and double the items, round by round.

    The first round takes `first_share` of the budget, or up to 55% if it would have under 10
    items. The later ones cost the same, and the last has all items if two finalists can be paid
    for. Equal values are ordered by how well their options did on average.
    """

    name = "halving"
    reference = (
        "Karnin, Koren and Somekh (2013), Almost optimal exploration in multi-armed bandits, ICML"
    )

    first_share: float = 0.3

    def __post_init__(self) -> None:
        self.require(0 < self.first_share <= 1, "first_share", "above 0 and at most 1")

    def __call__(self, race: Race, rng: np.random.Generator) -> Step | None:
        if not race.rounds:
            return self._first(race)
        order = _best_first(race, rng)
        variants = list(dict.fromkeys(race.variants[order]))
        sizes = _schedule(race.n_done, race.n_items, race.runs_left, min(len(variants), 2))
        if not sizes:
            return None
        n_kept = max(race.runs_left // len(sizes) // (sizes[0] - race.n_done), 1)
        return Step(order[np.isin(race.variants[order], variants[:n_kept])], sizes[0])

    def _first(self, race: Race) -> Step:
        everyone, n_variants = np.arange(len(race.options)), len(np.unique(race.variants))
        each = race.runs_left // n_variants
        size = max(round(self.first_share * each), min(_ENOUGH, int(_MOST_SHARE * each)), _FEWEST)
        left = race.runs_left - size * n_variants
        if each >= race.n_items or n_variants == 1 or not _schedule(size, race.n_items, left, 2):
            size = min(each, race.n_items)
        return Step(everyone, size)


def _schedule(n_done: int, n_items: int, runs: int, n_finalists: int) -> list[int]:
    """The items in each round to come: they double, up to as many as can be afforded."""
    for last in range(n_items, max(ceil(_LEAST_GROWTH * n_done), n_done + _FEWEST) - 1, -1):
        sizes = [last]
        while sizes[0] // 2 >= _LEAST_GROWTH * n_done:
            sizes.insert(0, sizes[0] // 2)
        if runs // len(sizes) >= n_finalists * np.diff([n_done, *sizes]).max():
            return sizes
    return []


def _best_first(race: Race, rng: np.random.Generator) -> np.ndarray:
    """The pipelines that have a value."""
    last = race.rounds[-1]
    has_value = ~np.isnan(last.values)
    pipelines, values = last.pipelines[has_value], last.values[has_value]
    by_options = np.zeros(len(pipelines))
    for taken in race.options[pipelines].T:
        by_options += np.bincount(taken, values)[taken] / np.bincount(taken)[taken]
    keys = rng.random(len(pipelines)), -by_options.round(12), -values.round(12)
    return pipelines[np.lexsort(keys)]
