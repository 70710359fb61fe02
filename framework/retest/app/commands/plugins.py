"""Usage: retest plugins [KIND|NAME ...]

List every component with its parameters and its package. Given a name, show its formula.

Examples:
  retest plugins statistic
  retest plugins discriminability
"""

import inspect

from retest.app import console
from retest.app.help import signature
from retest.errors import InputError
from retest.registry import KINDS, TASKS, Entry, registry
from retest.utils.text import suggestion


def main(arguments: list[str]) -> int:
    registry().load(TASKS)
    entries = [entry for kind in KINDS for entry in registry().entries(kind)]
    known = [*KINDS, *(entry.component.name for entry in entries)]
    for wanted in arguments:
        if wanted not in known:
            raise InputError(
                f"No kind or component is called '{wanted}'.{suggestion(wanted, known)}"
            )
    for kind in KINDS:
        if kind in arguments or not arguments:
            console.say(kind)
            for entry in registry().entries(kind):
                _show(entry, whole=False)
    for entry in entries:
        if entry.component.name in arguments:
            _show(entry, whole=True)
    for broken in registry().broken:
        console.warn(f"Warning: {broken}")
    for clash in registry().clashes():
        console.warn(f"Error: {clash}")
    return 2 if registry().clashes() else 0


def _show(entry: Entry, *, whole: bool) -> None:
    cls, indent = entry.component, " " * 24
    rest = (inspect.getdoc(cls) or "").splitlines()[1:]
    console.say(f"  {cls.name:<21} {entry.summary} [{entry.package} {entry.version}]")
    details = [
        signature(cls) if cls.kind != "task" else "",
        *([*rest, cls.reference] if whole else []),
    ]
    for line in filter(None, details):
        console.say(indent + line)
