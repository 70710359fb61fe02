"""Designs that are to find an effect: against formulas, peers and known truths."""

import runpy
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from retest import InputError
from retest.io import ReadOptions, read_recordings
from retest.reliability import design_study, plan_study
from retest.reliability.power.detection import Effect

LABELS = {"items": "subject", "sessions": "visit"}
TRIALS = {**LABELS, "value": "x", "aggregate": "mean"}
COSTS = {"cost_per_item": 200, "cost_per_repeat": 50}


def table(values, *names):
    index = pd.MultiIndex.from_product(map(range, values.shape), names=["subject", "visit", *names])
    return pd.DataFrame({"x": values.ravel()}, index).reset_index()


def nested(n_items=30, inside=1, state=0.6, noise=0.6, signal=1, seed=2):
    """Items × 2 sessions × runs or trials. The second session is shifted."""
    rng = np.random.default_rng(seed)
    shapes = (n_items, 1, 1), (n_items, 2, 1), (n_items, 2, inside)
    sizes = zip((signal, state, noise), shapes, strict=True)
    return sum(size * rng.normal(size=shape) for size, shape in sizes) + np.array([[0], [0.8]])


def pilot(**options):
    return table(nested(**options)[..., 0])


def consistency(values):
    return 2 * np.cov(values.T)[0, 1] / np.trace(np.cov(values.T))


def exact_power_of_a_correlation(rho, n):
    """From Fisher's density of r."""

    def density(r):
        scale = np.exp(special.gammaln(n - 1) - special.gammaln(n - 0.5)) * (n - 2)
        shape = (1 - rho**2) ** ((n - 1) / 2) * (1 - r**2) ** ((n - 4) / 2)
        series = special.hyp2f1(0.5, 0.5, n - 0.5, (rho * r + 1) / 2)
        return scale * shape * series / np.sqrt(2 * np.pi) / (1 - rho * r) ** (n - 1.5)

    t = stats.t.isf(0.025, n - 2)
    bound = t / np.sqrt(t**2 + n - 2)
    return 1 - integrate.quad(density, -bound, bound)[0]


@pytest.mark.parametrize(("n", "rho"), list(product((6, 12, 40, 300), (0.1, -0.4, 0.8))))
def test_the_power_of_a_correlation_is_the_exact_one(n, rho):
    found = Effect(rho, None, 0.9, 0.05).power(np.array(0.8), np.array(n))
    exact = exact_power_of_a_correlation(rho * np.sqrt(0.72), n)
    assert found == pytest.approx(exact, abs=0.02 if n < 40 else 0.003)


def test_the_power_of_a_difference_is_that_of_statsmodels():
    from statsmodels.stats.power import TTestIndPower

    plan = design_study(reliability=0.6, difference=-0.7, alpha=0.01, n_items=[10, 41, 120])
    for row in plan.grid.itertuples():
        size = 0.7 / np.sqrt(1 + 0.4 / 0.6 / row.repeats)
        first = row.items // 2
        peer = TTestIndPower().power(size, first, 0.01, (row.items - first) / first)
        assert row.power == pytest.approx(peer)


@pytest.mark.parametrize(("own", "outcome", "by_fishers_z"), [(0.5, 0.8, 216), (1, 1, 85)])
def test_the_textbook_numbers_of_items(own, outcome, by_fishers_z):
    plan = design_study(
        reliability=own, correlation=0.3, outcome_reliability=outcome, n_repeats=[1]
    )
    n, rho = plan.cheapest()["items"], 0.3 * np.sqrt(own * outcome)
    assert by_fishers_z - 1 <= n <= by_fishers_z
    assert 0.8 <= exact_power_of_a_correlation(rho, n) < 0.806


def test_sessions_and_runs_follow_the_mean_squares():
    values = nested(inside=3)
    centred = values - values.mean(axis=0)
    sessions = centred.mean(axis=2)
    run = np.sum((centred - sessions[..., None]) ** 2) / (29 * 2 * 2)
    item = np.cov(sessions.T)[0, 1]
    state = np.var(sessions[:, 0] - sessions[:, 1], ddof=1) / 2 - run / 3
    costs = COSTS | {"cost_per_run": 7}
    found = design_study(table(values, "run"), **LABELS, runs="run", **costs).protocols
    expected = item / (item + (state + run / found["runs"]) / found["repeats"])
    assert found["reliability"].to_numpy() == pytest.approx(expected, abs=0.003)
    assert (found["cost_of_item"] == 200 + found["repeats"] * (50 + 7 * found["runs"])).all()
    assert set(found["runs"]) == {1, 2, 3, 4}


