"""Text and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, zip_longest
from pathlib import Path
from typing import IO

from retest.interfaces import CHUNK, Criteria, Difference, compare_numbers, open_content
from retest_plugins.comparators.bytes import Bytes

_BREAKS = rb"""\s,;:=|()\[\]{}<>"'"""
_TOKEN = re.compile(rb"[%s]+|[^%s]+" % (_BREAKS, _BREAKS))
_BREAK = re.compile(rb"[%s]" % _BREAKS)
_NUMBER = re.compile(rb"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,4})?|nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class Text(Bytes):
    """Text and tables, word by word.

    With no tolerance, every byte counts. With one, words that are numbers are compared as
    numbers, and the spaces that pad them do not count.
    """

    name = "text"
    suffixes = (
        *(".txt", ".csv", ".tsv", ".ssv", ".dat", ".log", ".out", ".stats", ".1d", ".par"),
        *(".rms", ".bval", ".bvec", ".mat", ".xfm", ".lta", ".tfm", ".mtx"),
    )

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        if (criteria.exact and not criteria.sizes) or _is_binary(a) or _is_binary(b):
            return super().compare(a, b, criteria)
        difference, n_equal = Difference(), 0
        with open_content(a) as x, open_content(b) as y:
            for one, other in zip_longest(_tokens(x, criteria), _tokens(y, criteria)):
                if one == other:
                    n_equal += not _BREAK.match(one)
                    continue
                difference += _compare_tokens(one or b"", other or b"", criteria)
                if difference and not criteria.sizes:
                    return Difference.mismatch(difference.reason)
        return difference + Difference(0, n_equal)


def _is_binary(path: Path) -> bool:
    with open_content(path) as stream:
        return b"\0" in stream.read(CHUNK)


def _tokens(stream: IO[bytes], criteria: Criteria) -> Iterator[bytes]:
    """Words and the breaks between them, in turn."""

    def blocks() -> Iterator[list[bytes]]:
        unfinished = b""
        while chunk := stream.read(CHUNK):
            tokens = _TOKEN.findall(unfinished + chunk)
            unfinished = tokens.pop() if len(tokens[-1]) < CHUNK else b""
            yield tokens
        yield [unfinished] if unfinished else []

    tokens = chain.from_iterable(blocks())
    return tokens if criteria.exact else filter(None, (token.strip(b" ") for token in tokens))


def _compare_tokens(a: bytes, b: bytes, criteria: Criteria) -> Difference:
    if _NUMBER.fullmatch(a) and _NUMBER.fullmatch(b):
        difference = compare_numbers(Decimal(a.decode()), Decimal(b.decode()), criteria)
        if difference or not criteria.exact:
            return difference.named("numbers")
    return Difference.mismatch("text")
