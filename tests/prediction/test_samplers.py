from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import retest
from retest.interfaces import Budget, Sampler
from retest.reproducibility import next_round, synthetic_matrix

IN_ORDER = ["complete_columns", "complete_rows", "random_subjects", "rfnu", "rfnt_l", "rfnt_s"]


def is_prefix(mask):
    return np.array_equal(mask, np.arange(len(mask))[:, None] < mask.sum(axis=0))


@pytest.mark.parametrize("sampler", [*IN_ORDER, "random_unreal", "adaptive"])
@given(st.integers(1, 14), st.integers(1, 30), st.floats(0, 1), st.integers(0, 99))
def test_prefixes_cold_start_and_ratio_on_any_shape(sampler, files, subjects, share, seed):
    least = (files + subjects - 1) / (files * subjects)
    ratio = min(1, least + share * (1 - least))
    matrix = np.random.default_rng(seed).integers(2, size=(files, subjects))
    if sampler == "adaptive":
        sampler = retest.component("sampler", sampler, rounds=3)
    mask = retest.evaluate(matrix, ratio, sampler=sampler, factorizer="dummy", rng=seed).mask
    assert mask.sum() == round(ratio * mask.size)
    assert mask[0].all()
    assert mask.all(axis=0).any()
    assert sampler == "random_unreal" or is_prefix(mask)


def published_draws(sampler, a, n, rng):
    """Each subject's share of the files, as the paper draws it."""
    if sampler == "rfnu":
        if a <= 1 / 2:
            return rng.random(n) * (rng.random(n) < 2 * a)
        return rng.uniform(2 * a - 1, 1, n)
    if a <= 1 / 3:
        return rng.triangular(0, 0, 1, n) * (rng.random(n) < 3 * a)
    if sampler == "rfnt_l":
        return rng.triangular((3 * a - 1) / 2, (3 * a - 1) / 2, 1, n)
    if a <= 2 / 3:
        return rng.triangular(0, 3 * a - 1, 1, n)
    return np.where(rng.random(n) < 3 * (1 - a), rng.triangular(0, 1, 1, n), 1)


@pytest.mark.parametrize("sampler", ["rfnu", "rfnt_l", "rfnt_s"])
@pytest.mark.parametrize("ratio", [0.2, 0.4, 0.6, 0.9])
def test_file_numbers_follow_the_published_distributions(sampler, ratio):
    lengths = retest.sample((200, 600), ratio, sampler=sampler, rng=0).sum(axis=0)
    draws = published_draws(sampler, ratio, 50_000, np.random.default_rng(0))
    assert stats.ks_2samp(lengths, np.round(200 * draws).clip(1)).statistic < 0.025


def test_the_shapes_of_the_other_samplers():
    def lengths(sampler):
        return np.sort(retest.sample((50, 200), 0.4125, sampler=sampler, rng=0).sum(axis=0))

    assert np.isin(lengths("complete_columns"), (1, 50), invert=True).sum() == 1
    assert set(lengths("complete_rows")[:-1]) == {20, 21}
    extra = lengths("random_subjects")[:-1] - 1  # multinomial, so nearly Poisson
    assert extra.var() == pytest.approx(extra.mean(), rel=0.3)
    unreal = retest.sample((50, 200), 0.4, sampler="random_unreal", rng=0)
    assert unreal[1:25].mean() == pytest.approx(unreal[25:].mean(), abs=0.03)


@given(st.integers(0, 999), st.booleans())
def test_spending_matches_a_plain_loop(seed, in_order):
    rng = np.random.default_rng(seed)
    turns, costs, total = rng.random((5, 4)), rng.integers(0, 6, 5) * 1.0, rng.integers(40)
    mask = np.zeros((5, 4), dtype=bool)
    budget = Budget(np.full((5, 4), np.nan), mask.copy(), mask.copy(), costs, total)
    waits = np.maximum.accumulate(turns) if in_order else turns
    for i, j in sorted(np.ndindex(5, 4), key=lambda cell: waits[cell]):
        if costs[i] <= total and (mask[:i, j].all() or not in_order):
            mask[i, j], total = True, total - costs[i]
    assert np.array_equal(budget.spend(turns, in_order=in_order), mask)


