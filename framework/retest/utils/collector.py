"""Python's garbage collector, which otherwise takes a fifth of a short command's time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For the whole life of a process. Imports make many objects, and hardly any garbage."""
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.freeze()  # or the exit would go through them all again
