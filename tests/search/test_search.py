"""`retest.search`, its strategies, and what failing costs."""

from collections import Counter
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import retest
from retest.interfaces import Race, Round, Step, Strategy
from retest.registry import installed
from retest.reliability.search.failures import kept_shares
from retest.reliability.search.racing import after, next_step
from retest.testing.strategy import check_strategy

pytestmark = pytest.mark.filterwarnings("ignore:There were .* failure")

N = 60
RNG = np.random.default_rng(0)
SIGNAL, NOISE = RNG.normal(size=(N, 1, 8)), RNG.normal(size=(N, 3, 8))
HARD = np.arange(N) % 3 == 0
SPACE = {"noise": [2.0, 0.4, 1.2, 3.0], "scale": [1, 2]}


def measure(item, noise, scale=1):
    return SIGNAL[item] + noise * scale * NOISE[item, :2]


def counting(calls):
    def counted(item, **options):
        calls[item, *options.values()] += 1
        return measure(item, **options)

    return counted


@pytest.mark.parametrize("budget", [0.05, 0.2, 0.7, 1, 101])
def test_the_best_is_found_within_the_budget_and_nothing_is_called_twice(budget):
    calls = Counter()
    found = retest.search(counting(calls), SPACE, range(N), budget=budget, rng=0)
    assert found.best == found.tied[0] == {"noise": 0.4, "scale": 1}
    assert set(calls.values()) == {1}
    assert found.n_calls == len(calls) <= (budget if budget > 1 else budget * 8 * N)


def test_the_whole_budget_is_a_ranking():
    space = {"noise": [1.0, 1.05, 2.0]}
    found = retest.search(measure, space, range(N), budget=1, rng=0)
    versions = {n: np.concatenate([measure(item, n) for item in range(N)]) for n in space["noise"]}
    best = retest.rank(versions, np.repeat(range(N), 2)).iloc[0]
    assert [found.value, *found.interval] == pytest.approx(list(best[["adjusted", "low", "high"]]))
    assert found.tied[-1] != {"noise": 2.0}


def test_the_value_rests_only_on_items_that_came_after_the_last_drop():
    calls = Counter()
    found = retest.search(counting(calls), SPACE, range(N), rng=0)
    fresh = list(dict.fromkeys(item for item, *_ in calls))[-found.n_fresh :]
    assert found.n_fresh == np.diff(found.rounds["n_items"])[-1]
    X = np.concatenate([measure(item, **found.best) for item in fresh])
    assert found.value == pytest.approx(retest.score(X, np.repeat(fresh, 2)).value, abs=1e-3)


def test_the_order_of_the_items_and_the_launcher_have_no_say():
    def backwards(work, jobs):
        return [work(job) for job in jobs[::-1]][::-1]

    first = retest.search(measure, SPACE, range(N), rng=1)
    second = retest.search(measure, SPACE, range(N)[::-1], rng=1, launch=backwards)
    assert first.table.equals(second.table)


def _raises(X):
    raise RuntimeError("registration failed")


@pytest.mark.parametrize("statistic", ["discriminability", "i2c2"])
@pytest.mark.parametrize(
    "dodge",
    [
        _raises,
        lambda X: None,
        lambda X: X * np.nan,
        lambda X: X * np.inf,
        lambda X: X * 0,
        lambda X: X[[0, 0, 0]],
        lambda X: X[:2],
        lambda X: X[:1],
        lambda X: X[:, :3],
    ],
)
def test_a_pipeline_gains_nothing_by_dodging_hard_items(dodge, statistic):
    def measured(item, honest):
        X = SIGNAL[item] + (3 if HARD[item] else 0.5) * NOISE[item]
        return dodge(X) if HARD[item] and not honest else X

    space = {"honest": [False, True]}
    found = retest.search(measured, space, range(30), budget=1, statistic=statistic, rng=0)
    assert found.best == {"honest": True}
    assert list(found.table["n_failed"]) == [0, 10]


@pytest.mark.parametrize("statistic", ["discriminability", "i2c2"])
def test_dodgers_gain_nothing_once_their_rivals_have_been_dropped(statistic):
    """The first round has no hard item, so that only dodgers go on."""
    calls, easy = Counter(), set()

    def measured(item, dodges, twin):
        calls[item, dodges, twin] += 1
        if len(easy) < 10:
            easy.add(item)
        is_hard = item not in easy and item % 2
        if dodges and is_hard:
            raise RuntimeError("too much motion")
        return measure(item, 0.2 if dodges else 1.0)

    space = {"dodges": [False, True], "twin": range(8)}
    found = retest.search(measured, space, range(N), budget=400, statistic=statistic, rng=0)
    assert not found.best["dodges"]
    assert not found.hopeless
    assert sum(not options["dodges"] for options in found.tied) == 8
    assert found.stage_effects()[0]["best"].isna().all()
    assert set(calls.values()) == {1}
    assert found.n_calls == len(calls) <= 400


