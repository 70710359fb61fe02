"""The evaluations behind the paper's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np
import pandas as pd

from retest import component, evaluate, sample
from retest.interfaces import Budget, Sampler, map_processes
from retest.reproducibility import evaluate_many
from retest.results.evaluate import outcome_map, summarise

SAMPLERS = (
    "complete_columns",
    "complete_rows",
    "random_subjects",
    "rfnu",
    "rfnt_l",
    "rfnt_s",
    "random_unreal",
)
ALS = component("factorizer", "nonnegative_als")
ALS_BIASES = replace(ALS, biases=True)
PAPER_MODELS = (ALS, ALS_BIASES, component("factorizer", "biases_only"))
DEFAULT = "propagation"


@dataclass(frozen=True)
class AuthorsRfnt(Sampler):
    """RFNT above a ratio of 2/3, brought to the ratio as in the authors' `predict.py`.

    Each draw is rounded up. Single files are then taken from random subjects, complete ones too,
    or given to random subjects, but never the last file.
    """

    name = "authors_rfnt"

    large: bool = True

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        n_files, n_subjects = budget.shape
        ratio = budget.total / budget.taken.size
        if self.large:
            least = (3 * ratio - 1) / 2
            shares = rng.triangular(least, least, 1, n_subjects)
        else:
            partial = rng.random(n_subjects) < 3 * (1 - ratio)
            shares = np.where(partial, rng.triangular(0, 1, 1, n_subjects), 1)
        floor = budget.taken.sum(axis=0)
        lengths = np.maximum(np.ceil(shares * n_files), floor)
        while surplus := lengths.sum() - budget.total:
            movable = lengths > floor if surplus > 0 else lengths < n_files - 1
            lengths[rng.choice(np.flatnonzero(movable))] -= np.sign(surplus)
        return np.arange(n_files)[:, None] < lengths


AUTHORS = {"rfnt_l": AuthorsRfnt(), "rfnt_s": AuthorsRfnt(large=False)}


def all_means(
    matrices: Mapping[str, np.ndarray],
    *,
    ratios: Sequence[float],
    factors: Sequence[int],
    iterations: Sequence[int],
    repetitions: int,
    seed: int,
) -> pd.DataFrame:
    """The mean measures of each matrix, sampler, factorizer and ratio.

    `study` is 'samplers', or the parameter of ALS that is varied, whose value is in `setting`.
    """
    jobs: list[tuple[str, int, str, Sequence[float], Sequence[Any], Sequence[Any]]] = []
    for name in matrices:
        jobs += [
            ("samplers", 0, name, ratios, ["rfnu", "adaptive"], [DEFAULT]),
            ("samplers", 0, name, ratios, SAMPLERS, PAPER_MODELS),
            ("samplers", 0, name, [0.9], SAMPLERS, [DEFAULT]),
            ("samplers", 0, name, [0.9], list(AUTHORS.values()), [ALS]),
        ]
    for study, settings in (("factors", factors), ("iterations", iterations)):
        for setting in settings:
            models = [replace(model, **{study: setting}) for model in (ALS, ALS_BIASES)]
            jobs.append((study, setting, "8_types", ratios, ["rfnu"], models))
    calls = [
        partial(_means, matrices[name], shares, samplers, models, repetitions, seed)
        for _, _, name, shares, samplers, models in jobs
    ]
    tables = [
        table.assign(study=study, setting=setting, matrix=name)
        for table, (study, setting, name, *_) in zip(
            map_processes(call, calls, "Evaluating"), jobs, strict=True
        )
    ]
    key = ["study", "setting", "matrix", "sampler", "factorizer", "ratio"]
    return pd.concat(tables).drop_duplicates(key).set_index(key).reset_index()


def _means(
    matrix: np.ndarray,
    ratios: Sequence[float],
    samplers: Sequence[Any],
    models: Sequence[Any],
    repetitions: int,
    seed: int,
) -> pd.DataFrame:
    found = evaluate_many(
        matrix, ratios, samplers=samplers, factorizers=models, repetitions=repetitions, rng=seed
    )
    return summarise(found.runs, ["sampler", "factorizer", "ratio"])


def pictures(matrices: Mapping[str, np.ndarray], seed: int) -> dict[str, np.ndarray]:
    """Single runs: the matrices, the training sets, the error maps and the latent factors."""
    arrays = {f"matrix_{name}": matrix.astype(np.int8) for name, matrix in matrices.items()}
    eight = matrices["8_types"]
    for sampler in (*SAMPLERS, "adaptive"):
        trial = evaluate(eight, 0.4, sampler=sampler, factorizer="dummy", rng=seed)
        arrays[f"sample_{sampler}"] = trial.mask
    for name, ratio in (("8_types", 0.8), ("PFS_5v7", 0.5), ("FS_100files", 0.5)):
        for model in (ALS, component("factorizer", DEFAULT)) if name in matrices else ():
            trial = evaluate(matrices[name], ratio, factorizer=model, rng=seed)
            arrays[f"errors_{name} at {ratio}, {model.name}"] = outcome_map(trial)

    three, rng = replace(ALS, factors=3), np.random.default_rng(seed)
    known = np.where(sample((len(eight), eight.shape[1]), 0.8, rng=rng), eight, np.nan)
    files, subjects = three.factorize(known, three.starting_factors(eight.shape[1], rng))
    return arrays | {"file_factors": files, "subject_factors": subjects}
