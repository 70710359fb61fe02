"""Replaying a study on a finished matrix: sample, predict, and compare with the truth."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from retest.data.file_matrix import FileMatrix
from retest.errors import InputError
from retest.interfaces import Factorizer, Sampler
from retest.registry import resolve
from retest.reproducibility.evaluation_record import BASELINES, evaluation_record
from retest.reproducibility.predict.checks import as_matrix, as_ratio
from retest.reproducibility.predict.measures import Measures, measure
from retest.reproducibility.predict.prediction import forecast
from retest.reproducibility.predict.sampling import replay
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.progress import progress

if TYPE_CHECKING:
    import pandas as pd

_MOST_SAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class Evaluation(Measures, Result):
    """One sample and its prediction, with the measures of `Measures`."""

    ratio: float
    mask: np.ndarray = field(repr=False)
    """The cells computed."""
    predicted: np.ndarray = field(repr=False)
    """The filled matrix, as `predict` returns it."""
    fallback: np.ndarray = field(repr=False)
    """The cells of files and subjects that had no value in the sample."""
    matrix: FileMatrix = field(repr=False)
    sampler: Sampler | None
    """None if the mask was given."""
    factorizer: Factorizer

    def to_record(self) -> Record:
        import pandas as pd

        known = np.where(self.mask, self.matrix.values, np.nan)
        guesses = {self.factorizer: self} | {
            model: measure(self.matrix.values, forecast(known, factorizer=model))
            for model in _with_baselines([self.factorizer])[1:]
        }
        runs = [_row(self.sampler, model, self.ratio, 0, found) for model, found in guesses.items()]
        return evaluation_record(pd.DataFrame(runs), self, [self.sampler, self.factorizer])


@dataclass(frozen=True, eq=False)
class Evaluations(Result):
    """Repeated evaluations of several settings, beside the baselines."""

    runs: "pd.DataFrame"
    """A row per sampler, ratio, repetition and factorizer, with every measure."""
    first: Evaluation
    """The first repetition of the first setting."""
    components: tuple[Sampler | Factorizer | None, ...]

    def to_record(self) -> Record:
        return evaluation_record(self.runs, self.first, self.components)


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

    The sample holds the share `ratio` of the cells, or of their `costs`; or it is a `mask` of
    your own. It depends on `rng` and not on the factorizer. NaN cells are never scored.
    """
    full = as_matrix(matrix)
    model: Factorizer = resolve("factorizer", factorizer)
    rng = np.random.default_rng(rng)
    if mask is None:
        chosen: Sampler = resolve("sampler", sampler)
        mask = replay(full.values, as_ratio(ratio), chosen, costs, rng)
        return _evaluation(full, mask, as_ratio(ratio), chosen, model, rng)
    mask = np.asarray(mask)
    if ratio is not None or costs is not None:
        raise InputError("A mask already says what is computed. Leave out the ratio and the costs.")
    if mask.shape != full.values.shape or not np.isin(mask, (0, 1)).all():
        raise InputError(f"The mask needs True or False for each cell: shape {full.values.shape}.")
    return _evaluation(full, mask.astype(bool), float(mask.mean()), None, model, rng)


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

    A repetition's sample depends only on `rng`, the sampler and the ratio, so rival factorizers
    get the same samples, in one call or in several.
    """
    import pandas as pd

    full = as_matrix(matrix)
    shares = list(dict.fromkeys(as_ratio(ratio) for ratio in ratios))
    chosen: list[Sampler] = _distinct([resolve("sampler", given) for given in samplers])
    models: list[Factorizer] = _distinct([resolve("factorizer", given) for given in factorizers])
    if not (shares and chosen and models and repetitions >= 1):
        raise InputError("Give at least one ratio, sampler, factorizer and repetition.")
    if (n_samples := len(shares) * len(chosen) * repetitions) > _MOST_SAMPLES:
        raise InputError(
            f"Repetitions × ratios × samplers is {n_samples:,}, and the limit is "
            f"{_MOST_SAMPLES:,}. Lower repetitions=."
        )
    seeds = np.random.default_rng(rng).integers(2**63, size=repetitions)

    def trials() -> Iterator[tuple[int, Evaluation]]:
        rivals = _with_baselines(models)
        settings = list(product(chosen, shares, range(repetitions)))
        for sampler, ratio, repetition in progress(settings, "Evaluating"):
            stream = np.random.default_rng(seeds[repetition])
            mask = replay(full.values, ratio, sampler, costs, stream)
            for model in rivals:
                yield repetition, _evaluation(full, mask, ratio, sampler, model, deepcopy(stream))

    first, runs = None, []
    for repetition, trial in trials():
        first = first or trial
        runs.append(_row(trial.sampler, trial.factorizer, trial.ratio, repetition, trial))
    assert first is not None
    return Evaluations(pd.DataFrame(runs), first, (*chosen, *models))


def _evaluation(
    matrix: FileMatrix,
    mask: np.ndarray,
    ratio: float,
    sampler: Sampler | None,
    model: Factorizer,
    rng: np.random.Generator,
) -> Evaluation:
    guess = forecast(np.where(mask, matrix.values, np.nan), factorizer=model, rng=rng)
    return Evaluation(
        **asdict(measure(matrix.values, guess)),
        ratio=ratio,
        mask=mask,
        predicted=guess.values,
        fallback=guess.fallback,
        matrix=matrix,
        sampler=sampler,
        factorizer=model,
    )


def _distinct(components: list[Any]) -> list[Any]:
    return list({component.label: component for component in components}.values())


def _with_baselines(models: list[Factorizer]) -> list[Factorizer]:
    return _distinct([*models, *(resolve("factorizer", name) for name in BASELINES)])


def _row(
    sampler: Sampler | None, model: Factorizer, ratio: float, repetition: int, found: Measures
) -> dict[str, Any]:
    return {
        "sampler": sampler.label if sampler else "given",
        "factorizer": model.label,
        "ratio": ratio,
        "repetition": repetition,
        **{name: getattr(found, name) for name in Measures.__dataclass_fields__},
    }
