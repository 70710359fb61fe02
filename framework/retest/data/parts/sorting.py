"""Sorting more lines than memory holds."""

import heapq
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

_RUN_BYTES = 1 << 23
_MOST_RUNS = 64
_SIZE = struct.Struct("<Q")


def sorted_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    """As `sorted`, through temporary files if there are many."""
    with ExitStack() as stack:
        runs: list[Iterator[bytes]] = []
        batch, size = [], 0
        for line in lines:
            batch.append(line)
            size += len(line) + 64
            if size > _RUN_BYTES:
                run: Iterable[bytes] = sorted(batch)
                if len(runs) == _MOST_RUNS:
                    run, runs = heapq.merge(run, *runs), []
                runs.append(_stored(run, stack.enter_context(TemporaryFile())))
                batch, size, run = [], 0, ()
        yield from heapq.merge(sorted(batch), *runs)


def _stored(lines: Iterable[bytes], file: IO[bytes]) -> Iterator[bytes]:
    file.writelines(_SIZE.pack(len(line)) + line for line in lines)
    file.seek(0)

    def read() -> Iterator[bytes]:
        with file:
            while size := file.read(_SIZE.size):
                yield file.read(*_SIZE.unpack(size))

    return read()
