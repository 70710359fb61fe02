"""Comparing pairs of files, on all cores."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from retest.data.comparing import CHUNK, compare_bytes, plain_name
from retest.data.difference import Finding
from retest.errors import InputError, PluginError
from retest.interfaces import CellState, Comparator, Criteria, Difference
from retest.registry import component, registry, resolve
from retest.reproducibility.diff.rules import GivenRules, Rule, load_rules
from retest.utils.processes import BATCHES_EACH, on_workers
from retest.utils.progress import progress
from retest.utils.text import listing

Measure = Literal["binary", "fraction", "max_abs", "rmse"]
Level = Literal["content", "bytes"]
Pair = tuple[str | None, str | None]
"""A file's path under each condition."""

STATS = np.dtype([("times", float, 2), ("sizes", float, 2), ("linked", float)])


class Findings(NamedTuple):
    """The outcome of a list of pairs. Those not in `found` are equal byte for byte, and sound."""

    found: dict[int, Finding]
    stats: np.ndarray
    """For each pair: both modification `times`, both `sizes`, and 1 if `linked` to one file."""


@dataclass(frozen=True)
class Comparison:
    """How files are compared."""

    level: Level = "content"
    measure: Measure = "binary"
    atol: float = 0.0
    rtol: float = 0.0
    comparators: Sequence[str | Comparator] = ()
    """Tried before the installed ones."""
    exclude: Sequence[str] = ()
    rules: GivenRules | None = None
    """A YAML file, or a mapping such as `{"*.json": {"ignore_keys": ["date"]}}`."""

    def __post_init__(self) -> None:
        for name, allowed in (("level", get_args(Level)), ("measure", get_args(Measure))):
            if getattr(self, name) not in allowed:
                raise InputError(
                    f"{name} is one of {listing(allowed)}, not {getattr(self, name)!r}."
                )
        by_content = self.loaded_rules or not self.criteria.exact or self.comparators
        if by_content and self.level == "bytes":
            raise InputError(
                "level=bytes takes no tolerance, no rules and no comparator. Use level=content."
            )

    @cached_property
    def criteria(self) -> Criteria:
        sizes = self.level == "content" or self.measure != "binary"
        return Criteria(self.atol, self.rtol, sizes=sizes)

    @cached_property
    def loaded_rules(self) -> list[Rule]:
        return [] if self.rules is None else load_rules(self.rules)

    @property
    def has_tolerance(self) -> bool:
        in_rules = (rule.applied(Criteria()) for rule in self.loaded_rules)
        return not all(criteria.exact for criteria in (self.criteria, *in_rules))

    def criteria_for(self, path: str, roots: Sequence[str]) -> Criteria:
        """With the rules for a file, whose path starts with one of the trees' folders."""
        criteria = replace(self.criteria, roots=tuple(roots))
        name = min((path.removeprefix(f"{root}/") for root in roots), key=len, default=path)
        for rule in self.loaded_rules:
            if rule.takes(name):
                criteria = rule.applied(criteria)
        return criteria

    @cached_property
    def _chosen(self) -> list[Comparator]:
        return [resolve("comparator", given) for given in self.comparators]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """As plain, named values that can be stored."""
        settings: dict[str, Any] = {
            "level": self.level,
            "measure": self.measure,
            "atol": self.atol,
            "rtol": self.rtol,
            "comparators": [{"name": c.name, "parameters": c.parameters} for c in self._chosen],
            "exclude": list(self.exclude),
        }
        if self.loaded_rules:
            settings["rules"] = [[rule.pattern, rule.settings] for rule in self.loaded_rules]
        return json.loads(json.dumps(settings, default=repr))

    @cached_property
    def by_suffix(self) -> list[tuple[str, Comparator]]:
        """In order of precedence: those asked for, longer suffixes, other packages' plugins."""
        entries = sorted(registry().entries("comparator"), key=lambda e: e.package == "retest")
        installed = [component("comparator", entry.component.name) for entry in entries]
        return [*_longest_suffix_first(self._chosen), *_longest_suffix_first(installed)]

    @cached_property
    def _by_extension(self) -> dict[str, list[tuple[str, Comparator]]]:
        """The claims that a name with each last extension may meet. Under '' are the others."""
        claims = [(_extension(suffix), (suffix, one)) for suffix, one in self.by_suffix]
        extensions = {extension for extension, _ in claims} | {""}
        return {key: [claim for own, claim in claims if own in (key, "")] for key in extensions}

    @cached_property
    def _checked(self) -> tuple[str, ...]:
        """The last three characters of any name whose file can be damaged, gzipped or not."""
        return ("z", *{suffix[-3:] for suffix, one in self.by_suffix if one.structured})

    def comparator_for(self, name: str) -> Comparator:
        name = plain_name(name.lower())
        claims = self._by_extension.get(_extension(name), self._by_extension[""])
        return next(comparator for suffix, comparator in claims if name.endswith(suffix))

    def value(self, difference: Difference) -> float:
        """The cell of the matrix: 0 if and only if there is no difference."""
        if not difference or self.measure == "binary":
            return float(bool(difference))
        n_values = max(difference.n_values, difference.n_different)
        size = {
            "fraction": difference.n_different / n_values,
            "max_abs": difference.max_abs,
            "rmse": difference.norm / math.sqrt(n_values),
        }[self.measure]
        return size if size > 0 else math.inf

    def ignored(self, files: Iterable[str]) -> list[str]:
        """What does not count as a difference in these files."""
        if self.level == "bytes":
            return []
        ignores = {self.comparator_for(file).ignores for file in files} - {""}
        return ["gzip compression, with its time, name and level", *sorted(ignores)]

    def compare_all(self, pairs: Sequence[Pair], roots: Sequence[str] = ()) -> Findings:
        """Compare in this process. Within a file, the path of any of the `roots` is provenance."""
        found, stats = {}, []
        for index, (a, b) in enumerate(pairs):
            stat: tuple[float, ...] = (math.nan, math.nan, 0, 0, 0)
            try:
                if a and b:
                    equal, stat = _equal_bytes(a, b)
                    if finding := self._compare(a, b, equal, roots):
                        found[index] = finding
                elif a:
                    found[index], one = Finding(CellState.ONLY_IN_A), Path(a).stat()
                    stat = (one.st_mtime, math.nan, one.st_size, 0, 0)
                elif b:
                    found[index], other = Finding(CellState.ONLY_IN_B), Path(b).stat()
                    stat = (math.nan, other.st_mtime, 0, other.st_size, 0)
            except OSError as error:
                found[index] = Finding.unreadable(f"{error.filename or a}: {error.strerror}")
            stats.append(stat)
        return Findings(found, np.array(stats, float).ravel().view(STATS))

    def _compare(self, a: str, b: str, equal: bool, roots: Sequence[str]) -> Finding | None:
        if self.level == "bytes":
            if equal:
                return None
            with Path(a).open("rb") as x, Path(b).open("rb") as y:
                return Finding(CellState.COMPUTED, compare_bytes(x, y, self.criteria), "bytes")
        if equal and not (a[-3:].lower().endswith(self._checked) or b[-1] in "zZ"):
            return None
        a_gzipped, b_gzipped = plain_name(a) != a, plain_name(b) != b
        comparator = self.comparator_for(a)
        if equal and not (a_gzipped or b_gzipped or comparator.structured):
            return None
        try:
            if equal and a_gzipped == b_gzipped and comparator.stands_alone(Path(a)):
                comparator.check(Path(a))
                return None
            difference = comparator.compare(Path(a), Path(b), self.criteria_for(a, roots))
        except Exception as error:
            damaged = [a, b] if equal else [path for path in (a, b) if _fails(comparator, path)]
            cause = f"{' and '.join(damaged or (a, b))}: {str(error) or type(error).__name__}"
            return Finding.unreadable(cause, comparator.name)
        if not isinstance(difference, Difference):
            raise PluginError(f"The comparator '{comparator.name}' must return a Difference.")
        return Finding(CellState.COMPUTED, difference, comparator.name)


