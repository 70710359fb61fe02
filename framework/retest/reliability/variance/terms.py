"""Which variance components a design can tell apart, and how each averages out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import prod
from statistics import median_high

import numpy as np

from retest.data.design import group_sums
from retest.data.runs import session_and_run
from retest.errors import InputError
from retest.utils.text import listing

ITEM, RESIDUAL, REPEAT = "item", "residual", "repeat"
MOST_FACETS = 4


@dataclass(frozen=True, eq=False)
class Term:
    """A random effect: one draw for each of its codes."""

    name: str
    codes: np.ndarray
    effects: tuple[tuple[str, ...], ...]
    """The factors of each effect that it holds. There are several if they are confounded."""
    place: int = 0
    """Its turn when the factors are combined in the order given."""

    @property
    def has_item(self) -> bool:
        return any(ITEM in factors for factors in self.effects)

    @property
    def n_levels(self) -> int:
        return int(self.codes.max()) + 1


@dataclass(frozen=True, eq=False)
class Model:
    terms: Sequence[Term]
    """Those that items share, then the item, its interactions and the residual: coarse to fine."""
    levels: Mapping[str, int]
    """How many levels of each facet a typical item has, within what the facet is nested in."""
    notes: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    @property
    def names_in_order(self) -> list[str]:
        """As results list them: the item, the facets, the interactions and the residual."""
        ranks = {term.name: (term.name == RESIDUAL, term.place) for term in self.terms}
        return sorted(ranks, key=ranks.__getitem__)

    @property
    def n_shared(self) -> int:
        """The number of terms without the item, which is also the place of the item's own."""
        return sum(not term.has_item for term in self.terms)

    def error_weights(self, levels: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """Each term's weight in the relative and the absolute error of a mean over `levels`.

        Of confounded effects, the one that averages out least counts for all.
        """
        absolute = np.array(
            [
                1 / min(prod(levels.get(name, 1) for name in factors) for factors in term.effects)
                for term in self.terms
            ]
        )
        absolute[self.n_shared] = 0
        return absolute * [term.has_item for term in self.terms], absolute


def spelled_out(facets: Iterable[str], item_column: object) -> list[str]:
    """'session+run' is 'session/run', and 'subject/rater' is 'item/rater' if subjects are items."""
    start = f"{item_column}/" if isinstance(item_column, str) else f"{ITEM}/"
    texts = [f"{ITEM}/{t.removeprefix(start)}" if t.startswith(start) else t for t in facets]
    if isinstance(facets, Mapping):  # Its keys name columns, and join none.
        return texts
    return ["/".join(part for name in text.split("/") for part in _apart(name)) for text in texts]


def _apart(name: str) -> tuple[str, ...]:
    session, run = session_and_run(name)
    return (session, run) if run else (name,)


def nesting(facets: Sequence[str]) -> dict[str, set[str]]:
    """From ['session/run', 'rater']: each facet, with those that it is nested in."""
    parents: dict[str, set[str]] = {}
    for text in facets:
        chain = [name.strip() for name in text.split("/")]
        if not all(chain) or len(set(chain)) < len(chain) or ITEM in chain[1:] or chain == [ITEM]:
            raise InputError(
                f"'{text}' is not a facet. Name a column, such as session; write session/run for "
                "runs inside sessions, and item/rater if each item has raters of its own."
            )
        for place, name in enumerate(chain):
            if name != ITEM:
                parents.setdefault(name, set()).update(chain[:place])
    if taken := parents.keys() & {RESIDUAL, "feature"}:
        raise InputError(f"A facet cannot be called {listing(taken)}. Rename that column.")
    if len(parents) > MOST_FACETS:
        raise InputError(
            f"There are {len(parents)} facets, and the limit is {MOST_FACETS}. Join some as a+b, "
            "or give some as covariates."
        )
    for _ in parents:
        for own in parents.values():
            own.update(*(parents.get(parent, ()) for parent in list(own)))
    if circular := [name for name, own in parents.items() if name in own]:
        raise InputError(f"{listing(circular)} cannot be nested in each other. Keep one order.")
    return parents


def build_model(
    items: np.ndarray,
    labels: Mapping[str, np.ndarray],
    parents: Mapping[str, set[str]],
    notes: Sequence[str] = (),
) -> Model:
    """The item, the facets and all their interactions. `items` and `labels` are codes."""
    factors = _Factors(items, labels, parents)
    terms = _merged(factors)
    levels = {name: factors.typical_levels(name) for name in factors.facets}
    notes = [*notes, *factors.notes] + [
        f"This design cannot tell {listing(map(':'.join, term.effects), None)} apart, so "
        f"'{term.name}' holds their sum."
        for term in terms
        if len(term.effects) > 1
    ]
    if terms[-1].name != RESIDUAL:
        repeat = REPEAT if REPEAT not in levels else f"replicate of a {REPEAT}"
        levels[repeat] = int(median_high(np.bincount(terms[-1].codes)))
        terms.append(Term(RESIDUAL, np.arange(len(items)), ((ITEM, *levels),)))
    if partial := [name for name in factors.facets if factors.is_partly_seen(name)]:
        notes.append(
            f"Most items lack some levels of {listing(partial)}. Consistency and generalizability "
            "hold for items that share their levels; otherwise use the ICC and dependability."
        )
    return Model(terms, levels, notes)


def beside_fixed(model: Model, fixed: np.ndarray) -> Model:
    """Without the shared terms whose levels the orthonormal columns `fixed` already tell apart."""

    def is_fixed(term: Term) -> bool:
        explained = group_sums(fixed, term.codes) ** 2 / np.bincount(term.codes)[:, None]
        return bool(explained.sum() > term.n_levels - 1e-9)

    gone = [term for term in model.terms[: model.n_shared] if is_fixed(term)]
    if not gone:
        return model
    note = (
        f"The covariates hold the shifts of {listing([term.name for term in gone], None)} that "
        "all items share, so those are fixed effects and do not count as error."
    )
    terms = [term for term in model.terms if term not in gone]
    return replace(model, terms=terms, notes=[*model.notes, note])


def joined(*columns: np.ndarray) -> np.ndarray:
    """Codes for the combinations that occur, which rise with the first column."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes = np.unique(codes * (column.max() + 1) + column, return_inverse=True)[1]
    return codes


def is_same(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether both group the rows alike."""
    return bool(one.max() == other.max()) and _is_within(one, other)


def _is_within(fine: np.ndarray, coarse: np.ndarray) -> bool:
    """Whether each code of `fine` goes with one code of `coarse`."""
    return bool(joined(fine, coarse).max() == fine.max())


class _Factors:
    """The item and the facets, with the nesting that was stated or that their labels prove."""

    def __init__(
        self, items: np.ndarray, labels: Mapping[str, np.ndarray], parents: Mapping[str, set[str]]
    ) -> None:
        self.notes: list[str] = []
        self.parents = {ITEM: set[str]()} | {name: set(own) for name, own in parents.items()}
        self.codes = {ITEM: items}
        for name, own in parents.items():
            self.codes[name] = joined(*({ITEM: items, **labels}[key] for key in (*own, name)))
            if _is_within(items, self.codes[name]):
                raise InputError(
                    f"No item has more than one '{name}', so its error cannot be told from the "
                    f"differences between items. To remove its effect, give it as a covariate "
                    f"instead: covariates=[{name}] categorical=[{name}]."
                )
        self._merge_twins()
        for name in self.facets:
            for other in self.codes:
                is_new = other != name and other not in self.parents[name]
                if is_new and _is_within(self.codes[name], self.codes[other]):
                    self.parents[name].add(other)
                    self.notes.append(f"Each {name} has one {other}, so it is nested in that.")

    @property
    def facets(self) -> list[str]:
        return [name for name in self.codes if name != ITEM]

    def _merge_twins(self) -> None:
        for first, second in combinations(self.facets, 2):
            if is_same(self.codes[first], self.codes[second]):
                both, pair = f"{first}+{second}", {first, second}
                self.codes = {both if key in pair else key: v for key, v in self.codes.items()}
                self.parents[both] = (self.parents.pop(first) | self.parents.pop(second)) - pair
                for own in self.parents.values():
                    if own & pair:
                        own -= pair
                        own.add(both)
                self.notes.append(
                    f"'{first}' and '{second}' always change together, so they are one facet, "
                    f"'{both}'."
                )
                self._merge_twins()
                return

    def effects(self) -> list[tuple[str, ...]]:
        """Every interaction in which each factor comes with what it is nested in."""
        return [
            names
            for size in range(1, len(self.codes) + 1)
            for names in combinations(self.codes, size)
            if all(self.parents[name] <= set(names) for name in names)
        ]

    def combined(self, names: Sequence[str]) -> np.ndarray:
        return joined(*(self.codes[name] for name in names))

    def _levels_within(self, name: str, outer: Sequence[str]) -> int:
        if not outer:
            return int(self.codes[name].max()) + 1
        firsts = np.unique(self.combined([*outer, name]), return_index=True)[1]
        return int(median_high(np.bincount(self.combined(outer)[firsts])))

    def typical_levels(self, name: str) -> int:
        return self._levels_within(name, [ITEM, *self.parents[name]])

    def is_partly_seen(self, name: str) -> bool:
        return self.typical_levels(name) < self._levels_within(name, [*self.parents[name]])


def _merged(factors: _Factors) -> list[Term]:
    """A term for each distinct grouping of the rows."""
    found: list[tuple[np.ndarray, list[tuple[str, ...]]]] = []
    for names in factors.effects():
        codes = factors.combined(names)
        for known, effects in found:
            if is_same(known, codes):
                effects.append(names)
                break
        else:
            found.append((codes, [names]))
    terms: list[Term] = []
    for codes, effects in found:
        is_each_row = codes.max() + 1 == len(codes)
        name = RESIDUAL if is_each_row else " + ".join(map(":".join, effects))
        terms.append(Term(name, codes, tuple(effects), len(terms)))
    return sorted(terms, key=lambda term: (term.has_item, term.n_levels))
