"""Using several processes where that pays, with the same answers as one would give."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import nullcontext
from functools import lru_cache
from math import ceil
from pickle import PicklingError
from typing import Any, TypeVar

from retest.utils.cores import available_cores
from retest.utils.progress import progress, showing_progress
from retest.utils.threads import serial_blas

Job = TypeVar("Job")
Answer = TypeVar("Answer")

BATCHES_EACH = 64  # for each worker: enough to even out their loads
_WORTH_A_POOL = 8.0  # seconds of work; starting the workers takes a few


def process_pool(workers: int, *, fork: bool = False, **options: Any) -> Any:
    """An executor whose workers end with this process, even if that is killed.

    With `fork` they start at once on Linux. Ask for it only if the work uses no threaded library.
    """
    from joblib.externals import loky

    options |= {"initializer": exit_with, "initargs": (os.getpid(),)}
    if fork and sys.platform == "linux":
        return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), **options)
    return loky.ProcessPoolExecutor(workers, **options)


@lru_cache(1)
def _kept_pool(workers: int) -> Any:
    """Workers that are not forks take seconds to start, so they wait for more. Each has a core."""
    return process_pool(workers, timeout=300, env={"OMP_NUM_THREADS": "1"})


def on_workers(
    work: Callable[[Job], Answer], jobs: Sequence[Job], workers: int, *, fork: bool = False
) -> Iterator[Answer]:
    """`work(job)` for each job in order, on a pool if there is work for more than one worker."""
    workers = min(workers, len(jobs))
    if workers < 2 or multiprocessing.current_process().daemon:  # a daemon may have no children
        yield from map(work, jobs)
        return
    with process_pool(workers, fork=True) if fork else nullcontext(_kept_pool(workers)) as pool:
        yield from pool.map(work, jobs, chunksize=ceil(len(jobs) / (BATCHES_EACH * workers)))


def map_processes(work: Callable[[Job], Answer], jobs: Sequence[Job], label: str) -> list[Answer]:
    """`work(job)` for each job in order. The second is timed, to see if workers are worth it."""

    def once(job: Job) -> Answer:
        with showing_progress(False), serial_blas():
            return work(job)

    answers = [once(job) for job in jobs[:1]]  # this one pays for the imports
    start, rest = time.perf_counter(), jobs[2:]
    answers += [once(job) for job in jobs[1:2]]
    cores = available_cores() if (time.perf_counter() - start) * len(rest) > _WORTH_A_POOL else 1
    try:
        return [*answers, *progress(on_workers(once, rest, cores), label, len(rest))]
    except (PicklingError, BrokenExecutor):  # a user's component that workers cannot import
        _kept_pool.cache_clear()
        return [*answers, *map(once, progress(rest, label))]


def exit_with(parent: int) -> None:
    """End this process when its parent ends, even by SIGKILL."""
    import psutil

    def watch() -> None:
        # On Windows, an orphan keeps its parent's ID.
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