@pytest.mark.parametrize("sampler", [*IN_ORDER, "adaptive"])
@pytest.mark.parametrize("unit", [1e-6, 3600])
def test_the_budget_is_a_share_of_the_cost(sampler, unit):
    costs = unit * np.r_[0, 0, np.random.default_rng(0).lognormal(0, 1.5, 28)]
    matrix = synthetic_matrix(4, (30, 60))
    mask = retest.evaluate(matrix, 0.4, sampler=sampler, costs=costs, rng=0).mask
    assert is_prefix(mask)
    assert 0.39 <= np.average(mask.mean(axis=1), weights=costs) <= 0.4 + 1e-9


def test_too_small_a_ratio_is_refused_with_the_least_that_would_do():
    with pytest.raises(retest.InputError, match=r"least that would do is 0\.1407"):
        retest.sample((12, 16), 0.1)
    assert retest.sample((12, 16), 0.1407).sum() == 12 + 16 - 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ratio": 50}, "at most 1"),
        ({"ratio": 0}, "above 0"),
        ({"ratio": np.nan}, "above 0"),
        ({"shape": (0, 3)}, "files, subjects"),
        ({"shape": 7}, "files, subjects"),
        ({"costs": [1, 2]}, "each of the 4 files"),
        ({"costs": [1, 2, -1, 1]}, r"costs\[2\]"),
        ({"costs": [0] * 4}, "Every cost is 0"),
        ({"sampler": "adaptive"}, "next_round"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(retest.InputError, match=message):
        retest.sample(**{"shape": (4, 5), "ratio": 0.9} | arguments)


@pytest.mark.parametrize("rounds", [2, 5])
def test_rounds_planned_one_by_one_spend_the_budget_and_stop(rounds):
    matrix, done = synthetic_matrix(4, (30, 40)), np.zeros(40, dtype=int)
    sampler = retest.component("sampler", "adaptive", rounds=rounds)

    def plan():
        known = np.where(np.arange(30)[:, None] < done, matrix, np.nan)
        return next_round(known, 0.7, sampler=sampler, rng=0)

    for _ in range(rounds):
        planned = plan()
        assert (planned >= done).all()
        done = planned
    assert done.sum() == 840
    assert np.array_equal(plan(), done)


def test_a_plan_builds_on_a_pilot_and_counts_cells_without_a_value():
    known = np.full((10, 8), np.nan)
    known[:, 3], known[:2, 5] = 1, 0
    done = np.array([0, 0, 0, 10, 0, 6, 0, 0])
    planned = next_round(known, 0.275, sampler="rfnu", done=done, rng=0)
    assert planned.tolist() == [1, 1, 1, 10, 1, 6, 1, 1]
    with pytest.raises(retest.NotApplicableError, match="skips files"):
        next_round(known, 0.5, sampler="random_unreal")


@pytest.mark.parametrize("sizes", [False, True])
def test_hidden_values_never_reach_the_adaptive_sampler_or_the_prediction(sizes):
    rng = np.random.default_rng(0)
    matrix = synthetic_matrix(8, (30, 30), noise=0.02, rng=rng) * (1 + sizes * rng.random((30, 30)))
    first = retest.evaluate(matrix, 0.5, sampler="adaptive", rng=1)
    changed = np.where(first.mask, matrix, rng.normal(size=matrix.shape))
    second = retest.evaluate(changed, 0.5, sampler="adaptive", rng=1)
    assert np.array_equal(first.mask, second.mask)
    assert np.array_equal(first.predicted, second.predicted)


@pytest.mark.parametrize(("types", "ratio"), [(8, 0.75), (64, 0.9)])
def test_adaptive_comes_close_to_the_limit(types, ratio):
    matrix = synthetic_matrix(types, shuffle=True, rng=0)
    assert retest.evaluate(matrix, ratio, sampler="adaptive", rng=0).accuracy >= 0.99


def test_a_sampler_that_overspends_is_stopped():
    @dataclass(frozen=True)
    class Greedy(Sampler):
        name = "greedy"

        def __call__(self, budget, rng):
            return np.ones(budget.shape, dtype=bool)

    with pytest.raises(retest.PluginError, match="spends 100 of a budget of 50"):
        retest.sample((10, 10), 0.5, sampler=Greedy())
