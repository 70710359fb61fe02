"""Usage: retest experiment NAME|FILE.yaml|RESULT_FOLDER [key=value ...] [-m]

Run a shipped study, your own experiment file, or a saved result again. Options amend it.

Examples:
  retest experiment my-study.yaml seed=1
  retest experiment retest-runs/2026-01-05_093000-score
"""

import inspect
from pathlib import Path

from retest.app import console
from retest.app.experiment import load_experiment, refuse_hidden, shipped
from retest.app.help import task_help
from retest.app.run import carry_out
from retest.app.schema import task_class


def main(arguments: list[str]) -> int:
    name = _name(arguments)
    if name is None:
        console.say(usage([]))
        return 2
    request = load_experiment(name)
    place = arguments.index(name)
    request.amend(arguments[:place] + arguments[place + 1 :])
    refuse_hidden(request)
    return carry_out(request)


def usage(arguments: list[str]) -> str:
    if name := _name(arguments):
        request = load_experiment(name)
        return task_help(request.task, f"experiment {name}", request.settings)
    lines = [__doc__, "Shipped studies (`retest experiment NAME --help` shows one's options):"]
    for name in shipped():
        about = inspect.getdoc(task_class(load_experiment(name).task)) or ""
        lines.append(f"  {name:<20}{about.splitlines()[0]}")
    return "\n".join(lines)


def _name(arguments: list[str]) -> str | None:
    """The first argument that is not an option."""
    plain = (a for a in arguments if Path(a).exists() or not ("=" in a or a.startswith("-")))
    return next(plain, None)
