"""Hydra, set up to compose from retest's groups and the user's folders."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from retest.app.config.files import NOT_SWEPT, TextSource
from retest.app.config.groups import GROUPS, group_option, register_configs
from retest.app.config.limits import check_overrides
from retest.app.config.nesting import Config, dotted
from retest.errors import InputError
from retest.registry import registry

ROOT, _EXPERIMENT = "retest_root", "experiment_file"
_HONOURED = ("launcher", "sweeper", "callbacks", "mode", "job.name", "job.env_set", "job.env_copy")
_FILLED_IN = ("runtime", "overrides", "job.override_dirname", "job.config_name")


@contextmanager
def hydra_running() -> Iterator[None]:
    """Hydra's complaints about a config become `InputError`s."""
    Plugins.instance().register(TextSource)
    TextSource.read.clear()
    TextSource.settings.clear()
    try:
        with initialize_config_module("retest_conf", version_base="1.3", job_name="retest"):
            yield
    except (HydraException, OmegaConfBaseException) as error:
        raise _refusal(error) from None


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Put a file's name before any complaint about it. Hydra's can be a bare ValueError."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{path or 'A config'}: a defaults list leads back to itself.") from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        raise _refusal(error, f"{path}: " if path else "") from None


@dataclass
class Session:
    folders: Sequence[Path]
    overrides: list[str] = field(default_factory=list)
    """Those that are Hydra's own: of its settings, and of the user's groups."""
    presets: dict[tuple[str, str], Config] = field(default_factory=dict)
    """The options that the user has added to the groups of components, as far as they are used."""

    def compose(self, experiment: Any, package: str | None) -> DictConfig:
        """Our defaults, then the experiment with its defaults list, then the overrides."""
        check_overrides(self.overrides)
        if self.mentions("hydra.searchpath="):
            raise InputError("retest would not honour hydra.searchpath. Use --config-dir instead.")
        names_only_a_task = isinstance(experiment, dict) and experiment.keys() == {"task"}
        if self.folders or self.overrides or not names_only_a_task:
            register_configs()  # which is slow, and only these can ask for a group
        ConfigStore.instance().store(_EXPERIMENT, experiment, package=package or "_global_")
        defaults = ["retest_defaults", *({kind: None} for kind in GROUPS), _EXPERIMENT]
        composed = self._compose(ROOT, defaults, self.overrides)
        if self.overrides or TextSource.read:
            _refuse_unhonoured(composed, self._compose("retest_plain", defaults[:1], []))
        return composed

    def mentions(self, setting: str) -> bool:
        """Whether the user gave one of Hydra's settings, if only at its default."""
        return any(setting in text for text in (*self.overrides, *TextSource.read))

    def has_preset(self, kind: str, choice: str) -> bool:
        return any((folder / kind / f"{choice}.yaml").is_file() for folder in self.folders)

    def preset(self, kind: str, choice: str) -> Config:
        """An option of a group: the `name` of a component, and the parameters that it changes."""
        if not self.has_preset(kind, choice):
            return {"name": registry().entry(kind, choice).component.name}
        if (kind, choice) not in self.presets:
            composed = self._compose("retest_preset", [{kind: choice}], [])
            self.presets[kind, choice] = own_settings(kind, plain(composed).get(kind, {}))
        return self.presets[kind, choice]

    def _compose(self, name: str, defaults: list[Any], overrides: list[str]) -> DictConfig:
        hydra = {"searchpath": list(map(TextSource.address, self.folders))}
        ConfigStore.instance().store(name, {"defaults": [*defaults, "_self_"], "hydra": hydra})
        try:
            return compose(name, overrides, return_hydra_config=True)
        except KeyError as error:
            if not self.mentions("env_copy"):
                raise
            raise InputError(f"hydra.job.env_copy names {error}, which is not set.") from None


def own_settings(kind: str, node: Config) -> Config:
    """A composed component's name, and what the user's files have set in it."""
    if not (name := node.get("name") or node.get("_args_", [None])[-1]):
        raise InputError(f"A file in the group {kind} names no {kind}. Add `defaults: [NAME]`.")
    usual = plain(OmegaConf.create(group_option(registry().entry(kind, name).component)))
    return {k: v for k, v in node.items() if k not in usual or v != usual[k]} | {"name": name}


def plain(config: DictConfig) -> Config:
    return _without_marks(OmegaConf.to_container(config, enum_to_str=True))


def _without_marks(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return {key: _without_marks(part) for key, part in node.items() if part != NOT_SWEPT}


def _refuse_unhonoured(composed: DictConfig, usual: DictConfig) -> None:
    ours, theirs = (dict(dotted(plain(c.hydra), names=False)) for c in (usual, composed))
    for key in [*theirs, *ours]:
        changed = ours.get(key) != theirs.get(key)
        if changed and not key.startswith((*_HONOURED, *_FILLED_IN)):
            cure = "Use out= instead." if key.endswith(".dir") else "Leave it out."
            raise InputError(f"retest would not honour hydra.{key}. {cure}")


def _refusal(error: Exception, start: str = "") -> InputError:
    text = str(error if str(error) else error.__cause__).split("Config search path")[0].strip()
    if "hydra/sweeper/optuna'" in text:
        text = "The Optuna sweeper is not installed: pip install 'retest[optuna]'."
    return InputError(text if text.startswith(start) else start + text)
