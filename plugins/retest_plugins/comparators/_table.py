"""Tables, by row key and column."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from tempfile import SpooledTemporaryFile

from retest.interfaces import (
    CHUNK,
    NUMBER,
    Criteria,
    InputError,
    Records,
    is_ignored,
    listing,
    own_paths,
    sorted_lines,
)

Row = Sequence[bytes]
SAMPLE = 20
"""The rows that are looked at to find a table's header and its labels."""

_ABSENT = b"\x1b-"
_MISSING = {b"", b".", b"na", b"n/a", b"none", b"null"}
_POSITION = re.compile(r"pos|position|bp|(?:chrom)?(?:start|end)|stop", re.IGNORECASE)
_NUMBERED = re.compile(r"|#?chr(?:om)?|(?:.*[_ ])?(?:id|index|subject|session)", re.IGNORECASE)


def has_header(rows: Sequence[Row], criteria: Criteria) -> bool:
    """Whether the first row holds names: a rule uses one, or they are words above numbers."""
    if not rows:
        return False
    names = [text(name) for name in rows[0]]
    words = [name for name in names if not NUMBER.fullmatch(name.encode())]
    if any(is_ignored(name, criteria.named_columns) for name in words):
        return True
    worded = len(words) == len(names) or (names[0] == "" and names[1:2] in (["0"], ["1"]))
    numbers = any(NUMBER.fullmatch(value) for row in rows[1:] for value in row)
    return worded and numbers and len(set(names)) == len(names)


def text(value: bytes) -> str:
    """A name, without the quotes around it."""
    quoted = len(value) > 1 and value[0] == value[-1] == ord('"')
    return (value[1:-1] if quoted else value).decode(errors="backslashreplace")


def table(
    name: str,
    header: Sequence[str] | None,
    rows: Iterable[Row],
    criteria: Criteria,
    in_place: bool = False,
) -> Records:
    """Columns go by their names, and rows by their labels if no two rows share them.

    Without names or such labels, or if `in_place`, the order counts. No cell may hold a tab or a
    line break.
    """
    rows = iter(rows)
    sample = list(islice(rows, SAMPLE))
    width = len(header) if header else max(map(len, sample), default=1)
    paths = own_paths(criteria.roots)
    names = [*map(paths.hide_in_name, header or ())] or [str(i + 1) for i in range(width)]
    order = (
        sorted(range(width), key=names.__getitem__)
        if header and not in_place
        else list(range(width))
    )
    columns = tuple(names[i] for i in order)
    if missing := [key for key in criteria.row_key if key not in names and sample]:
        raise InputError(f"The row key '{missing[0]}' is not among the columns: {listing(names)}.")
    given = [names.index(key) for key in criteria.row_key if key in names]
    labels = [order.index(i) for i in given or (_labels(names, sample, criteria) if header else ())]
    lines = paths.hide_each(_lines(chain(sample, rows), order))
    n_labels, lines = _by_labels(lines, labels, in_place) if labels else (0, lines)
    return Records(
        name,
        lines,
        columns,
        is_table=True,
        key=tuple(labels if given else labels[:n_labels]),
        positions=tuple(i for i, column in enumerate(columns) if _POSITION.fullmatch(column)),
    )


def _lines(rows: Iterable[Row], order: list[int]) -> Iterator[bytes]:
    width = len(order)
    for row in rows:
        if len(row) < width:
            row = [*row, *[_ABSENT] * (width - len(row))]
        yield b"\t".join([*map(row.__getitem__, order), *row[width:]])


def _labels(names: Sequence[str], sample: Sequence[Row], criteria: Criteria) -> list[int]:
    """The columns at the left that hold words, positions or IDs, short of the last column."""
    labels = []
    for i, name in enumerate(names[:-1]):
        if is_ignored(name, criteria.ignore_columns):
            continue
        values = [row[i] for row in sample if i < len(row) and row[i].lower() not in _MISSING]
        numbers = [value for value in values if NUMBER.fullmatch(value)]
        numbered = _NUMBERED.fullmatch(name) or _POSITION.fullmatch(name)
        if not values or (numbers and not (numbered and all(map(bytes.isdigit, numbers)))):
            break
        labels.append(i)
    return labels


def _by_labels(
    lines: Iterable[bytes], labels: list[int], in_place: bool
) -> tuple[int, Iterator[bytes]]:
    """How many labels tell the rows apart, and the rows sorted; or 0, and the rows as they came."""
    copy = SpooledTemporaryFile(4 * CHUNK)  # noqa: SIM115  (closed by `again`)
    last = max(labels) + 1

    def key(line: bytes) -> bytes:
        cells = line.split(b"\t", last)
        return b"".join([cells[i] + b"\t" for i in labels])

    def keys() -> Iterator[bytes]:
        for line in lines:
            copy.write(line + b"\n")
            yield key(line)

    def again() -> Iterator[bytes]:
        with copy:
            copy.seek(0)
            yield from (line[:-1] for line in copy)

    needed = 1
    for one, other in pairwise(sorted_lines(keys())):
        while needed <= len(labels) and one.split(b"\t")[:needed] == other.split(b"\t")[:needed]:
            needed += 1
    if needed > len(labels):
        return 0, again()
    if in_place:
        return needed, again()
    ordered = sorted_lines(key(line) + line for line in again())
    return needed, (line.split(b"\t", len(labels))[-1] for line in ordered)
