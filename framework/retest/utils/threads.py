"""Using several cores without letting their number change a result."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from retest.utils.cores import available_cores
from retest.utils.progress import progress

Job = TypeVar("Job")
Answer = TypeVar("Answer")

MOST_THREADS = 4  # each holds a block of distances


_cores = cache(available_cores)  # asking reads several files


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy loads a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[int]:
    """Fix the order in which BLAS adds. Yields the number of threads that it was allowed."""
    allowed = min((library.num_threads for library in _blas().lib_controllers), default=1)
    if allowed == 1:
        yield 1
    else:
        with _blas().limit(limits=1):
            yield allowed


def map_threads(work: Callable[[Job], Answer], jobs: Sequence[Job], label: str) -> list[Answer]:
    """`work(job)` for each job in order, on the cores that BLAS would have used."""
    return list(in_threads(work, jobs, label))


def in_threads(work: Callable[[Job], Answer], jobs: Sequence[Job], label: str) -> Iterator[Answer]:
    """As `map_threads`, for answers that are too large to keep. Use each as it comes."""
    with serial_blas() as allowed:
        if len(jobs) == 1:
            yield work(jobs[0])
        elif allowed == 1:
            yield from (work(job) for job in progress(jobs, label))
        else:
            with ThreadPoolExecutor(min(allowed, _cores(), MOST_THREADS)) as pool:
                yield from progress(pool.map(work, jobs), label, len(jobs))
