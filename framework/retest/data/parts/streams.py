"""Comparing two files, given as streams of parts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BufferedReader, RawIOBase
from math import inf
from typing import Any

from retest.data.comparing import compare_bytes
from retest.data.difference import Criteria, Difference
from retest.data.parts.arrays import compare_arrays
from retest.data.parts.kinds import Numbers, Part, Raw, Records, drain
from retest.data.parts.own_paths import own_paths
from retest.data.parts.records import by_the_rules, compare_records


def counted(parts: Iterable[Part], criteria: Criteria) -> Iterator[Part]:
    """The parts, without what the criteria leave out."""
    for part in parts:
        if isinstance(part, Records):
            part = by_the_rules(part, criteria)
        elif isinstance(part, Raw) and criteria.roots:
            part = replace(part, chunks=own_paths(criteria.roots).hide_across(part.chunks))
        yield part


def compare_parts(a: Iterable[Part], b: Iterable[Part], criteria: Criteria) -> Difference:
    """Parts pair up by name. Where names can come and go, they should arrive sorted."""
    streams = counted(a, criteria), counted(b, criteria)
    x, y = (next(stream, None) for stream in streams)
    total = Difference()
    while x or y:
        if x and y and x.name == y.name:
            total += _compare(x, y, criteria)
            x, y = (next(stream, None) for stream in streams)
        elif x and (not y or x.name < y.name):
            total += _alone(x, "-")
            x = next(streams[0], None)
        elif y:
            total += _alone(y, "+")
            y = next(streams[1], None)
    return total


def _alone(part: Part, sign: str) -> Difference:
    drain(part)
    found = Difference.mismatch(f"{part.name} is on one side only", f"{sign} {part.name}")
    return replace(found, as_bytes=part.why if isinstance(part, Raw) else "")


def _compare(a: Part, b: Part, criteria: Criteria) -> Difference:
    if isinstance(a, Raw):
        found = _compare_content(a, b, criteria)
        return found if found or found.as_bytes else Difference()
    if not a.geometry:
        return _compare_content(a, b, criteria)
    is_index = isinstance(a, Numbers) and a.dtype.kind in "iu"  # label 1002 is not near 1001
    found = _compare_content(a, b, Criteria(sizes=True) if is_index else criteria.for_geometry())
    if is_index:
        found = replace(found, max_abs=inf, norm=inf)
    unsized = replace(found, n_numbers=0, gap_norm=0.0, spread_norm=0.0)
    return unsized if found else Difference()


def _compare_content(a: Part, b: Part, criteria: Criteria) -> Difference:
    if isinstance(a, Numbers) and isinstance(b, Numbers):
        return compare_arrays(a, b, criteria)
    if isinstance(a, Records) and isinstance(b, Records):
        return compare_records(a, b, criteria)
    found = Difference.mismatch(f"type of {a.name}")
    if isinstance(a, Raw) and isinstance(b, Raw):
        x, y = BufferedReader(_Chunks(a.chunks)), BufferedReader(_Chunks(b.chunks))
        found = compare_bytes(x, y, criteria)
        found = replace(found, reason=a.name if found else "")
    drain(a)
    drain(b)
    whys = (part.why for part in (a, b) if isinstance(part, Raw))
    return replace(found, as_bytes=next(filter(None, whys), ""))


class _Chunks(RawIOBase):
    """Chunks of any sizes, as a file."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
