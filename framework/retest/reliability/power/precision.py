"""How a jackknife standard error changes with the numbers of items and repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from retest.errors import NotApplicableError
from retest.inference.jackknife import t_interval
from retest.interfaces import Dataset, Estimate, Jackknife, Statistic, split_by
from retest.reliability.inputs import as_dataset, dataset
from retest.reliability.power.grouping import Grouping
from retest.reliability.power.working_model import WorkingModel, draw

_FEW, _MANY = 12, 42
_REPEATS = np.array([2, 3, 6])


def jackknives(statistic: Statistic, pipelines: Sequence[Dataset]) -> list[Jackknife]:
    """Of the first pipeline's value and, given two, of their difference."""
    first, *others = (data.estimate(statistic).jackknife for data in pipelines)
    return [sampling_only(first), *(first - other for other in others)]


def sampling_only(jackknife: Jackknife) -> Jackknife:
    """Without the doubt of a bias correction, which fades faster than the sampling error."""
    return replace(jackknife, doubt=0.0)


def _allowances(estimates: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    """The mean bias and doubt, and the median widening that is due to neither."""
    bias, doubt = np.nanmean([(e.jackknife.bias, e.jackknife.doubt) for e in estimates], axis=0)
    widenings = [_widening(estimate, bias) for estimate in estimates]
    return np.array([bias, doubt]), np.nanmedian(widenings, axis=0)


def _widening(estimate: Estimate, usual_bias: float) -> np.ndarray:
    """The printed interval's lower and upper margins, over those of a plain t interval."""
    j = replace(sampling_only(estimate.jackknife), bias=estimate.jackknife.bias - usual_bias)
    own = estimate.own_interval(0.95)
    plain = np.subtract(t_interval(j.value, j.standard_error, j.df, j.bounds), j.value)
    printed = np.subtract(own.ends if own else j.interval(), j.value)
    return np.divide(printed, plain, out=np.ones(2), where=plain != 0)


def _terms(repeats: np.ndarray | float) -> np.ndarray:
    """A variance has a part per item, one per measurement and one per pair of measurements."""
    return np.stack([np.ones_like(repeats), 1 / repeats, 1 / (repeats * (repeats - 1))], axis=-1)


@dataclass(frozen=True)
class Precision:
    """SE = √(v(J)/K) · (1 + small_sample · (1/K − 1/42)), for K items with J repeats."""

    components: np.ndarray
    """The weights of the three terms of v(J)."""
    small_sample: float
    flawless: float
    """Per measurement: a study of N scores the largest possible value `flawless`^N of the time."""
    widening: np.ndarray
    """Both printed margins over what the SE implies, at 42 items × each of `_REPEATS`."""
    anchors: tuple[tuple[float, float], ...] = ((2, 1),)
    """(repeats, the pilot's standard error over the model's)."""
    biases: np.ndarray = field(default_factory=lambda: np.zeros((len(_REPEATS), 2)))
    """A jackknife's `bias` and `doubt`, at the same designs as `widening`."""
    grouping: Grouping = field(default_factory=Grouping)

    def standard_error(self, items: np.ndarray | float, repeats: np.ndarray | float) -> np.ndarray:
        at, ratios = np.transpose(self.anchors)
        ratio = np.interp(-1 / repeats, -1 / at, ratios)
        each = np.maximum(items / self.grouping.n_strata, _FEW)
        correction = 1 + self.small_sample * (1 / each - 1 / _MANY)
        return ratio * correction * np.sqrt(_terms(repeats) @ self.components / items)

    def margin_factors(self, items: float, repeats: float) -> np.ndarray:
        """Lower and upper. The widening fades as one unit's share of the SE does."""
        fading = np.sqrt(_MANY / np.maximum(self.grouping.units(items), 2 * _FEW))
        return _at(repeats, self.widening) ** fading

    def bias_and_doubt(self, items: np.ndarray | float, repeats: np.ndarray | float) -> np.ndarray:
        """Both fall as one over the number of units in a stratum."""
        grouping = self.grouping
        return _at(repeats, self.biases) * _MANY * grouping.n_strata / grouping.units(items)


def _at(repeats: np.ndarray | float, table: np.ndarray) -> np.ndarray:
    """Each column of a table with a row for each of `_REPEATS`."""
    return np.array([np.interp(-1 / repeats, -1 / _REPEATS, column) for column in table.T])


def simulated_precision(
    statistic: Statistic,
    models: Sequence[WorkingModel],
    agreement: float,
    pilot_sizes: np.ndarray | None,
    grouping: Grouping,
    draws: int,
    rng: np.random.Generator,
) -> list[tuple[Precision, float]]:
    """For each of `jackknives`: its law in the model, and its mean SE at the pilot's design."""
    from scipy.optimize import nnls

    most = _REPEATS[-1]
    designs = [*(np.full(_MANY, repeats) for repeats in _REPEATS), np.full(_FEW, 2)]
    if pilot_sizes is not None:  # a large pilot is stood in for by a smaller one of its shape
        places = np.linspace(0, len(pilot_sizes) - 1, min(len(pilot_sizes), _MANY)).round()
        sizes = np.sort(pilot_sizes)[places.astype(int)]
        designs.append(np.minimum(sizes, np.maximum(np.ceil(sizes * most / sizes[-1]), 2)))
    # Every design is cut from the same samples, which steadies the ratios between them.
    samples = [draw(models, agreement, _MANY, most, rng) for _ in range(draws)]
    found, biases, widenings = zip(
        *(_parts_scored(statistic, samples, s, rng) for s in designs), strict=True
    )
    perfect = np.mean([each[0].value >= statistic.bounds[1] for each in found[3]])
    flawless = float(perfect ** (1 / (2 * _FEW)))
    means = [np.nanmean([[j.standard_error for j in each] for each in f], axis=0) for f in found]

    answers = []
    for errors in np.maximum(np.transpose(means), 1e-12):
        relative = _terms(_REPEATS) / (_MANY * errors[:3, None] ** 2)
        excess = errors[3] / errors[0] * np.sqrt(_FEW / _MANY) - 1
        components, small_sample = nnls(relative, np.ones(3))[0], excess / (1 / _FEW - 1 / _MANY)
        law = Precision(components, small_sample, flawless, np.array(widenings[:3]))
        grouped, expected = replace(law, biases=np.array(biases[:3]), grouping=grouping), np.nan
        if pilot_sizes is not None:
            real = grouped.standard_error(*shape_of(pilot_sizes))
            expected = errors[4] * real / law.standard_error(*shape_of(designs[4]))
        answers.append((grouped, float(expected)))
    return answers


def shape_of(sizes: np.ndarray) -> tuple[int, float]:
    """The number of repeated items, and their mean number of repeats."""
    return int(np.sum(sizes > 1)), float(sizes[sizes > 1].mean())


def _parts_scored(
    statistic: Statistic,
    samples: list[list[np.ndarray]],
    sizes: np.ndarray,
    rng: np.random.Generator,
) -> tuple[list[list[Jackknife]], np.ndarray, np.ndarray]:
    """Jackknives, and their `_allowances`, for parts of each sample that have this design."""
    items, sessions = np.nonzero(np.arange(_REPEATS[-1]) < sizes[:, None])
    labelled, found, estimates = dataset(np.zeros(len(items)), items, sessions=sessions), [], []
    for sample in samples:
        order = rng.permutation(_MANY)
        for part in range(min(3, _MANY * _REPEATS[-1] // len(items))):
            rows = order[(items + part * len(sizes)) % _MANY]
            columns = (sessions + part * int(sizes.max())) % _REPEATS[-1]
            pipelines = [labelled.with_features(x[rows, columns]) for x in sample]
            found.append(jackknives(statistic, pipelines))
        estimates.append(pipelines[0].estimate(statistic))
    return found, *_allowances(estimates)


def errors_with_two_repeats(
    statistic: Statistic, pilots: Sequence[Dataset], rng: np.random.Generator
) -> np.ndarray:
    """The mean standard errors of the pilot's items, had each been measured only twice."""
    used, found = pilots[0].estimate(statistic), []
    design = used.design
    members = [rows for rows in split_by(design.items) if len(rows) > 1]
    for _ in range(int(np.clip(1000 // len(members), 2, 20))):
        rank = rng.permutation(len(design))  # of sessions, if there are any, so that items agree
        rank = rank if design.sessions is None else rank[design.sessions]
        rows = np.concatenate([own[np.argsort(rank[own])[:2]] for own in members])
        pairs = [some_rows(pilot, used.rows[rows]) for pilot in pilots]
        found.append([j.standard_error for j in jackknives(statistic, pairs)])
    return np.mean(found, axis=0)


def some_rows(data: Dataset, rows: np.ndarray) -> Dataset:
    whole = replace(data.measurements, precomputed=data.distance.takes_distances)
    return Dataset(whole.take(rows), data.design.take(rows), data.distance)


def require_one_value(statistic: Statistic) -> None:
    """Refuse a statistic whose expected value itself changes with the design."""
    rng, model = np.random.default_rng(0), WorkingModel(3, 3)
    small, *larger = (
        [as_dataset(draw([model], 0, *shape, rng)[0]).estimate(statistic) for _ in range(times)]
        for shape, times in (((25, 2), 40), ((100, 2), 8), ((25, 6), 12))
    )
    base = np.array([estimate.value for estimate in small])
    tolerance = 0.15 * (base.mean() - np.median(small[0].null(99, rng)))

    def moves(values: np.ndarray) -> bool:
        error = np.sqrt(base.var() / len(base) + values.var() / len(values))
        return abs(values.mean() - base.mean()) > max(4 * error, tolerance)

    if statistic.has_units or any(moves(np.array([e.value for e in each])) for each in larger):
        raise NotApplicableError(
            f"The value of '{statistic.label}' changes with the numbers of items and repeats, or "
            "with the data's units, so there is no one reliability to plan for. Use a statistic "
            "such as 'discriminability', 'icc', 'i2c2' or 'dbicc'."
        )
