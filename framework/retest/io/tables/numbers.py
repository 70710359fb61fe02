"""Text cells as numbers, however the decimals and thousands are marked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from retest.utils.text import DIGIT_GAPS, NUMBER, WITH_COMMA, WITH_POINT

Mark = Literal["point", "comma"] | None

MISSING = frozenset(
    spelling
    for word in (
        *("", "NA", "N/A", "n.a.", "NaN", "-nan", "<NA>", "null", "none", "missing"),
        *("#", ".", "-", "--", "–", "—", "?", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"),
    )
    for spelling in (word, word.lower(), word.upper(), word.capitalize())
)
_BLOCK, _SAMPLE = 2**16, 2**12
_PLAIN = r"^[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?$"
_FULL_WIDTH = "^\uff0d?[\uff10-\uff19]+(\uff0e[\uff10-\uff19]+)?$"
_IN_DOUBT = "^[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def why_not_a_number(cell: str) -> str:
    if re.match(_IN_DOUBT, cell):
        return f"'{cell}' could hold decimals or thousands (say decimal=point or decimal=comma)"
    if cell.endswith("%") and NUMBER.match(cell[:-1].rstrip()):
        # Beside a bare number, in any column or file, 40.9% could be 40.9 or 0.409.
        return f"'{cell[:40]}' is not a number (save every percentage as a plain number)"
    return f"'{cell[:40]}' is not a number"


def parse_numbers(
    pieces: Sequence[pa.Array], n_columns: int, usual: Mark = None, chosen: Mark = None
) -> tuple[np.ndarray, np.ndarray]:
    """Floats (NaN if missing or a word) and a mask of the words, from cells column by column.

    The cells are those of the `pieces` in turn.
    1.234 and 1,234 are read as the other cells of their column, or else of the file, show.
    Where nothing does, the `usual` mark is a decimal one, and a cell still in doubt is a word.
    """
    size = sum(map(len, pieces))
    numbers, words = np.empty(size), np.zeros(size, bool)
    has_commas, start, samples = False, 0, []
    sampled = np.linspace(0, size, min(size, _SAMPLE), False, dtype=int)
    for piece in pieces:
        end = start + len(piece)
        has_commas |= _fill(piece, numbers[start:end], words[start:end])
        samples.append(piece.take(sampled[(start <= sampled) & (sampled < end)] - start))
        start = end
    shape = n_columns, size // max(n_columns, 1)
    numbers, words, some = numbers.reshape(shape), words.reshape(shape), as_text(samples)
    in_doubt = _matches(some, _IN_DOUBT)
    only_thousands = in_doubt.any() and not (_matches(some, r"^[-+]?\d*\.") & ~in_doubt).any()
    if has_commas or "comma" in (usual, chosen) or (usual is None and only_thousands):
        _settle_marks(as_text(pieces), numbers, words, usual, chosen)
    return numbers.T, words.T


def as_text(pieces: Sequence[pa.Array]) -> pa.Array:
    """One plain array of these, which may be dictionaries."""
    plain = [piece.cast(pa.large_string()) for piece in pieces]
    return (
        plain[0] if len(plain) == 1 else pa.chunked_array(plain, pa.large_string()).combine_chunks()
    )


def _fill(cells: pa.Array, numbers: np.ndarray, words: np.ndarray) -> bool:
    """As `_with_point`, into these arrays."""
    if pa.types.is_dictionary(cells.type):
        own_numbers, own_words, styled = _each_with_point(cells.dictionary)
        if own_words.all():
            numbers[:], words[:] = np.nan, True
        else:
            places = cells.indices.to_numpy()
            numbers[:], words[:] = own_numbers[places], own_words[places]
        # The dictionary may have the texts of other rows too.
        return styled and _each_with_point(cells.dictionary.take(cells.indices.unique()))[2]
    has_commas = False
    for start in range(0, len(cells), _BLOCK):
        place = slice(start, start + _BLOCK)
        numbers[place], words[place], styled = _with_point(cells[place])
        has_commas |= styled
    return has_commas


def _with_point(cells: pa.Array) -> tuple[np.ndarray, np.ndarray, bool]:
    """The numbers and words given a decimal point, and whether a comma might be meant."""
    if len(cells) > 4 * _SAMPLE and len(cells[:_SAMPLE].unique()) < _SAMPLE / 2:
        coded = cells.dictionary_encode()  # Labels, and ratings, repeat.
        numbers, words, styled = _each_with_point(coded.dictionary)
        places = coded.indices.to_numpy().astype(np.intp)
        return numbers.take(places), words.take(places), styled
    return _each_with_point(cells)


def _each_with_point(cells: pa.Array) -> tuple[np.ndarray, np.ndarray, bool]:
    numbers, words = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
    with suppress(pa.ArrowInvalid):
        _floats(cells[:8])  # A cast that fails is slow.
        return _floats(cells), words, False
    given = ~_mask(pc.is_in(cells, pa.array(sorted(MISSING), cells.type)))
    with suppress(pa.ArrowInvalid):
        numbers[given] = _floats(cells.filter(given))
        return numbers, words, False
    if (is_wide := _matches(cells, _FULL_WIDTH)).any():
        cells = pc.if_else(is_wide, pc.utf8_normalize(cells, "NFKC"), cells)
    plain = _matches(cells, _PLAIN)
    numbers[plain] = _floats(cells.filter(plain))
    others = cells.filter(rest := given & ~plain)
    numbers[rest] = _styled(others, WITH_POINT, ".")
    return numbers, rest & np.isnan(numbers), bool(_matches(others, NUMBER.pattern).any())


def _settle_marks(
    cells: pa.Array, numbers: np.ndarray, words: np.ndarray, usual: Mark, chosen: Mark
) -> None:
    """Correct the numbers, read with a decimal point so far. Each row here is a column."""
    with_comma = _styled(cells, WITH_COMMA, ",").reshape(numbers.shape)
    only_comma = words & ~np.isnan(with_comma)
    only_point = ~np.isnan(numbers) & np.isnan(with_comma)
    either = _matches(cells, _IN_DOUBT).reshape(numbers.shape)
    dotted = either & (abs(numbers) < 1000)
    np.copyto(numbers, with_comma, where=only_comma)
    words &= ~only_comma

    point, comma = only_point.any(axis=1), only_comma.any(axis=1)
    silent, numeric = ~point & ~comma, words.sum(axis=1) <= (~np.isnan(numbers)).sum(axis=1)
    point[silent] = point[numeric].any()
    comma[silent] = comma[numeric].any()
    if chosen:
        point[:], comma[:] = chosen == "point", chosen == "comma"
    point, comma, silent = point[:, None], comma[:, None], silent[:, None]
    has_whole = (np.isfinite(numbers) & (numbers == with_comma) & ~only_comma).any(axis=1)[:, None]
    no_sign = ~point & ~comma
    flipped = either & comma & ~point
    doubtful = either & (point == comma)
    if usual == "comma":  # Then 1,234 has decimals, unless it stands among whole numbers.
        flipped |= either & ~dotted & no_sign & ~has_whole
        doubtful &= ~flipped
    else:  # Then 1.234 has, unless its column has commas too, or looks like counts.
        doubtful &= ~dotted | (comma & ~silent) | (no_sign & has_whole & (usual is None))
    if usual == "point" and not chosen:
        doubtful |= flipped & dotted
    np.copyto(numbers, with_comma, where=flipped)
    numbers[doubtful] = np.nan
    words |= doubtful


def _styled(cells: pa.Array, pattern: str, decimal: str) -> np.ndarray:
    """The cells that match `pattern` as floats, and NaN for the rest."""
    fits = _matches(cells, pattern)
    text = pc.replace_substring(cells.filter(pa.array(fits)), "−", "-")
    text = pc.replace_substring_regex(text, f"[{'.,'.replace(decimal, '')}{DIGIT_GAPS}]", "")
    numbers = np.full(len(cells), np.nan)
    numbers[fits] = _floats(pc.replace_substring(text, ",", "."))
    return numbers


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return _mask(pc.match_substring_regex(cells, pattern))


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
