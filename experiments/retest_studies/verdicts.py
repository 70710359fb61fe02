"""The table of published claim, our result and verdict that leads every study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from retest.errors import InputError
from retest.results.record import Record
from retest.utils.text import count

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


def study_record(name: str, subject: str, claims: Sequence[Claim], **fields: Any) -> Record:
    """A study's Record. `subject` ends '9 claims about ...'; `fields` are Record's own."""
    found = [claim.verdict for claim in claims]
    tally = {word: found.count(word) for word in (HOLDS, PARTLY, FAILS, UNTESTED)}
    counts = "; ".join(f"{word}: {number}" for word, number in tally.items() if number)
    return Record(
        task=f"study.{name}",
        summary=f"{count(len(claims), 'claim')} about {subject}. {counts.capitalize()}.",
        figures={word.replace(" ", "_"): tally[word] for word in tally} | fields.pop("figures", {}),
        tables={"verdicts": pd.DataFrame(claims)} | fields.pop("tables", {}),
        **fields,
    )


def spelled(numbers: "pd.Series | Mapping[str, float]", style: str = ".2f") -> str:
    """'Cross 0.47, Ball 0.33'."""
    return ", ".join(f"{name} {number:{style}}" for name, number in numbers.items())


def require_at_least(task: object, **least: int) -> None:
    """Refuse a study whose size options are too small to compute its verdicts."""
    for name, smallest in least.items():
        if getattr(task, name) < smallest:
            raise InputError(f"{name}= must be at least {smallest}, not {getattr(task, name)}.")
