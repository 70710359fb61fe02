"""Usage: retest experiment NAME|FILE.yaml|RESULT_FOLDER [key=value ...] [-m]

Run a shipped study, your own experiment file, or a saved result again. Options amend it.

Examples:
  retest experiment my-study.yaml seed=1
  retest experiment retest-runs/2026-01-05_093000-score
"""

from argparse import Namespace
from pathlib import Path

from retest.app import console
from retest.app.config.arguments import parse
from retest.app.config.composing import experiment_request, shipped
from retest.app.config.session import hydra_running
from retest.app.help import task_help
from retest.app.runner.run import carry_out
from retest.registry import registry


def main(arguments: list[str]) -> int:
    flags = parse(arguments)
    if name := _take_name(flags):
        return carry_out(experiment_request, name, flags)
    console.say(usage([]))
    return 2


def usage(arguments: list[str]) -> str:
    flags = parse(arguments)
    if name := _take_name(flags):
        with hydra_running():
            request = experiment_request(name, flags)
        return task_help(request.task, f"experiment {name}", request.fixed)
    lines = [__doc__, "Shipped studies (`retest experiment NAME --help` shows one's options):"]
    lines += [f"  {n:<20}{registry().entry('task', f'study.{n}').summary}" for n in shipped()]
    return "\n".join(lines)


def _take_name(flags: Namespace) -> str | None:
    """The first word that is not an option."""
    name = next((word for word in flags.words if Path(word).exists() or "=" not in word), None)
    if name:
        flags.words.remove(name)
    return name
