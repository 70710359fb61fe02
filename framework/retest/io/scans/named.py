"""Matching the names of features, regions and nodes between files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import plain
from retest.interfaces import Array
from retest.io.request import Request
from retest.utils.text import bulleted, count, listing


def matched_names(
    each: Iterable[Sequence[str] | None], size: int, noun: str, data: Measurements, request: Request
) -> list[str]:
    """The names along one axis of all the files, or else its positions from 1.

    Files that disagree stop the run, unless `missing=` says what to do and can do it soundly.
    """
    each = list(each)
    lists = {id(names): names for names in each if names}  # Files may share one list.
    sets = {key: frozenset(names) for key, names in lists.items()}
    found = list(dict.fromkeys(name for names in lists.values() for name in names))
    if len(set(sets.values())) < 2:
        return found or [str(place + 1) for place in range(size)]
    usual = Counter(sets[id(names)] for names in each if names).most_common(1)[0][0]
    shared, missing = usual.intersection(*sets.values()), request.options.missing
    globs = [pattern.replace("[", "[[]") for pattern in request.options.exclude]
    odd = [n for n in found if n not in shared and not any(fnmatchcase(n, g) for g in globs)]
    sound = len(shared) >= (len(usual) / 2 if missing == "median" else 1)
    if not odd or (missing != "stop" and sound):
        return found

    lines: list[str] = []
    for origin, names in zip(data.where, each, strict=True):
        if names and (own := sets[id(names)]) != usual and len(lines) < 10:
            extra, lacking = sorted(own - usual), sorted(usual - own)
            told = [f"has {listing(extra, 3)}"] if extra else []
            told += [f"lacks {listing(lacking, 3)}"] if lacking else []
            lines.append(f"{origin} {' and '.join(told)}")
    model = next(
        at for at, names in zip(data.where, each, strict=True) if sets.get(id(names)) == usual
    )
    cure = "Name them alike"
    if len({frozenset(map(plain, names)) for names in sets.values()}) == 1:
        cure = "They differ only in letter case, spaces or punctuation. Spell them alike"
    elif noun == "column":
        cure += ", or choose one with value="
    elif noun == "feature":
        cure += ", or give the column that names them as feature="
    if shared:
        cure += f". To use only the {len(shared):,} that all have, add missing=drop_features"
    n_odd = sum(bool(names) and sets[id(names)] != usual for names in each)
    raise data.error(
        f"the files name different {noun}s. Beside {model}, {count(n_odd, 'file')} "
        f"{'differs' if n_odd == 1 else 'differ'}:{bulleted(lines, 10, n_odd)}\n{cure}."
    )


def aligned(
    values: np.ndarray, names: Sequence[str] | None, wanted: list[str], axis: int
) -> np.ndarray:
    """The values in the order of `wanted`, with NaN for a name that this file lacks."""
    if names == wanted or (not names and values.shape[axis] == len(wanted)):
        return values
    place = {
        name: at for at, name in enumerate(names or map(str, range(1, values.shape[axis] + 1)))
    }
    padded = np.insert(values.astype(float), values.shape[axis], np.nan, axis)
    return padded.take([place.get(name, -1) for name in wanted], axis)


def without_sample_names(
    data: Measurements, arrays: list[Array]
) -> tuple[Measurements, list[Array]]:
    """If each file has one column that no other has, that name is the sample's, not a feature's."""
    if len(arrays) < 3 or len(arrays[0].values) < 2:
        return data, arrays
    times = Counter(name for array in arrays for name in array.columns or ())
    own = [[name for name in array.columns or () if times[name] == 1] for array in arrays]
    if any(len(names) != 1 for names in own):
        return data, arrays
    renamed = [
        replace(array, columns=["sample" if times[n] == 1 else n for n in array.columns or ()])
        for array in arrays
    ]
    note = f"Each file has a column named after itself, as '{own[0][0]}'. Matched those."
    return data.noted(note), renamed


def with_maps_in_order(data: Measurements, arrays: list[Array]) -> list[Array]:
    """Each file's maps in the order of the first's, by name."""
    wanted = list(arrays[0].maps or ())
    for row, array in enumerate(arrays):
        if len(wanted) > 1 and (own := list(array.maps or ())) != wanted:
            if sorted(own) != sorted(wanted) or len(set(own)) < len(own):
                raise data.error(
                    f"{data.where[0]} has the maps {listing(wanted, 4)}, but {data.where[row]} has "
                    f"{listing(own, 4)}. Choose one by its name or its number, as in value=1."
                )
            arrays[row] = replace(array, values=array.values[list(map(own.index, wanted))])
    return arrays
