"""When is a file final? What the runs that were watched to their end say.

That a file exists, is closed and has not changed for a while proves nothing: a later step may
write it again. So each file gets a witness: the first file to appear after its last change, in
whichever finished run that came latest. In a run that is stopped early, a file is final once
its witness or a later file has appeared. A file that changes until the end has no witness.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import numpy as np

from retest.data.comparing import plain_name
from retest.reproducibility.diff.naming import SUBJECT, row_labels, templates
from retest.reproducibility.diff.ordering import merge_orders
from retest.reproducibility.execute.state import SIDES, FileHistory, Observation, Run

Timeline = Mapping[str, FileHistory]

# A scan is not an instant, so the order of two events is sure only with a whole scan between.
_SCANS_APART = 2


@dataclass(frozen=True)
class Witnesses:
    """What is known of one condition, by template."""

    place: dict[str, int]
    """The order in which files appear."""
    needs: dict[str, float]
    """The place that a run must reach for a file to be final."""
    scratch: set[str]
    """Files that the pipeline always deletes."""

    @classmethod
    def of(cls, timelines: Sequence[Timeline]) -> "Witnesses":
        kept = {name for timeline in timelines for name, entry in timeline.items() if entry.stamp}
        appearances = [[n for n in _by_scan(own, "first") if n in kept] for own in timelines]
        place = {name: i for i, name in enumerate(merge_orders(appearances))}
        needs: dict[str, float] = dict.fromkeys(kept, 0)
        unwitnessed = set(kept)
        for timeline, names in zip(timelines, appearances, strict=True):
            firsts = [timeline[name].first for name in names]
            # reached[k] is the furthest place once k files have appeared.
            reached = [-1, *accumulate((place[name] for name in names), max)]
            places = sorted(place[name] for name in names)
            for name in names:
                entry = timeline[name]
                before = reached[bisect_left(firsts, entry.last + _SCANS_APART)]
                if entry.cut_off:
                    need = math.inf
                elif before < places[-1]:
                    need = places[bisect_right(places, before)]
                    unwitnessed.discard(name)
                else:  # A short run's last file is no late rewrite: longer runs speak for it.
                    rewritten = reached[bisect_left(firsts, entry.last)] > place[name]
                    need = math.inf if rewritten else before + 1
                needs[name] = max(needs[name], need)
        needs |= dict.fromkeys(unwitnessed, math.inf)
        return cls(place, needs, {name for own in timelines for name in own} - kept)

    def judge(self, timeline: Timeline) -> tuple[set[str], list[str]]:
        """The files that are final or surely skipped, and those that changed after a witness."""
        witnessed = np.full(len(self.place) + 1, np.inf)  # the last place is never reached
        for name in self.place.keys() & timeline.keys():
            witnessed[self.place[name]] = timeline[name].first
        # For each place, the scan in which the run first got that far.
        scans = np.minimum.accumulate(witnessed[::-1])[::-1].tolist()
        decided, late = set(), []
        for name, need in self.needs.items():
            scan, entry = scans[int(min(need, len(self.place)))], timeline.get(name)
            if entry and entry.last > scan:
                late.append(name)
            elif scan < math.inf and not (entry and entry.cut_off):
                decided.add(name)
        return decided, sorted(late)


def _by_scan(timeline: Timeline, scan: Literal["first", "last"]) -> list[str]:
    """The files in the order of that scan. Within one scan, the older file comes first."""
    return sorted(timeline, key=lambda n: (getattr(timeline[n], scan), timeline[n].mtime, n))


def by_template(entries: Timeline, templates: Mapping[str, str]) -> Timeline:
    return {templates[name]: entry for name, entry in entries.items() if name in templates}


@dataclass(frozen=True)
class Evidence:
    """What is known of both conditions."""

    files: list[str]
    """The rows of the matrix, in the order in which they become final."""
    labels: dict[str, str]
    """The row of each template."""
    sides: Sequence[Witnesses]
    costs: list[float]
    """The mean seconds, over both conditions together, that observing each further file takes."""
    pilots: set[str]
    """The subjects that ran to their end under both conditions."""

    @classmethod
    def of(cls, finished: Sequence[Run]) -> "Evidence":
        names: dict[str, set[str]] = defaultdict(set)
        for run in finished:
            names[run.subject].update(run.entries)
        named = templates(names)
        timelines = [by_template(run.entries, named[run.subject]) for run in finished]
        kept = [[t for t in _by_scan(own, "last") if own[t].stamp] for own in timelines]
        labels = row_labels(kept)
        files = merge_orders([[labels[template] for template in own] for own in kept])
        sides, costs = [], np.zeros(len(files))
        for side in SIDES:
            runs = {i: run for i, run in enumerate(finished) if run.side == side}
            sides.append(Witnesses.of([timelines[i] for i in runs]))
            if fresh := [i for i, run in runs.items() if not run.carried_on]:
                costs += np.mean([_costs(runs[i], timelines[i], labels, files) for i in fresh], 0)
        a, b = ({run.subject for run in finished if run.side == side} for side in SIDES)
        return cls(files, labels, sides, costs.tolist(), a & b)

    def length(self, last_file: str | None) -> int | None:
        """The number of files up to this one, if it is known."""
        if last_file in self.files:
            return self.files.index(last_file) + 1
        plain = [plain_name(file) for file in self.files]
        wanted = plain_name(last_file or "")
        return plain.index(wanted) + 1 if wanted in plain else None

    def planned(self, last_file: str | None) -> set[str] | None:
        """The rows up to this one. None means the whole run."""
        length = self.length(last_file)
        return set(self.files[:length]) if length and length < len(self.files) else None

    def templates(self, subject: str) -> dict[str, str]:
        """The template of each file name that this subject may have."""
        known = set(self.labels).union(*(side.scratch for side in self.sides))
        most_masked_first = sorted(known, key=lambda template: (-template.count(SUBJECT), template))
        return {template.replace(SUBJECT, subject): template for template in most_masked_first}

    def strangers(self, run: Run) -> set[str]:
        """The files of a stopped run that no finished run wrote: signs of another branch."""
        if run.finished:
            return set()
        named, side = self.templates(run.subject), self.sides[run.side]
        known = side.needs.keys() | side.scratch
        reached = max((e.first for n, e in run.entries.items() if named.get(n) in known), default=0)
        early = (name for name, e in run.entries.items() if e.stamp and e.first < reached)
        return {name for name in early if named.get(name) not in known}

    def decided(self, run: Run) -> set[str]:
        """The templates that are final, or surely skipped, in a stopped run."""
        timeline = by_template(run.entries, self.templates(run.subject))
        decided, _ = self.sides[run.side].judge(timeline)
        return decided

    def undecided(self, run: Run) -> set[str]:
        """The rows that this run cannot speak for."""
        if run.finished:
            return set()
        if self.strangers(run):
            return set(self.files)
        return {self.labels[t] for t in self.sides[run.side].needs.keys() - self.decided(run)}

    def observed(self, seen: Observation) -> set[str]:
        """The rows that a comparison speaks for. What lies past its plan depends on timing."""
        planned = None if all(run.finished for run in seen.runs) else self.planned(seen.last_file)
        return set(planned or self.files).difference(*map(self.undecided, seen.runs))

    def covers(self, run: Run, last_file: str | None) -> bool:
        planned = self.planned(last_file)
        return run.finished or (planned is not None and planned.isdisjoint(self.undecided(run)))


def _costs(run: Run, timeline: Timeline, labels: dict[str, str], files: list[str]) -> np.ndarray:
    """The seconds from each file's witness to that of the next."""
    kept = {template: entry for template, entry in timeline.items() if entry.stamp}
    firsts, seconds = zip(*sorted((e.first, e.seconds) for e in kept.values()), strict=True)
    times = np.minimum([*seconds, run.seconds], run.seconds)
    witnessed = {
        labels[template]: times[bisect_left(firsts, entry.last + _SCANS_APART)]
        for template, entry in kept.items()
    }
    return np.diff(np.maximum.accumulate([witnessed.get(file, 0.0) for file in files]), prepend=0)
