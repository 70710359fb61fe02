"""Pairing the records of two streams in bounded memory."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import zip_longest

from retest.data.parts.kinds import NUMBER, words

MOST_RECORDS, MOST_BYTES = 50_000, 1 << 23
"""How far to look ahead for the place where two streams agree again."""

Pair = tuple[bytes | None, bytes | None]
Key = Callable[[bytes], Hashable]


def align(a: Iterable[bytes], b: Iterable[bytes], key: Key, keyed: bool) -> Iterator[Pair]:
    """Pair records in order. Those with no partner stand alone if `keyed`, else pair up in turn."""
    backs: tuple[deque[bytes], deque[bytes]] = deque(), deque()
    streams = _resumable(a, backs[0]), _resumable(b, backs[1])
    for x, y in zip(*streams, strict=True):
        if x is None and y is None:
            return
        if x == y or x is None or y is None or key(x) == key(y) or (not keyed and _fit(x, y)):
            yield x, y
            continue
        ones, others = _skipped(([x], [y]), streams, backs, key, keyed)
        if keyed:
            yield from ((one, None) for one in ones)
            yield from ((None, other) for other in others)
        else:
            yield from zip_longest(ones, others)


def _fit(x: bytes, y: bytes, counts: bool = False) -> bool:
    """Whether only measurements differ. Beside 0.9999, 1 is one, which a key cannot know."""
    a, b = words(x), words(y)
    return len(a) == len(b) and all(
        NUMBER.fullmatch(p) and NUMBER.fullmatch(q) and (counts or not (p + q).isdigit())
        for p, q in zip(a, b, strict=True)
        if p != q
    )


def _resumable(lines: Iterable[bytes], back: deque[bytes]) -> Iterator[bytes | None]:
    """What was put back, then the next line, and None for ever after the last."""
    rest = iter(lines)
    while True:
        yield back.popleft() if back else next(rest, None)


def _skipped(
    ahead: tuple[list[bytes], list[bytes]],
    streams: tuple[Iterator[bytes | None], ...],
    backs: tuple[deque[bytes], ...],
    key: Key,
    keyed: bool,
) -> tuple[list[bytes], list[bytes]]:
    """The records before the nearest key that both streams hold. Later ones are put back."""
    places = [{key(lines[0]): 0} for lines in ahead]
    size = 0
    for _ in range(MOST_RECORDS):
        lines = [next(stream) for stream in streams]
        keys = [None if line is None else key(line) for line in lines]
        for side, line in enumerate(lines):
            if line is not None:
                places[side].setdefault(keys[side], len(ahead[side]))
                ahead[side].append(line)
                size += len(line)
        shared = [(places[0][k], places[1][k]) for k in keys if k in places[0] and k in places[1]]
        if shared:
            ends = min(shared, key=sum)
            if not keyed and keys[0] == keys[1] and _is_edited(*ahead, ends):
                ends = len(ahead[0]) - 1, len(ahead[1]) - 1
            for own, back, end in zip(ahead, backs, ends, strict=True):
                back.extendleft(reversed(own[end:]))
                del own[end:]
        if shared or lines == [None, None] or size > MOST_BYTES:
            break
    return ahead


def _is_edited(a: list[bytes], b: list[bytes], nearest: tuple[int, int]) -> bool:
    """Whether numbers changed in place. Rows of numbers share one key, which proves no shift."""
    is_shifted = a[nearest[0]] == b[nearest[1]]
    return not is_shifted and all(_fit(x, y, counts=True) for x, y in zip(a, b, strict=False))
