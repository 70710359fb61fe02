"""A statistic on a dataset: its value, permutations and jackknife, within strata."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from retest.errors import NotApplicableError
from retest.interfaces.design import Design, encode, split_by
from retest.interfaces.jackknife import Jackknife
from retest.interfaces.statistic import Prepared, Statistic, take_rows
from retest.progress import progress
from retest.text import count, listing

_BATCH_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class Part:
    """One stratum, or all the measurements if there are no strata."""

    name: str
    rows: np.ndarray
    prepared: Prepared


class Estimate:
    """Strata are scored apart, and weighted by their numbers of within-item pairs."""

    def __init__(
        self,
        statistic: Statistic,
        data: Any,
        design: Design,
        strata: np.ndarray | None = None,
        within_sessions: bool = False,
    ) -> None:
        self.statistic, self.notes = statistic.settle(data, design)
        self.within_sessions = design.sessions is not None and (
            within_sessions or self.statistic.uses_sessions
        )
        self.parts = self._split(data, design, strata)
        self.rows = np.sort(np.concatenate([part.rows for part in self.parts]))
        """The measurements that are used."""
        self.design = design if len(self.rows) == len(design) else design.take(self.rows)
        """Their design."""
        self._pairs = np.array([part.prepared.design.n_pairs for part in self.parts])

    def _split(self, data: Any, design: Design, strata: np.ndarray | None) -> list[Part]:
        groups = [("", np.arange(len(design)))]
        if strata is not None:
            codes, names = encode(strata)
            groups = list(zip(map(str, names), split_by(codes), strict=True))
        parts, unusable, dropped, why = [], [], [], ""
        for name, rows in groups:
            own = design if strata is None else design.take(rows)
            used, why = self.statistic.select(own)
            if not used.all():
                dropped += list(own.item_names[np.unique(own.items[~used])])
                rows, own = rows[used], own.take(np.flatnonzero(used))
            if own.scorable:
                values = data if len(rows) == len(design) else take_rows(data, rows)
                parts.append(Part(name, rows, self.statistic.prepare(values, own)))
            else:
                unusable.append(name)
        if dropped:
            self.notes.append(f"Dropped {count(len(dropped), 'item')} {why}: {listing(dropped)}.")
        if not parts:
            where = "" if strata is None else " in one stratum"
            raise NotApplicableError(
                f"{self.statistic.title} needs at least 2 items{where}, one of them measured "
                f"twice or more there. {' '.join(self.notes)}".strip()
            )
        if unusable:
            self.notes.append(
                f"Left out {count(len(unusable), 'stratum', 'strata')} with only one item or "
                f"with no repeat: {listing(unusable)}."
            )
        return parts

    def _pool(self, values: list[Any]) -> Any:
        if len(values) == 1:
            return values[0]
        return sum(n * v for n, v in zip(self._pairs, values, strict=True)) / self._pairs.sum()

    @cached_property
    def value(self) -> float:
        return float(self._pool([part.prepared.value for part in self.parts]))

    @property
    def chance(self) -> float:
        return float(self._pool([self.statistic.chance(p.prepared.design) for p in self.parts]))

    @property
    def reason(self) -> str:
        """Why the value is undefined, or nothing."""
        if not np.isnan(self.value):
            return ""
        strata = [p.name for p in self.parts if p.name and np.isnan(p.prepared.value)]
        return self.statistic.undefined_when + (f" in {listing(strata)}" if strata else "")

    def null(self, n_resamples: int, rng: np.random.Generator) -> np.ndarray:
        """The value under random permutations of the labels within each stratum."""
        return self._pool([self._null(part.prepared, n_resamples, rng) for part in self.parts])

    def _null(self, prepared: Prepared, n_resamples: int, rng: np.random.Generator) -> np.ndarray:
        design, values = prepared.design, []
        step = max(1, _BATCH_CELLS // len(design))
        for start in progress(range(0, n_resamples, step), "Permutations"):
            shape = min(step, n_resamples - start), len(design)
            if self.within_sessions and design.sessions is not None:
                orders = np.empty(shape, int)
                for rows in split_by(design.sessions):
                    orders[:, rows] = rows[_shuffles(rng, shape[0], len(rows))]
            else:
                orders = _shuffles(rng, *shape)
            values.append(prepared.permuted(orders))
        return np.concatenate(values)

    @cached_property
    def jackknife(self) -> Jackknife:
        """Over the items of `design`; with too few, over the measurements within each item."""
        design, bounds = self.design, self.statistic.bounds
        # Leaving an item out of a stratum of two takes the stratum with it.
        if len(self.parts) < 5 and all(part.prepared.design.n_items == 2 for part in self.parts):
            df = len(design) - design.n_items
            replicates = self._leave_out(by_item=False)
            return Jackknife(self.value, replicates, "measurement", df, bounds, design.items)
        # Items measured once say little: where they are the majority, they are not counted.
        repeated = int(np.sum(design.sizes > 1))
        df = (design.n_items if 2 * repeated >= design.n_items else repeated) - 1
        return Jackknife(self.value, self._leave_out(by_item=True), "item", df, bounds)

    def _leave_out(self, by_item: bool) -> np.ndarray:
        size = self.design.n_items if by_item else len(self.design)
        total, weight = np.zeros(size), np.zeros(size)
        for part in self.parts:
            prepared, own = part.prepared, part.prepared.design
            units = np.searchsorted(self.rows, part.rows)
            if by_item:
                units = self.design.items[units[np.unique(own.items, return_index=True)[1]]]
                left = (own.n_pairs - own.sizes * (own.sizes - 1)) * (own.n_items > 2)
                values = prepared.without_items() if own.n_items > 2 else np.zeros(2)
            else:
                sizes = own.sizes[own.items]
                left = own.n_pairs - 2 * (sizes - 1)
                values = np.where(sizes > 1, prepared.without_measurements(), prepared.value)
            pairs, terms = np.full(size, own.n_pairs), np.full(size, own.n_pairs * prepared.value)
            pairs[units], terms[units] = left, left * np.where(left > 0, values, 0)
            total, weight = total + terms, weight + pairs
        with np.errstate(invalid="ignore"):
            return total / weight


def _shuffles(rng: np.random.Generator, n_orders: int, size: int) -> np.ndarray:
    """Random orders, by sorting random keys that end in their place: twice as fast as shuffling."""
    place = 2 ** size.bit_length() - 1
    keys = rng.integers(2**64, size=(n_orders, size), dtype=np.uint64).view(np.int64)
    keys &= ~place
    keys |= np.arange(size)
    keys.sort(axis=1)
    keys &= place
    return keys
