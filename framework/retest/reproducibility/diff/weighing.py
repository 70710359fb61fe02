"""The kinds and sizes of all files of a comparison, with the further reading that they take."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retest.data.changes import TINY, FileChange, Judged
from retest.data.comparing import plain_name
from retest.data.difference import DifferenceMap, Summary
from retest.reproducibility.diff.comparing import Findings, Pair
from retest.reproducibility.diff.grid import Grid
from retest.reproducibility.diff.judging import Control, control_differences, judge, may_be_noise
from retest.reproducibility.diff.session import Session
from retest.reproducibility.diff.sides import Side
from retest.reproducibility.diff.sizes import MOST_SUBJECTS, beside_subjects, file_change
from retest.utils.text import listing

_MOST_MAPS, _MOST_TRIED = 2, 50


@dataclass(frozen=True)
class Weighing:
    session: Session
    a: Side
    b: Side
    grid: Grid
    findings: Findings

    @cached_property
    def _rows(self) -> dict[str, list[int]]:
        """The pairs of each file that has a finding."""
        grid, found = self.grid, self.findings.found
        n_inside, rows = len(grid.row), defaultdict(list)
        touched = grid.row[[pair for pair in found if pair < n_inside]]
        for pair in np.flatnonzero(np.isin(grid.row, touched)).tolist():
            rows[grid.file_of(pair)].append(pair)
        return rows | {name: [pair] for name, pair in self._outside.items() if pair in found}

    @cached_property
    def _outside(self) -> dict[str, int]:
        """The files of no subject, by names that no subject's file has."""
        names, taken = self.grid.names, set(self.grid.files)
        pairs = range(len(self.grid.row), len(names))
        return {f"./{names[p]}" if names[p] in taken else names[p]: p for p in pairs}

    @cached_property
    def judged(self) -> dict[int, Judged]:
        """Each pair that has a finding."""
        judged: dict[int, Judged] = {}
        for file, pairs in self._rows.items():
            cells = judge(list(map(self.findings.found.get, pairs)), self._controls.get(file, ()))
            judged |= {pair: cell for pair, cell in zip(pairs, cells, strict=True) if cell}
        if self.a.saved or self.b.saved:
            for pair, cell in judged.items():
                if cell.kind == "changed" and cell.scale == "sd" and cell.size < TINY:
                    judged[pair] = cell._replace(in_doubt=True)
        return judged

    def notes(self) -> list[str]:
        unknown = [
            file
            for file, controls in self._controls.items()
            if all(difference is None for difference in controls[0])
        ]
        if not unknown:
            return []
        return [f"The control run has no sound copy of {listing(unknown)}, so none is noise."]

    def changes(self, files: Sequence[str]) -> list[FileChange]:
        """The largest first. Equal ones keep the order of `files`."""
        cells = {
            file: {self.grid.subject_of(pair): self.judged.get(pair) for pair in pairs}
            for file, pairs in self._rows.items()
        }
        changes = {
            file: file_change(file, cells.get(file, {})) for file in (*files, *self._outside)
        }
        numeric = [file for file in cells if changes[file].scale == "sd" and len(cells[file]) > 1]
        for file, summaries in self._summaries(numeric).items():
            changes[file] = beside_subjects(changes[file], cells[file], summaries)
        return sorted(changes.values(), key=lambda change: change.rank)

    def maps(self, changes: Sequence[FileChange]) -> list[tuple[FileChange, DifferenceMap]]:
        """Of the first images among the changes, each for the subject that differs most."""
        maps: list[tuple[FileChange, DifferenceMap]] = []
        comparison = self.session.comparison
        if self.a.saved or self.b.saved or comparison.level == "bytes":
            return maps
        for change in [change for change in changes if change.subject][:_MOST_TRIED]:
            if maps and change.kind != maps[0][0].kind:
                break
            pair = next(
                p for p in self._rows[change.file] if self.grid.subject_of(p) == change.subject
            )
            x, y = self.grid.paths[pair]
            if x and y and self.judged[pair].finding.difference and len(maps) < _MOST_MAPS:
                with suppress(OSError, MemoryError):  # a picture is not worth the result
                    drawn = comparison.comparator_for(x).difference_map(
                        self.a.root / x, self.b.root / y
                    )
                    if drawn and any(gaps.any() for gaps in drawn.gaps):
                        maps.append((change, drawn))
        return maps

    def _summaries(self, files: Sequence[str]) -> dict[str, list[Summary]]:
        """Of each file in one condition, for subjects that are spread over the study."""
        place, side = (1, self.b) if self.b.saved else (0, self.a)
        wanted = []
        for file in files:
            paths = [path for pair in self._rows[file] if (path := self.grid.paths[pair][place])]
            paths = [path for path in paths if path not in side.listing.problems]
            wanted += [(file, path) for path in paths[:: -(-len(paths) // MOST_SUBJECTS)]]
        summaries = defaultdict(list)
        described = self.session.describe(side, [path for _, path in wanted])
        for (file, _), fingerprint in zip(wanted, described, strict=True):
            if not fingerprint.problem:
                summaries[file].append(fingerprint.summary)
        return summaries

    @cached_property
    def _controls(self) -> dict[str, list[Control]]:
        """For each file that may be noise, how the control run differs from each condition."""
        control, found = self.session.control, self.findings.found
        if not control:
            return {}
        rows = {
            f: ps for f, ps in self._rows.items() if any(may_be_noise(found.get(p)) for p in ps)
        }
        wanted = [pair for pairs in rows.values() for pair in pairs]
        in_control = self._paths_in(control, wanted)
        controls: dict[str, list[Control]] = defaultdict(list)
        estimate = bool(self.a.saved or self.b.saved)
        for side in self.session.conditions:
            paths: Mapping[int, Pair] = {
                pair: (own, other)
                for pair, own, other in zip(
                    wanted, self._paths_in(side, wanted), in_control, strict=True
                )
                if own and other
            }
            findings = self.session.compare(side, control, list(paths.values()), estimate).found
            differences = control_differences([findings.get(i) for i in range(len(paths))])
            by_pair = dict(zip(paths, differences, strict=True))
            for file, pairs in rows.items():
                controls[file].append([by_pair.get(pair) for pair in pairs])
        return controls

    def _paths_in(self, side: Side, pairs: Sequence[int]) -> list[str | None]:
        """Where any side has the files of these pairs, gzipped or not."""
        plain = {
            (subject, plain_name(name)): path
            for subject, own in side.subjects.items()
            for name, path in own.items()
        }
        places = [(self.grid.subject_of(pair), self.grid.names[pair]) for pair in pairs]
        return [
            side.subjects.get(subject, {}).get(name) or plain.get((subject, plain_name(name)))
            for subject, name in places
        ]
