"""Values that are categories, such as 'mild' and 'severe', as codes with one codebook."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from retest.data.features import is_sparse
from retest.data.measurements import Measurements
from retest.data.names import folded, texts_of
from retest.errors import InputError
from retest.utils.text import list_argument, listing, natural_order

_GAPS = {"", "na", "n/a", "n.a.", "nan", "<na>", "null", "missing", ".", "?", "#n/a", "#value!"}
_DASHES = {"-", "--", "–", "—"}


def coded(data: Measurements, order: Sequence[str] = ()) -> Measurements:
    """The measurements with `levels`. Their values are numbers, texts or both, NaN for a gap."""
    if data.levels is not None:
        return data
    values = data.values.toarray() if is_sparse(data.values) else np.asarray(data.values)
    places, found = pd.factorize(values.ravel())
    texts = [_spelled(cell) for cell in texts_of(found)]
    # A dash is a gap, but not beside '+'.
    gaps = _GAPS if "+" in texts else _GAPS | _DASHES
    order = [_spelled(level) for level in order]
    texts = ["" if text.lower() in gaps and text not in order else text for text in texts]
    used = sorted(set(texts) - {""}, key=natural_order)
    codes = _in_order(data, used, order) if order else _by_number(data, used)
    levels = dict(sorted((codes[text], text) for text in order or used))
    values = np.array([*(codes.get(text, np.nan) for text in texts), np.nan])[places]
    return replace(
        data,
        values=values.reshape(len(data.items), -1),
        levels=levels,
        ordered=bool(order) or all(_number(text) is not None for text in used),
    ).noted(f"The categories are {listing(levels.values(), 20)}.")


def order_of(table: pd.DataFrame) -> tuple[str, ...]:
    """The order of a DataFrame's ordered categoricals, if they have one between them."""
    kinds = [kind for kind in table.dtypes if isinstance(kind, pd.CategoricalDtype)]
    orders = {tuple(texts_of(kind.categories)) for kind in kinds if kind.ordered}
    return orders.pop() if len(orders) == 1 else ()


def _number(text: str) -> float | None:
    try:
        return None if "_" in text or np.isnan(number := float(text)) else number
    except ValueError:
        return None


def _spelled(text: str) -> str:
    """2 and 2.0 are one category."""
    text = normalize("NFC", text)
    return text if (number := _number(text)) is None else texts_of([number])[0]


def _by_number(data: Measurements, used: list[str]) -> dict[str, float]:
    """Numbers keep their value, and words follow them in the order of the alphabet."""
    times = Counter(folded(text) for text in used)
    if alike := [text for text in used if times[folded(text)] > 1]:
        once = {folded(text): text for text in used}.values()
        raise data.error(
            f"the categories {listing(alike)} differ only in how they are typed. List each once, "
            f"as in {list_argument('levels', once, data.source)}; other spellings then join it."
        )
    codes = {text: number for text in used if (number := _number(text)) is not None}
    words = [text for text in used if text not in codes]
    first = max(codes.values(), default=-1.0) + 1
    return codes | {word: first + place for place, word in enumerate(words)}


def _in_order(data: Measurements, used: list[str], order: list[str]) -> dict[str, float]:
    """Places in `order`, unless that is rising numbers, which keep their value."""
    if len(set(order)) < len(order):
        raise InputError("levels= lists a category twice. Give each once, from lowest to highest.")
    numbers = [number for level in order if (number := _number(level)) is not None]
    rising = len(numbers) == len(order) and numbers == sorted(numbers)
    codes = dict(zip(order, numbers if rising else map(float, range(len(order))), strict=True))
    for text in used:
        same = [level for level in order if folded(level) == folded(text)]
        if text not in codes and len(same) == 1:
            codes[text] = codes[same[0]]
    if unknown := [text for text in used if text not in codes]:
        raise data.error(f"levels= lacks {listing(unknown)}. Add each, or correct the cells.")
    return codes
