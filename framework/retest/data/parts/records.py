"""Comparing two streams of records."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from retest.data.difference import Criteria, Difference
from retest.data.parts.aligning import Key, align
from retest.data.parts.cells import Cells
from retest.data.parts.kinds import Records
from retest.data.parts.own_paths import own_paths
from retest.data.patterns import is_ignored
from retest.utils.text import listing

_FLOAT = re.compile(rb" +|[+-]?(?:\d*\.\d+|\d+(?=[eE][+-]\d)|\b0\b)(?:[eE][+-]?\d+)?")
_SAMPLED_AFTER = 1 << 16
_SHOWN, _WIDTH = 3, 100


def by_the_rules(part: Records, criteria: Criteria) -> Records:
    """Without the trees' own paths, and the lines and columns that are to be ignored."""
    paths = own_paths(criteria.roots)
    lines: Iterable[bytes] = paths.hide_each(part.lines)
    if not (part.filtered or part.named_values):
        lines = kept_lines(lines, criteria)
    part = replace(part, lines=lines, columns=tuple(map(paths.hide_in_name, part.columns)))
    if part.named_values:
        return part
    names = part.columns
    return _project(
        part, [i for i, n in enumerate(names) if not is_ignored(n, criteria.ignore_columns)]
    )


def compare_records(a: Records, b: Records, criteria: Criteria) -> Difference:
    total = Difference()
    if a.fingerprinted != b.fingerprinted:
        a, b = (_project(p, range(len(p.columns) - p.fingerprinted)) for p in (a, b))
    if a.columns != b.columns:
        shared = [name for name in dict.fromkeys(a.columns) if name in b.columns]
        odd = [name for name in a.columns + b.columns if name not in shared]
        told = f"columns on one side only: {listing(odd)}" if odd else "columns in another order"
        total = Difference.mismatch("columns", told)
        if shared:
            a, b = (_project(p, [p.columns.index(name) for name in shared]) for p in (a, b))
    cells, sizes = Cells(a, criteria), criteria.sizes and a.measured
    shown: dict[bool, list[str]] = {True: [], False: []}
    n_records = n_changed = n_equal = equal_bytes = 0
    last, unread = b"", list[tuple[bytes, int]]()
    for x, y in align(a.lines, b.lines, _key(a, criteria), bool(a.key)):
        n_records += 1
        if x == y:
            if sizes and x is not None:  # ever fewer of the equal records stand for the rest
                last, n_equal, equal_bytes = x, n_equal + 1, equal_bytes + len(x)
                if n_equal * _SAMPLED_AFTER >= equal_bytes:
                    unread.append((x, n_equal))
                    n_equal = 0
            continue
        if unread:
            cells.add_equal(unread)
            unread = []
        before, places = cells.beyond_rounding, None
        if x is None or y is None or (len(shown[True]) >= _SHOWN and criteria.exact and not sizes):
            cells.add_unmatched()
        elif (places := cells.add(x, y)) == []:
            continue
        n_changed += 1
        if len(lines := shown[cells.beyond_rounding > before]) < _SHOWN:
            lines += _glimpse(a, x, y, places, n_records)
    if total or n_changed or not a.is_whole:
        cells.add_equal([*unread, (last, n_equal)] if n_equal else unread)
    found = replace(cells.result(), glimpse="\n".join(shown[True] or shown[False]))
    if not sizes:
        found = replace(found, n_values=max(n_records, found.n_different))
    if not a.measured and not found.rounding and found:
        found = replace(found, max_abs=float("inf"), norm=float("inf"))
    return total + replace(found, n_records=n_records, n_changed=n_changed).named(a.name)


def kept_lines(lines: Iterable[bytes], criteria: Criteria) -> Iterable[bytes]:
    """Without the lines that are to be ignored."""
    for pattern in criteria.ignore_lines:
        lines = _without(lines, re.compile(pattern.encode()))
    return lines


def _without(lines: Iterable[bytes], pattern: re.Pattern[bytes]) -> Iterator[bytes]:
    return (line for line in lines if not pattern.search(line.rstrip(b"\r\n")))


def _project(part: Records, kept: Sequence[int]) -> Records:
    if list(kept) == list(range(len(part.columns))):
        return part
    rows = map(part.split, part.lines)
    return replace(
        part,
        lines=(b"\t".join(row[i] for i in kept if i < len(row)) for row in rows),
        columns=tuple(part.columns[i] for i in kept),
        key=tuple(kept.index(i) for i in part.key if i in kept),
        positions=tuple(kept.index(i) for i in part.positions if i in kept),
        fingerprinted=part.fingerprinted and len(part.columns) - 1 in kept,
    )


def _key(part: Records, criteria: Criteria) -> Key:
    """Without key columns, records belong together if all but their measurements agree."""
    if part.key:
        return part.key_function()
    if criteria.atol >= 1 or criteria.rtol >= 1e-3:  # whole numbers may differ too
        return lambda line: line.translate(None, b"0123456789+-.eE ")
    return lambda line: _FLOAT.sub(b"", line)


def _glimpse(
    part: Records, x: bytes | None, y: bytes | None, places: list[int] | None, number: int
) -> list[str]:
    if x is not None and y is not None and places and part.columns:
        a, b, i = part.split(x), part.split(y), places[0]
        row = _shown(b" ".join(a[k] for k in part.key if k < len(a))) or f"row {number}"
        where = row if part.named_values else f"{row}, {part.columns[i]}"
        start = _start(a[i], b[i])
        return [f"{where}: {_shown(a[i], start)} → {_shown(b[i], start)}"]
    start = _start(x or b"", y or b"")
    pair = (("-", x), ("+", y))
    return [f"{sign} {_shown(line, start)}" for sign, line in pair if line is not None]


def _start(x: bytes, y: bytes) -> int:
    """Where to start showing two texts so that their first difference is in view."""
    same = next(
        (i for i, (p, q) in enumerate(zip(x, y, strict=False)) if p != q), min(len(x), len(y))
    )
    return same - _WIDTH // 4 if same > _WIDTH * 3 // 4 else 0


def _shown(line: bytes, start: int = 0) -> str:
    text = (
        line[start : start + _WIDTH].decode(errors="replace").removesuffix("\n").replace("\t", " ")
    )
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return "…" * bool(start) + text + "…" * (len(line) > start + _WIDTH + 1)
