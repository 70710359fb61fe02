"""JSON, whatever the order of its keys."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from retest.interfaces import (
    CHUNK,
    ContentComparator,
    Criteria,
    Difference,
    NotUnderstoodError,
    Pairs,
    Part,
    fields,
    open_content,
)

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder(
    object_pairs_hook=Pairs,
    parse_float=Decimal,
    parse_int=Decimal,
    parse_constant=Decimal,
)


@dataclass(frozen=True)
class Json(ContentComparator):
    """JSON and JSON lines, value by value. Numbers are compared as decimals: 1.0 is 1.

    Keys can be matched only in memory, so a file over `max_megabytes` is not parsed: it is the
    same if its bytes are, and otherwise cannot be read.
    """

    name = "json"
    suffixes = (".json",)
    ignores = "key order, spacing, the spelling of numbers and keys of provenance in JSON"

    max_megabytes: float = 32.0

    def __post_init__(self) -> None:
        self.require(self.max_megabytes > 0, "max_megabytes", "above 0")

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        documents = self._documents(path)
        if documents is None:
            raise NotUnderstoodError(
                f"JSON over {self.max_megabytes:g} MB is not parsed. "
                "Set comparator=json comparator.max_megabytes=N"
            )
        name, tree = ("value", documents[0]) if len(documents) == 1 else ("lines", documents)
        yield replace(fields(name, tree, criteria), printed=True, geometry=False)

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        found = super().compare(a, b, criteria)
        if found and found.as_bytes:
            raise ValueError(f"the bytes differ, and {found.as_bytes}")
        return found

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
