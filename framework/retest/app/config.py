"""Hydra config groups, generated from the tasks and the registry, and each job's config."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from secrets import randbelow
from types import NoneType
from typing import Any, cast, get_args

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from retest.app import grammar
from retest.app.limits import check_expansion, check_overrides
from retest.app.request import Request, chained
from retest.app.schema import Option, options_of, task_class
from retest.app.secrets import guard_variables_in
from retest.errors import InputError
from retest.interfaces import Chain, Task
from retest.io.writing import jsonable
from retest.registry import registry
from retest.utils.text import listing

Config = dict[str, Any]


@contextmanager
def hydra_session() -> Iterator[None]:
    """Hydra, set up to compose. Its complaints about a config become `InputError`s."""
    try:
        with initialize_config_module("retest_conf", version_base="1.3", job_name="retest"):
            yield
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(str(error).split("Config search path")[0].strip()) from None


@dataclass(frozen=True)
class RunConfig:
    """Where and how a request runs."""

    out: str | None
    report: bool
    tracking: dict[str, Any]
    hydra: DictConfig

    @property
    def launcher(self) -> str:
        return str(self.hydra.hydra.runtime.choices["hydra/launcher"])


def run_config(run: dict[str, Any], hydra_overrides: list[str]) -> RunConfig:
    switches = {"tracking": run.get("tracking", True), "report": run.get("report", True)}
    on = Option("", bool, True)
    tracked = switches["tracking"] == "mlflow" or on.validate(switches["tracking"], "tracking")
    overrides = [f"tracking={'mlflow' if tracked else 'off'}", *hydra_overrides]
    check_overrides(hydra_overrides)
    composed = compose("retest", overrides, return_hydra_config=True)
    tracking = cast(Config, OmegaConf.to_container(composed.tracking, resolve=True))
    for key in ("uri", "experiment"):
        if given := run.get(f"tracking.{key}"):
            tracking[key] = _interpolated(given, {})
    out = run.get("out") and os.path.expanduser(run["out"])  # noqa: PTH111 (keeps ./~name)
    return RunConfig(out, on.validate(switches["report"], "report"), tracking, composed)


class Composer:
    """Makes the config of each job of a request."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._composed: dict[tuple[str, ...], Config] = {}
        self._drawn_seed = randbelow(2**31)
        self._used: set[str] = set()
        self._group = request.task.replace(".", "_")
        plain = {name: o for name, o in request.options.items() if not o.kind}
        store = ConfigStore.instance()
        store.store(self._group, _defaults(plain), group="task", package="_global_")
        for kind in {option.kind for option in request.options.values() if option.kind}:
            for entry in registry().entries(kind):
                cls = entry.component
                store.store(cls.name, _defaults(options_of(cls)), group=kind)

    def config(self, point: dict[str, Any]) -> Config:
        """Every option's value for one job, as plain data."""
        options = self._request.options
        choices = {
            key: _choice(option, point.get(key, option.default))
            for key, option in options.items()
            if option.kind
        }
        config = self._compose(choices)
        given = {**point, "seed": self._drawn_seed} if point.get("seed", 0) is None else point
        for key, value in sorted(given.items(), key=lambda pair: "${" in str(pair[1])):
            head, _, parameter = key.partition(".")
            if parameter:
                self._set_parameter(config[head], options[head], key, value)
            elif head not in choices:
                config[key] = _read(options[key], key, value, config)
        if config["seed"] < 0:
            raise InputError(f"seed={config['seed']} cannot be used: it should be 0 or more.")
        return config

    def check_all_used(self, configs: list[Config]) -> None:
        """A parameter goes to the chosen components that have it, but one of them must."""
        for key in sorted(self._request.settings.keys() - self._used):
            head, _, parameter = key.partition(".")
            inherited = self._request.inherited
            replaced = key in inherited and head in self._request.settings.keys() - inherited
            if parameter and configs and not replaced:
                option = self._request.options[head]
                nodes = [pair for config in configs for pair in _nodes(config[head]).items()]
                known = {p: None for _, node in nodes for p in node if p != "name"}
                raise InputError(
                    f"The {option.kind} {listing(dict(nodes))} has no parameter '{parameter}'. "
                    f"It takes {listing(known) or 'none'}."
                )

    def _compose(self, choices: dict[str, str | None]) -> Config:
        overrides = [f"+task={self._group}"]
        for key, choice in choices.items():
            kind = str(self._request.options[key].kind)
            for place, name in enumerate(dict.fromkeys(_names(choice))):
                registry().entry(kind, name)  # names the choices, or the packages that clash
                # By place, not by name: in a package, Hydra replaces keywords such as _group_.
                overrides.append(f"+{kind}@{key}.part{place}='{name}'")
        if tuple(overrides) not in self._composed:
            composed = OmegaConf.to_container(compose("retest", overrides))
            self._composed[tuple(overrides)] = cast(Config, composed)
        found = deepcopy(self._composed[tuple(overrides)])
        for key, choice in choices.items():
            names = _names(choice)
            places = enumerate(dict.fromkeys(names))
            nodes = {name: found[key][f"part{place}"] for place, name in places}
            parameters = nodes[names[0]] if len(names) == 1 else nodes
            found[key] = choice and {"name": choice, **parameters}
        return {"task": self._request.task} | {key: found[key] for key in self._request.options}

    def _set_parameter(self, chosen: Config | None, of: Option, key: str, value: Any) -> None:
        *only, parameter = key.split(".")[1:]
        for name, node in _nodes(chosen).items():
            parameters = options_of(registry().entry(str(of.kind), name).component)
            if parameter in parameters and only in ([], [name]):
                self._used.add(key)
                node[parameter] = _read(parameters[parameter], key, value, {})


