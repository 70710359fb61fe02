"""Planning a study: how many items, and how many repeats?"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from retest.data.runs import first_runs
from retest.errors import InputError
from retest.inference.jackknife import UNBOUNDED, Bounds
from retest.interfaces import Statistic, serial_blas
from retest.registry import resolve
from retest.reliability.checks.forms import fair_to_sessions
from retest.reliability.checks.scales import check_scales
from retest.reliability.checks.sessions import one_session
from retest.reliability.inputs import (
    DistanceLike,
    Seed,
    TransformLike,
    as_distance,
    dataset,
    require_level,
    seeded,
)
from retest.reliability.matching import gather
from retest.reliability.pipeline import Pipeline, data_notes
from retest.reliability.power.detection import MOST_ITEMS
from retest.reliability.power.outlook import Outlook
from retest.reliability.power.pilot import FEWEST_ITEMS, Basis, Belief, from_assumption, from_pilots
from retest.reliability.power.precision import require_one_value
from retest.reliability.supervised import UNSEEN_HALF
from retest.results.costs import Costs, items_bought, require_affordable
from retest.results.power import Goal, StudyPlan
from retest.utils.text import listing

ITEMS = (10, 15, 20, 30, 40, 50, 75, 100, 150, 200, 300, 500)
REPEATS = (2, 3, 4, 6)
MOST_DESIGNS = 2_000


def plan_study(
    pilot: Any = None,
    items: Any = None,
    *,
    reliability: float | None = None,
    dimensions: float = 1,
    n_items: Sequence[int] = (),
    n_repeats: Sequence[int] = REPEATS,
    width: float | None = None,
    threshold: float | None = None,
    power: float = 0.8,
    cost_per_item: float = 0.0,
    cost_per_repeat: float = 1.0,
    budget: float | None = None,
    statistic: str | Statistic = "discriminability",
    distance: DistanceLike = "euclidean",
    transform: TransformLike = None,
    sessions: Any = None,
    strata: Any = None,
    clusters: Any = None,
    runs: Any = None,
    confidence_level: float = 0.95,
    rng: Seed = None,
    **options: Any,
) -> StudyPlan:
    """Interval width and power for a grid of designs, and the cheapest that meets the target.

    This plans a study of reliability itself. To find an effect, see `design_study`.

    Parameters
    ----------
    pilot, items, ...
        Measurements as `score` takes them, or two pipelines as `rank` takes them.
    reliability, dimensions
        Without a pilot: the assumed value, and the number of independent features.
    width, threshold, power
        The target: `power` to beat chance, to clear `threshold` and to tell two pipelines apart,
        and an interval within `width`, which is 0.1 if nothing but chance is asked.
    n_items, n_repeats, cost_per_item, cost_per_repeat, budget
        The grid. A design costs items × (`cost_per_item` + repeats × `cost_per_repeat`).

    Returns
    -------
    StudyPlan
        With `grid`, and `cheapest()` to meet the target over all that the pilot leaves open.

    Examples
    --------
    >>> plan = plan_study(reliability=0.8, width=0.2, n_items=[10, 100], n_repeats=[2], rng=0)
    >>> int(plan.cheapest()["items"])
    100
    """
    method = resolve("statistic", statistic)
    if method.takes_categories:
        raise InputError(f"Plans rest on a model of numbers, and '{method.name}' takes categories.")
    require_level(confidence_level)
    pipelines = pilot if isinstance(pilot, Mapping) else {"pilot": pilot}
    if (pilot is None) == (reliability is None) or len(pipelines) not in (1, 2):
        raise InputError("Give one pilot, two pilots, or else an assumed reliability=.")
    if effect := options.keys() & {"correlation", "difference"}:
        raise InputError(f"To plan for a {min(effect)}, call retest.reliability.design_study.")
    if pilot is None and options:
        raise InputError(f"{next(iter(options))}= is for reading a pilot, and there is none.")
    if width is None and threshold is None and len(pipelines) == 1:
        width = 0.1
    target = Goal(width, threshold, power, budget)
    costs = Costs(cost_per_item, cost_per_repeat)
    if threshold is not None and not method.bounds[0] < threshold < method.bounds[1]:
        raise InputError(f"threshold must lie inside {method.bounds}, not {threshold:g}.")
    grid = _grid(n_items if len(n_items) else ITEMS, n_repeats)
    generator, seed = seeded(rng)
    notes: list[str] = []
    caution, scored = "", method
    with serial_blas():
        require_one_value(method)
        if reliability is not None:
            basis = from_assumption(method, reliability, dimensions, generator)
        else:
            labels = items, sessions, strata, clusters, runs
            shared, notes, _ = gather(pipelines, labels, as_distance(distance), options)
            shared = {name: first_runs(data) for name, data in shared.items()}
            notes += data_notes([Pipeline(name, {"": data}) for name, data in shared.items()])
            pilots = [dataset(x, distance=distance, transform=transform) for x in shared.values()]
            method = fair_to_sessions(method, [pilot.within_sessions for pilot in pilots])
            if transform is None:
                notes += filter(None, (check_scales(pilot, method) for pilot in pilots))
            notes += pilots[0].estimate(method).notes
            scored = pilots[0].estimate(method).statistic
            notes += {UNSEEN_HALF}.intersection(pilots[0].measurements.notes)
            caution = one_session(pilots[0])
            basis = from_pilots(method, pilots, confidence_level, generator)

    def assessed(designs: pd.DataFrame) -> pd.DataFrame:
        table = designs.assign(cost=designs["items"] * costs.of_item(designs["repeats"]))
        parts = (
            _outlooks(same, basis, method, threshold, confidence_level)
            for _, same in designs.groupby("items")
        )
        table = table.join(pd.concat(parts))
        return table.assign(
            meets_target=target.met(table), enough_at_pilot_value=target.met(table, cautious=False)
        )

    if not len(n_items):
        sizes, each = _default_items(basis.fewest_items), costs.of_item(np.array(n_repeats))
        if budget is not None:
            sizes += list(items_bought(each, budget, basis.fewest_items, MOST_ITEMS))
        grid = _grid(sizes, n_repeats)
    grid, left_out = _foreseeable(grid, basis.fewest_items)
    grid, notes = assessed(grid), notes + left_out
    require_affordable(grid, budget)
    if not len(n_items):
        finer = [
            n
            for column in ("meets_target", "enough_at_pilot_value")
            for n in _just_enough(grid, assessed, column)
        ]
        grid = assessed(_grid([*grid["items"], *finer], n_repeats))
    if reliability is not None and width is not None:
        notes += method.planning_notes(reliability, width, confidence_level)
    return StudyPlan(
        grid,
        target,
        basis,
        scored,
        tuple(map(str, pipelines)),
        confidence_level,
        seed,
        tuple(note for note in dict.fromkeys(notes) if note != caution),
        caution,
    )


def _default_items(fewest: int) -> list[int]:
    more = [fewest * times for times in (1, 2, 4) if fewest > ITEMS[0]]
    return [n for n in (*ITEMS, *more) if fewest <= n <= MOST_ITEMS]


def _foreseeable(grid: pd.DataFrame, fewest: int) -> tuple[pd.DataFrame, list[str]]:
    """The designs with enough items, and a note if that limits the plan."""
    is_enough = grid["items"] >= fewest
    why = f"With this statistic and the pilot's clusters and strata, plans start at {fewest} items."
    if not is_enough.any():
        raise InputError(f"{why} Give larger n_items.")
    notes = [why] if fewest > ITEMS[0] or not is_enough.all() else []
    return grid[is_enough].reset_index(drop=True), notes


def _just_enough(
    grid: pd.DataFrame, assessed: Callable[[pd.DataFrame], pd.DataFrame], column: str
) -> list[int]:
    """For each number of repeats, the fewest items for which `column` holds, by bisection."""
    before = grid.groupby("repeats")["items"].shift()
    spans = grid.assign(low=before)[grid[column]].groupby("repeats").head(1).dropna(subset="low")
    low, high = spans[["low", "items"]].to_numpy(int).T
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        holds = assessed(spans[["repeats"]].assign(items=middle))[column]
        low, high = np.where(holds, low, middle), np.where(holds, middle, high)
    return list(high)


def _grid(n_items: Sequence[int] | np.ndarray, n_repeats: Sequence[int]) -> pd.DataFrame:
    axes = {"items": np.unique(n_items), "repeats": np.unique(n_repeats)}
    for (name, sizes), least in zip(axes.items(), (FEWEST_ITEMS, 2), strict=True):
        if not (
            len(sizes) and sizes.dtype.kind in "iu" and least <= sizes[0] <= sizes[-1] <= MOST_ITEMS
        ):
            raise InputError(
                f"n_{name} must be whole numbers from {least} to 1,000,000, not [{listing(sizes)}]."
            )
    if len(axes["items"]) * len(axes["repeats"]) > MOST_DESIGNS:
        raise InputError(f"The grid may hold {MOST_DESIGNS:,} designs. Give fewer n_items.")
    return pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)


def _outlooks(
    grid: pd.DataFrame, basis: Basis, statistic: Statistic, threshold: float | None, level: float
) -> pd.DataFrame:
    """For designs with one number of items."""
    items, repeats = grid[["items", "repeats"]].to_numpy(float).T
    fading = basis.pilot.n_items / items[0] - 1 if basis.pilot else 0.0

    def outlook(of: Belief, bounds: Bounds) -> Outlook:
        shift = of.crowding * fading
        return Outlook(
            of.value, of.limits, bounds, of.precision, of.df, items, repeats, level, of.bias, shift
        )

    reliability = outlook(basis.reliability, statistic.bounds)
    null_sd = np.sqrt(basis.null_variance / (items * repeats * (repeats - 1)))
    found = {
        "width": reliability.width(),
        "power_chance": reliability.power_above_chance(basis.chance, null_sd),
    }
    if threshold is not None:
        found["power_threshold"] = reliability.power_above(threshold)
    if basis.difference:
        found["power_difference"] = outlook(basis.difference, UNBOUNDED).power_nonzero()
    columns = {
        name + end: values
        for name, ranged in found.items()
        for end, values in zip(("", "_low", "_high"), ranged, strict=True)
    }
    return pd.DataFrame(columns, grid.index)
