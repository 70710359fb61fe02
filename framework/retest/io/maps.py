"""Hands values per feature to the writers that take their space."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from retest.data.spaces import FeatureSpace, Joined, Names
from retest.errors import PluginError
from retest.registry import installed
from retest.results.maps import FeatureMaps


def feature_maps(space: FeatureSpace, columns: Mapping[str, Any]) -> FeatureMaps:
    """Named columns, each with a value per feature, as maps in the input's own shape.

    Nothing is written yet: give `.files` to a `Record`, or call `.save(folder)`.
    """
    maps = {name: np.asarray(values, float) for name, values in columns.items()}
    return FeatureMaps(space, maps, _writers(space, maps))


def _writers(
    space: FeatureSpace, maps: dict[str, np.ndarray], part: str = ""
) -> dict[str, Callable[[Path], object]]:
    found: dict[str, Callable[[Path], object]] = {}
    writers = [writer for writer in installed("writer") if writer.suffix(space)]
    if not writers and isinstance(space, Joined):
        split = {name: space.split(values) for name, values in maps.items()}
        for key, own in space.parts.items():
            found |= _writers(own, {name: split[name][key] for name in maps}, f"{part}.{key}")
    elif not writers and not isinstance(space, Names):  # Any space is still a list of features.
        return _writers(Names(space.names_of(np.arange(space.size))), maps, part)
    for writer in writers:
        for name in list(maps)[:1] if writer.joins_maps else maps:
            file = quote(f"{name.replace(':', '_by_')}{part}{writer.suffix(space)}", safe="")
            if file in found:
                raise PluginError(f"The writer '{writer.name}' would write over maps/{file}.")
            held = maps if writer.joins_maps else {name: maps[name]}
            found[file] = partial(writer.write, space=space, maps=held)
    return found
