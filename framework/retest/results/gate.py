"""What makes a comparison fail, as an exit status and as a JUnit file for CI."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from retest.data.changes import KINDS, FileChange
from retest.errors import InputError
from retest.utils.text import listing, printable


@dataclass(frozen=True)
class Gate:
    """What makes the exit status 1. A file on one side only always does."""

    fail_on: Literal["rounding", "noise", "changed"] = "rounding"
    """The least kind of difference."""
    fail_above: float = 0.0
    """Files pass if only numbers moved, by up to this size overall and in each subject."""
    complete: bool = False
    """Whether a subject fails if it lacks, on both sides, files that others have."""

    def __post_init__(self) -> None:
        if self.fail_on not in KINDS[1:]:
            raise InputError(f"fail_on is one of {listing(KINDS[1:])}, not {self.fail_on!r}.")
        if not 0 <= self.fail_above < math.inf:
            raise InputError(f"fail_above must be a size, 0 or more, not {self.fail_above}.")

    def fails(self, change: FileChange) -> bool:
        is_excused = 0 < change.size <= self.fail_above and change.largest <= self.fail_above
        return KINDS.index(change.kind) >= KINDS.index(self.fail_on) and not is_excused


class Check(NamedTuple):
    """A test case of the JUnit file."""

    name: str
    outcome: Literal["passed", "skipped", "failure", "error"]
    message: str = ""
    detail: str = ""


def exit_status(checks: Sequence[Check]) -> int:
    outcomes = {check.outcome for check in checks}
    return 2 if "error" in outcomes else int("failure" in outcomes)


def write_junit(suites: Sequence[tuple[str, Sequence[Check]]], path: Path) -> None:
    root = Element("testsuites", name="retest diff")
    for name, checks in suites:
        outcomes = Counter[str](check.outcome for check in checks)
        suite = SubElement(root, "testsuite", name=_legal(name), tests=str(len(checks)))
        for total, outcome in (("failures", "failure"), ("errors", "error"), ("skipped",) * 2):
            suite.set(total, str(outcomes[outcome]))
        for check in checks:
            case = SubElement(suite, "testcase", classname=_legal(name), name=_legal(check.name))
            if check.outcome != "passed":
                outcome_tag = SubElement(case, check.outcome, message=_legal(check.message))
                outcome_tag.text = _legal(check.detail)
            elif check.message:
                SubElement(case, "system-out").text = _legal(check.message)
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _legal(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
