"""The result of `diff` for three or more conditions."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd

from retest.data.changes import FileChange, is_log
from retest.results.changes import files_table, size_phrase
from retest.results.gate import write_junit
from retest.results.record import Record
from retest.results.result import Result
from retest.results.tree_diff import TreeDiff
from retest.utils.text import count, listing

Positions = tuple[int, int]


def pair_folder(pair: Positions) -> str:
    return f"pairs/{pair[0] + 1}-{pair[1] + 1}"


@dataclass(frozen=True, eq=False)
class ConditionsDiff(Result):
    conditions: Sequence[str]
    pairs: Mapping[Positions, TreeDiff]
    """For each two positions among the conditions, the lower first."""

    @cached_property
    def records(self) -> dict[Positions, Record]:
        return {pair: found.to_record() for pair, found in self.pairs.items()}

    def groups(self, file: str | None = None) -> list[list[str]]:
        """The conditions that agree in a file, or in all but logs: between no two is it changed."""
        if file is not None:
            return self._grouped(lambda pair: file not in self._changed[pair])
        return self._grouped(lambda pair: all(map(is_log, self._changed[pair])))

    def files(self) -> pd.DataFrame:
        """The layout of `files.csv`. Each file has the figures of the pair that differs most."""
        table = files_table([change for change, _ in self._largest])
        groups = ([map(self._short, group) for group in self.groups(f)] for f in table["file"])
        agreeing = [" | ".join(map(", ".join, own)) for own in groups]
        largest = [self._name(pair) if change.subject else "" for change, pair in self._largest]
        table.insert(table.columns.get_loc("scale"), "groups", agreeing)
        table.insert(table.columns.get_loc("glimpse"), "pair", largest)
        return table

    def to_record(self) -> Record:
        groups, records = self.groups(), list(self.records.values())
        number = {name: i for i, group in enumerate(groups, 1) for name in group}
        conditions = pd.DataFrame(
            [(self._short(name), number[name]) for name in self.conditions],
            columns=["condition", "group"],
        )
        totals = {
            name: sum(record.figures[name] for record in records)
            for name in ("n_compared", "n_different", "n_only_in_a", "n_only_in_b", "n_unreadable")
        }
        share = totals["n_different"] / totals["n_compared"] if totals["n_compared"] else None
        figures = {
            "share_different": share,
            **totals,
            "n_conditions": len(self.conditions),
            "n_condition_groups": len(groups),
            "conditions": list(self.conditions),
            "measure": records[0].figures["measure"],
        }
        shared = [n for n in records[0].notes if all(n in record.notes for record in records)]
        suites = [(self._name(pair), found.checks()) for pair, found in self.pairs.items()]
        return Record(
            "diff",
            self._summary(groups, totals["n_unreadable"]),
            figures,
            {"files": self.files(), "pairs": self._pair_table(), "conditions": conditions},
            notes=[*(f"{self._name(p)}: {r.summary}" for p, r in self.records.items()), *shared],
            methods=(
                f"Each pair of {len(self.conditions)} conditions was compared as follows. "
                f"{records[0].methods} Conditions were grouped so that no file but a log changed "
                "between any two of a group."
            ),
            references=records[0].references,
            exit_status=max(record.exit_status for record in records),
            files={"junit.xml": partial(write_junit, suites)},
        )

    @cached_property
    def _changed(self) -> dict[Positions, set[str]]:
        return {
            pair: {change.file for change in found.changes if change.kind == "changed"}
            for pair, found in self.pairs.items()
        }

    @cached_property
    def _largest(self) -> list[tuple[FileChange, Positions]]:
        every = [(change, pair) for pair, found in self.pairs.items() for change in found.changes]
        largest: dict[str, tuple[FileChange, Positions]] = {}
        for change, pair in sorted(every, key=lambda both: both[0].rank):
            largest.setdefault(change.file, (change, pair))
        return list(largest.values())

    def _grouped(self, agree: Callable[[Positions], bool]) -> list[list[str]]:
        """Agreement within rounding is not transitive, so each joins a group that it all fits."""
        groups: list[list[int]] = []
        for new in range(len(self.conditions)):
            fitting = next((g for g in groups if all(agree((old, new)) for old in g)), None)
            if fitting:
                fitting.append(new)
            else:
                groups.append([new])
        return [[self.conditions[i] for i in group] for group in groups]

    def _name(self, pair: Positions) -> str:
        return " vs ".join(map(self._short, self.pairs[pair].conditions))

    def _short(self, condition: str) -> str:
        """Without the folders that all conditions start with."""
        above = condition
        while above and not all(other.startswith(f"{above}/") for other in self.conditions):
            above = above.rpartition("/")[0]
        return condition.removeprefix(f"{above}/") if above else condition

    def _pair_table(self) -> pd.DataFrame:
        rows = []
        for pair, found in self.pairs.items():
            top, figures = found.changes[0], self.records[pair].figures
            firsts = Counter(filter(None, found.first_changes()))
            rows.append(
                {
                    "a": self._short(found.conditions[0]),
                    "b": self._short(found.conditions[1]),
                    "kind": top.kind,
                    **{name: n for name, n in figures.items() if name.startswith("n_files_")},
                    "largest": top.file if top.subject else "",
                    "size": top.size,
                    "first_changed": max(firsts, key=firsts.__getitem__, default=""),
                    "folder": pair_folder(pair),
                }
            )
        return pd.DataFrame(rows)

    def _summary(self, groups: Sequence[Sequence[str]], n_unreadable: int) -> str:
        change, pair = self._largest[0]
        text = ""
        if lacking := {subject: 0 for found in self.pairs.values() for subject in found.lacking}:
            text = f"Incomplete under two conditions or more: {listing(lacking, 3)}. "
        if len(groups) > 1:
            named = ", ".join(f"({listing(map(self._short, group), None)})" for group in groups)
            text += (
                f"The {len(self.conditions)} conditions fall into {len(groups)} groups: {named}."
            )
        else:
            aside = "logs" if change.kind == "changed" else change.kind
            text += f"All {len(self.conditions)} conditions agree"
            text += "." if change.kind == "same" else f", {aside} aside."
        if change.n_differing:
            text += (
                f" The largest difference is in '{change.file}', {self._name(pair)}: "
                f"{size_phrase(change)}."
            )
        if n_unreadable:
            text += f" {count(n_unreadable, 'pair')} of files could not be read."
        return text