def test_broken_items_count_against_nobody_in_later_rounds_either():
    def measured(item, **options):
        return measure(item, **options) * (np.nan if item % 7 == 0 else 1)

    found = retest.search(measured, SPACE, range(N), budget=0.4, rng=0)
    assert found.best == {"noise": 0.4, "scale": 1}
    assert found.value > 0.95
    assert len(found.hopeless) == found.table["n_failed"][0] > 3
    assert f"leave out {len(found.hopeless)} items" in found.failure_sentence


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_frame_s_columns_go_by_name_and_the_item_is_no_feature(is_kept, tmp_path):
    def framed(item, noise):
        table = pd.DataFrame(measure(item, noise) + 9 * np.arange(8), columns=list("abcdefgh"))
        return table.assign(subject=item).sample(frac=1, axis=1, random_state=item)

    space, folder = {"noise": [1, 2]}, tmp_path if is_kept else None
    found = retest.search(framed, space, range(20), budget=1, rng=0, folder=folder)
    plain = retest.search(measure, space, range(20), budget=1, rng=0)
    assert list(found.table["measured"]) == pytest.approx(list(plain.table["measured"]))
    assert found.notes == ("Left out the columns that equal the item: 'subject'.",)


def test_a_perfect_winner_has_an_interval_near_one():
    results = [retest.search(measure, {"noise": [0.1, 0.35]}, range(N), budget=1, rng=0)]
    results += [retest.search(measure, {"noise": [0.2, 0.25, 0.3]}, range(N), budget=1, rng=0)]
    assert all(found.interval.low > 0.9 for found in results)


def test_values_that_mean_less_than_they_seem_to_are_pointed_out():
    space = {"noise": [1, 2, 3]}
    with pytest.warns(UserWarning, match="not among all 60"):
        retest.search(measure, space, range(N), statistic="fingerprint", rng=0)
    with pytest.warns(UserWarning, match="8 rows is a repeat"):
        retest.search(lambda item, noise: measure(item, noise).T, space, range(N), rng=0)


def test_a_folder_refuses_a_function_with_other_settings(tmp_path):
    def of(atlas, gain):
        return lambda item, noise, gain=gain: measure(item, noise * gain * len(atlas))

    retest.search(of("aal", 1), {"noise": [1, 2]}, range(15), folder=tmp_path)
    for changed in (of("cc200", 1), of("aal", 2)):
        with pytest.raises(retest.InputError, match="another version of measure"):
            retest.search(changed, {"noise": [1, 2]}, range(15), folder=tmp_path)


def test_a_failed_items_comparisons_count_as_lost():
    def measured(item, fails):
        return measure(item, 1.0) * (np.nan if fails and item in (2, 5) else 1)

    found = retest.search(measured, {"fails": [False, True]}, range(9), budget=1, rng=0)
    X, items = np.concatenate([measured(item, True) for item in range(9)]), np.arange(18) // 2
    d = np.linalg.norm(X[:, None] - X, axis=2)
    triples = [t for t in permutations(range(18), 3) if items[t[0]] == items[t[1]] != items[t[2]]]
    expected = np.mean([d[a, b] < d[a, c] for a, b, c in triples])
    assert found.table["measured"][1] == pytest.approx(expected)


def test_kept_shares_without_each_unit_are_those_of_the_rest():
    failed, sizes, units = np.arange(7) % 3 == 0, np.full(7, 2), np.array([0, 0, 1, 2, 2, 3, 4])
    rests = [units != unit for unit in range(5)]
    naive = [kept_shares(failed[r], sizes[r], sizes[r], np.arange(r.sum()))[-1] for r in rests]
    assert kept_shares(failed, sizes, sizes, units)[:-1] == pytest.approx(naive)


def test_an_item_that_nobody_can_process_counts_against_nobody():
    def measured(item, noise):
        return measure(item, noise) * (np.nan if item == 0 else 1)

    with pytest.warns(UserWarning, match="2 failures"):
        found = retest.search(measured, {"noise": [1, 2]}, range(20), budget=1, rng=0)
    rest = retest.search(measure, {"noise": [1, 2]}, range(1, 20), budget=1, rng=0)
    assert list(found.table["measured"]) == pytest.approx(list(rest.table["measured"]))
    assert found.hopeless == ("0",)


@pytest.mark.parametrize(("features", "digits"), [(1, 0), (3, 0), (8, 0), (1, 2)])
def test_coarse_values_may_repeat_exactly(features, digits):
    def measured(item, noise):
        return np.round(measure(item, noise), digits)[:, :features]

    found = retest.search(measured, {"noise": [0.05, 0.3]}, range(N), rng=0)
    assert found.failures.empty


