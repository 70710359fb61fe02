"""Designing a study that is to find an effect: items × sessions × runs × length."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil, prod
from typing import Any

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.errors import InputError, NotApplicableError
from retest.io.from_python import as_measurements, read_options
from retest.io.recordings import Recordings, Unit, read_recordings
from retest.reliability.covariates.columns import as_covariates, with_covariates
from retest.reliability.inputs import TransformLike, as_transform, require_level
from retest.reliability.power.detection import FEWEST_TO_TEST, MOST_ITEMS, Effect
from retest.reliability.power.protocols import Components, components
from retest.results.costs import Costs, affordable, require_affordable, require_budget
from retest.results.design import DesignPlan, Pilot
from retest.utils.text import listing

SESSIONS, RUNS = (1, 2, 3, 4, 6), (1, 2, 3, 4)
SEARCHED_SESSIONS = (*range(1, 11), 12, 16, 20)
"""Where there is a target to find the cheapest design for."""
LENGTHS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4)
"""Times the pilot's."""
MOST_PIECES, MOST_TIMES = 20, 10
MOST_DESIGNS = 20_000
_CURVE_POINTS = 41
_LABELS = ("item", "session", "strata", "cluster", "runs")


def design_study(
    pilot: Any = None,
    items: Any = None,
    *,
    correlation: float | None = None,
    difference: float | None = None,
    outcome_reliability: float = 1.0,
    target_reliability: float | None = None,
    power: float = 0.8,
    alpha: float | None = None,
    budget: float | None = None,
    reliability: float | None = None,
    n_items: Sequence[int] = (),
    n_repeats: Sequence[int] = (),
    n_runs: Sequence[int] = (),
    n_minutes: Sequence[float] = (),
    n_trials: Sequence[int] = (),
    cost_per_item: float = 0.0,
    cost_per_repeat: float = 1.0,
    cost_per_run: float = 0.0,
    cost_per_minute: float = 0.0,
    cost_per_trial: float = 0.0,
    transform: TransformLike = None,
    covariates: Any = None,
    sessions: Any = None,
    strata: Any = None,
    clusters: Any = None,
    runs: Any = None,
    confidence_level: float = 0.95,
    **options: Any,
) -> DesignPlan:
    """The cheapest design that finds an effect once unreliability has shrunk it.

    Parameters
    ----------
    pilot, items, ...
        Measurements as `variance` takes them. For minutes or trials, what
        `retest.io.read_recordings` returns, or a DataFrame of trials with `aggregate`.
    correlation, outcome_reliability
        The true correlation with an outcome, and how reliably that outcome is measured.
    difference
        Or the true difference of two equal groups, in standard deviations of true values.
    target_reliability, power, alpha, budget
        The target. Tests are two-sided at `alpha`, which is 1 − `confidence_level` by default.
    reliability
        Without a pilot: the assumed ICC of one session.
    n_items, n_repeats, n_runs, n_minutes, n_trials
        What to try. A repeat is a session, and minutes or trials are those of one run.
    cost_per_item, cost_per_repeat, cost_per_run, cost_per_minute, cost_per_trial
        Each is paid as often as the design has it.

    Returns
    -------
    DesignPlan
        With `grid`, `protocols`, `by_length`, `cheapest()` and `most_powerful()`.

    Examples
    --------
    >>> plan = design_study(reliability=0.5, correlation=0.3, cost_per_item=3)
    >>> plan.cheapest()[["items", "repeats"]].tolist()
    [128, 2]
    """
    require_level(confidence_level)
    if (pilot is None) == (reliability is None):
        raise InputError("Give one pilot, or else an assumed reliability=.")
    effect = _effect(correlation, difference, outcome_reliability, alpha, confidence_level)
    _check_target(effect, power, target_reliability, budget, n_items)
    unit = length_unit(n_minutes, cost_per_minute, n_trials, cost_per_trial)
    costs = Costs(cost_per_item, cost_per_repeat, cost_per_run, cost_per_minute or cost_per_trial)
    lengths = _sizes(str(unit), n_minutes if unit == "minutes" else n_trials, unit != "minutes")
    axes = {"repeats": _sizes("repeats", n_repeats), "runs": _sizes("runs", n_runs)}
    labels, found, about = (items, sessions, strata, clusters, runs), None, None
    if reliability is not None:
        given = dict(zip(_LABELS, labels, strict=True)) | options
        given |= {"covariates": [*as_covariates(covariates)] or None, "transform": transform}
        given |= {str(unit): unit}
        _check_assumption(reliability, [name for name in given if given[name] is not None])
    else:
        covariates = as_covariates(covariates)
        data, recordings = _read(pilot, labels, covariates, unit, options)
        most_pieces = _most_pieces(recordings, lengths)
        change = as_transform(transform)
        found = components(data, recordings, most_pieces, change, [*covariates], confidence_level)
        about = _about(found, recordings)
    if not (found and found.has_runs) and axes["runs"].max(initial=1) > 1:
        raise NotApplicableError(
            "Only a pilot with several runs in a session can tell what more runs would add. Name "
            "its runs with runs=, or leave n_runs out."
        )
    if about and about.unit:
        axes[about.unit] = lengths
    axes = _with_defaults(axes, about, costs, has_target=bool(effect or target_reliability))
    protocols = _protocols(axes, costs, len(n_items))
    protocols = _with_reliability(protocols, found, about, reliability)
    grid = _designs(protocols, effect, power, budget, n_items) if effect else protocols
    return DesignPlan(
        protocols=protocols,
        grid=_judged(grid, power, target_reliability, budget),
        length_curve=partial(_curve, found, about, protocols)
        if found and about and about.unit
        else None,
        effect=effect,
        power=power,
        target_reliability=target_reliability,
        budget=budget,
        costs=costs,
        pilot=about,
        assumed=reliability,
        confidence_level=confidence_level,
    )


