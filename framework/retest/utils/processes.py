"""Using several processes where that pays, with the same answers as one would give."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from pickle import PicklingError
from typing import TypeVar

from retest.utils.cores import available_cores
from retest.utils.progress import progress, showing_progress
from retest.utils.threads import serial_blas

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_WORTH_A_POOL = 8.0  # seconds of work; starting the workers takes a few


def map_processes(work: Callable[[Job], Answer], jobs: Sequence[Job], label: str) -> list[Answer]:
    """`work(job)` for each job in order. The second is timed, to see if workers are worth it."""
    from joblib import Parallel, delayed

    def once(job: Job) -> Answer:
        with showing_progress(False), serial_blas():
            return work(job)

    answers = [once(job) for job in jobs[:1]]  # this one pays for the imports
    start, rest = time.perf_counter(), jobs[2:]
    answers += [once(job) for job in jobs[1:2]]
    cores = available_cores() if (time.perf_counter() - start) * len(rest) > _WORTH_A_POOL else 1
    try:
        done = Parallel(cores, return_as="generator")(map(delayed(once), rest))
        return [*answers, *progress(done, label, len(rest))]
    except (PicklingError, BrokenProcessPool):  # a user's component that workers cannot import
        return [*answers, *map(once, progress(rest, label))]


def exit_with(parent: int) -> None:
    """End this process when its parent ends, even by SIGKILL."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