def build_task(config: Config) -> Task:
    """The task that a config describes, with its components."""
    cls = task_class(config["task"])
    arguments: dict[str, Any] = {
        key: _build_choice(option, config[key])
        if option.kind
        else option.validate(config[key], key)
        for key, option in options_of(cls).items()
    }
    return cls(**arguments)


def _build_choice(option: Option, chosen: Config | None) -> Any:
    built: dict[str, Any] = {}
    for name, node in _nodes(chosen).items():
        cls = registry().entry(str(option.kind), name).component
        defaults = _defaults(options_of(cls))
        built[name] = cls(
            **{
                key: parameter.validate(node[key], key)
                for key, parameter in options_of(cls).items()
                if node[key] != defaults[key]
            }
        )
    chains = [chain.split("+") for chain in chosen["name"].split(",")] if chosen else []
    rivals = tuple(
        built[names[0]] if len(names) == 1 else Chain(tuple(built[name] for name in names))
        for names in chains
    )
    return rivals if option.many else next(iter(rivals), None)


def _choice(option: Option, value: Any) -> str | None:
    """One spelling for a choice: rivals are joined by commas, chained transforms by plus signs."""
    if not value:
        if option.default and NoneType not in get_args(option.annotation):
            raise InputError(f"{option.name} needs a name, such as {option.default}.")
        return None
    chains = option.kind == "transform"
    choice = ",".join(map(str, value)) if isinstance(value, list) and not chains else chained(value)
    if ("," in choice and not option.many) or ("+" in choice and not chains):
        raise InputError(f"{option.name} takes one name here. Sweep with -m {option.name}=a,b.")
    return choice.replace(" ", "")


def _names(choice: str | None) -> list[str]:
    return re.split("[,+]", choice) if choice else []


def _nodes(chosen: Config | None) -> dict[str, Config]:
    """The parameters of each component in a choice."""
    if not chosen:
        return {}
    names = _names(chosen["name"])
    return {names[0]: chosen} if len(names) == 1 else {name: chosen[name] for name in names}


def _defaults(options: dict[str, Option]) -> Config:
    plain = jsonable({name: option.default for name, option in options.items()})
    return json.loads(json.dumps(plain, default=repr))


def _read(option: Option, key: str, value: Any, config: Config) -> Any:
    if not option.is_text:
        value = grammar.typed(_interpolated(value, config))
    if option.is_list and not isinstance(value, list):
        value = option.default if value is None else [value]
    return jsonable(option.validate(value, key))


def _interpolated(value: Any, config: Config) -> Any:
    """Resolve `${...}` against the environment and the config's numbers."""
    if "${" not in str(value):
        return value
    guard_variables_in(str(value))
    numbers = {key: known for key, known in config.items() if isinstance(known, int | float)}
    check_expansion({"_": value})
    resolved = OmegaConf.to_container(OmegaConf.create({**numbers, "_": value}), resolve=True)
    return cast(Config, resolved)["_"]
