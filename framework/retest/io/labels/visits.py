"""`number_sessions=`: each item's visits as 1, 2, 3, whatever dates or names they have."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from retest.data.names import called
from retest.errors import InputError
from retest.utils.text import list_argument, listing

_WAYS = ("true", "rows", "day_first", "month_first")
_NUMBER = re.compile(r"(?<![a-z\d])-?\d+(?:\.\d+)?|\d+(?:\.\d+)?", re.IGNORECASE)
_SHORT_DATE = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d\d(?:\d\d)?)(?:[ T,]+(\d.*))?")
_CLEAR_DATE = re.compile(
    r"\d{4}[./-]\d\d?[./-]\d\d?([ T].*)?|(19|20)\d{6}(T\d+)?"
    r"|(?=.*\d{4}|\d\d?\W?[a-z]+\W?\d\d$).*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*",
    re.IGNORECASE,
)


def numbered(
    path: Path, items: np.ndarray, sessions: np.ndarray, way: Sequence[str]
) -> tuple[np.ndarray, str]:
    """Each session's place among its item's, as text, and a note."""
    codes, names = pd.factorize(sessions)
    by_item = pd.factorize(items)[0]

    def places(keys: np.ndarray) -> np.ndarray:
        return pd.Series(keys).groupby(by_item).rank(method="dense").to_numpy(int)

    if len(way) > 1 or way[0].lower() not in _WAYS:
        found = places(_in_list(path, names, way)[codes])
    elif way[0].lower() == "rows":
        found = places(pd.factorize(by_item * len(names) + codes)[0])
    else:
        found, *others = (places(keys[codes]) for keys in _orders(path, names, way[0].lower()))
        if others and (others[0] != found).any():
            raise InputError(
                f"{path}: the order of dates such as '{sessions[np.argmax(others[0] != found)]}' "
                "depends on how they are read. Say number_sessions=day_first or month_first."
            )
    first = dict(sorted(zip(found[by_item == 0].tolist(), sessions[by_item == 0], strict=True)))
    note = f"Numbered each item's sessions in order: for '{items[0]}', {listing(first.values())}."
    return found.astype(str).astype(object), note


def _in_list(path: Path, names: np.ndarray, order: Sequence[str]) -> np.ndarray:
    if lacking := [name for name in names if not called(order, name)]:
        raise InputError(
            f"{path}: number_sessions= lacks {listing(lacking)}. List every session in order, or "
            f"give one of {listing(_WAYS)}."
        )
    return np.array([order.index(called(order, name)[0]) for name in names])


def _orders(path: Path, names: np.ndarray, way: str) -> list[np.ndarray]:
    """Keys that sort the names, for each way to read them."""
    readings = {"day_first": [True], "month_first": [False]}.get(way, [True, False])
    dates = [[_moment(name, day_first) for name in names] for day_first in readings]
    if found := [np.array(own) for own in dates if None not in own]:
        return found
    # Names that differ in one number only, such as 'week_2_arm_1' and 'week_12_arm_2'.
    bare = [re.sub(r"(?i)_arm_\d+$", "", name) for name in names]
    if way == "true" and len({_NUMBER.sub("#", name).casefold() for name in bare}) == 1:
        numbers = np.array([list(map(float, _NUMBER.findall(name))) for name in bare])
        if (varies := np.ptp(numbers, axis=0) > 0).sum() == 1:
            return [numbers[:, varies][:, 0]]
    raise InputError(
        f"{path}: the sessions {listing(names)} are not all dates, and show no order. List them "
        f"in order, as in {list_argument('number_sessions', names[:12], path)}, or take each "
        "item's rows as they come with number_sessions=rows."
    )


def _moment(text: str, day_first: bool) -> int | None:
    if short := _SHORT_DATE.fullmatch(text):
        day, month = short.group(1, 2) if day_first else short.group(2, 1)
        century = "" if len(short[3]) == 4 else "20" if short[3] < "69" else "19"
        text = f"{century}{short[3]}-{month:0>2}-{day:0>2} {short[4] or ''}"
        if int(month) > 12:
            return None
    elif not _CLEAR_DATE.fullmatch(text):
        return None
    with warnings.catch_warnings(action="ignore"):  # They are about guessing the format.
        moment = pd.to_datetime(text, errors="coerce", utc=True)
    return None if pd.isna(moment) else int(moment.timestamp())