@pytest.mark.parametrize("effect", [{"correlation": 0.4}, {"difference": 0.8}])
def test_the_named_designs_are_those_of_an_exhaustive_search(effect):
    asked = LABELS | COSTS | effect | {"budget": 70_000}
    plan = design_study(pilot(), **asked)
    every = design_study(pilot(), **asked, n_items=range(6, 400, plan.effect.step)).grid
    every = every[every["items"] * (200 + 50 * every["repeats"]) <= 70_000]
    for cautious, column in ((True, "power_low"), (False, "power")):
        assert plan.cheapest(cautious)["cost"] == every.loc[every[column] >= 0.8, "cost"].min()
    assert plan.most_powerful()["power"] == pytest.approx(every["power"].max())


def test_the_answer_leads_with_the_range_and_meets_only_over_all_of_it():
    asked = LABELS | COSTS | {"correlation": 0.3}
    plan = design_study(pilot(), **asked)
    hopeful, best = plan.cheapest(cautious=False), plan.cheapest()
    assert hopeful["power_low"] < 0.8 <= best["power_low"]
    assert f"takes from {hopeful['items']} items" in str(plan).split(". ")[0]
    assert "Only the second meets" in str(plan)
    short = design_study(pilot(), **asked, budget=best["cost"] - 1)
    assert short.cheapest() is None
    assert "to more than the budget" in str(short)
    assert "meets" not in str(short)
    assert design_study(pilot(), **asked, budget=best["cost"]).cheapest()["items"] == best["items"]


def test_a_power_just_short_is_not_rounded_up_to_the_target():
    plan = design_study(reliability=0.99, correlation=0.3, n_items=[84], n_repeats=[1])
    assert 0.795 < plan.grid["power"].item() < 0.8
    assert "power of 79%" in str(plan)


def test_a_pilot_of_noise_promises_nothing():
    plan = design_study(pilot(signal=0), **LABELS, correlation=0.3)
    assert plan.cheapest() is None
    assert "meets" not in str(plan)
    assert "enlarge the pilot" in str(plan)


def test_a_feature_in_large_units_does_not_speak_for_all():
    both = pilot().assign(y=pilot(noise=3, seed=1)["x"])
    small, large = (
        design_study(both.assign(y=both["y"] * unit), **LABELS).protocols for unit in (1e-4, 1e4)
    )
    pd.testing.assert_frame_equal(small, large, atol=1e-6)


def test_a_covariate_is_no_part_of_the_signal():
    plain = pilot().assign(group=lambda rows: rows["subject"] % 2)
    apart = plain.assign(x=plain["x"] + 10 * plain["group"])
    first, second = (design_study(x, **LABELS, covariates=["group"]).grid for x in (plain, apart))
    pd.testing.assert_frame_equal(first, second, atol=1e-5)


def test_shorter_recordings_are_scored_between_sessions():
    values = nested(inside=16, noise=3)
    plan = design_study(table(values, "trial"), **TRIALS, n_trials=[4, 8, 16], n_repeats=[1])
    for row in plan.grid.itertuples():
        pieces = values.reshape(30, 2, -1, row.trials).mean(axis=3)
        stacked = np.vstack((pieces - pieces.mean(axis=0)).transpose(2, 0, 1))
        assert row.reliability == pytest.approx(consistency(stacked), abs=0.003)
    assert plan.by_length.query("measured")["trials"].tolist() == [4, 8, 16]


@pytest.mark.parametrize("state", [0, 1])
def test_longer_recordings_average_out_the_sampling_error_and_not_the_state(state):
    trials = table(nested(1500, 8, state, noise=3), "trial")
    found = design_study(trials, **TRIALS, n_trials=[16, 64], n_repeats=[1]).grid
    true = 1 / (1 + state**2 + 9 / found["trials"])
    assert found["reliability"].to_numpy() == pytest.approx(true, abs=0.05)
    assert true.between(found["reliability_low"], found["reliability_high"]).all()


def test_trials_that_are_sorted_by_value_are_refused():
    trials = table(nested(inside=16), "trial").sort_values("x", ascending=False)
    with pytest.raises(InputError, match="sorted by their value"):
        design_study(trials, **TRIALS, n_trials=[4])


def test_blocks_that_measure_different_things_are_refused_until_shuffled():
    own = np.random.default_rng(0).normal(size=(40, 1, 1)) * np.repeat([-2, 2], 20)
    trials = table(nested(40, 40, noise=4) + own, "trial")
    with pytest.raises(InputError, match="measure different things"):
        design_study(trials, **TRIALS, n_trials=[10])
    shuffled = trials.sample(frac=1, random_state=0)
    found = design_study(shuffled, **TRIALS, n_trials=[10, 40, 160], n_repeats=[1]).grid
    assert found["reliability"].is_monotonic_increasing


