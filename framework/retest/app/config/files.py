"""A user's YAML files as Hydra gets them: values as text, no key twice, and within the limits."""

import re
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote, unquote

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from retest.app.config.groups import GROUPS
from retest.app.config.limits import check_expansion
from retest.app.config.nesting import Config, dotted
from retest.app.secrets import guard_variables_in
from retest.errors import InputError
from retest.utils.yaml_text import parse_yaml, read_yaml

_OUR_GROUP = re.compile(rf"(?:override )?/?(hydra/[\w/]+|tracking|{'|'.join(GROUPS)})")
NOT_SWEPT = "<not swept>"
"""Stands under `sweep.KEY` in a file that sets KEY, to replace the sweep of an earlier file."""


class TextSource(FileConfigSource):
    """A folder on Hydra's search path."""

    read: ClassVar[list[str]] = []
    """The text of each file, which alone shows whether a setting was left at its default."""
    settings: ClassVar[list[Config]] = []
    """What each file sets, which shows the component that a parameter was meant for."""

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, unquote(path))

    @staticmethod
    def scheme() -> str:
        return "text"

    @staticmethod
    def address(folder: Path) -> str:
        return f"text://{quote(bytes(folder.absolute()))}"

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        return self.load_file(path, typed=config_path.startswith("hydra/"))

    @classmethod
    def load_file(cls, path: Path, typed: bool = False) -> ConfigResult:
        """Hydra's own settings are `typed`, as YAML reads them."""
        try:
            cls.read.append(text := read_yaml(path, "an experiment file"))
            guard_variables_in(text)
            content = parse_yaml(text) or {}
            if not isinstance(content, dict):
                raise InputError("an experiment is a set of `key: value` lines.")
            check_expansion(content)
            cls.settings.append(dict(dotted(content)))
            config = OmegaConf.create(text) if typed else OmegaConf.create(_settings(content, text))
        except (YAMLError, OmegaConfBaseException, InputError) as error:
            raise InputError(f"{path}: {error}") from None
        return ConfigResult("retest", cls.address(path.parent), config, cls._get_header_dict(text))


def _settings(content: Config, text: str) -> Config:
    """With dotted keys, so that one file can choose a component and another set its parameters."""
    settings: Config = {}
    if hydra := content.pop("hydra", None):
        settings["hydra"] = OmegaConf.create(text).hydra
        for key, values in dotted(hydra):
            if key.startswith("sweeper.params."):
                settings["hydra"].sweeper.params[key.removeprefix("sweeper.params.")] = str(values)
    for key, value in dotted(content):
        key = "tracking.enabled" if key == "tracking" else key
        if key in settings:
            raise InputError(f"'{key}' is given twice, once nested and once with dots. Keep one.")
        settings[key] = _null(value)
    for key in settings.keys() - {"defaults", "hydra"}:
        if not key.startswith("sweep."):
            settings.setdefault(f"sweep.{key}", NOT_SWEPT)
    if isinstance(defaults := settings.get("defaults"), list):
        entries = [_entry(entry) if isinstance(entry, dict) else entry for entry in defaults]
        settings["defaults"] = sorted(entries, key=lambda e: str(e).startswith("{'override "))
    return settings


def _entry(entry: Config) -> Config:
    """retest's groups and Hydra's are on the defaults list already, so choosing is overriding."""
    spelled = {}
    for key, choice in entry.items():
        ours = _OUR_GROUP.fullmatch(key)
        if ours and ours[1] in GROUPS and isinstance(choice, list):
            raise InputError(f"Hydra would merge these. Write `{ours[1]}: [...]` outside defaults.")
        spelled[f"override /{ours[1]}" if ours else key] = _null(choice)
    return spelled


def _null(value: Any) -> Any:
    return None if value in ("", "~", "null") else value