def length_unit(
    n_minutes: Sequence[float], cost_per_minute: float, n_trials: Sequence[int], per_trial: float
) -> Unit | None:
    """What a run's length is to be planned in, if at all."""
    in_minutes, in_trials = np.size(n_minutes) or cost_per_minute, np.size(n_trials) or per_trial
    if in_minutes and in_trials:
        raise InputError("A run's length is in minutes or in trials. Give the options of one.")
    return "minutes" if in_minutes else "trials" if in_trials else None


def _effect(
    correlation: float | None,
    difference: float | None,
    outcome_reliability: float,
    alpha: float | None,
    level: float,
) -> Effect | None:
    if correlation is None and outcome_reliability != 1:
        raise InputError("outcome_reliability= needs correlation=.")
    if correlation is None and difference is None:
        if alpha is not None:
            raise InputError("alpha= needs an effect to test: correlation= or difference=.")
        return None
    alpha = round(1 - level, 12) if alpha is None else alpha
    return Effect(correlation, difference, outcome_reliability, alpha)


def _check_target(
    effect: Effect | None,
    power: float,
    target_reliability: float | None,
    budget: float | None,
    n_items: Sequence[int],
) -> None:
    for name, share in (("power", power), ("target_reliability", target_reliability)):
        if share is not None and not 0 < share < 1:
            raise InputError(f"{name} must lie between 0 and 1, such as 0.8, not {share:g}.")
    require_budget(budget)
    if effect is None and (budget is not None or np.size(n_items) or power != 0.8):
        raise InputError(
            "budget=, n_items= and power= need an effect to find: correlation= or difference=. "
            "The reliability of sessions, runs and lengths is the same for any number of items."
        )


def _check_assumption(reliability: float, unused: Sequence[str]) -> None:
    if not 0 < reliability <= 1:
        raise InputError(f"reliability is an ICC above 0, up to 1, not {reliability:g}.")
    if unused:
        raise InputError(f"{listing(unused)} can only come from a pilot, and there is none.")


