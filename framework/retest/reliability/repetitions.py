"""Running the repetitions of a simulation, with the same numbers on any number of cores."""

from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from pickle import PicklingError
from time import perf_counter
from typing import TypeVar

import numpy as np

from retest.cores import available_cores
from retest.interfaces import Dataset, serial_blas
from retest.progress import progress, showing_progress
from retest.reliability.inputs import DistanceLike, TransformLike, dataset

Answer = TypeVar("Answer")

_WORTH_A_POOL = 8.0  # seconds of work; starting the workers takes a few


def repeat(
    work: Callable[[np.random.Generator], Answer], times: int, rng: np.random.Generator, label: str
) -> list[Answer]:
    """`work(generator)`, each time with a generator of its own."""
    from joblib import Parallel, delayed

    def once(generator: np.random.Generator) -> Answer:
        with showing_progress(False), serial_blas():
            return work(generator)

    generators = rng.spawn(times)
    answers = [once(generator) for generator in generators[:1]]  # this one pays for the imports
    start = perf_counter()
    answers += [once(generator) for generator in generators[1:2]]
    cores = available_cores() if (perf_counter() - start) * (times - 2) > _WORTH_A_POOL else 1
    try:
        rest = Parallel(cores, return_as="generator")(delayed(once)(g) for g in generators[2:])
        return [*answers, *progress(rest, label, times - 2)]
    except (PicklingError, BrokenProcessPool):  # a user's component that workers cannot import
        return [*answers, *map(once, progress(generators[2:], label))]


def as_dataset(
    draws: np.ndarray, distance: DistanceLike = "euclidean", transform: TransformLike = "raw"
) -> Dataset:
    """Items × repeats × features as measurements. A session is the index within the item."""
    items, sessions = np.indices(draws.shape[:2]).reshape(2, -1)
    rows = draws.reshape(len(items), -1)
    return dataset(rows, items, sessions=sessions, distance=distance, transform=transform)
