"""What a search chooses among, on which items, and what does the work."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np

from retest.data.design import encode, split_by
from retest.data.measurements import Measurements
from retest.errors import InputError
from retest.reliability.inputs import DistanceLike, TransformLike
from retest.utils.text import listing

MOST_PIPELINES = 5000
_TOGETHER = 4  # units of a stratum that follow each other, so that the first have rivals

Outputs = tuple[Measurements | None, dict[str, str]]
"""The measurements of the items that have any, and why each other item has none."""


@dataclass(frozen=True)
class Candidate:
    """A pipeline of a search."""

    options: Mapping[str, str]
    variant: int
    """What is run for it. Candidates that differ only in what follows can share one."""
    transform: TransformLike = None
    distance: DistanceLike = "euclidean"

    @property
    def name(self) -> str:
        return ", ".join(f"{stage}={option}" for stage, option in self.options.items())


class Runner(ABC):
    """Makes measurements. It is never asked to run a variant on an item twice."""

    runs_users_code = True
    """If so, its measurements may be stand-ins for a failure."""
    n_reused = 0
    """The runs that it found done by an earlier search."""

    @abstractmethod
    def run(self, variants: Sequence[int], items: Sequence[str]) -> None:
        """Run each of these variants on each of these items."""

    @abstractmethod
    def collect(self, variant: int, items: Sequence[str]) -> Outputs:
        """What some of its runs gave."""


@dataclass(frozen=True, eq=False)
class Roster:
    """The items, with a label each."""

    items: np.ndarray
    clusters: np.ndarray | None = None
    strata: np.ndarray | None = None

    def __post_init__(self) -> None:
        if twice := [name for name, times in Counter(self.items).items() if times > 1]:
            raise InputError(f"Some items are listed twice: {listing(twice)}. Give each once.")
        for name, labels in (("clusters", self.clusters), ("strata", self.strata)):
            if labels is not None and len(labels) != len(self.items):
                raise InputError(
                    f"{name} has {len(labels):,} labels for {len(self.items):,} items. "
                    "Give one for each item, in their order."
                )

    @classmethod
    def of(cls, data: Measurements) -> "Roster":
        first = np.unique(data.items, return_index=True)[1]
        return cls(*columns_at((data.items, data.clusters, data.strata), first))

    @cached_property
    def units(self) -> np.ndarray:
        """Each item's independent unit: its cluster, or itself."""
        return np.arange(len(self.items)) if self.clusters is None else encode(self.clusters)[0]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {item: place for place, item in enumerate(self.items)}

    def places(self, items: Iterable[str]) -> np.ndarray:
        return np.array([self._index[item] for item in items])

    def take(self, rows: np.ndarray | slice) -> "Roster":
        return Roster(*columns_at((self.items, self.clusters, self.strata), rows))

    def shuffled(self, rng: np.random.Generator) -> "Roster":
        """In a random order that keeps clusters whole, whatever the order given."""
        named = self.take(np.argsort(self.items, kind="stable"))
        members = split_by(named.units)
        order = rng.permutation(len(members))
        if named.strata is not None:
            strata = encode(named.strata[[members[unit][0] for unit in order]])[0]
            cuts = ((own, max(len(own) // _TOGETHER, 1)) for own in split_by(strata))
            blocks = [block for own, number in cuts for block in np.array_split(order[own], number)]
            order = np.concatenate([blocks[at] for at in rng.permutation(len(blocks))])
        return named.take(np.concatenate([members[unit] for unit in order]))


def columns_at(columns: Iterable[np.ndarray | None], rows: np.ndarray | slice) -> list[Any]:
    return [None if column is None else column[rows] for column in columns]


def combinations(space: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every way to take an option at each stage."""
    if empty := [stage for stage, options in space.items() if not len(options)]:
        raise InputError(f"The stage {listing(empty)} has no options. Give it one or more.")
    if (size := prod(map(len, space.values()))) > MOST_PIPELINES:
        raise InputError(
            f"The space has {size:,} pipelines, and the limit is {MOST_PIPELINES:,}. "
            "Fix a stage, or give fewer options."
        )
    for stage, options in space.items():
        if twice := [name for name, times in Counter(options).items() if times > 1]:
            raise InputError(f"The stage '{stage}' has {listing(twice)} twice. Give each once.")
    return [dict(zip(space, chosen, strict=True)) for chosen in product(*space.values())]
