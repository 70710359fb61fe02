"""Hard file × subject matrices, and studies of them under each way of planning."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from retest import component
from retest.data.file_matrix import FileMatrix
from retest.io import read_matrix
from retest.registry import installed
from retest.reproducibility import synthetic_matrix
from retest.reproducibility.predict.planning import plan_pilot, plan_round
from retest.reproducibility.predict.sampling import replay
from retest_studies.barghi import FOLDER, REAL

from .claims import generator

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
Rng = np.random.Generator


def rare_change(rng: Rng) -> np.ndarray:
    """2 of 20 subjects differ, from a random one of 15 files on."""
    matrix = np.zeros((15, 20))
    matrix[rng.integers(1, 15) :, rng.choice(20, 2, replace=False)] = 1
    return matrix


def missed_type(rng: Rng) -> np.ndarray:
    """Four common types, and 4 of 60 subjects that go against theirs in 40% of the files."""
    matrix = synthetic_matrix(4, (40, 60), blocks="uneven", shuffle=True, rng=rng)
    matrix[rng.random(40) < 0.4] = 0
    matrix[np.ix_(rng.random(40) < 0.4, rng.choice(60, 4, replace=False))] ^= 1
    return matrix


def erratic_minority(rng: Rng) -> np.ndarray:
    """12 of 80 subjects stand out at once and draw the budget. 18 others differ only late."""
    matrix, order = np.zeros((30, 80)), rng.permutation(80)
    matrix[0, order[:12]] = 1
    matrix[5:20, order[:12]] = rng.random((15, 12)) < 0.7
    matrix[22:, order[12:30]] = 1
    return matrix


def many_types(rng: Rng) -> np.ndarray:
    return synthetic_matrix(32, (40, 64), blocks="interleaved", shuffle=True, noise=0.01, rng=rng)


def cascade(rng: Rng) -> np.ndarray:
    """A file is constant, has a rate of its own, or takes over and adds to an earlier one."""
    matrix = np.zeros((40, 50))
    matrix[0] = rng.random(50) < 0.2
    for file, kind in enumerate(rng.random(39), 1):
        if kind < 0.4:
            matrix[file] = kind < 0.1
        elif kind < 0.55:
            matrix[file] = rng.random(50) < rng.beta(0.5, 1)
        else:
            added = rng.random(50) < rng.beta(0.5, 4) * (rng.random() < 0.3)
            matrix[file] = np.maximum(matrix[max(0, file - rng.geometric(0.5))], added)
    return matrix


@cache
def _published(name: str) -> np.ndarray:
    return read_matrix(DATA / FOLDER / REAL[name]).values


def _real(name: str, rng: Rng) -> np.ndarray:
    return _published(name)


@dataclass(frozen=True)
class Design:
    draw: Callable[[Rng], np.ndarray]
    ratios: tuple[float, ...] = (0.3, 0.15, 0.6)
    """Trials take them in turn."""
    unequal_costs: bool = False
    by_plan: bool = False
    """Whether the rounds of `retest plan` are tried too, which take longer."""


GENERATED = {
    "a change in 2 of 20 subjects": Design(rare_change, (0.3,), by_plan=True),
    "a type that the pilot misses": Design(missed_type),
    "an erratic minority": Design(erratic_minority),
    "32 types with noise": Design(many_types),
    "cascades with unequal costs": Design(cascade, unequal_costs=True),
}
DESIGNS = GENERATED | {
    "PreFreeSurfer, 5 against 6": Design(partial(_real, "PFS_5v6")),
    "PreFreeSurfer, 5 against 7": Design(partial(_real, "PFS_5v7")),
    "FreeSurfer": Design(partial(_real, "FS_100files")),
}
PLAN, TWO_ROUNDS = "plan", "adaptive(rounds=2)"


def planners(design: str) -> list[str]:
    """Every installed sampler that can make a plan, and what `retest plan` does by default."""
    names = [sampler.name for sampler in installed("sampler") if sampler.in_order]
    return [*names, PLAN if DESIGNS[design].by_plan else TWO_ROUNDS]


def studies(design: str, planner: str, trials: int) -> Iterator[tuple[np.ndarray, FileMatrix]]:
    """Each trial's whole matrix, and the part of it that was computed."""
    for trial in range(trials):
        truth, lengths = _study(design, planner, trial)
        yield truth, _prefixes(truth, lengths)


@cache
def _study(design: str, planner: str, trial: int) -> tuple[np.ndarray, np.ndarray]:
    chosen, rng = DESIGNS[design], generator(design, planner, str(trial))
    truth, ratio = chosen.draw(rng).astype(bool), chosen.ratios[trial % len(chosen.ratios)]
    if planner == PLAN:
        return truth, _planned(truth, ratio, int(rng.integers(2**31)))
    costs = rng.lognormal(0, 1, len(truth)) if chosen.unequal_costs else None
    if costs is not None:
        costs[0] = costs.min()  # every subject must be able to afford its first file
    if planner == TWO_ROUNDS:
        sampler = component("sampler", "adaptive", rounds=2)
    else:
        sampler = component("sampler", planner)
    return truth, replay(truth.astype(float), ratio, sampler, costs, rng).sum(axis=0)


def _planned(truth: np.ndarray, ratio: float, seed: int) -> np.ndarray:
    subjects = FileMatrix.of(truth).subjects
    lengths = len(truth) * np.isin(subjects, plan_pilot(subjects, ratio, rng=seed).chosen)
    repeats = np.zeros(len(truth))
    while True:
        planned = plan_round(_prefixes(truth, lengths), ratio, repeats=repeats, rng=seed).n_files
        if np.array_equal(planned, lengths):
            return lengths
        repeats += np.sum(np.arange(len(truth))[:, None] < lengths[planned > lengths], axis=1)
        lengths = planned


def _prefixes(truth: np.ndarray, lengths: np.ndarray) -> FileMatrix:
    return FileMatrix.of(np.where(np.arange(len(truth))[:, None] < lengths, truth, np.nan))
