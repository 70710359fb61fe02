"""Settings with dotted keys, and nested as OmegaConf holds them."""

import re
from collections.abc import Iterator
from typing import Any

Config = dict[str, Any]


def dotted(config: Any, key: str = "", *, names: bool = True) -> Iterator[tuple[str, Any]]:
    """Each value with its dotted key. With `names`, 'statistic.name' is just 'statistic'."""
    if isinstance(config, dict):
        for inner, part in config.items():
            yield from dotted(part, f"{key}.{inner}" if key else inner, names=names)
    else:
        yield key.removesuffix(".name") if names and not key.startswith("tags.") else key, config


def nested(settings: Config) -> Config:
    """The inverse of `dotted`."""
    config: Config = {}
    for key, value in settings.items():
        *parents, last = key.split(".")
        node = config
        for parent in parents:
            if not isinstance(node.setdefault(parent, {}), dict):
                node[parent] = {"name": node[parent]}
            node = node[parent]
        node[last] = {**node[last], "name": value} if isinstance(node.get(last), dict) else value
    return config


def escaped(value: Any) -> Any:
    """Spelled so that OmegaConf gives any `${...}` back as text."""
    if isinstance(value, dict):
        return {key: escaped(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [escaped(part) for part in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
