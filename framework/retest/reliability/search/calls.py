"""The calls of a Python function in a search, and the folder that keeps their results."""

import inspect
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from retest.data.features import dense
from retest.data.measurements import Measurements
from retest.errors import InputError
from retest.io.from_python import as_values
from retest.reliability.inputs import Seed
from retest.reliability.search.racing import FEWEST_ITEMS
from retest.reliability.search.space import Outputs, Runner
from retest.utils.atomic import atomically
from retest.utils.progress import progress
from retest.utils.text import listing

Launch = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
_FORMAT = 1
_FAILED = ".failed"
_SETTINGS = (str, Path, int, float, type(None))  # Other values may be a cache, or a log.


def open_store(folder: Path, measure: Callable[..., Any], rng: Seed) -> Seed:
    """Refuse a folder whose results another function made. Returns the seed to use."""
    is_object = not (inspect.isroutine(measure) or isinstance(measure, partial))
    code = _fingerprint(type(measure).__call__ if is_object else measure)
    path = folder / "search.json"
    if path.exists() and any(folder.glob("*.npz")):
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
    """Equal in another process. A function counts by its own code and settings alone."""
    import joblib

    if isinstance(value, partial):
        keywords = {name: _fingerprint(given) for name, given in value.keywords.items()}
        return joblib.hash([*map(_fingerprint, (value.func, *value.args)), keywords])
    if code := getattr(value, "__code__", None):
        defaults = [each.default for each in inspect.signature(value).parameters.values()]
        settings = [given for given in defaults if isinstance(given, _SETTINGS)]
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        settings += [given for given in enclosed if isinstance(given, str | Path)]
        return joblib.hash([_fingerprint(code), repr(settings)])
    if inspect.iscode(value):
        return joblib.hash([value.co_code, value.co_names, *map(_fingerprint, value.co_consts)])
    return joblib.hash(sorted(value, key=repr) if isinstance(value, frozenset) else value)


@dataclass(frozen=True)
class _Table:
    """Repeats × features."""

    values: np.ndarray
    columns: list[str]
    """Their names, if they came in a DataFrame."""

    @classmethod
    def of(cls, returned: Any) -> "_Table":
        if returned is None:
            raise ValueError("measure returned None")
        values = np.array(dense(as_values(returned), "a search"))
        if values.dtype.kind != "f":
            raise ValueError("measure returned text, not numbers")
        is_named = isinstance(returned, pd.DataFrame) and returned.columns.is_unique
        return cls(values, list(map(str, returned.columns)) if is_named else [])

    @property
    def layout(self) -> tuple[int, frozenset[str]]:
        return self.values.shape[1], frozenset(self.columns)

    def in_order(self, columns: list[str]) -> np.ndarray:
        if columns == self.columns:
            return self.values
        return self.values[:, pd.Index(self.columns).get_indexer(columns)]


@dataclass(frozen=True)
class _Call:
    """One run. This is what a worker gets."""

    measure: Callable[..., Any]
    item: Any
    options: Mapping[str, Any]
    path: Path | None

    def run(self) -> _Table | str | None:
        """The measurements, or the cause of a failure. None if they are in its file."""
        found: _Table | str
        try:
            found = _Table.of(self.measure(self.item, **self.options))
        except Exception as error:
            found = f"{type(error).__name__}: {error}".rstrip(". ")
        if not self.path:
            return found
        if isinstance(found, str):
            with atomically(self.path.with_suffix(_FAILED)) as unfinished:
                unfinished.write_text(found, "utf-8", errors="replace")
        else:
            with atomically(self.path) as unfinished, unfinished.open("wb") as file:
                np.savez(file, values=found.values, columns=np.array(found.columns, str))
        return None


class FunctionRunner(Runner):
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
        self._results: dict[int, dict[str, _Table | str | Path]] = defaultdict(dict)

    def run(self, variants: Sequence[int], items: Sequence[str]) -> None:
        keys = {variant: self._key(variant) for variant in variants}
        calls = {}
        for item in items:  # an item's calls follow each other, so a cache of its data is of use
            for variant in variants:
                path = self._folder and self._folder / f"{_fingerprint((keys[variant], item))}.npz"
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
        results = {item: _loaded(self._results[variant][item]) for item in items}
        failures = {item: own for item, own in results.items() if isinstance(own, str)}
        tables = {item: own for item, own in results.items() if not isinstance(own, str)}
        if not tables:
            return None, failures
        usual = mode(table.layout for table in tables.values())
        for item in [item for item, table in tables.items() if table.layout != usual]:
            width = tables.pop(item).values.shape[1]
            failures[item] = (
                f"it gave {width:,} features, not {usual[0]:,}"
                if width != usual[0]
                else "it gave other columns than for other items"
            )
        return _joined(tables), failures


def _loaded(kept: _Table | str | Path) -> _Table | str:
    if not isinstance(kept, Path):
        return kept
    if not kept.exists():
        return kept.with_suffix(_FAILED).read_text("utf-8")
    with np.load(kept) as saved:
        return _Table(saved["values"], saved["columns"].tolist())


def _joined(tables: Mapping[str, _Table]) -> Measurements:
    columns, sizes = tables[min(tables)].columns, [len(own.values) for own in tables.values()]
    values = np.concatenate([own.in_order(columns) for own in tables.values()])
    items = np.repeat(np.array(list(tables), object), sizes)
    sessions = np.array([str(repeat) for size in sizes for repeat in range(size)], object)
    if columns and len(tables) >= FEWEST_ITEMS:
        # A column that is the item's own number would tell the items apart all by itself.
        is_label = (values == pd.to_numeric(items, errors="coerce")[:, None]).all(axis=0)
        if 0 < is_label.sum() < len(columns):
            names = listing(np.array(columns)[is_label].tolist())
            note = f"Left out the columns that equal the item: {names}."
            return Measurements(values[:, ~is_label], items, sessions).noted(note)
    return Measurements(values, items, sessions)
