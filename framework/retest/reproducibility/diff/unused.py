"""Finding the settings of a rule that would do nothing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

from retest.data.parts.naming import SETTINGS, Names
from retest.data.patterns import is_ignored
from retest.interfaces import Comparator, ContentComparator, Criteria
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.diff.rules import Rule
from retest.reproducibility.diff.sides import Side
from retest.utils.text import listing, suggestion

_NOUNS = {
    "ignore_keys": "key",
    "ignore_lines": "line",
    "ignore_columns": "column",
    "row_key": "table column",
    "tolerances": "column or key",
}


def unused_settings(
    rule: Rule, comparison: Comparison, sides: Sequence[Side]
) -> Iterator[tuple[str, bool]]:
    """A sentence for each, and whether it is surely a mistake. Files are read until all are met."""
    groups: dict[Comparator, list[Path]] = {}
    for side in sides:
        for name in filter(rule.takes, () if side.saved else side.listing.files):
            if not side.listing.problem(name):
                groups.setdefault(comparison.comparator_for(name), []).append(side.root / name)
    names, n_read = Names(), 0
    missing = [(key, pattern) for key in SETTINGS for pattern in rule.settings.get(key, ())]
    for path in filter(None, chain.from_iterable(zip_longest(*groups.values()))):
        if not missing or names.is_cut_short:
            break
        if isinstance(comparator := comparison.comparator_for(path.name), ContentComparator):
            with suppress(Exception):  # the comparison tells of damage
                names.read(partial(comparator.parts, path), rule.applied(Criteria()))
                n_read += 1
        missing = [(key, pattern) for key, pattern in missing if not _is_met(names, key, pattern)]
    n_files = sum(map(len, groups.values()))
    saw_all = n_read == n_files and not (names.is_cut_short or any(side.saved for side in sides))
    where = "its files" if saw_all else f"the start of {n_read} of its files"
    for key, pattern in missing if n_read else ():
        known, start = names.of(key), f"The rule for '{rule.pattern}' has {key}: '{pattern}', but"
        if known:
            told = f"They have {listing(known)}.{suggestion(pattern, known)}"
            is_name = not set(pattern) & set("*?[")
            yield f"{start} no such {_NOUNS[key]} is in {where}. {told}", saw_all and is_name
        else:
            saw_formats = n_read >= len(groups) and all(one.structured for one in groups)
            yield f"{start} there is no {_NOUNS[key]} in {where}.", saw_all or saw_formats


def _is_met(names: Names, key: str, pattern: str) -> bool:
    """A line that is to be ignored, such as a warning, need not come in every run."""
    return any(key == "ignore_lines" or is_ignored(name, [pattern]) for name in names.of(key))
