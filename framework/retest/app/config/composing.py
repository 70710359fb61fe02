"""A request from a command line, and from the experiment or the saved result that it amends."""

import os
import re
from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from retest.app import console
from retest.app.config.by import sweep_over_groups
from retest.app.config.files import TextSource
from retest.app.config.groups import GROUPS
from retest.app.config.nesting import Config, dotted
from retest.app.config.request import Request
from retest.app.config.schema import task_class
from retest.app.config.session import Session, naming, own_settings, plain
from retest.app.config.settings import SWEEP, Settings
from retest.app.secrets import HIDDEN, restore
from retest.errors import InputError
from retest.io.records import RESULT, read_record
from retest.utils.text import suggestion

_OVERRIDE = re.compile(r"\+{0,2}([A-Za-z_][\w.\-]*)=(.*)", re.DOTALL)
_GROUP = re.compile(r"([+~]*)([\w/\-]+)(@[\w.]+)?(?:=(.*))?", re.DOTALL)


def shipped() -> dict[str, Path]:
    folder = Path(str(files("retest_conf") / "experiment"))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def task_request(task: str, flags: Namespace) -> Request:
    return _request(flags, Session(flags.config_dir), {"task": task}, task=task)


def experiment_request(name: str, flags: Namespace) -> Request:
    """From a shipped experiment's name, a YAML file or a result folder."""
    nearby = [f / group / f"{name}.yaml" for f in flags.config_dir for group in ("", "experiment")]
    path = next(filter(Path.is_file, nearby), shipped().get(name, Path(name)))
    if path.is_dir() or path.name == RESULT:
        return _rerun(path if path.is_dir() else path.parent, flags)
    if not path.is_file():
        raise InputError(
            f"'{name}' is neither a file nor an experiment.{suggestion(name, shipped())} "
            "`retest experiment --help` lists them."
        )
    loaded, session = TextSource.load_file(path), Session([path.parent, *flags.config_dir])
    return _request(flags, session, loaded.config, loaded.header["package"], path)


def _rerun(folder: Path, flags: Namespace) -> Request:
    saved = read_record(folder, tables=False).provenance
    config = restore(saved["config"]) | {"tags": saved["tags"]}
    config["tracking"] = restore(saved.get("tracking", {}))
    folders = [*flags.config_dir, *filter(Path.is_dir, map(Path, config.pop("config_dirs", ())))]
    head = {key: config.pop(key) for key in ("task", "defaults", "hydra") if key in config}
    flags.multirun |= "sweep" in config
    request = _request(flags, Session(folders), head, saved=config, base=Path(saved["directory"]))
    request.earlier_hashes = list(saved["inputs"].values())
    for key, values in request.values.items():
        if HIDDEN in str(values):
            is_command = key == _command_of(request.settings)
            way = "after two dashes: -- COMMAND..." if is_command else f"as {key}=..."
            raise InputError(
                f"{key} may hold a secret, so it was not saved whole. Give it again, {way}"
            )
    return request


def _request(
    flags: Namespace,
    session: Session,
    experiment: object,
    package: str | None = None,
    path: Path | None = None,
    *,
    task: str | None = None,
    saved: Config | None = None,
    base: Path = Path(),
) -> Request:
    """Hydra composes the files, and the command line then amends them."""
    session.overrides = [word for word in flags.words if _is_for_hydra(word, session)]
    with naming(path):
        composed = session.compose(experiment, package)
        HydraConfig.instance().set_config(composed)  # for ${hydra:...}
        given = _composed_settings(composed, session)
        if not given.get("task") or task not in (None, given["task"]):
            raise InputError(
                f"that config is for the task {given['task']}, not {task}."
                if task
                else "it names no task. Add a line such as `task: score`."
            )
        sweeper = composed.hydra.sweeper._target_.rpartition(".")[2]
        if sweeper not in ("BasicSweeper", "OptunaSweeper"):
            raise InputError(f"retest cannot drive the {sweeper}. Use hydra/sweeper=optuna.")
        multirun = flags.multirun or plain(composed.hydra)["mode"] == "MULTIRUN"
        cls, base = task_class(str(given.pop("task"))), path.parent if path else base
        settings = Settings(cls, base, multirun or sweeper != "BasicSweeper")
        for key in sorted(given, key=lambda key: key.startswith(SWEEP)):
            settings.put(key, given[key])
    replaced = _replaced(given, flags.words, session) if saved else set()
    for key, value in dotted(saved or {}):
        if key in replaced:
            continue
        if settings.has(key):
            settings.put_literally(key, value)
        else:
            console.warn(f"Warning: `retest {cls.name}` no longer has {key}=, so it is left out.")
    _amend(settings, [word for word in flags.words if word not in session.overrides], flags)
    with naming(path):
        for key, value in given.items():
            if value == "???" and key not in settings.typed:
                raise InputError(f"it leaves {key} to be given: add {key}=...")
        request = Request(settings, session, composed.hydra)
    if not (flags.cfg or flags.info):
        sweep_over_groups(request)
    return request


