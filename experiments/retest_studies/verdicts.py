"""The table of published claim, our result and verdict that leads every study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from retest.interfaces import BRIDGEFORD, Task, count
from retest.results import Record

HOLDS, PARTLY, FAILS, UNTESTED = "holds", "partly holds", "does not hold", "not tested"


@dataclass(frozen=True)
class Claim:
    claim: str
    published: str
    ours: str
    verdict: str


def verdict(*checks: object) -> str:
    """Whether all, some or none of a claim's checks are true. With no check, it is not tested."""
    if not checks:
        return UNTESTED
    return HOLDS if all(checks) else PARTLY if any(checks) else FAILS


@dataclass(frozen=True, kw_only=True)
class Study(Task):
    """A task that checks a paper's claims."""

    takes = "none"
    reference = BRIDGEFORD
    subject: ClassVar[str]
    """Ends the sentence '9 claims about ...'."""
    least: ClassVar[Mapping[str, int]] = {}
    """The smallest sizes with which its verdicts can be computed."""

    def __post_init__(self) -> None:
        for name, smallest in self.least.items():
            self.require(getattr(self, name) >= smallest, name, f"of at least {smallest}")

    def record(self, claims: Sequence[Claim], base: Record | None = None, **own: Any) -> Record:
        """The verdicts, then the result that the study builds on, with its `own` fields added."""
        found, base = [claim.verdict for claim in claims], base or Record("", "", {})
        tally = {word: found.count(word) for word in (HOLDS, PARTLY, FAILS, UNTESTED)}
        counts = "; ".join(f"{word}: {number}" for word, number in tally.items() if number)
        return Record(
            self.name,
            f"{count(len(claims), 'claim')} about {self.subject}. {counts.capitalize()}.",
            {word.replace(" ", "_"): tally[word] for word in tally} | dict(base.figures),
            {"verdicts": pd.DataFrame(claims), **base.tables, **own.pop("tables", {})},
            notes=[*own.pop("notes", ()), *base.notes],
            methods=own.pop("methods", base.methods),
            references=[*dict.fromkeys([self.reference, *base.references, *own.pop("cites", ())])],
            **own,
        )


def spelled(numbers: "pd.Series | Mapping[str, float]", style: str = ".2f") -> str:
    """'Cross 0.47, Ball 0.33'."""
    return ", ".join(f"{name} {number:{style}}" for name, number in numbers.items())
