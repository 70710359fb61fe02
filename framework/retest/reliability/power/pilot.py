"""What a plan starts from: one pilot, two, or only an assumed reliability."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from retest.errors import InputError, NotApplicableError
from retest.inference.estimate import FEWEST_TO_CORRECT
from retest.inference.jackknife import Bounds, hull
from retest.interfaces import Dataset, Estimate, Jackknife, Statistic
from retest.reliability.checks.forms import Entrant, entrant
from retest.reliability.inputs import as_dataset
from retest.reliability.power.grouping import Grouping, crowding
from retest.reliability.power.precision import (
    Precision,
    errors_with_two_repeats,
    sampling_only,
    shape_of,
    simulated_precision,
    some_rows,
)
from retest.reliability.power.working_model import MOST_DIMENSIONS, Repeats, WorkingModel, draw

FEWEST_ITEMS = 5


@dataclass(frozen=True)
class Belief:
    """A value to plan for, where the truth may lie, and how precisely studies would estimate it."""

    value: float
    limits: Bounds
    precision: Precision
    df: float
    bias: float = 0.0
    """What a pilot of this size leaves in the value."""
    crowding: float = 0.0
    """What relatives add to the pilot's value. They are a smaller share of a larger study."""


@dataclass(frozen=True)
class Pilot:
    value: float
    n_items: int
    repeats: float
    is_flattered: bool
    """Whether it scores less on items left out of a fit."""


@dataclass(frozen=True)
class Basis:
    reliability: Belief
    difference: Belief | None
    chance: float
    null_variance: float
    """Of the statistic under permutation, times the number of within-item pairs."""
    pilot: Pilot | None = None
    dimensions: float = 1
    """Assumed, if there is no pilot."""

    @property
    def fewest_items(self) -> int:
        """Of a design whose interval can be foreseen."""
        precision = self.reliability.precision
        is_corrected = precision.biases[:, 1].any()
        least = FEWEST_TO_CORRECT if is_corrected else FEWEST_ITEMS
        return max(least, precision.grouping.fewest_items)


def from_assumption(
    statistic: Statistic, value: float, dimensions: float, rng: np.random.Generator
) -> Basis:
    if not 1 <= dimensions <= MOST_DIMENSIONS:
        raise InputError(f"dimensions must be from 1 to {MOST_DIMENSIONS:g}, not {dimensions}.")
    model = WorkingModel(dimensions, dimensions)
    chance, _ = _null(as_dataset(draw([model], 0, 100, 2, rng)[0]).estimate(statistic), rng)
    if not chance < value < statistic.bounds[1]:
        raise InputError(
            f"An assumed '{statistic.label}' must lie between chance, {chance:.2g}, and "
            f"{statistic.bounds[1]:g}, not {value:g}. If it is an ICC, add statistic=icc."
        )
    model = model.tuned(statistic, value, int(rng.integers(2**63)), samples=40)
    _, variance = _null(as_dataset(draw([model], 0, 100, 2, rng)[0]).estimate(statistic), rng)
    ((precision, _),) = simulated_precision(statistic, [model], 0, None, Grouping(), 120, rng)
    belief = Belief(value, (value, value), precision, np.inf)
    return Basis(belief, None, chance, variance, dimensions=dimensions)


