"""Text cells as numbers, however the decimals and thousands are marked."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal["point", "comma"] | None

MISSING = frozenset(
    spelling
    for word in (
        *("", "NA", "N/A", "n.a.", "NaN", "-nan", "<NA>", "null", "none", "missing"),
        *("#", ".", "-", "--", "–", "—", "?", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"),
    )
    for spelling in (word, word.lower(), word.upper(), word.capitalize())
)
_GAP = " '’\u00a0\u202f\u2009"
_BLOCK = 2**16


def _written_with(decimal: str, thousands: str) -> str:
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}})+)" if thousands else "[0-9]+"
    digits = f"({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"^[-+−]?({digits}([eE][-+−]?[0-9]+)?|(?i:inf|infinity))$"


_WITH_POINT, _WITH_COMMA = _written_with(".", "," + _GAP), _written_with(",", "." + _GAP)
_IN_DOUBT = "^[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_NUMBER = re.compile(f"{_WITH_POINT}|{_WITH_COMMA}")


def is_number(cell: str) -> bool:
    return _NUMBER.match(cell) is not None


def why_not_a_number(cell: str) -> str:
    if re.match(_IN_DOUBT, cell):
        return f"'{cell}' could hold decimals or thousands (say decimal=point or decimal=comma)"
    return f"'{cell[:40]}' is not a number"


def parse_numbers(
    cells: pa.Array, n_columns: int, usual: Mark = None, chosen: Mark = None
) -> tuple[np.ndarray, np.ndarray]:
    """Floats (NaN if missing or a word) and a mask of the words, from cells column by column.

    1.234 and 1,234 are read as the other cells of their column, or else of the file, show.
    Where nothing does, 1,234 counts as a word, and so does 1.234 if commas are `usual`.
    """
    numbers, words = np.empty(len(cells)), np.zeros(len(cells), bool)
    missing = pa.array(sorted(MISSING), cells.type)
    has_commas = False
    for start in range(0, len(cells), _BLOCK):
        block, place = cells[start : start + _BLOCK], slice(start, start + _BLOCK)
        try:
            numbers[place] = _floats(block)
        except pa.ArrowInvalid:
            numbers[place] = _styled(block, _WITH_POINT, ".")
            words[place] = np.isnan(numbers[place]) & ~_mask(pc.is_in(block, missing))
            has_commas = has_commas or bool(
                (_matches(block, ",|\\..*\\.") & _matches(block, _NUMBER.pattern)).any()
            )
    shape = n_columns, len(cells) // max(n_columns, 1)
    numbers, words = numbers.reshape(shape), words.reshape(shape)
    if has_commas or "comma" in (usual, chosen):
        _settle_marks(cells, numbers, words, usual, chosen)
    return numbers.T, words.T


def _settle_marks(
    cells: pa.Array, numbers: np.ndarray, words: np.ndarray, usual: Mark, chosen: Mark
) -> None:
    """Correct the numbers, read with a decimal point so far. Each row here is a column."""
    with_comma = _styled(cells, _WITH_COMMA, ",").reshape(numbers.shape)
    only_comma = words & ~np.isnan(with_comma)
    only_point = ~np.isnan(numbers) & np.isnan(with_comma)
    either = _matches(cells, _IN_DOUBT).reshape(numbers.shape)
    dotted = either & (abs(numbers) < 1000)
    np.copyto(numbers, with_comma, where=only_comma)
    words &= ~only_comma

    point, comma = only_point.any(axis=1), only_comma.any(axis=1)
    silent, numeric = ~point & ~comma, ~words.any(axis=1)
    point[silent] = point[numeric].any()
    comma[silent] = comma[numeric].any()
    if chosen:
        point[:], comma[:] = chosen == "point", chosen == "comma"
    flipped = either & (comma & ~point)[:, None]
    doubtful = either & (point == comma)[:, None]
    if usual != "comma":
        doubtful &= ~dotted | (comma & ~silent)[:, None]
    if usual == "point" and not chosen:
        doubtful |= flipped & dotted & ~silent[:, None]
        flipped &= ~dotted
    np.copyto(numbers, with_comma, where=flipped)
    numbers[doubtful] = np.nan
    words |= doubtful


def _styled(cells: pa.Array, pattern: str, decimal: str) -> np.ndarray:
    """The cells that match `pattern` as floats, and NaN for the rest."""
    fits = _matches(cells, pattern)
    text = pc.replace_substring(cells.filter(pa.array(fits)), "−", "-")
    text = pc.replace_substring_regex(text, f"[{'.,'.replace(decimal, '')}{_GAP}]", "")
    numbers = np.full(len(cells), np.nan)
    numbers[fits] = _floats(pc.replace_substring(text, ",", "."))
    return numbers


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return _mask(pc.match_substring_regex(cells, pattern))


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
