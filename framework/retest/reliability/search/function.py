"""Searching over the options of a Python function."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import mode
from typing import Any
from warnings import warn

import numpy as np

from retest.data.features import dense
from retest.data.measurements import Measurements
from retest.errors import InputError
from retest.interfaces import Statistic, Strategy
from retest.io.from_python import as_values
from retest.reliability.inputs import DistanceLike, Seed, TransformLike
from retest.reliability.search.searching import search_pipelines
from retest.reliability.search.space import Candidate, Outputs, Roster, Runner, combinations
from retest.results.search import SearchResult
from retest.utils.atomic import atomically
from retest.utils.progress import progress
from retest.utils.text import listing

Launch = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
_FORMAT = 1
_ADDRESS = re.compile(" at 0x[0-9A-Fa-f]+")
_FAILED = ".failed"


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
        rng = _open_store(store, measure, rng)
    by_name = dict(zip(names, items, strict=True))
    runner = _FunctionRunner(measure, labels, options, by_name, store, launch)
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
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"Give {what} as a list, not {given!r}.")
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
    if not hasattr(given, "keys"):
        return np.array([str(label) for label in _listed(given, what)], object)
    if lacking := [item for item in items if item not in given]:
        raise InputError(f"{what} has no label for {listing(lacking)}. Index it by item.")
    return np.array([str(given[item]) for item in items], object)


def _require_signature(measure: Any, options: Mapping[str, Any]) -> None:
    try:
        with suppress(ValueError):  # some compiled functions have no signature
            inspect.signature(measure).bind("item", **options)
    except TypeError as error:
        call = ", ".join(["item", *(f"{stage}=..." for stage in options)])
        raise InputError(f"measure cannot be called as measure({call}): {error}.") from None


def _open_store(folder: Path, measure: Callable[..., Any], rng: Seed) -> Seed:
    """Refuse a folder whose results another function made. Returns the seed to use."""
    is_object = not (inspect.isroutine(measure) or isinstance(measure, partial))
    code = _fingerprint(type(measure).__call__ if is_object else measure)
    path = folder / "search.json"
    if path.exists() and any(folder.glob("*.npy")):
        saved = json.loads(path.read_text())
        if saved["format"] > _FORMAT:
            raise InputError(
                f"{folder} has format {saved['format']}, from a newer retest. Upgrade."
            )
        if saved["code"] != code:
            raise InputError(
                f"{folder} holds the results of another version of measure, and one search cannot "
                "mix two. Undo the change, or choose another folder."
            )
        return saved["seed"] if rng is None else rng
    for failure in folder.glob(f"*{_FAILED}") if path.exists() else ():
        failure.unlink()  # Nothing has worked yet, so the fault may since have been mended.
    seed = rng if isinstance(rng, int) else int(np.random.default_rng().integers(2**31))
    folder.mkdir(parents=True, exist_ok=True)
    with atomically(path) as unfinished:
        unfinished.write_text(json.dumps({"format": _FORMAT, "code": code, "seed": seed}))
    return seed if rng is None else rng


def _fingerprint(value: Any) -> str:
    """Equal in another process. A function counts by its own code, not by what that calls."""
    import joblib

    if isinstance(value, partial):
        keywords = {name: _fingerprint(given) for name, given in value.keywords.items()}
        return joblib.hash([*map(_fingerprint, (value.func, *value.args)), keywords])
    if code := getattr(value, "__code__", None):
        return _fingerprint(code)
    if inspect.iscode(value):
        return joblib.hash([value.co_code, value.co_names, *map(_fingerprint, value.co_consts)])
    return joblib.hash(sorted(value, key=repr) if isinstance(value, frozenset) else value)


@dataclass(frozen=True)
class _Call:
    """One run. This is what a worker gets."""

    measure: Callable[..., Any]
    item: Any
    options: Mapping[str, Any]
    path: Path | None

    def run(self) -> np.ndarray | str | None:
        """The measurements, or the cause of a failure. None if they are in its file."""
        found: np.ndarray | str
        try:
            returned = self.measure(self.item, **self.options)
            if returned is None:
                raise ValueError("measure returned None")
            found = np.array(dense(as_values(returned), "a search"))
            if found.dtype.kind != "f":
                raise ValueError("measure returned text, not numbers")
        except Exception as error:
            found = f"{type(error).__name__}: {error}".rstrip(". ")
        if not self.path:
            return found
        path = self.path.with_suffix(_FAILED) if isinstance(found, str) else self.path
        with atomically(path) as unfinished, unfinished.open("wb") as file:
            np.save(file, found)
        return None


class _FunctionRunner(Runner):
    def __init__(
        self,
        measure: Callable[..., Any],
        labels: Sequence[Mapping[str, str]],
        options: Sequence[Mapping[str, Any]],
        items: Mapping[str, Any],
        folder: Path | None,
        launch: Launch,
    ) -> None:
        self._measure, self._options, self._items = measure, options, items
        self._labels, self._folder, self._launch = labels, folder, launch
        self._results: dict[int, dict[str, np.ndarray | str | Path]] = {}

    def run(self, variants: Sequence[int], items: Sequence[str]) -> None:
        # Those that were dropped need no memory.
        self._results = {variant: self._results.get(variant, {}) for variant in variants}
        keys = {variant: self._key(variant) for variant in variants}
        calls = {}
        for item in items:  # an item's calls follow each other, so a cache of its data is of use
            for variant in variants:
                path = self._folder and self._folder / f"{_fingerprint((keys[variant], item))}.npy"
                if path:
                    self._results[variant][item] = path
                if path and (path.exists() or path.with_suffix(_FAILED).exists()):
                    self.n_reused += 1
                else:
                    given = self._items[item], self._options[variant]
                    calls[variant, item] = _Call(self._measure, *given, path)
        done = progress(self._launch(_Call.run, list(calls.values())), "Runs", len(calls))
        for (variant, item), found in zip(calls, done, strict=True):
            if found is not None:
                self._results[variant][item] = found

    def _key(self, variant: int) -> str:
        """With the options' names, since functions may differ only in what they close over."""
        labels, options = self._labels[variant], self._options[variant]
        stages = sorted(labels) if self._folder else []
        return ",".join(f"{s}={labels[s]}:{_fingerprint(options[s])}" for s in stages)

    def collect(self, variant: int, items: Sequence[str]) -> Outputs:
        arrays, failures = {}, {}
        for item in items:
            kept = self._results[variant][item]
            if isinstance(kept, Path) and not kept.exists():
                kept = kept.with_suffix(_FAILED)
            found = np.load(kept) if isinstance(kept, Path) else np.asarray(kept)
            if found.dtype.kind == "U":
                failures[item] = str(found)
            else:
                arrays[item] = found
        if not arrays:
            return None, failures
        width = mode(array.shape[1] for array in arrays.values())
        for item in [item for item, array in arrays.items() if array.shape[1] != width]:
            failures[item] = f"it gave {arrays.pop(item).shape[1]:,} features, not {width:,}"
        sizes = [len(array) for array in arrays.values()]
        names = np.repeat(np.array(list(arrays), object), sizes)
        sessions = np.array([str(repeat) for size in sizes for repeat in range(size)], object)
        return Measurements(np.concatenate(list(arrays.values())), names, sessions), failures