def _sizes(name: str, given: Any, whole: bool = True, least: int = 1) -> np.ndarray:
    sizes = np.unique(given)
    if not len(sizes):
        return sizes
    is_in_range = sizes.dtype.kind in "iuf" and sizes[0] > 0 and sizes[-1] <= MOST_ITEMS
    if not is_in_range or (whole and (sizes.dtype.kind == "f" or sizes[0] < least)):
        kind = f"whole numbers from {least}" if whole else "numbers above 0, and up"
        raise InputError(f"n_{name} must be {kind} to {MOST_ITEMS:,}, not [{listing(sizes)}].")
    return sizes


def _read(
    pilot: Any, labels: Sequence[Any], covariates: Any, unit: Unit | None, options: dict[str, Any]
) -> tuple[Measurements, Recordings | None]:
    missing = options.get("missing", "stop")
    if unit and isinstance(pilot, pd.DataFrame) and options.get("aggregate"):
        if not all(label is None or isinstance(label, str) for label in labels):
            raise InputError("With trials, give the labels as names of the DataFrame's columns.")
        named = dict(zip(_LABELS, labels, strict=True))
        reading = read_options({key: n for key, n in named.items() if n} | options)
        pilot = read_recordings(pilot, reading, covariates=list(covariates))
    elif isinstance(pilot, Recordings):
        if any(label is not None for label in labels) or options.keys() - {"missing"}:
            raise InputError("Recordings carry their own labels, and have been read already.")
    elif unit:
        raise NotApplicableError(
            f"To plan {unit}, the pilot must be one that can be shortened: a DataFrame of trials "
            "with aggregate=, or what retest.io.read_recordings returns."
        )
    else:
        is_read = isinstance(pilot, Measurements) and isinstance(covariates, list)
        wanted = () if is_read else covariates
        data = as_measurements(pilot, *labels, covariates=wanted, options=options)
        return with_covariates(data, list(covariates), missing), None
    if unit not in (None, pilot.unit):
        raise InputError(f"This pilot's length is in {pilot.unit}, so it cannot plan {unit}.")
    data = with_covariates(pilot.whole, list(covariates), missing)
    return data, replace(pilot, whole=data)


def _shown(lengths: Any, unit: Unit) -> np.ndarray:
    """Whole trials, and minutes to three digits."""
    if unit == "trials":
        return np.maximum(np.round(lengths), 1).astype(int)
    return np.array([float(f"{length:.3g}") for length in lengths])


def _most_pieces(recordings: Recordings | None, lengths: np.ndarray) -> int:
    if recordings is None or not len(lengths):
        return 0
    (own,), unit = _shown([recordings.length], recordings.unit), recordings.unit
    if not own / MOST_PIECES <= lengths[0] <= lengths[-1] <= own * MOST_TIMES:
        raise NotApplicableError(
            f"A pilot of {own:g} {unit} a run can speak for {own / MOST_PIECES:.3g} to "
            f"{own * MOST_TIMES:g}. Keep n_{unit} between those."
        )
    return ceil(own / lengths[0])


def _about(found: Components, recordings: Recordings | None) -> Pilot:
    if recordings is None:
        return Pilot(found.whole, found.n_runs, found.has_runs, found.notes)
    length = _shown([recordings.length], recordings.unit)[0].item()
    return Pilot(found.whole, found.n_runs, found.has_runs, found.notes, recordings.unit, length)


def _with_defaults(
    axes: dict[str, np.ndarray], pilot: Pilot | None, costs: Costs, has_target: bool
) -> dict[str, np.ndarray]:
    """If more of something were free, the most would always win. So that stays as in the pilot."""
    own: dict[str, Any] = {"repeats": 1, "runs": 1}
    usual: dict[str, Any] = {"repeats": SEARCHED_SESSIONS if has_target else SESSIONS, "runs": [1]}
    prices = {"repeats": costs.repeat + costs.run + costs.length, "runs": costs.run + costs.length}
    if pilot:
        own = {"repeats": next(iter(pilot.variance.levels.values())), "runs": pilot.n_runs}
        usual["runs"] = [*RUNS, pilot.n_runs] if pilot.has_runs else [1]
    if pilot and pilot.unit:
        own[pilot.unit], prices[pilot.unit] = pilot.length, costs.length
        lengths = np.multiply(LENGTHS, pilot.length)
        usual[pilot.unit] = _shown(
            np.ceil(lengths) if pilot.unit == "trials" else lengths, pilot.unit
        )
    return {
        name: given
        if len(given)
        else np.unique(usual[name] if prices[name] or not has_target else own[name])
        for name, given in axes.items()
    }