def test_a_constant_never_wins_and_pure_copies_are_pointed_out():
    def measured(item, noise):
        return np.ones((2, 8)) if noise is None else measure(item, noise)

    with pytest.warns(UserWarning, match="exactly equal for every item"):
        found = retest.search(measured, {"noise": [None, 2, 0]}, range(N), rng=0)
    assert found.best == {"noise": 0}


def test_clusters_are_added_whole():
    calls = Counter()
    families = {item: item // 4 for item in range(N)}
    retest.search(counting(calls), SPACE, range(N), budget=0.4, clusters=families, rng=0)
    assert set(Counter((item // 4, *options) for item, *options in calls).values()) == {4}


def test_an_interrupted_search_carries_on_in_its_folder(tmp_path):
    calls, most = Counter(), [50]

    def measured(item, noise, step):
        if len(calls) == most[0]:
            raise KeyboardInterrupt
        calls[item, noise, step] += 1
        return step(measure(item, noise))

    space = {"noise": SPACE["noise"], "step": [lambda X, k=k: np.tanh(k * X) for k in (0.1, 5)]}
    with pytest.raises(KeyboardInterrupt):
        retest.search(measured, space, range(N), folder=tmp_path)
    most[0] = None
    found = retest.search(measured, space, range(N), folder=tmp_path)
    assert (set(calls.values()), found.n_reused, found.n_calls) == ({1}, 50, len(calls))
    assert found.table.equals(retest.search(measured, space, range(N), rng=found.seed).table)
    with pytest.raises(retest.InputError, match="another version of measure"):
        retest.search(lambda item, noise, step: 0, space, range(N), folder=tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"budget": 0}, "budget must be"),
        ({"budget": 2.5}, "budget must be"),
        ({"budget": 0.01}, "Give budget=24 or more"),
        ({"items": [1, 2, 2, 3]}, "'2'. Give each once"),
        ({"space": {"noise": "low"}}, "as a list"),
        ({"space": {"noise": []}}, "has no options"),
        ({"space": {"nose": [1, 2]}}, "cannot be called as"),
        ({"space": {"noise": range(100), "scale": range(100)}}, "the limit is 5,000"),
        ({"clusters": [1, 2]}, "2 labels for 60 items"),
        ({"measure": lambda item, noise, scale: 1 / 0}, "ZeroDivisionError"),
        ({"measure": lambda item, noise, scale: NOISE[item, :1]}, "measured twice"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(retest.InputError, match=message):
        retest.search(**{"measure": measure, "space": SPACE, "items": range(N)} | changes)


@pytest.mark.parametrize("strategy", installed("strategy"), ids=lambda each: each.name)
def test_built_in_strategies_conform(strategy):
    check_strategy(strategy)


@given(st.integers(2, 200), st.integers(3, 400), st.floats(0, 1))
def test_halving_keeps_the_rules_and_leaves_fresh_items(n_pipelines, n_items, share):
    runs = max(int(share * n_pipelines * n_items), 3 * n_pipelines)
    numbers, rng = np.arange(n_pipelines), np.random.default_rng(0)
    race = Race(numbers[:, None], numbers, n_items, runs)
    while step := next_step(retest.component("strategy", "halving"), race, rng):
        race = after(race, Round(step.pipelines, step.n_items, 1.0 * step.pipelines, None))
    sizes = [0, *(done.n_items for done in race.rounds)]
    assert sizes[-1] - sizes[-2] >= max(3, sizes[-1] / 4)
    assert len(race.rounds[-1].pipelines) >= 2


@dataclass(frozen=True)
class Greedy(Strategy):
    name = "greedy"

    def __call__(self, race, rng):
        return Step(np.arange(len(race.options)), race.n_items)


def test_a_strategy_cannot_overspend():
    calls = Counter()
    with pytest.raises(retest.PluginError, match="asks for 480 runs, and 96 are left"):
        retest.search(counting(calls), SPACE, range(N), strategy=Greedy())
    assert not calls
    with pytest.raises(AssertionError, match="are left"):
        check_strategy(Greedy())


def test_categories_are_raced_too():
    def rated(item, noise):
        return 1.0 * (measure(item, noise)[:, 0] > 0)

    space = {"noise": [3, 0.2]}
    found = retest.search(rated, space, range(N), budget=0.8, statistic="fleiss_kappa", rng=0)
    assert found.best == {"noise": 0.2}


def test_a_folder_in_which_nothing_worked_takes_the_mended_function(tmp_path):
    with pytest.raises(retest.InputError, match="ZeroDivisionError"):
        retest.search(lambda item, noise, scale: 1 / 0, SPACE, range(N), folder=tmp_path, rng=0)
    assert retest.search(measure, SPACE, range(N), folder=tmp_path, rng=0).failures.empty
