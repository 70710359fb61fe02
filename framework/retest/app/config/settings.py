"""A task's settings as they were given. Later ones replace earlier ones."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import InterpolationToMissingValueError

from retest.adapters import SCRIPT
from retest.app.config import grammar
from retest.app.config.limits import check_expansion
from retest.app.config.nesting import Config, escaped, nested
from retest.app.config.schema import Option, defaults_of, options_of
from retest.app.secrets import guard_variables_in
from retest.errors import InputError
from retest.interfaces import Task
from retest.registry import registry
from retest.utils.text import suggestion

SWEEP = "sweep."
_RUN_KEYS = ("out", "report", "optimize", "tracking.enabled", "tracking.uri", "tracking.experiment")
_ALIASES = {"input": "inputs", "run": "runs", "tracking": "tracking.enabled"}


@dataclass
class Settings:
    task: type[Task]
    base: Path
    """Where an experiment's relative paths start."""
    multirun: bool
    given: Config = field(default_factory=dict)
    """By dotted key, in OmegaConf's spelling. 'sweep.KEY' has a list, or a sweep in text."""
    typed: set[str] = field(default_factory=set)
    """The keys that come from the command line."""

    @property
    def options(self) -> dict[str, Option]:
        return options_of(self.task)

    def has(self, key: str) -> bool:
        head, _, parameter = key.removeprefix(SWEEP).partition(".")
        if head in self.options:
            return not parameter or bool(self.options[head].kind) or self.options[head].is_mapping
        return is_for_run(key)

    def put(self, key: str, value: Any) -> None:
        prefix = SWEEP if key.startswith(SWEEP) else ""
        name = _ALIASES.get(key.removeprefix(prefix), key.removeprefix(prefix))
        key = prefix + name
        if not self.has(key):
            raise InputError(
                f"`retest {self.task.name}` has no option '{key}'."
                f"{suggestion(name, [*self.options, *_RUN_KEYS])} Add --help to list its options."
            )
        self.multirun |= bool(prefix)
        self.remove(name)
        several = name == "inputs" and isinstance(value, list) and len(value) > 1
        self.given[SWEEP + name if several and self.task.takes == "each" else key] = value

    def remove(self, key: str) -> None:
        self.given.pop(key, None)
        self.given.pop(SWEEP + key, None)

    def put_literally(self, key: str, value: Any) -> None:
        """Text stays text. In a number or a tracking URI, `${...}` is an interpolation."""
        if self._is_text(key.removeprefix(SWEEP)):
            value = escaped(value)
        else:
            guard_variables_in(str(value))
        self.put(key, value)

    def override(self, key: str, text: str) -> None:
        """Apply `key=text` from the command line."""
        key = key if is_for_run(key) else _ALIASES.get(key, key.removesuffix(".name"))
        self.typed.add(key)
        if is_for_run(key) or not self.has(key) or (self._is_one_text(key) and not self.multirun):
            return self.put_literally(key, grammar.element(text, lists=False))
        values, option = self.alternatives(key, text), self.options.get(key)
        if len(values) == 1:
            return self.put_literally(key, values[0])
        if self.multirun:
            return self.put_literally(SWEEP + key, text)
        if self.options[key.partition(".")[0]].is_mapping:
            return self.put_literally(key, values)
        if not (option and option.is_list and values) or "interval(" in text:
            raise InputError(f"{key}={text} has several values. Add -m to sweep over them.")
        return self.put_literally(key, ",".join(map(chained, values)) if option.kind else values)

    def alternatives(self, key: str, text: str) -> list[Any]:
        kind = self.options[key].kind if key in self.options else None
        names = registry().names(kind) if kind else []
        return grammar.alternatives(text, names, lists=not self._is_one_text(key))

    def resolve(self, keys: list[str], point: Config) -> Config:
        """Their values. One that refers to a swept option is left out, unless `point` has it."""
        found = {key: self.given[key] for key in keys}
        if not (pending := {key: value for key, value in found.items() if "${" in str(value)}):
            return found
        context = escaped(defaults_of(self.task))
        for key, value in self.given.items():
            context[key.removeprefix(SWEEP)] = "???" if key.startswith(SWEEP) else value
        check_expansion(whole := nested(context | pending | escaped(point)))
        config = OmegaConf.create(whole)
        for key in pending:
            try:
                value = OmegaConf.select(config, key)
                value = value["name"] if isinstance(value, DictConfig) else value
                found[key] = OmegaConf.to_object(value) if OmegaConf.is_config(value) else value
            except InterpolationToMissingValueError:
                del found[key]
        return found

    def located(self, key: str, value: Any) -> Any:
        """An experiment's relative paths start from its folder, where the files are found there."""
        if key in self.typed or key not in self.options:
            return value
        if isinstance(value, list):
            return [self.located(key, part) for part in value]
        if self.options[key].kind and isinstance(value, str):
            return SCRIPT.sub(lambda found: f"{self._nearby(found[1].strip())}:{found[2]}", value)
        return self._nearby(value) if Path in self.options[key].leaves else value

    def _nearby(self, value: Any) -> Any:
        there = isinstance(value, str) and (self.base / value).exists()
        return str(self.base / value) if there and not self.base.samefile(".") else value

    def _is_one_text(self, key: str) -> bool:
        return key in self.options and self.options[key].is_text and not self.options[key].is_list

    def _is_text(self, key: str) -> bool:
        head, _, parameter = key.partition(".")
        if head not in self.options:
            return head != "tracking"
        if not parameter or self.options[head].is_mapping:
            return self.options[head].is_text
        entries = registry().entries(str(self.options[head].kind))
        options = (options_of(entry.component).get(key.rpartition(".")[2]) for entry in entries)
        return any(option and option.is_text for option in options)


def is_for_run(key: str) -> bool:
    """Whether a key belongs to the whole command, and changes no job's result."""
    return key in _RUN_KEYS or key.startswith("tags.")


def chained(value: Any) -> str:
    """A list of transforms as one name: 'cpm+log'."""
    return "+".join(map(str, value)) if isinstance(value, list) else str(value)
