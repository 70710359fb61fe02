"""What sessions, families, fits and uneven scales do to an answer. Rates are in the ledger."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import sparse

import retest
from reliability import naive
from retest.interfaces import Design, Measurements
from retest.reliability import Pipeline, dataset, plan_study, rank_pipelines
from retest.results.phrases import estimate_text
from retest_plugins.testers.paired_jackknife import PairedJackknife

R = np.random.default_rng
ITEMS, VISITS = np.arange(48) // 2, np.arange(48) % 2
FAMILIES = np.minimum(ITEMS // 3, 6)


def study(width=4, noise=0.7, seed=0):
    rng = R(seed)
    return rng.normal(size=(24, width))[ITEMS] + noise * rng.normal(size=(48, width))


def statistic(name, **parameters):
    return retest.component("statistic", name, **parameters)


def test_a_shift_is_reported_and_does_not_hide_the_signal():
    X = study() + 4 * VISITS[:, None]
    result = retest.score(X, ITEMS, sessions=VISITS, n_resamples=999, rng=0)
    assert result.value < 0.5
    assert result.pvalue < 0.01
    assert result.chance == pytest.approx(0.26, abs=0.02)
    assert "The sessions differ (p = 0.001)" in str(result)
    assert result.shift.share == pytest.approx(16 / (16 + 2 * 0.49), abs=0.02)
    expected = naive.discriminability(naive.distances(X), ITEMS, sessions=VISITS)
    assert result.shift.value_within_sessions == pytest.approx(expected)
    assert "sessions differ" not in str(retest.score(study(), ITEMS, sessions=VISITS))


def test_dates_that_few_items_share_are_not_sessions():
    dated = retest.permutation_test(study(), ITEMS, sessions=(np.arange(48) + 1) // 2, rng=0)
    assert dated.pvalue == 0.001
    assert dated.null_distribution.mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_a_feature_that_only_drifts_has_no_significant_icc():
    sessions = VISITS + 2 * (ITEMS % 2)
    x = R(0).normal(size=48) + sessions
    found = retest.score(x, ITEMS, sessions=sessions, statistic="icc").details.figures
    table = pd.DataFrame({"x": x, "item": ITEMS, "session": sessions})
    both, one = (smf.ols(f"x ~ C(session){more}", table).fit() for more in ("+ C(item)", ""))
    assert found["F_pvalue"] == pytest.approx(both.compare_f_test(one)[1])


def test_session_means_cannot_win_by_a_statistic_with_no_form_within_sessions(cli, tmp_path):
    X = R(0).normal(size=(48, 600))
    pd.DataFrame(X).add_prefix("f").assign(subject=ITEMS, visit=VISITS).to_csv(
        tmp_path / "t.csv", index=False
    )
    given = "rank", "t.csv", "session=visit", "transform=raw,[center,remove_group_means]"
    result = cli(*given).result
    assert (result["n_tied"], result["title"]) == (2, "Discriminability within sessions")
    assert "even on pure noise" in cli(*given, "statistic=dbicc").stderr


def test_the_default_icc_is_agreement_where_all_items_have_the_same_sessions():
    x = study(1) + 2 * VISITS[:, None]
    assert str(retest.score(x, ITEMS, sessions=VISITS, statistic="icc")).startswith("ICC(2,1)")
    assert str(retest.score(x, ITEMS, statistic="icc")).startswith("ICC(1,1)")


def test_a_mean_icc_says_so_and_is_corrected():
    X = R(0).normal(size=(48, 3000))
    result = retest.score(X, ITEMS, statistic="icc")
    left, _ = naive.jackknife(lambda kept: naive.icc(X[kept], ITEMS[kept]), ITEMS)
    assert result.details.figures["plain_mean"] == pytest.approx(naive.icc(X, ITEMS))
    assert result.value == pytest.approx(24 * naive.icc(X, ITEMS) - 23 * left.mean())
    assert str(result).startswith("Mean ICC(1,1)")
    stepped = retest.score(X, ITEMS, statistic=statistic("icc", average=True))
    single = naive.icc(X, ITEMS)
    assert stepped.details.figures["plain_mean"] == pytest.approx(2 * single / (1 + single))


@pytest.mark.parametrize("x", [np.tile([0, 0, 1, 1, 0, 1, 1, 1, 0, 0], 2), np.arange(20) // 2 % 3])
def test_coarse_data_from_ten_items_get_no_icc_interval(x):
    result = retest.score(x, ITEMS[:20], statistic="icc")
    assert np.isnan(result.interval).all()
    assert "There is no interval" in " ".join(result.notes)
    assert np.isnan(
        retest.compare(x, x[::-1] + R(0).random(20), ITEMS[:20], statistic="icc").pvalue
    )


@pytest.mark.parametrize(
    "method",
    [
        statistic("icc", model=1),
        statistic("icc", model=2),
        *map(statistic, ["picc", "i2c2", "dbicc", "disco"]),
    ],
    ids=lambda method: method.label,
)
def test_whole_clusters_are_left_out(method):
    X = study()
    estimate = dataset(X, ITEMS, sessions=VISITS, clusters=FAMILIES).estimate(method)
    left, _ = naive.jackknife(
        lambda k: dataset(X[k], ITEMS[k], sessions=VISITS[k]).estimate(method).value, FAMILIES
    )
    correction = estimate.jackknife.value - estimate.value
    assert estimate.jackknife.replicates - correction == pytest.approx(left)


def test_clusters_of_a_statistic_without_a_shortcut_are_close_to_left_out():
    X = study()
    result = retest.score(X, ITEMS, clusters=FAMILIES)
    _, error = naive.jackknife(lambda k: retest.score(X[k], ITEMS[k]).value, FAMILIES)
    assert result.standard_error == pytest.approx(error, rel=0.1)
    assert result.value == retest.score(X, ITEMS).value
    with pytest.raises(retest.InputError, match="Give each item one cluster"):
        retest.score(X, ITEMS, clusters=VISITS)
    assert np.isnan(retest.score(X, ITEMS, clusters=0 * ITEMS).interval).all()


def test_cluster_on_the_command_line(cli, tmp_path):
    table = pd.DataFrame(study()).add_prefix("f").assign(subject=ITEMS, family=FAMILIES)
    table.to_csv(tmp_path / "t.csv", index=False)
    expected = retest.score(study(), ITEMS, clusters=FAMILIES).interval
    assert cli("score", "t.csv", "cluster=family").result["interval"] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["zscore", "minmax", "rank_features"])
@pytest.mark.parametrize("skewed", [False, True])
def test_the_held_out_value_is_that_of_new_items(name, skewed):
    transform, rows = retest.component("transform", name), R(0).permutation(48)
    held_out, new = [], []
    for seed in range(0, 16, 2):
        X, Y = (
            np.exp(1.5 * study(200, 1, s)) if skewed else study(200, 3, s) for s in (seed, seed + 1)
        )
        held_out.append(retest.score(X, ITEMS, transform=transform).held_out)
        new.append(
            retest.score(
                transform.apply(transform.fit(X, None), Y, None), ITEMS, transform="raw"
            ).value
        )
    assert np.mean(held_out) == pytest.approx(np.mean(new), abs=0.05)
    shuffled = retest.score(X[rows], ITEMS[rows].astype(str), transform=transform)
    assert shuffled.held_out == pytest.approx(held_out[-1])


def test_a_fit_to_too_few_items_supports_no_comparison():
    result = retest.compare(study()[:10], study(noise=9)[:10], ITEMS[:10], transform="zscore")
    assert np.isnan(result.pvalue)
    assert "6 items or more" in " ".join(result.notes)


def test_picc_is_also_scored_on_an_axis_that_has_not_seen_the_item():
    X = study(1500, noise=1)
    scores = np.empty(48)
    whole = np.linalg.svd(X - X.mean(0), full_matrices=False)[2][0]
    for item in range(24):
        rest = X[item != ITEMS]
        axis = np.linalg.svd(rest - rest.mean(0), full_matrices=False)[2][0]
        scores[item == ITEMS] = (X[item == ITEMS] - X.mean(0)) @ axis * np.sign(axis @ whole)
    result = retest.score(X, ITEMS, statistic="picc")
    assert result.held_out == pytest.approx(naive.icc(scores[:, None], ITEMS))
    assert result.interval.low < 0.5 < 0.95 < result.value
    assert f"left out of the fit, it is {result.held_out:.2f}" in str(result)


def lopsided_table():
    X = study(20)
    X[:, :2] *= 1000
    return pd.DataFrame(X, columns=["icv", "brain", *(f"t{n}" for n in range(18))])


def test_two_columns_that_are_the_whole_score_stop_a_table(cli, tmp_path):
    lopsided_table().assign(subject=ITEMS).to_csv(tmp_path / "t.csv", index=False)
    for task in (["score"], ["power"], ["rank", "distance=euclidean,manhattan"]):
        run = cli(task[0], "t.csv", *task[1:])
        assert run.status == 2
        assert all(word in run.stderr for word in ("icv", "brain", "exclude=", "=zscore", "=raw"))
    for cure in ("exclude=[icv,brain]", "transform=zscore", "transform=raw", "statistic=icc"):
        assert cli("score", "t.csv", cure).status == 0
    with pytest.raises(retest.InputError, match="hardly count"):
        retest.score(lopsided_table(), ITEMS)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_bare_array_says_which_columns_are_the_whole_score(kind):
    X = lopsided_table().to_numpy() + 1e4
    assert "hardly count" in str(retest.score(kind(X), ITEMS))
    assert "hardly count" in str(retest.compare(kind(X), study(20), ITEMS))
    assert "hardly count" not in str(retest.score(kind(X), ITEMS, transform="raw"))
    wild = study(20)
    wild[0, 0] = 1e6
    assert "hardly count" not in str(retest.score(kind(wild), ITEMS))


@pytest.mark.parametrize(
    ("value", "interval", "text"),
    [
        (0.791456, (0.7501, 0.8272), "0.79 (95% interval 0.75 to 0.83)"),
        (0.98426, (0.9712, 0.9911), "0.984 (95% interval 0.971 to 0.991)"),
        (0.9987, (0.91, 0.99996), "0.999 (95% interval 0.91 to 0.99996)"),
        (-0.0001, (-0.2, 0.2), "0.00 (95% interval -0.20 to 0.20)"),
        (123.456, (80.1, 190.7), "123 (95% interval 80 to 191)"),
    ],
)
def test_sentences_have_the_digits_that_the_interval_supports(value, interval, text):
    assert estimate_text(value, interval, 0.95) == text


def test_values_on_different_scales_are_not_ranked(cli, tmp_path):
    pd.DataFrame(study()).add_prefix("f").assign(subject=ITEMS).to_csv(
        tmp_path / "t.csv", index=False
    )
    given = "rank", "t.csv", "distance=euclidean,sqeuclidean"
    assert cli(*given).result["n_tied"] == 2
    for name in ("dbicc", "disco", "hsic", "dcorr"):
        assert "different scales" in cli(*given, f"statistic={name}").stderr
    with pytest.raises(retest.NotApplicableError, match="units"):
        retest.rank(
            {"a": study(), "b": 9 * study()}, ITEMS, statistic=statistic("hsic", kernel="distance")
        )


def test_a_winner_among_equals_is_brought_back_and_a_clear_one_is_not():
    rng, signal = R(0), study(noise=0)
    equals = {str(n): signal + rng.normal(size=signal.shape) for n in range(30)}
    table = retest.rank(equals, ITEMS)
    assert table.adjusted[0] == pytest.approx(table.value.mean(), abs=0.03)
    assert table.adjusted[0] < table.value[0] - 0.03
    assert table.low[0] < retest.score(equals[table.pipeline[0]], ITEMS).interval.low - 0.03
    clear = retest.rank(equals | {"clean": signal + 0.2 * rng.normal(size=signal.shape)}, ITEMS)
    assert clear.adjusted[0] == pytest.approx(clear.value[0], abs=0.002)


def test_a_ranking_of_two_agrees_with_their_comparison_in_any_row_order():
    a, b, rows = study(), study(noise=1.2), R(0).permutation(48)
    worse = retest.rank({"b": b[rows], "a": a[rows]}, ITEMS[rows]).iloc[1]
    compared = retest.compare(b, a, ITEMS)
    assert worse.pvalue == pytest.approx(compared.pvalue)
    assert (worse.difference_low, worse.difference_high) == pytest.approx(compared.interval)


def test_rank_asks_any_tester_and_gives_it_the_jackknife_of_several_studies():
    @dataclass(frozen=True)
    class Timid(PairedJackknife):
        name = "timid"

        def __call__(self, *given):
            return replace(super().__call__(*given), pvalue=0.5)

    halves = {"x": slice(24), "y": slice(24, 48)}
    pipelines = [
        Pipeline(
            str(noise),
            {name: Measurements(study(noise=noise)[r], ITEMS[r]) for name, r in halves.items()},
        )
        for noise in (0.3, 3)
    ]
    assert rank_pipelines(pipelines).table.pvalue[1] < 0.01
    assert rank_pipelines(pipelines, tester=Timid()).table.pvalue[1] == 0.5
    with pytest.raises(retest.NotApplicableError, match="one study"):
        rank_pipelines(pipelines, tester="convex_combination")


def test_only_a_few_items_with_most_pairs_make_a_design_lopsided():
    sizes = {(1, 2, 2, 3, 5) * 5: False, (20, 20) + (2,) * 20: True}
    for repeats, expected in sizes.items():
        items = np.repeat(np.arange(len(repeats)), repeats)
        assert Design.of(items).is_lopsided == expected
        result = retest.score(R(0).normal(size=(len(items), 3)), items)
        assert ("items counting equally" in str(result)) == expected


def test_tiny_strata_do_not_blow_up_a_mean_icc():
    X = R(0).normal(size=(48, 200))
    options = {"sessions": VISITS, "statistic": "icc"}
    tiny = retest.score(X, ITEMS, strata=ITEMS // 3, **options)
    assert tiny.value < 0
    assert np.isnan(tiny.interval).all()
    mixed = retest.score(X, ITEMS, strata=ITEMS < 3, **options)
    assert mixed.value == pytest.approx(
        retest.score(X[6:], ITEMS[6:], sessions=VISITS[6:], statistic="icc").value
    )
    assert "Left out the strata with under 6" in " ".join(mixed.notes)
    assert np.isnan(
        retest.score(X[:, 0], ITEMS, clusters=0 * ITEMS, statistic="icc").interval
    ).all()


def test_two_perfect_pipelines_may_still_differ():
    low, high = retest.compare(study(noise=0.01), study(noise=0.02), ITEMS).interval
    assert (low, high) == pytest.approx((-0.0356, 0.0356), abs=1e-4)


def test_one_shared_date_does_not_make_dates_sessions():
    dates = np.where(np.isin(np.arange(48), (0, 2, 4)), 99, np.arange(48))
    dated = retest.score(study(), ITEMS, sessions=dates, statistic="fingerprint")
    assert dated.value == retest.score(study(), ITEMS, statistic="fingerprint").value
    with pytest.raises(retest.InputError, match="alone in its group"):
        retest.score(study(), ITEMS, sessions=dates, transform="remove_group_means")


def test_one_missing_scan_does_not_hide_a_practice_effect():
    x = study(1) + 3 * VISITS[:, None]
    assert "23 items that have every session, ICC(2,1) is" in str(
        retest.score(x[1:], ITEMS[1:], sessions=VISITS[1:], statistic="icc")
    )


def test_a_small_study_does_not_stop_a_ranking_under_a_fit():
    parts = {"large": slice(40), "small": slice(40, 48)}
    pipelines = [
        Pipeline(
            str(n),
            {s: Measurements(study(noise=n)[r], ITEMS[r]) for s, r in parts.items()},
            "zscore",
        )
        for n in (0.2, 3)
    ]
    result = rank_pipelines(pipelines)
    assert list(result.table.tied_with_best) == [True, False]
    assert "in 'small'" in " ".join(result.notes)


def test_a_plan_starts_from_the_held_out_value():
    X, options = study(1500, noise=1), {"statistic": "picc", "n_items": [10], "n_repeats": [2]}
    plan = plan_study(X, ITEMS, threshold=0.8, rng=0, **options)
    assert plan.basis.reliability.value == retest.score(X, ITEMS, statistic="picc").held_out
    assert plan.grid["width_high"].item() <= 2