def _composed_settings(composed: DictConfig, session: Session) -> Config:
    """With dotted keys. A component that a defaults list chose stands as that choice."""
    config = plain(composed)
    hydra = config.pop("hydra")
    choices = {key.rpartition("@")[2]: (key, c) for key, c in hydra["runtime"]["choices"].items()}
    for key, node in config.items():
        group, choice = choices.get(key, (key, None))
        kind = group.partition("@")[0]
        if kind in GROUPS and choice:
            preset = session.preset(kind, choice)
            own = own_settings(kind, node if isinstance(node, dict) else {"name": node})
            if own["name"] != preset["name"]:
                raise InputError(
                    f"{key} is {choice} in a defaults list, and {own['name']} as a value. Keep one."
                )
            config[key] = {k: v for k, v in own.items() if v != preset.get(k)} | {"name": choice}
    swept = (hydra["sweeper"].get("params") or {}).items()
    given = dict(dotted(config))
    given = {key: value for key, value in given.items() if not _is_left_over(key, given)}
    return given | {SWEEP + key.lstrip("+"): values for key, values in swept}


def _is_left_over(key: str, given: Config) -> bool:
    """Whether it is a parameter of a component that a later file has replaced."""
    head = key.partition(".")[0]
    meant_for = [own.get(head) for own in TextSource.settings if key in own and key != head]
    return bool(meant_for) and head in GROUPS and all(n and n != given[head] for n in meant_for)


def _replaced(given: Config, words: list[str], session: Session) -> set[str]:
    """The settings of a saved result that the command line's choices from groups replace."""
    keys = set()
    if session.overrides:
        usual = _composed_settings(Session(session.folders).compose({}, None), session)
        keys = {key for key, value in given.items() if key not in usual or value != usual[key]}
    for kind, _, choices in (word.lstrip("+").partition("=") for word in words):
        for choice in re.findall(r"[\w-]+", choices):
            if kind in GROUPS and session.has_preset(kind, choice):
                keys |= {f"{kind}.{parameter}" for parameter in session.preset(kind, choice)}
    return keys | {SWEEP + key for key in keys}


def _is_for_hydra(word: str, session: Session) -> bool:
    """Whether it sets one of Hydra's settings, or chooses from a group of the user's own."""
    if os.path.lexists(word) or re.match(r"[+~]*hydra[./]", word):
        return not os.path.lexists(word)
    if not (found := _GROUP.fullmatch(word)) or (found[2] in GROUPS and not found[3]):
        return False
    sign, group, _, choice = found.groups("")
    options = {p.stem for folder in session.folders for p in (folder / group).glob("*.yaml")}
    if "," in choice and choice.partition(",")[0] in options:
        raise InputError(f"retest cannot sweep over the group {group}. Run a command for each.")
    return choice in options or bool(options and sign)


def _amend(settings: Settings, words: list[str], flags: Namespace) -> None:
    inputs = []
    for word in words:
        if os.path.lexists(word):
            inputs.append(word)
        elif override := _OVERRIDE.fullmatch(word):
            settings.override(*override.groups())
        elif word.startswith("~") and settings.has(word[1:]):
            settings.remove(word[1:])
        else:
            inputs.append(word)
    if flags.after_dashes and (command := _command_of(settings)):
        settings.put_literally(command, flags.after_dashes)
    else:
        inputs += flags.after_dashes
    if inputs:
        settings.typed.add("inputs")
        settings.put_literally("inputs", inputs)


def _command_of(settings: Settings) -> str | None:
    """The option that takes the words after two dashes."""
    return next((key for key, option in settings.options.items() if option.command), None)