def _protocols(axes: dict[str, np.ndarray], costs: Costs, n_sizes: int) -> pd.DataFrame:
    if prod(map(len, axes.values())) * max(n_sizes, 3) > MOST_DESIGNS:
        raise InputError(f"The grid may hold {MOST_DESIGNS:,} designs. Give shorter lists.")
    table = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
    return table.assign(cost_of_item=costs.of_item(*(table[name] for name in axes)))


def _with_reliability(
    protocols: pd.DataFrame, found: Components | None, pilot: Pilot | None, assumed: float | None
) -> pd.DataFrame:
    sessions, runs = protocols[["repeats", "runs"]].to_numpy(float).T
    if found and pilot:
        lengths = protocols[pilot.unit].to_numpy() if pilot.unit else np.ones(len(runs))
        value, low, high = found.reliability(sessions, runs, lengths / pilot.length)
    else:
        assert assumed
        value = low = high = sessions * assumed / (1 + (sessions - 1) * assumed)
    return protocols.assign(reliability=value, reliability_low=low, reliability_high=high)


def _curve(found: Components, pilot: Pilot, protocols: pd.DataFrame) -> pd.DataFrame:
    """One run's reliability, from the shortest length that was measured to the longest asked."""
    assert pilot.unit
    longest = max(protocols[pilot.unit].max() / pilot.length, 2)
    measured = 1 / np.array([1, *found.shortened])
    times = np.union1d(np.geomspace(measured.min(), longest, _CURVE_POINTS).round(9), measured)
    table = pd.DataFrame({pilot.unit: times * pilot.length, "repeats": 1, "runs": 1})
    table = _with_reliability(table, found, pilot, None).drop(columns=["repeats", "runs"])
    return table.assign(measured=np.isin(times, measured))


def _designs(
    protocols: pd.DataFrame, effect: Effect, power: float, budget: float | None, n_items: Any
) -> pd.DataFrame:
    """By default, each protocol with the items that it needs, and those that the budget buys."""
    sizes: list[Any] = list(_sizes("items", n_items, least=FEWEST_TO_TEST))
    if not sizes:
        ends = protocols[["reliability", "reliability_low"]].to_numpy().T
        sizes = list(effect.items_needed(ends, power))
        if budget is None:  # Something to show of a protocol that no number of items would save.
            sizes[0] = np.where(sizes[0], sizes[0], MOST_ITEMS)
        else:
            sizes.append(effect.items_afforded(protocols["cost_of_item"].to_numpy(), budget))
    grid = pd.concat(protocols.assign(items=size) for size in sizes).query("items > 0")
    grid = grid.drop_duplicates().sort_values("items").sort_index(kind="stable")
    grid.insert(0, "items", grid.pop("items"))
    grid["cost"] = grid["items"] * grid["cost_of_item"]
    require_affordable(grid, budget)
    grid["observed_effect"] = effect.observed(grid["reliability"].to_numpy())
    for end in ("", "_low", "_high"):
        reliability = grid["reliability" + end].to_numpy()
        grid["power" + end] = effect.power(reliability, grid["items"].to_numpy())
    return grid.reset_index(drop=True)


def _judged(
    grid: pd.DataFrame, power: float, target_reliability: float | None, budget: float | None
) -> pd.DataFrame:
    if "power" not in grid and target_reliability is None:
        return grid
    if budget is not None:
        grid = grid.assign(within_budget=affordable(grid, budget))

    def met(end: str) -> pd.Series:
        is_reliable = grid["reliability" + end] >= (target_reliability or 0)
        has_power = grid.get("power" + end, 1) >= power
        return is_reliable & has_power & grid.get("within_budget", True)

    return grid.assign(meets_target=met("_low"), enough_at_pilot_value=met(""))