def from_pilots(
    statistic: Statistic, pilots: Sequence[Dataset], level: float, rng: np.random.Generator
) -> Basis:
    estimates = [_usable(pilot.estimate(statistic)) for pilot in pilots]
    sizes = estimates[0].design.sizes
    n_items, repeats = shape_of(sizes)
    chance, variance = _null(estimates[0], rng)
    # A perfect pilot does not show a perfect method: count half an item as if at chance.
    top, seed = statistic.bounds[1], int(rng.integers(2**63))
    entrants = [entrant(pilot, statistic, level) for pilot in pilots]
    # What a fit adds to the value is no part of what an interval can show.
    honest = [_lower_form(each) for each in entrants]
    values = [j.value if j.value < top else top - (top - chance) / (2 * n_items) for j in honest]
    shapes = [Repeats(pilot) for pilot in pilots]
    models = [
        shape.model().tuned(statistic, value, seed, samples=5)
        for shape, value in zip(shapes, values, strict=True)
    ]
    agreement, grouping = shapes[0].agreement(shapes[-1]), Grouping.of(estimates[0])
    laws = simulated_precision(statistic, models, agreement, sizes, grouping, 30, rng)
    twice = errors_with_two_repeats(statistic, pilots, rng) if repeats >= 2.5 else None

    beliefs, limits = [], _limits(entrants, level)
    gaps = [honest[0] - other for other in honest[1:]]
    first, *others = (_crowding(pilot, statistic) for pilot in pilots)
    crowded = [first, *(first - other for other in others)]
    for index, jackknife in enumerate([sampling_only(honest[0]), *gaps]):
        law, expected = laws[index]
        if jackknife.standard_error > 1e-12:
            anchors = [(repeats, jackknife.standard_error / expected)]
            if twice is not None:
                error = np.fmax(twice[index], jackknife.standard_error)
                anchors.insert(0, (2, error / float(law.standard_error(n_items, 2))))
            law = replace(law, anchors=tuple(anchors))
        bias = float(law.bias_and_doubt(n_items, repeats)[0])
        beliefs.append(
            Belief(jackknife.value, limits[index], law, jackknife.df_of_error, bias, crowded[index])
        )
    if values[0] != honest[0].value:
        again = replace(beliefs[0].precision, flawless=0.5 ** (1 / sizes.sum()))
        beliefs[0] = replace(beliefs[0], value=values[0], precision=again)
    if len(pilots) == 2 and beliefs[1].limits[0] == beliefs[1].limits[1]:
        raise NotApplicableError(
            "The two pilots score alike with any item left out, so they show no difference to plan "
            "for. Plan with one of them, or use a larger pilot or another statistic."
        )
    usual = entrants[0].jackknife()
    pilot = Pilot(usual.value, n_items, repeats, is_flattered=honest[0] is not usual)
    return Basis(beliefs[0], beliefs[1] if len(pilots) == 2 else None, chance, variance, pilot)


def _crowding(pilot: Dataset, statistic: Statistic) -> float:
    estimate = pilot.estimate(statistic)
    return crowding(estimate, lambda rows: some_rows(pilot, rows).estimate(statistic).value)


def _lower_form(pilot: Entrant) -> Jackknife:
    usual, held_out = pilot.jackknife(), pilot.jackknife("held out")
    return held_out if held_out.is_testable and held_out.value < usual.value else usual


def _limits(entrants: Sequence[Entrant], level: float) -> list[Bounds]:
    """The intervals of the first pilot's value and, given two, of their difference."""
    first, *others = entrants
    gaps = [
        hull(
            *(
                (first.jackknife(form) - other.jackknife(form)).interval(level)
                for form in first.forms
            )
        )
        for other in others
    ]
    return [first.interval, *gaps]


def _usable(estimate: Estimate) -> Estimate:
    n_items, _ = shape_of(estimate.design.sizes)
    if n_items < FEWEST_ITEMS or estimate.jackknife.unit == "measurement":
        raise InputError(
            f"A pilot needs at least {FEWEST_ITEMS} repeated items to show how items vary, and "
            f"this one has {n_items}. Measure more, or plan from an assumed value with "
            "reliability=."
        )
    title, (low, high) = estimate.statistic.title, estimate.interval()
    if estimate.reason:
        raise InputError(f"{title} is undefined for the pilot: {estimate.reason}.")
    if not estimate.jackknife.is_testable:
        raise InputError(
            f"{title} of the pilot has no interval, which takes {FEWEST_TO_CORRECT} unrelated "
            "items or clusters in a stratum. Measure more, or plan from an assumed value with "
            "reliability=."
        )
    if not low < high:
        raise InputError(
            f"{title} of the pilot, {estimate.value:g}, has no interval. Check that its repeats "
            "are not copies, or plan from an assumed value with reliability=."
        )
    return estimate


def _null(estimate: Estimate, rng: np.random.Generator) -> tuple[float, float]:
    """The chance level, and the null variance times the number of pairs."""
    null = estimate.null(999, rng)
    if not np.nanmax(null) > np.nanmin(null):
        raise InputError("The pilot's measurements are all equally far apart. Check the features.")
    holds = abs(np.nanmean(null) - estimate.chance) < np.nanstd(null)  # sessions can move it
    chance = estimate.chance if holds else np.nanmean(null)
    return float(chance), float(np.nanvar(null) * estimate.design.n_pairs)
