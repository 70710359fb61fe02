"""A job's config as plain data, and the task that it describes."""

import json
import re
from types import NoneType
from typing import Any, get_args

from retest.app.config import grammar
from retest.app.config.nesting import Config
from retest.app.config.request import Request
from retest.app.config.schema import Option, defaults_of, options_of, task_class
from retest.app.config.settings import chained
from retest.app.secrets import HIDDEN
from retest.errors import InputError
from retest.interfaces import Chain, Task
from retest.io.writing import jsonable
from retest.registry import registry
from retest.utils.text import listing


def job_config(request: Request, point: Config) -> Config:
    """Every option's value for one job."""
    point, config = request.completed(point), dict(defaults_of(request.task))
    for key, option in options_of(request.task).items():
        if option.kind:
            config[key] = _chosen(request, option, point)
        elif option.is_mapping and (entries := _entries(key, point)):
            config[key] = _read(option, key, entries)
        elif key in point:
            config[key] = _read(option, key, point[key])
    if config["seed"] < 0:
        raise InputError(f"seed={config['seed']} cannot be used: it should be 0 or more.")
    return {"task": request.task.name, **config}


def check_parameters(request: Request, configs: list[Config]) -> None:
    """A parameter goes to the chosen components that have it, but one of them must."""
    typed = request.settings.typed
    for key in [*request.values, *request.following]:
        head, *path = key.split(".")
        if not path or options_of(request.task)[head].is_mapping:
            continue
        if head in typed and key not in typed:  # its component was replaced
            continue
        nodes = {name: node for config in configs for name, node in _nodes(config[head]).items()}
        if not any(path in ([p], [name, p]) for name, node in nodes.items() for p in node):
            known = {p: None for node in nodes.values() for p in node if p != "name"}
            raise InputError(
                f"The {options_of(request.task)[head].kind} {listing(nodes)} has no parameter "
                f"'{'.'.join(path)}'. It takes {listing(known) or 'none'}."
            )


def build_task(config: Config) -> Task:
    """The task that a config describes, with its components."""
    cls = task_class(config["task"])
    return cls(**_arguments(cls, config))


def as_saved(task: type[Task], settings: Config) -> Config:
    """Some or all of a task's settings, with only an outline of each command."""
    if str(settings.get("save_command")).lower() == "true":  # a sweep's are still as typed
        return settings
    saved = dict(settings)
    for key, option in options_of(task).items():
        if option.command and (given := settings.get(key)):
            from retest.reproducibility.execute.pipeline import outline

            words = given if isinstance(given, list) else [given]
            saved[key] = outline(list(map(str, words)), HIDDEN)
    return saved


def _entries(key: str, point: Config) -> Config:
    """The list under each `key.NAME`. YAML's null, true and false are spelled as they were."""
    return {
        name.removeprefix(f"{key}."): [
            json.dumps(part) if part is None or isinstance(part, bool) else part
            for part in (value if isinstance(value, list) else [value])
        ]
        for name, value in point.items()
        if name.startswith(f"{key}.")
    }


def _chosen(request: Request, option: Option, point: Config) -> Config | None:
    """The name and the parameters of a component; of several, the parameters by name."""
    if not (choice := _spelled(option, point.get(option.name, option.default))):
        return None
    kind, key = str(option.kind), option.name
    presets = {name: request.session.preset(kind, name) for name in re.split("[,+]", choice)}
    nodes = {}
    for preset in presets.values():
        name = preset["name"]
        if name in nodes:
            raise InputError(
                f"{key}={choice} has {name} twice in one job. Sweep over them with -m."
            )
        cls = registry().entry(kind, name).component
        if stray := preset.keys() - {"name", *options_of(cls)}:
            raise InputError(f"In {key}={choice}, {name} has no parameter {listing(stray)}.")
        nodes[name] = node = dict(defaults_of(cls))
        for parameter, of in options_of(cls).items():
            keys = (f"{key}.{parameter}", f"{key}.{name}.{parameter}")
            given = [preset[parameter]] if parameter in preset else []
            given += [value for its_key, value in point.items() if its_key in keys]
            if given and given[-1] != node[parameter]:
                node[parameter] = _read(of, keys[0], given[-1])
    choice = re.sub("[^,+]+", lambda match: presets[match[0]]["name"], choice)
    return {"name": choice, **nodes.get(choice, nodes)}


def _spelled(option: Option, value: Any) -> str | None:
    """One spelling for a choice: rivals are joined by commas, chained transforms by plus signs."""
    if not value:
        if option.default and NoneType not in get_args(option.annotation):
            raise InputError(f"{option.name} needs a name, such as {option.default}.")
        return None
    chains = option.kind == "transform"
    choice = ",".join(map(str, value)) if isinstance(value, list) and not chains else chained(value)
    if ("," in choice and not option.many) or ("+" in choice and not chains):
        raise InputError(f"{option.name} takes one name here. Sweep with -m {option.name}=a,b.")
    return re.sub(r" *([,+]) *", r"\1", choice).strip()


def _nodes(chosen: Config | None) -> dict[str, Config]:
    """The parameters of each component in a choice."""
    if not chosen:
        return {}
    names = re.split("[,+]", chosen["name"])
    return {names[0]: chosen} if len(names) == 1 else {name: chosen[name] for name in names}


def _read(option: Option, key: str, value: Any) -> Any:
    if not option.is_text:
        value = grammar.typed(value)
    if option.is_list and not isinstance(value, list) and not option.takes_a_number:
        value = option.default if value is None else [value]
    return jsonable(option.validate(value, key))


def _arguments(cls: type, config: Config) -> dict[str, Any]:
    """For a task or a component, those that are not at their defaults."""
    return {
        key: _built(option, config[key]) if option.kind else option.validate(config[key], key)
        for key, option in options_of(cls).items()
        if config[key] != defaults_of(cls)[key]
    }


def _built(option: Option, chosen: Config | None) -> Any:
    built: dict[str, Any] = {}
    for name, node in _nodes(chosen).items():
        cls = registry().entry(str(option.kind), name).component
        built[name] = cls(**_arguments(cls, node))
    chains = [chain.split("+") for chain in chosen["name"].split(",")] if chosen else []
    rivals = tuple(
        built[names[0]] if len(names) == 1 else Chain(tuple(built[name] for name in names))
        for names in chains
    )
    return rivals if option.many else next(iter(rivals), None)
