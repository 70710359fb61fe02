"""Progress bars for long work. Silent unless the command line turns them on."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_shown: ContextVar[bool] = ContextVar("progress_shown", default=False)


@contextmanager
def showing_progress(shown: bool = True) -> Iterator[None]:
    token = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(token)


def progress(steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Yield `steps`, with a bar on standard error once they have taken over a second."""
    if not _shown.get():
        return steps
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(steps, label, total, leave=False, delay=1, mininterval=interval)
