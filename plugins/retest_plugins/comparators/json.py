"""JSON, whatever the order of its keys."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from operator import itemgetter
from pathlib import Path
from typing import Any

from retest.interfaces import (
    CHUNK,
    Comparator,
    Criteria,
    Difference,
    compare_bytes,
    compare_numbers,
    open_content,
)

_SPACE = re.compile(r"[ \t\r\n]*")
# An object becomes a tuple of pairs, which keeps a key that is given twice.
_DECODER = json.JSONDecoder(
    object_pairs_hook=lambda pairs: tuple(sorted(pairs, key=itemgetter(0))),
    parse_float=Decimal,
    parse_int=Decimal,
    parse_constant=Decimal,
)


@dataclass(frozen=True)
class Json(Comparator):
    """JSON and JSON lines, value by value. Numbers are compared as decimals: 1.0 is 1.

    Keys can be matched only in memory, so a file over `max_megabytes` is not parsed: it is the
    same if its bytes are, and otherwise cannot be read.
    """

    name = "json"
    suffixes = (".json",)
    ignores = "key order, spacing and the spelling of numbers in JSON"

    max_megabytes: float = 32.0

    def __post_init__(self) -> None:
        self.require(self.max_megabytes > 0, "max_megabytes", "above 0")

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        x, y = self._documents(a), self._documents(b)
        if x is not None and y is not None:
            return sum(_differences(x, y, "", criteria), Difference())
        with open_content(a) as one, open_content(b) as other:
            if not compare_bytes(one, other, Criteria()):
                return Difference()
        raise ValueError(
            f"the bytes differ, and JSON over {self.max_megabytes:g} MB is not parsed. "
            "Set comparator=json comparator.max_megabytes=N"
        )

    def check(self, path: Path) -> None:
        self._documents(path)

    def _documents(self, path: Path) -> list[Any] | None:
        """The values in the file, or None if it is too large."""
        data, size, last = bytearray(), 0, b""
        with open_content(path) as stream:
            while chunk := stream.read(CHUNK):
                size, last = size + len(chunk), chunk.rstrip()[-1:] or last
                if size <= self.max_megabytes * 1e6:
                    data += chunk
        if size > len(data):
            if last not in (b"]", b"}"):
                raise EOFError("the file is cut short")
            return None
        text = data.decode(json.detect_encoding(data), "surrogateescape").rstrip(" \t\r\n")
        documents: list[Any] = []
        end = 0
        while end < len(text) or not documents:
            space = _SPACE.match(text, end)
            document, end = _DECODER.raw_decode(text, space.end() if space else end)
            documents.append(document)
        return documents


def _differences(a: Any, b: Any, key: str, criteria: Criteria) -> Iterator[Difference]:
    """`key` is the nearest key above these values, as a reason says it."""
    if type(a) is not type(b):
        yield Difference.mismatch(f"type{key}")
    elif isinstance(a, tuple):
        if [name for name, _ in a] != [name for name, _ in b]:
            yield Difference.mismatch(f"keys{key}")
        else:
            for (name, x), (_, y) in zip(a, b, strict=True):
                yield from _differences(x, y, f" of '{name}'", criteria)
    elif isinstance(a, list):
        if len(a) != len(b):
            yield Difference.mismatch(f"length{key}")
        else:
            for x, y in zip(a, b, strict=True):
                yield from _differences(x, y, key, criteria)
    elif isinstance(a, Decimal):
        yield compare_numbers(a, b, criteria).named(f"value{key}")
    else:
        yield Difference(0, 1) if a == b else Difference.mismatch(f"value{key}")
