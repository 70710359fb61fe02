"""Replaying a study on a finished matrix: sample, predict, and compare with the truth."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Factorizer, FileMatrix, Sampler, is_binary
from retest.registry import resolve
from retest.reproducibility.predict.checks import as_matrix, as_ratio
from retest.reproducibility.predict.prediction import forecast
from retest.reproducibility.predict.sampling import replay
from retest.results.evaluate import BASELINES, Evaluation, Evaluations
from retest.utils.progress import progress

_MOST_SAMPLES = 100_000


def evaluate(
    matrix: Any,
    ratio: float | None = None,
    *,
    sampler: str | Sampler = "rfnu",
    factorizer: str | Factorizer = "propagation",
    costs: Any = None,
    mask: Any = None,
    rng: Any = None,
) -> Evaluation:
    """Hide all but a sample of a finished matrix, predict the rest, and score the prediction.

    Parameters
    ----------
    matrix, factorizer
        As for `predict`. NaN cells are never scored.
    ratio, sampler, costs, rng
        As for `sample`, but any sampler will do. The sample does not depend on the factorizer.
    mask : boolean array
        A sample of your own, in place of `ratio` and `costs`.

    Returns
    -------
    Evaluation
        `.accuracy`, `.sensitivity`, `.specificity`, `.errors`, `.expected_errors` and `.rmse`.

    Examples
    --------
    >>> evaluate([[0, 1, 0, 1]] * 3, mask=[[1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 0, 0]]).accuracy
    1.0
    """
    full, rng = as_matrix(matrix), np.random.default_rng(rng)
    if mask is None:
        chosen: Sampler = resolve("sampler", sampler)
        mask = replay(full.values, as_ratio(ratio), chosen, costs, rng)
        return _evaluation(full, mask, as_ratio(ratio), chosen, factorizer, rng)
    mask = np.asarray(mask)
    if ratio is not None or costs is not None:
        raise InputError("A mask already says what is computed. Leave out the ratio and the costs.")
    if mask.shape != full.values.shape or not np.isin(mask, (0, 1)).all():
        raise InputError(f"The mask needs True or False for each cell: shape {full.values.shape}.")
    return _evaluation(full, mask.astype(bool), float(mask.mean()), None, factorizer, rng)


def evaluate_many(
    matrix: Any,
    ratios: Sequence[float],
    *,
    samplers: Sequence[str | Sampler] = ("rfnu",),
    factorizers: Sequence[str | Factorizer] = ("propagation",),
    repetitions: int = 10,
    costs: Any = None,
    rng: Any = None,
) -> Evaluations:
    """Evaluate every combination, and both baselines, `repetitions` times.

    Parameters
    ----------
    matrix, ratios, samplers, factorizers, costs, rng
        As for `evaluate`, with lists. A repetition's sample depends only on `rng`, the sampler
        and the ratio, so rival factorizers get the same samples, in one call or in several.

    Returns
    -------
    Evaluations
        `.runs` has a row per sampler, ratio, repetition and factorizer.

    Examples
    --------
    >>> evaluate_many([[0, 1] * 5] * 4, [0.5], repetitions=1).runs["factorizer"].tolist()
    ['propagation', 'file_majority', 'dummy']
    """
    full = as_matrix(matrix)
    shares = list(dict.fromkeys(as_ratio(ratio) for ratio in ratios))
    chosen, models = _distinct("sampler", samplers), _distinct("factorizer", factorizers)
    if not (shares and chosen and models and repetitions >= 1):
        raise InputError("Give at least one ratio, sampler, factorizer and repetition.")
    if (n_samples := len(shares) * len(chosen) * repetitions) > _MOST_SAMPLES:
        raise InputError(
            f"Repetitions × ratios × samplers is {n_samples:,}, and the limit is "
            f"{_MOST_SAMPLES:,}. Lower repetitions=."
        )
    seeds = np.random.default_rng(rng).integers(2**63, size=repetitions)
    rivals = _distinct("factorizer", [*models, *BASELINES])
    settings = list(product(chosen, shares, range(repetitions)))
    runs: list[dict[str, Any]] = []
    for sampler, ratio, repetition in progress(settings, "Evaluating"):
        stream = np.random.default_rng(seeds[repetition])
        mask = replay(full.values, ratio, sampler, costs, stream)
        for model in rivals:
            trial = _evaluation(full, mask, ratio, sampler, model, deepcopy(stream))
            if not runs:
                first = trial
            runs.append(trial.row(repetition))
    return Evaluations(pd.DataFrame(runs), first, (*chosen, *models))


def _distinct(kind: str, given: Sequence[Any]) -> list[Any]:
    components = [resolve(kind, one) for one in given]
    return list({component.label: component for component in components}.values())


def _evaluation(
    matrix: FileMatrix,
    mask: np.ndarray,
    ratio: float,
    sampler: Sampler | None,
    factorizer: str | Factorizer,
    rng: np.random.Generator | None = None,
) -> Evaluation:
    truth, model = matrix.values, resolve("factorizer", factorizer)
    guess = forecast(np.where(mask, truth, np.nan), factorizer=model, rng=rng)
    scored = ~mask & ~np.isnan(truth)
    predicted = guess.values[scored]
    measures = {"rmse": float(np.sqrt(_mean((predicted - truth[scored]) ** 2)))}
    if is_binary(truth):
        differs = truth[scored] == 1
        right = (predicted > 0.5) == differs
        varies = (truth == 0).any(axis=1) & (truth == 1).any(axis=1)
        files, _ = np.nonzero(scored)
        measures["accuracy"] = _mean(right)
        measures["errors"] = int(np.sum(~right))
        measures["sensitivity"] = _mean(right[differs])
        measures["specificity"] = _mean(right[~differs])
        measures["varying_accuracy"] = _mean(right[varies[files]])
        if model.calibrated:
            measures["expected_errors"] = float(np.minimum(predicted, 1 - predicted).sum())
    return Evaluation(
        **measures,
        ratio=ratio,
        mask=mask,
        predicted=guess.values,
        fallback=guess.fallback,
        matrix=matrix,
        sampler=sampler,
        factorizer=model,
        with_factorizer=partial(_evaluation, matrix, mask, ratio, sampler),
    )


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else np.nan
