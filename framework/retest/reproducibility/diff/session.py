"""The sides of one comparison, opened and arranged, and the reading of their files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from retest.data.difference import Finding
from retest.data.file_matrix import CellState
from retest.data.manifest import Fingerprint
from retest.errors import InputError
from retest.reproducibility.diff.arranging import arrange
from retest.reproducibility.diff.comparing import (
    STATS,
    Comparison,
    Findings,
    Pair,
    compare_in_parallel,
)
from retest.reproducibility.diff.fingerprints import compare_fingerprints, fingerprints
from retest.reproducibility.diff.naming import SUBJECT
from retest.reproducibility.diff.rules import TOLERANCES
from retest.reproducibility.diff.sides import Location, Saved, Side, open_side, read_snapshot
from retest.reproducibility.diff.unused import unused_settings
from retest.utils.cores import available_cores
from retest.utils.text import listing

NO_TOLERANCE = (
    "A snapshot holds no values to apply atol or rtol to, given alone or in rules. Leave them out. "
    "`retest diff` takes fail_above= to let small differences pass."
)


@dataclass(frozen=True)
class Session:
    comparison: Comparison
    conditions: Sequence[Side]
    control: Side | None = None
    workers: int = 1
    notes: Sequence[str] = ()

    @classmethod
    def open(
        cls,
        conditions: Sequence[Location],
        control: Location | None,
        comparison: Comparison,
        layout: str | None,
        workers: int | None,
    ) -> "Session":
        locations = [*conditions, *([] if control is None else [control])]
        snapshots, notes = [read_snapshot(location) for location in locations], []
        for location, saved in zip(locations, snapshots, strict=True):
            if saved:
                comparison = _as_saved(comparison, saved)
                if saved.version not in ("", version("retest")):
                    notes.append(
                        f"{location} was taken with retest {saved.version}, whose digests may "
                        "differ from this one's. If files seem changed, take it again."
                    )
        for location, saved in zip(locations, snapshots, strict=True):
            if saved:
                _check_settings(comparison, saved, location)
        exclude = [pattern for pattern in comparison.exclude if SUBJECT not in pattern]
        sides = [open_side(at, exclude, s) for at, s in zip(locations, snapshots, strict=True)]
        notes += arrange(sides, layout, comparison.exclude)
        notes += check_rules(comparison, sides, whole=True)
        control_side = None if control is None else sides.pop()
        return cls(comparison, sides, control_side, checked_workers(workers), notes)

    def compare(self, a: Side, b: Side, pairs: Sequence[Pair], estimate: bool = False) -> Findings:
        """Pairs of paths within two sides. With a snapshot, or `estimate`, by their summaries."""
        refused = {}
        for place, side in enumerate((a, b)):
            for index, pair in enumerate(pairs) if side.listing.problems else ():
                path = pair[place] or pair[1 - place] or ""
                if cause := side.listing.problem(path):
                    refused[index] = Finding.unreadable(f"{side.root}/{path}: {cause}")
        if refused:
            pairs = [(None, None) if i in refused else pair for i, pair in enumerate(pairs)]
        if estimate or a.saved or b.saved:
            findings = self._compare_summaries(a, b, pairs)
        else:
            left, right = f"{a.root}/", f"{b.root}/"
            paths = [(x and left + x, y and right + y) for x, y in pairs]
            sides = filter(None, (*self.conditions, self.control))
            roots = [str(side.root) for side in sides if not side.saved]
            findings = compare_in_parallel(self.comparison, paths, roots, self.workers)
        findings.found.update(refused)
        return findings

    def describe(
        self, side: Side, paths: Sequence[str], twins: Sequence[Fingerprint | None] = ()
    ) -> list[Fingerprint]:
        """A file whose bytes equal its twin's gets no summary."""
        if side.saved:
            return [side.saved.files[path] for path in paths]
        known = [twin.sha256 if twin else "" for twin in twins] or [""] * len(paths)
        wanted = list(zip(paths, known, strict=True))
        return fingerprints(self.comparison, side.root, wanted, self.workers)

    def _compare_summaries(self, a: Side, b: Side, pairs: Sequence[Pair]) -> Findings:
        described: list[dict[int, Fingerprint]] = [{}, {}]
        for place in (1, 0) if b.saved else (0, 1):  # a snapshot first: it may spare reading
            paths = {i: path for i, pair in enumerate(pairs) if (path := pair[place])}
            twins = [described[1 - place].get(i) for i in paths]
            files = self.describe((a, b)[place], list(paths.values()), twins)
            described[place] = dict(zip(paths, files, strict=True))
        findings = Findings({}, np.zeros(len(pairs), STATS))
        for i in range(len(pairs)):
            x, y = (own.get(i) for own in described)
            one, other = x or Fingerprint(), y or Fingerprint()
            findings.stats[i] = (one.written, other.written), (one.n_bytes, other.n_bytes), 0
            if x and y:
                if finding := compare_fingerprints(x, y, self.comparison.level == "content"):
                    findings.found[i] = finding
            elif x or y:
                findings.found[i] = Finding(CellState.ONLY_IN_A if x else CellState.ONLY_IN_B)
        return findings


def checked_workers(workers: int | None) -> int:
    if workers is not None and workers < 1:
        raise InputError(f"workers must be 1 or more, not {workers}.")
    return workers or available_cores()


def check_rules(comparison: Comparison, sides: Sequence[Side], whole: bool = False) -> list[str]:
    """Refuse a rule that none of its files can follow. Returns notes.

    Unless the sides are `whole` runs, what a rule names may be in a file that they lack.
    """
    notes = []
    for rule in comparison.loaded_rules:
        taken = {path for side in sides for path in side.listing.files if rule.takes(path)}
        if not taken:
            notes.append(f"The rule for '{rule.pattern}' fits no file.")
        elif rule.settings.keys() - set(TOLERANCES):
            deaf = sorted(p for p in taken if not comparison.comparator_for(p).follows_rules)
            if len(deaf) == len(taken):
                raise InputError(
                    f"The rule for '{rule.pattern}' cannot be followed: the comparator "
                    f"'{comparison.comparator_for(deaf[0]).name}' takes only tolerances. "
                    "Remove the rule, or leave the files out with exclude=."
                )
            if deaf:
                notes.append(f"The rule for '{rule.pattern}' cannot apply to {listing(deaf, 3)}.")
            for sentence, is_sure in unused_settings(rule, comparison, sides):
                if is_sure and whole:
                    raise InputError(f"{sentence} Correct it, or remove it from the rule.")
                notes.append(sentence)
    return notes


def _as_saved(comparison: Comparison, saved: Saved) -> Comparison:
    """With what the snapshot left out and, unless others are given, its rules."""
    exclude = list(dict.fromkeys([*comparison.exclude, *saved.settings["exclude"]]))
    rules = comparison.rules
    if rules is None and comparison.level == "content":
        rules = dict(saved.settings.get("rules", ())) or None
    return replace(comparison, exclude=exclude, rules=rules)


def _check_settings(comparison: Comparison, saved: Saved, location: Location) -> None:
    if comparison.has_tolerance:
        raise InputError(NO_TOLERANCE)
    if comparison.measure != "binary":
        raise InputError(
            f"A snapshot cannot give measure={comparison.measure}. Leave it out: files.csv has "
            "the sizes that it can give."
        )
    for name in ("level", "rules", "comparators") if comparison.level == "content" else ():
        if comparison.settings.get(name) != saved.settings.get(name):
            raise InputError(
                f"{location} was taken with other settings for {name}: "
                f"{saved.settings.get(name) or 'none'}. Give the same, or take it again."
            )
