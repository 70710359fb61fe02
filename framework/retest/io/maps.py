"""Hands values per feature to the writers that take their space."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from retest.data.spaces import FeatureSpace, Names
from retest.errors import PluginError
from retest.registry import installed
from retest.results.maps import FeatureMaps


def feature_maps(space: FeatureSpace, columns: Mapping[str, Any]) -> FeatureMaps:
    """Named columns, each with a value per feature, as maps in the input's own shape.

    Nothing is written yet: give `.files` to a `Record`, or call `.save(folder)`.
    """
    maps = {name: np.asarray(values, float) for name, values in columns.items()}
    writers = _writers(space, maps)
    if maps and not writers:  # A plugin's own kind of space is still a list of features.
        writers = _writers(Names(space.names_of(np.arange(space.size))), maps)
    return FeatureMaps(space, maps, writers)


def _writers(
    space: FeatureSpace, maps: dict[str, np.ndarray]
) -> dict[str, Callable[[Path], object]]:
    found: dict[str, Callable[[Path], object]] = {}
    for writer in installed("writer"):
        if not (suffix := writer.suffix(space)):
            continue
        for name in list(maps)[:1] if writer.joins_maps else maps:
            file = quote(name.replace(":", "_by_") + suffix, safe="")
            if file in found:
                raise PluginError(f"The writer '{writer.name}' would write over maps/{file}.")
            own = maps if writer.joins_maps else {name: maps[name]}
            found[file] = partial(writer.write, space=space, maps=own)
    return found