def _extension(name: str) -> str:
    return name.rpartition(".")[2] if "." in name else ""


def _longest_suffix_first(comparators: Sequence[Comparator]) -> list[tuple[str, Comparator]]:
    claims = [(suffix.lower(), one) for one in comparators for suffix in one.suffixes]
    return sorted(claims, key=lambda claim: -len(claim[0]))


def _fails(comparator: Comparator, path: str) -> bool:
    try:
        comparator.check(Path(path))
    except Exception:
        return True
    return False


def _equal_bytes(a: str, b: str) -> tuple[bool, tuple[float, ...]]:
    # Bare descriptors: with many small files, file objects would double the time.
    # Without O_BINARY, Windows drops carriage returns and stops at the first 0x1A.
    flags = os.O_RDONLY | getattr(os, "O_BINARY", 0)
    x = os.open(a, flags)
    try:
        y = os.open(b, flags)
        try:
            one, other = os.fstat(x), os.fstat(y)
            # Some Windows drives give every file the inode 0.
            linked = 0 != one.st_ino == other.st_ino and one.st_dev == other.st_dev
            left = one.st_size
            stat = (one.st_mtime, other.st_mtime, left, other.st_size, linked)
            equal = left == other.st_size
            while equal:
                chunk = os.read(x, CHUNK)
                equal = chunk == os.read(y, CHUNK)
                left -= len(chunk)
                if not (chunk and left):
                    break
            return equal, stat
        finally:
            os.close(y)
    finally:
        os.close(x)


def compare_in_parallel(
    comparison: Comparison, pairs: Sequence[Pair], roots: Sequence[str], workers: int
) -> Findings:
    """As `compare_all`. Pairs are dealt out in turn, so that large files spread over workers."""
    n_batches = min(len(pairs), BATCHES_EACH * workers)
    batches = [pairs[start::n_batches] for start in range(n_batches)]
    findings = Findings({}, np.empty(len(pairs), STATS))
    comparison.by_suffix  # noqa: B018  (found once, before the workers start)
    parts = on_workers(partial(comparison.compare_all, roots=roots), batches, workers, fork=True)
    for start, part in enumerate(progress(parts, "Comparing", n_batches)):
        findings.found.update({start + i * n_batches: one for i, one in part.found.items()})
        findings.stats[start::n_batches] = part.stats
    return findings
