"""`retest TASK --help`, made from the task's own fields."""

import inspect
import textwrap
from typing import Any

from retest.app.config.schema import Option, options_of
from retest.interfaces import Task
from retest.registry import registry
from retest.results.cells import cell_text

_WIDTH, _INDENT = 100, 30
_EVERY_TASK = {
    "out=": "The result folder; by default a new one under retest-runs/.",
    "report=true": "Draw report.html and the figures.",
    "tracking=mlflow": "Or off. Also tracking.uri=, tracking.experiment= and tags.NAME=.",
    "-m": "Sweep over values written key=a,b. The same out= resumes a sweep.",
    "hydra/launcher=basic": "Or joblib (local cores), or submitit_slurm.",
    "hydra/sweeper=basic": "Or optuna, which searches for the best figure, named by optimize=.",
    "--cfg": "Show the config and stop. Hydra's --info and --config-dir work too.",
}


def task_help(cls: type[Task], command: str, settings: dict[str, Any]) -> str:
    usage = " ".join(filter(None, ["retest", command, cls.usage, "[key=value ...] [-m]"]))
    lines = [f"Usage: {usage}", "", inspect.getdoc(cls) or ""]
    if cls.examples:
        lines += ["", "Examples:", *(f"  {example}" for example in cls.examples)]
    options = {key: option for key, option in options_of(cls).items() if key != "inputs"}
    apart = {heading: list(options_of(base)) for heading, base in cls.headings.items()}
    own = [key for key in options if not any(key in keys for keys in apart.values())]
    for heading, keys in {"Options": sorted(own, key=lambda key: key == "seed"), **apart}.items():
        lines += ["", f"{heading}:"]
        for key in keys:
            default = settings.get(key, options[key].default)
            lines.append(_entry(f"{key}={spelled(default)}", _explanation(options[key])))
    lines += ["", "For every task:", *(_entry(*pair) for pair in _EVERY_TASK.items())]
    return "\n".join(lines)


def signature(cls: type) -> str:
    """A component's parameters with their defaults."""
    return " ".join(f"{key}={spelled(option.default)}" for key, option in options_of(cls).items())


def spelled(value: Any) -> str:
    """A value as it is written on the command line."""
    if isinstance(value, tuple | list):
        return f"[{','.join(map(spelled, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return cell_text(value)


def _explanation(option: Option) -> str:
    if option.kind:
        choices = []
        for entry in registry().entries(option.kind):
            parameters = ", ".join(f".{name}" for name in options_of(entry.component))
            choices.append(entry.component.name + (f" ({parameters})" if parameters else ""))
    else:
        literals = [leaf for leaf in option.leaves if isinstance(leaf, str | int)]
        choices = [str(leaf) for leaf in literals if literals == option.leaves]
    unsaid = any(choice not in option.help for choice in choices)
    return option.help + (f" Choices: {', '.join(choices)}." if unsaid else "")


def _entry(term: str, text: str) -> str:
    body = textwrap.fill(
        text, _WIDTH, initial_indent=" " * _INDENT, subsequent_indent=" " * _INDENT
    )
    head = f"  {term}"
    return head + (body[len(head) :] if len(head) < _INDENT - 1 else f"\n{body}")
