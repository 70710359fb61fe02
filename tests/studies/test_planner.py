import runpy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import retest
from retest import InputError, NotApplicableError
from retest.interfaces import Statistic
from retest.reliability import plan_study
from retest.reliability.inputs import as_dataset
from retest.reliability.power.outlook import Outlook
from retest.reliability.power.precision import Precision
from retest.reliability.power.working_model import Repeats, WorkingModel, draw


def pilot(items=20, repeats=2, noise=0.9, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(items, 1, 5)) + noise * rng.normal(size=(items, repeats, 5))
    return X.reshape(-1, 5), np.repeat(np.arange(items), repeats)


def test_an_assumed_icc_gives_the_textbook_power_and_a_wider_interval():
    rho = 0.3
    grid = plan_study(
        reliability=rho, statistic="icc", n_items=[40, 400], n_repeats=[2, 4, 12], rng=0
    ).grid
    n, k = grid["items"], grid["repeats"]
    freedom = n - 1, n * (k - 1)
    ratio = 1 + k * rho / (1 - rho)
    ends = ratio / stats.f.isf(0.025, *freedom), ratio * stats.f.isf(0.025, *freedom[::-1])
    low, high = ((end - 1) / (end + k - 1) for end in ends)
    assert (grid["width"] / (high - low)).between(1, 1.5).all()
    exact = stats.f.sf(stats.f.isf(0.05, *freedom) / ratio, *freedom)
    assert grid["power_chance"].to_numpy() == pytest.approx(exact, abs=0.05)
    assert grid["width_low"].equals(grid["width_high"])


def test_an_assumed_discriminability_matches_simulated_studies():
    from retest_studies.theory import gaussian, gaussian_relation

    rng, statistic = np.random.default_rng(0), retest.component("statistic", "discriminability")
    grid = plan_study(
        reliability=float(gaussian_relation(0.8)),
        threshold=0.66,
        n_items=[50],
        n_repeats=[2, 3],
        rng=0,
    ).grid
    for row in grid.itertuples():
        studies = (as_dataset(gaussian(0.8)(rng, 50, row.repeats)) for _ in range(400))
        low, high = np.transpose([s.estimate(statistic).jackknife.interval() for s in studies])
        assert row.width == pytest.approx(np.mean(high - low), rel=0.07)
        assert row.power_threshold == pytest.approx(np.mean(low > 0.66), abs=0.08)


def test_calibration_at_a_small_size(root):
    script = runpy.run_path(root / "experiments/calibration/planner.py")
    row = script["calibrate"](script["KINDS"]["gaussian"], pilots=4, studies=20)
    assert max(abs(row["bias"]), abs(row["bias_other_repeats"])) < 0.15


@pytest.mark.parametrize("spreads", [(0, 0), (0.3, 0), (0, 0.3)])
@pytest.mark.parametrize("distance", ["euclidean", "sqeuclidean"])
def test_the_model_is_recovered_from_its_own_data(spreads, distance):
    truth = WorkingModel(6, 40, *spreads)
    (sample,) = draw([truth], 0, 120, 2, np.random.default_rng(0))
    fitted = Repeats(as_dataset(sample, distance)).model()
    assert (fitted.signal_dimensions, fitted.noise_dimensions) == pytest.approx((6, 40), rel=0.25)
    assert (fitted.item_spread, fitted.measurement_spread) == pytest.approx(spreads, abs=0.12)


@pytest.fixture(scope="module")
def plan():
    return plan_study(*pilot(40, 3), threshold=0.65, cost_per_item=200, cost_per_repeat=30, rng=0)


def test_the_cheapest_design_is_the_cheapest_that_meets_the_target(plan):
    grid = plan.to_frame()
    passing = [
        row
        for row in grid.itertuples()
        if min(row.power_threshold_low, row.power_chance_low) >= 0.8
    ]
    best = min(passing, key=lambda row: row.items * (200 + 30 * row.repeats))
    assert 0 < len(passing) < len(grid)
    assert f"{best.items} items × {best.repeats} repeats" in str(plan)
    assert plan.to_record().figures["cost"] == best.cost
    assert plan.cheapest(cautious=False)["cost"] < best.cost
    assert str(plan).startswith("The target (80% power) takes from")


