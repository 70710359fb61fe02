"""What the user asked for: a task, its inputs and its settings."""

import os
import re
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

from retest.app import grammar
from retest.app.limits import MOST_JOBS
from retest.app.schema import Option, options_of, task_class
from retest.errors import InputError
from retest.registry import registry
from retest.utils.text import suggestion

RUN_KEYS = ("out", "report", "tracking", "tracking.uri", "tracking.experiment")
_OVERRIDE = re.compile(r"(?:\+{0,2})([A-Za-z_][\w.\-]*)=(.*)", re.DOTALL)


@dataclass
class Request:
    """Later settings replace earlier ones, so a command line can amend an experiment."""

    task: str
    inputs: list[str] = field(default_factory=list)
    settings: dict[str, list[Any]] = field(default_factory=dict)
    """Each key's values. More than one is a sweep."""
    run: dict[str, Any] = field(default_factory=dict)
    """The `RUN_KEYS`: where results go, which does not change what they are."""
    tags: dict[str, str] = field(default_factory=dict)
    hydra: list[str] = field(default_factory=list)
    multirun: bool = False
    inherited: frozenset[str] = frozenset()
    """The keys that come from a file. Choosing another component makes its parameters moot."""
    earlier_hashes: list[str] = field(default_factory=list)
    """The inputs' hashes in the result that is being rerun."""

    @property
    def options(self) -> dict[str, Option]:
        return options_of(task_class(self.task))

    @property
    def inputs_are_swept(self) -> bool:
        return len(self.inputs) > 1 and task_class(self.task).takes == "each"

    @property
    def is_sweep(self) -> bool:
        return self.multirun or bool(self.swept)

    @property
    def swept(self) -> list[str]:
        varied = [key for key, values in self.settings.items() if len(values) > 1]
        return ["input", *varied] if self.inputs_are_swept else varied

    def set(self, key: str, values: list[Any]) -> None:
        """Give a key its values, after checking that the task has it."""
        head, _, rest = key.partition(".")
        if not values:
            raise InputError(f"The sweep over {key} has no values.")
        if key in ("input", "inputs"):
            self.inputs = [str(p) for v in values for p in (v if isinstance(v, list) else [v])]
        elif key in RUN_KEYS:
            self.run[key] = values[0]
        elif head == "tags" and rest:
            self.tags[rest] = str(values[0])
        elif head in self.options and (not rest or self.options[head].kind):
            self.settings[key] = values
            self.inherited -= {key}
        else:
            known = [*self.options, *RUN_KEYS]
            raise InputError(
                f"`retest {self.task}` has no option '{key}'.{suggestion(key, known)} "
                "Add --help to list its options."
            )

    def amend(self, arguments: list[str]) -> None:
        """Apply a command line."""
        end = arguments.index("--") if "--" in arguments else len(arguments)
        words, trailing = arguments[:end], arguments[end + 1 :]
        self.multirun |= bool({"-m", "--multirun"} & set(words))
        self.inherited = frozenset(self.settings)
        inputs = []
        for word in words:
            override = _OVERRIDE.fullmatch(word)
            if word in ("-m", "--multirun"):
                continue
            if os.path.lexists(word):
                inputs.append(word)
            elif re.match(r"[+~]*hydra[./]", word):
                self.hydra.append(word)
            elif override:
                self.override(*override.groups())
            elif word.startswith("~") and word[1:].partition(".")[0] in self.options:
                self.settings.pop(word[1:], None)
            elif word.startswith("-"):
                raise InputError(f"'{word}' is not understood. Options are written key=value.")
            else:
                inputs.append(word)
        commands = [key for key, option in self.options.items() if option.command]
        if trailing and commands:
            self.set(commands[0], [trailing])
        else:
            inputs += trailing
        self.inputs = inputs or self.inputs

    def override(self, key: str, text: str) -> None:
        """Apply `key=text`."""
        option = self.options.get(key)
        if key in RUN_KEYS or key.startswith("tags."):
            return self.set(key, [grammar.element(text, lists=False)])
        one_text = bool(option and option.is_text and not option.is_list)
        if one_text and not self.multirun:
            return self.set(key, [grammar.element(text, lists=False)])
        names = registry().names(option.kind) if option and option.kind else []
        values = grammar.alternatives(text, names, lists=not one_text)
        if len(values) > 1 and not self.multirun and option:
            if not option.is_list:
                raise InputError(f"{key}={text} has several values. Add -m to sweep over them.")
            values = [",".join(map(chained, values)) if option.kind else values]
        elif len(values) > 1 and not self.multirun and "." in key:
            raise InputError(f"{key}={text} has several values. Add -m to sweep over them.")
        return self.set(key, values)

    def points(self) -> list[dict[str, Any]]:
        """The settings of each job, `inputs` included."""
        cls = task_class(self.task)
        if cls.takes == "each" and not self.inputs:
            raise InputError(f"The input is missing: retest {self.task} {cls.usage}.")
        if cls.takes == "none" and self.inputs:
            raise InputError(
                f"`retest {self.task}` takes no input, but got '{self.inputs[0]}'. "
                "Options are written key=value."
            )
        inputs = [[path] for path in self.inputs] if self.inputs_are_swept else [self.inputs]
        axes: dict[str, list[Any]] = {"inputs": inputs, **self.settings}
        if (size := prod(map(len, axes.values()))) > MOST_JOBS:
            raise InputError(f"This sweep has {size:,} jobs; the limit is {MOST_JOBS:,}. Split it.")
        return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def chained(value: Any) -> str:
    """A list of transforms as one name: 'cpm+log'."""
    return "+".join(map(str, value)) if isinstance(value, list) else str(value)
