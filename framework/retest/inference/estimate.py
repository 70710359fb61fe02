"""A statistic on a dataset: its value, permutations and jackknife, within strata."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from retest.data.design import Design, effective_number, encode, joint_codes, split_by
from retest.errors import NotApplicableError
from retest.inference.jackknife import Interval, Jackknife, hull
from retest.inference.permutations import random_orders
from retest.inference.prepared import OwnInterval, Prepared, take_rows
from retest.inference.row_matrix import RowMatrix
from retest.utils.progress import progress
from retest.utils.text import count, listing

if TYPE_CHECKING:
    from retest.interfaces import Statistic

_BATCH_CELLS = 2**19
_STREAMED_BATCHES = 200  # 1,000 orders of 100,000 measurements
FEWEST_TO_CORRECT = 6


@dataclass(frozen=True, eq=False)
class Part:
    """One stratum, or all the measurements if there are no strata."""

    name: str
    rows: np.ndarray
    """A row for each of the prepared design's. With runs, it is the first of its session."""
    prepared: Prepared
    measured: np.ndarray
    """The rows with every run."""
    n_runs: np.ndarray | None = None


class Estimate:
    """Strata are scored apart, and weighted by their numbers of within-item pairs."""

    def __init__(
        self,
        statistic: Statistic,
        data: Any,
        design: Design,
        strata: np.ndarray | None = None,
        keep_sessions: bool = False,
        usual: Estimate | None = None,
    ) -> None:
        """`usual` is of the same data, under the statistic of which this is another form."""
        self._usual = {part.name: part for part in usual.parts} if usual else {}
        retests = data if design.runs is None else take_rows(data, design.first_runs)
        self.statistic, self.notes = statistic.settle(retests, design.by_session)
        self._keep_sessions = keep_sessions or self.statistic.uses_sessions
        self.parts: list[Part] = self._split(data, design, strata)
        self.rows = np.sort(np.concatenate([part.rows for part in self.parts]))
        """The measurements that are used. With runs, the first stands for its session."""
        self.design = design if len(self.rows) == len(design) else design.take(self.rows)
        """Their design."""
        self._weights = np.array([self._weigh(p.prepared.design.sizes).sum() for p in self.parts])

    @property
    def n_measurements(self) -> int:
        return sum(len(part.measured) for part in self.parts)

    def _weigh(self, sizes: np.ndarray) -> np.ndarray:
        """What items add to the weight of their stratum."""
        return sizes > 1 if self.statistic.by_items() == self.statistic else sizes * (sizes - 1)

    def _split(self, data: Any, design: Design, strata: np.ndarray | None) -> list[Part]:
        groups = [("", np.arange(len(design)))]
        if strata is not None:
            codes, names = encode(strata)
            groups = list(zip(map(str, names), split_by(codes), strict=True))
        parts, unusable, dropped, why = [], [], [], ""
        for name, rows in groups:
            own = design if strata is None else design.take(rows)
            used, why = self.statistic.select(own.by_session)
            if not used.all():
                used = used[own.cells]
                dropped += list(own.item_names[np.unique(own.items[~used])])
                rows, own = rows[used], own.take(np.flatnonzero(used))
            if own.by_session.scorable:
                values = data if len(rows) == len(design) else take_rows(data, rows)
                parts.append(self._part(name, rows, values, own))
            else:
                unusable.append(name)
        large = [part for part in parts if self._can_correct(part)]
        if large and len(large) < len(parts):
            self.notes.append(
                f"Left out the strata with under {FEWEST_TO_CORRECT} unrelated items, in which "
                f"the bias cannot be told: {listing(p.name for p in parts if p not in large)}."
            )
            parts = large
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

    def _part(self, name: str, rows: np.ndarray, values: Any, design: Design) -> Part:
        if design.runs is None:
            usual = self._usual.get(name)
            same_rows = usual and np.array_equal(usual.rows, rows)
            shared = usual.prepared.in_form(self.statistic) if usual and same_rows else None
            return Part(name, rows, shared or self.statistic.prepare(values, design), rows)
        prepared = self.statistic.prepare_runs(values, design)
        return Part(name, rows[design.first_runs], prepared, rows, design.n_runs)

    def _can_correct(self, part: Part) -> bool:
        n_units = part.prepared.design.units.max() + 1
        return self.statistic.bias != "corrected" or n_units >= FEWEST_TO_CORRECT

    def _pool(self, values: list[Any]) -> Any:
        if len(values) == 1:
            return values[0]
        return sum(w * v for w, v in zip(self._weights, values, strict=True)) / self._weights.sum()

    @cached_property
    def value(self) -> float:
        """The plain value. `jackknife.value` has any bias correction."""
        return float(self._pool([part.prepared.value for part in self.parts]))

    @property
    def tested(self) -> float:
        """What permutations are compared with."""
        return float(self._pool([part.prepared.tested for part in self.parts]))

    @property
    def shares(self) -> np.ndarray:
        """How much each part counts."""
        return self._weights / self._weights.sum()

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

    def _blocks(self, design: Design) -> np.ndarray | None:
        return design.sessions if self._keep_sessions else design.shared_sessions

    @property
    def within_sessions(self) -> bool:
        """Whether labels are permuted within sessions."""
        return any(self._blocks(part.prepared.design) is not None for part in self.parts)

    def null(self, n_resamples: int, rng: np.random.Generator) -> np.ndarray:
        """The value under random permutations of the labels within each stratum and session."""
        return self._pool([self._null(part, n_resamples, rng) for part in self.parts])

    def _null(self, part: Part, n_resamples: int, rng: np.random.Generator) -> np.ndarray:
        prepared = part.prepared
        size, blocks, values = len(prepared.design), self._blocks(prepared.design), []
        blocks = np.zeros(size, int) if blocks is None else blocks
        if part.n_runs is not None:  # a session of many runs is steadier than one of few
            blocks = joint_codes(blocks, part.n_runs)
        step = max(1, _BATCH_CELLS // size)
        # Each batch may cost a pass over all pairs, so a large matrix gets few and large ones.
        streams = isinstance(prepared.data, RowMatrix) and not prepared.data.fits
        sizes = [min(step, n_resamples - start) for start in range(0, n_resamples, step)]
        together = _STREAMED_BATCHES if streams else 1
        for first in progress(range(0, len(sizes), together), "Permutations"):
            drawn = (random_orders(rng, n, blocks) for n in sizes[first : first + together])
            orders = np.vstack([own.astype(np.int32) for own in drawn]) if streams else next(drawn)
            values.append(prepared.permuted(orders))
        return np.concatenate(values)

    @cached_property
    def jackknife(self) -> Jackknife:
        """Over clusters or items; with too few, over the measurements within each item."""
        design, statistic = self.design, self.statistic
        # Leaving an item out of a stratum of two takes the stratum with it.
        pairs_only = all(part.prepared.design.n_items == 2 for part in self.parts)
        if design.clusters is None and pairs_only and len(self.parts) < 5:
            df: float = len(design) - design.n_items
            replicates = self._leave_out(np.arange(len(design)), self._without_measurements)
            return Jackknife(
                self.value, replicates, "measurement", df, statistic.bounds, design.items
            )
        replicates, bias = self._leave_out(design.units, self._without_units), 0.0
        if not self._can_correct(self.parts[0]):
            replicates[:] = np.nan
        if statistic.bias != "ignored" and np.isfinite(replicates).all():
            kept_shares = 1 - np.bincount(design.units) / len(design)
            bias = float(kept_shares @ (replicates - self.value))
        unit: Any = "item" if design.clusters is None else "cluster"
        df = degrees_of_freedom(statistic, design)
        found = Jackknife(self.value, replicates, unit, df, statistic.bounds, bias=bias)
        return found.corrected() if statistic.bias == "corrected" else found

    def replicates_for(self, whole: Design) -> np.ndarray:
        """The value without each unit of the whole design. One that is not used changes nothing."""
        jackknife = self.jackknife
        replicates = np.full(whole.units.max() + 1, jackknife.value)
        by_unit = jackknife.unit != "measurement"
        replicates[whole.units[self.rows]] = (
            jackknife.replicates[self.design.units] if by_unit else np.nan
        )
        return replicates

    def own_interval(self, confidence_level: float) -> OwnInterval | None:
        only, *others = self.parts
        if self.jackknife.unit == "measurement" or (others and not self.statistic.takes_categories):
            return None
        own = only.prepared.interval(confidence_level)
        return self._pooled_interval(own, confidence_level) if own and others else own

    def _pooled_interval(self, first: OwnInterval, level: float) -> OwnInterval | None:
        """The strata's margins add in quadrature. The jackknife's interval is held too."""
        found = [own for part in self.parts if (own := part.prepared.interval(level))]
        if len(found) < len(self.parts):
            return None
        margins = np.transpose([own.ends for own in found]) - [p.prepared.value for p in self.parts]
        down, up = np.linalg.norm(margins * self.shares, axis=1)
        ends = hull((self.value - down, self.value + up), self.jackknife.interval(level))
        notes = tuple(dict.fromkeys(note for own in found for note in own.notes))
        return OwnInterval(ends, first.method, notes)

    @property
    def caveats(self) -> tuple[str, ...]:
        """Why there is no interval, or what it holds for."""
        own = self.own_interval(0.95)
        return own.notes if own else self.jackknife.caveats

    def interval(self, confidence_level: float = 0.95) -> Interval:
        own = self.own_interval(confidence_level)
        return Interval(*own.ends) if own else self.jackknife.interval(confidence_level)

    def _without_units(self, prepared: Prepared) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each unit of a stratum: one of its rows, and the value and weight without it."""
        own = prepared.design
        rows, weights = np.unique(own.units, return_index=True)[1], self._weigh(own.sizes)
        left = weights.sum() - np.bincount(own.unit_of_item, weights)
        left *= own.n_items - np.bincount(own.unit_of_item) > 1
        if not left.any():
            return rows, np.zeros(len(rows)), left
        values = prepared.without_items() if own.clusters is None else prepared.without_clusters()
        return rows, values, left

    def _without_measurements(self, prepared: Prepared) -> tuple[np.ndarray, ...]:
        own = prepared.design
        sizes = own.sizes[own.items]
        values = np.where(sizes > 1, prepared.without_measurements(), prepared.value)
        return np.arange(len(own)), values, own.n_pairs - 2 * (sizes - 1)

    def _leave_out(
        self, units: np.ndarray, without: Callable[[Prepared], tuple[np.ndarray, ...]]
    ) -> np.ndarray:
        size = units.max() + 1
        total, total_weight = np.zeros(size), np.zeros(size)
        for part, weight in zip(self.parts, self._weights, strict=True):
            rows, values, left = without(part.prepared)
            own = units[np.searchsorted(self.rows, part.rows[rows])]
            weights = np.full(size, weight, float)
            terms = weights * part.prepared.value
            weights[own], terms[own] = left, left * np.where(left > 0, values, 0)
            total, total_weight = total + terms, total_weight + weights
        with np.errstate(invalid="ignore"):
            return total / total_weight


def degrees_of_freedom(statistic: Statistic, design: Design) -> float:
    """The effective number of independent units, less one."""
    # On a lopsided design, the form by items backs every claim, and has the guarantee.
    counted = (design.is_lopsided and statistic.by_items()) or statistic
    weights = np.bincount(design.unit_of_item, counted.item_weights(design.sizes))
    return round(effective_number(weights), 9) - 1
