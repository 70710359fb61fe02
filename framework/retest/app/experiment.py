"""Experiment files: the shipped ones, a user's own YAML, and the config of a saved result."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from retest.app.request import Request
from retest.app.secrets import HIDDEN, guard_variables_in, restore
from retest.app.strict_yaml import dotted, read_yaml
from retest.errors import InputError
from retest.io.records import RESULT, read_record
from retest.results.cells import flatten
from retest.utils.text import suggestion


def shipped() -> dict[str, Path]:
    folder = Path(str(files("retest_conf") / "experiment"))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_experiment(name: str) -> Request:
    """A request from a shipped experiment's name, a YAML file or a result folder."""
    path = shipped().get(name, Path(name))
    if path.is_dir() or path.name == RESULT:
        return _from_result(path if path.is_dir() else path.parent)
    if not path.is_file():
        raise InputError(
            f"'{name}' is neither a file nor an experiment.{suggestion(name, shipped())} "
            "`retest experiment --help` lists them."
        )
    try:
        return _from_yaml(path)
    except (YAMLError, OmegaConfBaseException, UnicodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def refuse_hidden(request: Request) -> None:
    for key, values in request.settings.items():
        if HIDDEN in str(values):
            way = "after two dashes: -- COMMAND..." if key == "command" else f"as {key}=..."
            raise InputError(
                f"{key} may hold a secret, so it was not saved whole. Give it again, {way}"
            )


def _from_yaml(path: Path) -> Request:
    content = read_yaml(path)
    guard_variables_in(str(content))
    hydra = content.pop("hydra", {})
    config = cast(dict[str, Any], OmegaConf.to_container(OmegaConf.create(content), resolve=True))
    groups = {
        key.removeprefix("override ").lstrip("/"): choice
        for entry in config.pop("defaults", [])
        if isinstance(entry, dict)
        for key, choice in entry.items()
    }
    launchers = [f"{key}={groups.pop(key)}" for key in list(groups) if key.startswith("hydra/")]
    settings = _nulls(flatten(groups) | flatten(config))
    request = _request(settings)
    request.hydra += launchers
    for key, value in dotted(hydra, "hydra."):
        if key.startswith("hydra.sweeper.params."):
            request.multirun = True
            request.override(key.removeprefix("hydra.sweeper.params.").lstrip("+"), str(value))
        elif key == "hydra.mode":
            request.multirun |= value == "MULTIRUN"
        else:
            request.hydra.append(f"++{key}={value!r}")
    _find_inputs_from(path.parent, request)
    return request


def _from_result(folder: Path) -> Request:
    record = read_record(folder, tables=False)
    request = _request(flatten(restore(record.provenance["config"])))
    request.multirun = record.task == "sweep"
    request.tags = record.provenance["tags"]
    request.run = flatten(restore(record.provenance.get("tracking", {})), "tracking.")
    request.earlier_hashes = list(record.provenance["inputs"].values())
    _find_inputs_from(Path(record.provenance["directory"]), request)
    return request


def _request(settings: dict[str, Any]) -> Request:
    if "task" not in settings:
        raise InputError("it names no task. Add a line such as `task: score`.")
    request = Request(str(settings.pop("task")))
    for key, value in settings.items():
        if key.startswith("sweep."):
            request.multirun = True
            if isinstance(value, list):
                request.set(key.removeprefix("sweep."), value)
            else:
                request.override(key.removeprefix("sweep."), str(value))
        else:
            request.set(key, [value])
    return request


def _nulls(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: None if value in ("", "~", "null") else value for key, value in settings.items()}


def _find_inputs_from(base: Path, request: Request) -> None:
    """Relative paths start from the experiment's folder, where the files are found there."""

    def found(value: Any) -> Any:
        if isinstance(value, list):
            return [found(part) for part in value]
        if isinstance(value, str) and (base / value).exists():
            return value if os.path.samefile(base, ".") else str(base / value)  # noqa: PTH121
        return value

    request.inputs = found(request.inputs)
    for key, option in request.options.items():
        if Path in option.leaves and key in request.settings:
            request.settings[key] = found(request.settings[key])