def test_a_small_pilot_does_not_promise_what_only_its_own_value_gives():
    X, items = pilot()
    plan = plan_study(X, items, threshold=retest.score(X, items).interval.low + 0.01, rng=0)
    figures = plan.to_record().figures
    assert figures["items_at_pilot_value"] < 100
    assert not figures["meets_target"]
    assert "meets the target" not in str(plan)


def test_the_number_of_items_is_not_rounded_up_to_the_grid():
    plan = plan_study(reliability=0.7, statistic="icc", width=0.2, n_repeats=[2], rng=0)
    assert plan.cheapest()["width"] == pytest.approx(0.2, abs=0.001)
    assert "gives 101 items" in " ".join(plan.notes)


def gaussian(rng, n_items, features, noise):
    items = np.repeat(np.arange(n_items), 2)
    signal = rng.normal(size=(n_items, features))[items]
    return signal + noise * rng.normal(size=signal.shape), items


@pytest.mark.parametrize(
    ("n_items", "features", "noise", "options", "labels"),
    [
        (200, 5, 0.4, {"threshold": 0.7}, lambda items: {"clusters": items // 4}),
        (120, 5, 0.2, {"width": 0.3, "statistic": "icc"}, lambda items: {"clusters": items // 2}),
        (120, 5, 0.3, {"width": 0.2, "statistic": "icc"}, lambda items: {"strata": items % 4}),
        (30, 2000, 1, {"width": 0.045, "statistic": "i2c2"}, lambda items: {}),
    ],
    ids=["families", "twins", "sites", "many features"],
)
def test_the_named_design_gives_what_was_promised(n_items, features, noise, options, labels):
    rng, statistic = np.random.default_rng(0), options.get("statistic", "discriminability")
    X, items = gaussian(rng, n_items, features, noise)
    best = plan_study(X, items, **labels(items), **options, n_repeats=[2], rng=0).cheapest()
    studies = (gaussian(rng, best["items"], features, noise) for _ in range(20))
    ends = [retest.score(x, own, **labels(own), statistic=statistic).interval for x, own in studies]
    assert np.ptp(ends, axis=1).mean() <= best["width_high"]
    assert np.mean(np.array(ends)[:, 0] > options.get("threshold", 0)) >= 0.8


def test_designs_with_too_few_clusters_are_not_planned():
    X, items = pilot(items=80)
    plan = plan_study(X, items, clusters=items // 4, n_items=[12, 60], n_repeats=[2], rng=0)
    assert plan.grid["items"].tolist() == [60]
    assert "start at 40 items" in " ".join(plan.notes)
    with pytest.raises(InputError, match="start at 40 items"):
        plan_study(X, items, clusters=items // 4, n_items=[12], rng=0)
    with pytest.raises(InputError, match="takes 6 unrelated items or clusters"):
        plan_study(X, items, clusters=items // 20, statistic="icc", rng=0)


def test_a_lead_that_only_relatives_give_does_not_carry_over_to_a_larger_study():
    rng, items = np.random.default_rng(4), np.arange(64) // 2
    shared, own = rng.normal(size=(8, 5))[items // 4], rng.normal(size=(32, 5))[items]
    errors = rng.normal(size=(2, 64, 5))
    pilots = {"a": shared + 0.6 * own + 0.42 * errors[0], "b": shared + 0.3 * errors[1]}
    assert retest.compare(*pilots.values(), items, clusters=items // 4).pvalue < 0.01
    plan = plan_study(pilots, items, clusters=items // 4, n_items=[100], n_repeats=[2], rng=0)
    assert plan.grid["power_difference_low"][0] < 0.12  # the power of 400 simulated studies


def test_no_width_is_more_than_an_interval_can_have():
    X, items = gaussian(np.random.default_rng(0), 20, 10, 0.1)
    X[1] += 3
    grid = plan_study(X, items, statistic="i2c2", n_items=[10, 20], n_repeats=[2], rng=0).grid
    assert 1 < grid["width"].max() <= grid["width_high"].max() <= 2


def test_a_star_import_has_the_names_that_load_on_first_use():
    names = {}
    exec("from retest.reliability import *", names)
    assert names["plan_study"] is plan_study
    assert names["score"] is retest.score


def test_more_of_either_narrows_the_interval_and_ranges_hold_their_value(plan):
    widths = plan.grid.pivot(index="items", columns="repeats", values="width").to_numpy()
    assert (np.diff(widths, axis=0) < 0).all()
    assert (np.diff(widths, axis=1) < 0).all()
    for name in ("width", "power_chance", "power_threshold"):
        assert plan.grid[name].between(plan.grid[f"{name}_low"], plan.grid[f"{name}_high"]).all()
    own = plan.grid.query("items == 40 and repeats == 3")["width"].item()
    assert own == pytest.approx(np.ptp(retest.score(*pilot(40, 3)).interval), rel=0.1)


def test_precomputed_distances_give_the_same_plan(plan):
    X, items = pilot(40, 3)
    again = plan_study(
        squareform(pdist(X)), items, distance="precomputed", n_items=plan.grid["items"], rng=0
    )
    assert again.grid["width"].to_numpy() == pytest.approx(plan.grid["width"], rel=1e-3)


def test_a_threshold_above_the_pilot_cannot_be_met():
    result = plan_study(*pilot(), threshold=0.97, rng=0)
    assert result.cheapest() is None
    assert str(result).startswith("No design")
    assert "would not help" in str(result)
    assert result.plot("power_threshold").axes


def test_a_perfect_pilot_does_not_promise_a_perfect_study():
    result = plan_study(*pilot(noise=0.01), threshold=0.9, rng=0)
    row = result.grid.query("items == 20 and repeats == 2").iloc[0]
    assert row["width"] > 0.08  # a perfect study of 20 items has an interval 0.17 wide
    assert row["power_threshold"] <= 0.5
    assert result.grid["power_threshold_low"].max() < 0.1
    assert "perfect" in " ".join(result.notes)


def test_a_range_holds_what_any_value_between_the_limits_gives():
    precision = Precision(np.array([1e-3, 0, 0]), 0, 0.97, np.ones((3, 2)))
    items, repeats = np.array([120.0]), np.array([2.0])
    outlook = Outlook(0.985, (0.9, 1), (0, 1), precision, 19, items, repeats, 0.95)
    value, _, high = outlook.power_above(0.98)
    *_, inside = replace(outlook, limits=(0.985, 0.995)).power_above(0.98)
    assert value + 0.2 < inside <= high + 0.02


def test_near_the_top_the_range_of_power_allows_for_a_steadier_method_than_the_pilots():
    precision = Precision(np.array([1e-2, 0, 0]), 0, 0, np.ones((3, 2)))
    items, repeats = np.array([60.0]), np.array([2.0])
    known = Outlook(0.98, (0.97, 0.985), (0, 1), precision, np.inf, items, repeats, 0.95)
    value, low, high = known.power_above(0.95)
    doubted = replace(known, pilot_df=3).power_above(0.95)
    assert doubted[2] > high + 0.1
    assert np.array(doubted[:2]) == pytest.approx(np.array([value, low]))


def test_an_error_that_rests_on_one_item_widens_the_range_of_the_width():
    X, items = pilot(items=30, noise=0.3)
    X[0] = X[10]
    row = plan_study(X, items, n_items=[60], n_repeats=[2], rng=0).grid.iloc[0]
    assert row["width_high"] > 4 * row["width"]  # 2.8 times, if all 30 items shared the error


def test_a_pilot_at_chance_leaves_the_power_open():
    X, items = pilot(noise=1e6, seed=2)
    assert retest.score(X, items).value < 0.5
    grid = plan_study(X, items, rng=0).grid
    assert grid["power_chance"].to_numpy() == pytest.approx(0.05)
    assert grid["power_chance_high"].iloc[-1] > 0.9


def test_a_plain_third_party_statistic_on_an_unbalanced_pilot():
    @dataclass(frozen=True)
    class Plain(Statistic):
        name = "plain_dbicc"
        bounds = (-np.inf, 1.0)

        def __call__(self, distances, design):
            same, squares = design.items[:, None] == design.items, distances**2
            return 1 - squares[same].sum() / design.n_pairs / squares[~same].mean()

    X, items = (part[3:] for part in pilot(30))
    grids = [
        plan_study(X, items, statistic=s, n_items=[200], rng=0).grid for s in (Plain(), "dbicc")
    ]
    assert grids[0]["width"].to_numpy() == pytest.approx(grids[1]["width"], rel=0.04)


def test_a_two_way_icc_plans_from_the_items_that_have_every_session():
    X, items = pilot(24, 3)
    sessions, statistic = np.tile(range(3), 24), retest.component("statistic", "icc", model=3)
    widths = [
        plan_study(X[rows], items[rows], sessions=sessions[rows], statistic=statistic, rng=0).grid
        for rows in (np.delete(np.arange(72), [0, 4, 8]), np.arange(9, 72))
    ]
    assert widths[0]["width"].to_numpy() == pytest.approx(widths[1]["width"], rel=0.1)


@pytest.mark.parametrize("name", ["fingerprint", "disco", "dcorr", "hsic"])
def test_a_statistic_that_changes_with_the_design_is_refused(name):
    with pytest.raises(NotApplicableError, match="changes with"):
        plan_study(*pilot(), statistic=name)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((), {}, "one pilot"),
        (pilot(), {"reliability": 0.8}, "one pilot"),
        ((), {"reliability": 0.4}, "statistic=icc"),
        ((), {"reliability": 1}, "between chance"),
        (pilot(4), {}, "at least 5 repeated"),
        (pilot(noise=0), {"statistic": "i2c2"}, "copies"),
        ((np.ones(40), pilot()[1]), {}, "equally far"),
        (pilot(), {"power": 80}, "such as 0.8"),
        (pilot(), {"threshold": 1}, "threshold"),
        (pilot(), {"n_repeats": [1, 2]}, "n_repeats"),
        (pilot(), {"cost_per_item": -1}, "cost_per_item"),
        (({"a": pilot()[0], "b": pilot()[0]}, pilot()[1]), {}, "score alike"),
    ],
)
def test_refusals(arguments, options, cause):
    with pytest.raises(InputError, match=cause):
        plan_study(*arguments, **options)


def test_two_pilots_are_matched_by_id_on_the_command_line(cli, tmp_path):
    X, items = pilot()
    labels = {"subject": [f"s{i:02}" for i in items], "visit": np.tile([1, 2], 20)}
    worse = X + 0.6 * np.random.default_rng(1).normal(size=X.shape)
    a, b = (pd.DataFrame(x).add_prefix("f").assign(**labels) for x in (X, worse))
    a.to_csv(tmp_path / "a.csv", index=False)
    b[2:].sample(frac=1, random_state=0).to_csv(tmp_path / "b.csv", index=False)
    run = cli("power", "a.csv", "b.csv", "item=subject", "session=visit", "report=true")
    expected = retest.compare(X[2:], worse[2:], items[2:])
    assert run.result["difference"] == pytest.approx(expected.difference)
    assert pd.read_csv(run.folder / "grid.csv")["power_difference"].max() >= 0.8
    assert "Left out 2 measurements" in run.stdout
    assert (run.folder / "figures" / "power_difference.png").exists()
