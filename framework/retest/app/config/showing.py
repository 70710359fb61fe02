"""A request as an experiment file would hold it: for `--cfg`, callbacks and a sweep's result."""

import logging
from argparse import Namespace
from pathlib import Path

from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, OmegaConf

from retest.app import console
from retest.app.config.building import as_saved, job_config
from retest.app.config.groups import register_configs
from retest.app.config.nesting import Config, dotted, escaped, nested
from retest.app.config.request import Request
from retest.app.config.session import ROOT, plain
from retest.app.config.settings import SWEEP, is_for_run
from retest.app.secrets import redact
from retest.errors import InputError

_PARTS_OF = {
    "all": ("plugins", "searchpath", "defaults-tree", "defaults"),
    "config": ("searchpath", "defaults-tree", "defaults"),
}


def sweep_config(request: Request) -> Config:
    """What was set, which is all that a rerun needs."""
    task, fixed = request.task, request.fixed
    fixed = fixed | {key: request.settings.given[key] for key in request.following}
    swept = {
        key: request.span(key)
        or [as_saved(task, fixed | {key: v})[key] for v in request.values[key]]
        for key in request.swept
        if key != "inputs"
    }
    config = {"task": task.name, **as_saved(task, fixed), "inputs": request.inputs, "sweep": swept}
    if request.session.presets:
        config["config_dirs"] = [str(folder.absolute()) for folder in request.session.folders]
    return redact(config)


def sweeper_config(hydra: DictConfig) -> Config:
    """The part of an experiment file that runs this Optuna sweeper."""
    sampler = {"override /hydra/sweeper/sampler": hydra.runtime.choices["hydra/sweeper/sampler"]}
    sweeper = {k: plain(hydra.sweeper)[k] for k in ("direction", "n_trials", "n_jobs", "sampler")}
    if not is_direction_given(hydra):
        del sweeper["direction"]
    return {
        "defaults": [{"override /hydra/sweeper": "optuna"}, sampler],
        "hydra": {"sweeper": sweeper},
    }


def is_direction_given(hydra: DictConfig) -> bool:
    """Hydra's default is not text. It is to minimize, which would find the least reliable."""
    return not hasattr(hydra.sweeper.direction, "name")


def whole_config(
    request: Request,
    job: Config | None = None,
    varied: Config | None = None,
    *,
    resolve: bool = True,
    folder: Path | None = None,
) -> DictConfig:
    """With every default and Hydra's settings: of one job, or else of the whole command."""
    config = job or as_saved(request.task, job_config(request, request.fixed))
    own = dict(dotted(config, names=False))
    sweep = {}
    if request.is_sweep and not job:
        given = sweep_config(request)
        sweep = {"sweep": given.pop("sweep")}
        left_out = {*request.swept, *request.following}
        own = {k: v for k, v in own.items() if not {k, k.partition(".")[0]} & left_out}
        own = {k: v for k, v in given.items() if k != "config_dirs"} | own
    own |= {key: value for key, value in request.resolved.items() if is_for_run(key)}
    own |= {"report": request.report, "tracking.enabled": request.tracking.enabled}
    own = escaped(dict(dotted(redact(nested(own)), names=False)))
    if not resolve:
        typed = as_saved(request.task, request.settings.given).items()
        own |= {k: v for k, v in typed if "${" in str(v) and not k.startswith(SWEEP)}
    whole = OmegaConf.create({**nested(own), **escaped(sweep), "hydra": request.hydra})
    OmegaConf.set_readonly(whole.hydra, False)
    whole.hydra.overrides.task += escaped([f"{k}={v}" for k, v in (varied or {}).items()])
    if folder:
        whole.hydra.run.dir = whole.hydra.sweep.dir = escaped(str(folder.absolute()))
    return whole


def show(request: Request, flags: Namespace) -> None:
    """Answer `--cfg` or `--info`."""
    for part in _PARTS_OF.get(flags.info, [flags.info] if flags.info else []):
        _hydra_info(part, request.session.overrides)
    if flags.info not in (None, *_PARTS_OF):
        return None
    config = whole_config(request, resolve=flags.resolve)
    if flags.resolve:
        OmegaConf.resolve(config.hydra)
    shown = {
        key: value
        for key, value in plain(config).items()
        if flags.cfg == "all" or (key == "hydra") == (flags.cfg == "hydra")
    }
    if request.optimizes and "hydra" not in shown:
        shown |= sweeper_config(config.hydra)
    if flags.package not in (None, "_global_"):
        try:
            for key in flags.package.split("."):
                shown = shown[key]
        except (KeyError, TypeError):
            raise InputError(f"The config has no package '{flags.package}'.") from None
        if not isinstance(shown, dict | list):
            return console.say(str(shown))
        console.say(f"# @package {flags.package}")
    return console.say(OmegaConf.to_yaml(redact(shown)).rstrip())


def _hydra_info(part: str, overrides: list[str]) -> None:
    """Hydra prints through the root logger, and leaves its handler there."""
    register_configs()
    root, hydra = logging.getLogger(), GlobalHydra.instance().hydra
    handlers, level = root.handlers[:], root.level
    try:
        assert hydra
        hydra.show_info(part, ROOT, overrides)
    finally:
        root.handlers = handlers
        root.setLevel(level)