def test_many_sessions_are_tried_and_the_edge_of_the_grid_is_named():
    plan = design_study(reliability=0.3, target_reliability=0.8)
    assert plan.cheapest()["repeats"] == 10
    assert "may do better" not in str(plan)
    assert "Larger n_repeats=" in str(design_study(reliability=0.1, target_reliability=0.8))


def test_the_first_half_of_kirby21_foretells_the_whole(root, data):
    found = runpy.run_path(root / "experiments/calibration/lengths.py")["kirby21"](data, "trend")
    assert found["low"] < found["measured"] < found["high"]
    assert found["half"] < found["predicted"] == pytest.approx(found["measured"], abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"correlation": 1.2}, "between -1 and 1"),
        ({"correlation": 0.3, "difference": 0.5}, "not both"),
        ({"difference": 0.5, "outcome_reliability": 0.8}, "needs correlation="),
        ({"correlation": 0.3, "budget": 3}, "buys no design"),
        ({"correlation": 0.3, "cost_per_item": -1}, "from 0 up"),
        ({"correlation": 0.3, "n_runs": [2]}, "several runs in a session"),
        ({"correlation": 0.3, "cost_per_run": 5, "n_repeats": [1.5]}, "whole numbers"),
        ({"correlation": 0.3, "n_minutes": [5]}, "can be shortened"),
        ({"correlation": 0.3, "reliability": 0.5}, "one pilot, or else"),
        ({"budget": 100}, "need an effect"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        design_study(pilot(), **LABELS, **options)


def test_what_a_pilot_cannot_tell_is_refused():
    rows = table(nested(inside=8), "run")
    with pytest.raises(InputError, match="needs a second session"):
        design_study(rows.query("visit == 0"), **LABELS, runs="run", correlation=0.3)
    trials = read_recordings(rows, ReadOptions(session="visit", value="x", aggregate="mean"))
    with pytest.raises(InputError, match="can speak for"):
        design_study(trials, n_trials=[100])
    with pytest.raises(InputError, match="cannot plan minutes"):
        design_study(trials, n_minutes=[5])
    with pytest.raises(InputError, match="can only come from a pilot"):
        design_study(reliability=0.5, sessions="visit")
    with pytest.raises(InputError, match="design_study"):
        plan_study(pilot(), **LABELS, correlation=0.3)


def test_a_budget_limits_a_study_of_reliability_itself():
    plan = plan_study(reliability=0.7, statistic="icc", n_repeats=[2], budget=90, rng=0)
    assert plan.cheapest() is None
    assert "The most precise within the budget, 45 items" in str(plan)


def test_the_command_gives_what_python_does(cli, tmp_path):
    pilot().drop(columns="visit").to_csv(tmp_path / "pilot.csv", index=False)
    run = cli("power", "pilot.csv", "correlation=0.3", "budget=50000")
    plan = design_study(pilot().drop(columns="visit"), "subject", correlation=0.3, budget=50_000)
    assert f"{plan.cheapest()['items']:,} items" in run.stdout
    assert "the budget counts sessions" in run.stdout
    assert "The sessions are not named" in run.stdout
    for option, cause in (
        ("threshold=0.8", "Leave one out"),
        ("n_trials=10", "cannot be shortened"),
    ):
        refused = cli("power", "pilot.csv", "correlation=0.3", option)
        assert refused.status == 2
        assert cause in refused.stderr


def test_sessions_runs_and_trials_are_planned_together_and_drawn(cli, tmp_path):
    values = nested(inside=16, noise=2).reshape(30, 2, 2, 8)
    table(values, "run", "trial").to_csv(tmp_path / "trials.csv", index=False)
    reading = "session=visit", "runs=run", "value=x", "aggregate=mean"
    costs = "cost_per_item=100", "cost_per_repeat=40", "cost_per_run=5", "cost_per_trial=0.5"
    run = cli("power", "trials.csv", *reading, *costs, "difference=0.5", "report=true")
    items, repeats, runs, trials, cost = pd.read_csv(run.folder / "designs.csv").iloc[0, :5]
    assert cost == items * (100 + repeats * (40 + runs * (5 + 0.5 * trials)))
    assert f"{items} items" in run.stdout
    drawn = {path.stem for path in (run.folder / "figures").glob("*.png")}
    assert drawn == {"designs", "power", "length", "reliability"}
