"""Searching over the options of a Python function."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Statistic, Strategy
from retest.reliability.inputs import DistanceLike, Seed, TransformLike
from retest.reliability.search.calls import FunctionRunner, Launch, open_store
from retest.reliability.search.searching import search_pipelines
from retest.reliability.search.space import Candidate, Roster, combinations
from retest.results.search import SearchResult
from retest.utils.text import listing

_ADDRESS = re.compile(" at 0x[0-9A-Fa-f]+")


def search(
    measure: Callable[..., Any],
    space: Mapping[str, Iterable[Any]],
    items: Iterable[Any],
    *,
    budget: float = 0.2,
    statistic: str | Statistic = "discriminability",
    distance: DistanceLike = "euclidean",
    transform: TransformLike = None,
    strata: Any = None,
    clusters: Any = None,
    strategy: str | Strategy = "halving",
    confidence_level: float = 0.95,
    folder: str | PathLike[str] | None = None,
    launch: Launch = map,
    rng: Seed = None,
) -> SearchResult:
    """Find the most reliable pipeline from a fraction of the runs.

    Parameters
    ----------
    measure : function
        `measure(item, **options)` returns repeats × features. It is called at most once for each
        pipeline and item. An exception, NaN or a constant counts against the pipeline.
    space : mapping from stage to its options
    items : the subjects, each once
    budget : float
        The share of all calls that may be made; above 1, their number.
    statistic, distance, transform, confidence_level
        As for `score`.
    strata, clusters : a label for each item, in their order or as a mapping
    strategy : str or Strategy
        Which pipelines run next, and on how many items.
    folder : path
        Keeps each call's result, so that the same search carries on there after a crash.
    launch : function
        A `map` that makes a round's calls, such as an executor's.
    rng : int or Generator
        Orders the items. With a `folder`, the default is its first search's.

    Returns
    -------
    SearchResult
        With the `best` options, their `value` and `interval`, `n_calls`, the `tied` options,
        a `table` of all pipelines, and `stage_effects()`.

    Examples
    --------
    >>> def measure(item, noise):
    ...     rng = np.random.default_rng(item)
    ...     return rng.normal(size=5) + noise * rng.normal(size=(2, 5))
    >>> found = search(measure, {"noise": [4, 2, 0.5, 1]}, range(100), rng=0)
    >>> found.best, found.n_calls <= 80
    ({'noise': 0.5}, True)
    """
    stages, items = _labelled(space), _listed(items, "items")
    labels = combinations({stage: [label for label, _ in own] for stage, own in stages.items()})
    values = {stage: dict(own) for stage, own in stages.items()}
    options = [{stage: values[stage][label] for stage, label in own.items()} for own in labels]
    _require_signature(measure, options[0])
    names = np.array([str(item) for item in items], object)
    roster = Roster(names, _labels(clusters, items, "clusters"), _labels(strata, items, "strata"))
    store = None if folder is None else Path(folder).absolute()
    if store:
        rng = open_store(store, measure, rng)
    by_name = dict(zip(names, items, strict=True))
    runner = FunctionRunner(measure, labels, options, by_name, store, launch)
    result = search_pipelines(
        [Candidate(own, variant, transform, distance) for variant, own in enumerate(labels)],
        runner,
        roster,
        budget=budget,
        statistic=statistic,
        strategy=strategy,
        confidence_level=confidence_level,
        rng=rng,
    )
    for warning in filter(None, (*result.warnings, result.failure_sentence)):
        warn(warning, stacklevel=2)
    return replace(result, best=options[labels.index(result.best)], option_values=values)


def _listed(given: Any, what: str) -> list[Any]:
    if isinstance(given, str | bytes | pd.DataFrame) or not isinstance(given, Iterable):
        raise InputError(f"Give {what} as a list, not {type(given).__name__}.")
    return sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)


def _labelled(space: Any) -> dict[str, list[tuple[str, Any]]]:
    """Each option with a name. Those that print alike, as lambdas do, are numbered."""
    if not (isinstance(space, Mapping) and space and all(isinstance(key, str) for key in space)):
        raise InputError("Give the space as a mapping from stage to options: {'smooth': [0, 4]}.")
    stages = {}
    for stage, given in space.items():
        options = _listed(given, f"the options of '{stage}'")
        names = [_ADDRESS.sub("", str(getattr(option, "__name__", option))) for option in options]
        if len(set(names)) < len(names) and not all(map(np.isscalar, options)):
            names = [f"{name} #{number}" for number, name in enumerate(names, 1)]
        stages[stage] = list(zip(names, options, strict=True))
    return stages


def _labels(given: Any, items: list[Any], what: str) -> np.ndarray | None:
    if given is None:
        return None
    labels = [given.get(item) for item in items] if hasattr(given, "get") else _listed(given, what)
    pairs = zip(items, labels, strict=False)
    if lacking := [item for item, label in pairs if pd.isna(label) is True]:
        raise InputError(
            f"{what} has no label for {listing(lacking)}. Give each item one, in the items' order "
            "or indexed by item."
        )
    return np.array([str(label) for label in labels], object)


def _require_signature(measure: Any, options: Mapping[str, Any]) -> None:
    try:
        with suppress(ValueError):  # some compiled functions have no signature
            inspect.signature(measure).bind("item", **options)
    except TypeError as error:
        call = ", ".join(["item", *(f"{stage}=..." for stage in options)])
        raise InputError(f"measure cannot be called as measure({call}): {error}.") from None
