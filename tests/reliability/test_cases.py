"""Worked examples, with values from naive loops."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import retest

R = np.random.default_rng
PAIRS = list("AABBCC")
RATINGS = np.array([(10, 14), (12, 17), (15, 18), (19, 25), (22, 26)], float).ravel()
RATED, VISITS = np.repeat(list("ABCDE"), 2), np.tile([1, 2], 5)
A = [(1, 2, 0), (2, 2, 1), (5, 1, 3), (4, 0, 5), (0, 6, 2), (3, 4, 1), (7, 7, 9), (2, 3, 8)]
FIXTURES = [
    (A, list("aabbccdd"), [1, 2] * 4),
    ([*A, (2, 1, 2), (4, 4, 4)], list("aabbccddae"), [1, 2] * 4 + [3, 1]),
]


def near(value):
    return pytest.approx(value, abs=1e-6)


def statistic(name, **parameters):
    return retest.component("statistic", name, **parameters)


def value(X, items, name="discriminability", sessions=None, **parameters):
    return retest.score(X, items, statistic=statistic(name, **parameters), sessions=sessions).value


def said(result):
    record = result.to_record()
    return " ".join([record.summary, *record.notes])


def two_pipelines():
    r = R(2)
    S = np.repeat(r.normal(size=(12, 4)), 2, 0)
    return S + 0.5 * r.normal(size=(24, 4)), S + 1.5 * r.normal(size=(24, 4)), np.arange(24) // 2


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("discriminability", {}, (0.9166666667, 0.9166666667)),
        ("discriminability", {"drop_singletons": True}, (0.9166666667, 0.9285714286)),
        ("picc", {}, (0.8519690246, 0.8307991576)),
        ("i2c2", {}, (0.6427432217, 0.6288288288)),
        ("i2c2", {"two_way": True}, (0.7054166667, 0.5873929638)),
        ("dbicc", {}, (0.6773109244, 0.7062146893)),
        ("disco", {}, (2.753426358, 2.598769309)),
        ("fingerprint", {}, (0.75, 0.8)),
        ("fingerprint", {"method": "nearest"}, (0.75, 7 / 9)),
        ("hsic", {"kernel": "distance"}, (0.5292630314, 0.3964211958)),
        ("hsic", {}, (0.6626536165, 0.6665242121)),
        ("hsic", {"biased": True}, (0.8623924815, 0.8627247286)),
        ("dcorr", {}, (0.6794819687, 0.6702348590)),
        ("dcorr", {"biased": True}, (0.8816194264, 0.8735705149)),
    ],
)
def test_small_fixtures(name, parameters, expected):
    found = [value(X, items, name, sessions, **parameters) for X, items, sessions in FIXTURES]
    assert found == pytest.approx(expected, abs=1e-9)


def test_contributions_and_pearson_fingerprints():
    a, b = (retest.score(X, items) for X, items, _ in FIXTURES)
    assert list(a.measurements.discriminability) == near([1, 1, 1, 1, 1, 2 / 3, 1, 2 / 3])
    np.testing.assert_allclose(b.items.discriminability, [1, 1, 0.75, 0.75, np.nan])
    assert a.interval[0] < 0.8 < 0.95 < a.interval[1]  # all four jackknife values are equal here
    for sessions, expected in (([1, 2] * 4, 0.75), (None, 0.5)):
        options = {"statistic": "fingerprint", "distance": "correlation", "sessions": sessions}
        assert retest.score(A, list("aabbccdd"), **options).value == expected


@pytest.mark.parametrize(
    ("model", "average", "expected"),
    [
        (1, False, (0.588235, -0.442462, 0.966243)),
        (2, False, (0.622754, -0.180021, 0.967207)),
        (3, False, (0.748201, -0.379605, 0.981514)),
        (1, True, (0.740741, -1.587200, 0.982832)),
        (2, True, (0.767528, -0.439087, 0.983330)),
        (3, True, (0.855967, -1.223751, 0.990671)),
    ],
)
def test_icc_intervals(model, average, expected):
    icc = statistic("icc", model=model, average=average)
    found = retest.score(np.array(A)[:, 1], list("aabbccdd"), statistic=icc, sessions=[1, 2] * 4)
    assert (found.value, *found.details.figures["F_interval"]) == near(expected)
    assert found.interval.low <= expected[1] + 1e-6
    assert found.interval.high >= expected[2] - 1e-6


def test_ties_unequal_repeats_and_an_item_measured_once():
    x, items = [0, 2, 4, 4, 7, 9, 15, 5], list("AAABBCCD")
    assert value(x, items) == near(427 / 600)
    assert value(x, items, "fingerprint") == near(0.380952)
    disco = retest.score(x, items, statistic="disco")
    assert (disco.value, *disco.details.figures.values()) == near((2.155039, 11.583333, 7.166667))
    assert "1 item had no repeat: 'D'" in said(retest.score(x, items))


def test_bad_pairs_count_and_negatives_stand():
    x = [0, 10, 1, 3, 6, 7]
    names = ("discriminability", "dbicc", "icc", "fingerprint", "i2c2")
    assert [value(x, PAIRS, name) for name in names] == near([0.625, -0.25, -0.25, 0.5, -0.190476])
    assert "session means kept" in said(retest.score(x, PAIRS, statistic="i2c2"))
    two_way = retest.score(x, PAIRS, statistic=statistic("i2c2", two_way=True), sessions=[1, 2] * 3)
    assert two_way.value == near(0.105392)
    assert "session means removed" in said(two_way)


def test_dice_by_name_and_precomputed():
    rows = ("100000", "111000", "010000", "010001", "001111", "110111")
    masks = np.array([[bit == "1" for bit in row] for row in rows])
    d = cdist(masks, masks, "dice")
    assert retest.score(masks, PAIRS, distance="dice").value == near(23 / 24)
    assert retest.score(d, PAIRS, distance="precomputed").value == near(23 / 24)
    one = np.outer(np.arange(6) == 1, np.arange(6) == 4)
    for bad, where in [
        (1 - d, r"row 0 \(item 'A'\) is 1 from itself"),
        (d + one, r"\[1, 4\], but \[4, 1\]"),
        (np.where(one, np.nan, d), "(?s)1 missing value.*'4'.*'row 1'"),
        (d - 2 * (one + one.T), "from row 1 .* to row 4 .* not negative"),
        (d[:, :5], "must be square"),
    ]:
        with pytest.raises(retest.InputError, match=where):
            retest.score(bad, PAIRS, distance="precomputed")


def test_six_icc_forms_match_sessions_by_label():
    rows = R(0).permutation(10)
    icc = statistic("icc", model=3)
    result = retest.score(RATINGS[rows], RATED[rows], statistic=icc, sessions=VISITS[rows])
    forms = [0.667482, 0.712271, 0.974903, 0.800587, 0.831960, 0.987292]
    assert list(result.details.figures["forms"].values()) == near(forms)
    assert result.details.figures["F_interval"] == near((0.782449, 0.997357))
    assert "F(4, 4) = 78.692308" in said(result)
    assert str(result).startswith("ICC(3,1) is 0.97 (")


def test_a_missing_session():
    x, items, visits = RATINGS[:9], RATED[:9], VISITS[:9]
    one_way = retest.score(x, items, statistic="icc", sessions=visits)
    assert (one_way.value, one_way.details.figures["k"]) == near((0.553826, 1.777778))
    for model, expected in ((2, 0.621701), (3, 0.954955)):
        result = retest.score(x, items, statistic=statistic("icc", model=model), sessions=visits)
        assert (result.value, result.n_items) == near((expected, 4))
        assert one_way.details.figures["forms"][f"ICC({model},1)"] == near(expected)
        assert "Dropped 1 item lacking a session, which the two-way forms need: 'E'" in said(result)
    with pytest.raises(retest.InputError, match=r"session '1': 'row 0', 'row 1'"):
        retest.score(x, items, statistic="icc", sessions=[1, *visits[:1], *visits[2:]])


def test_offset_small_integers_and_constant_features():
    r = R(0)
    X = np.repeat(r.normal(size=(10, 3)), 2, 0) + r.normal(size=(20, 3))
    for offset in (0, 1e8):
        found = [
            value(X + offset, np.arange(20) // 2, n) for n in ("discriminability", "i2c2", "dbicc")
        ]
        assert found == near([0.613889, 0.344232, 0.356537])
    assert value(np.array([10, 20, 250, 240, 120, 135], np.uint8), PAIRS) == 1
    padded = pd.DataFrame({"rating": RATINGS, "flat": 0.1})
    assert [value(padded, RATED, n) for n in ("discriminability", "i2c2")] == near(
        [0.6625, 0.640845]
    )
    icc = retest.score(padded, RATED, statistic="icc")
    assert icc.value == near(0.667482)
    assert icc.details.tables["features"].query("feature == 'flat'").value.isna().all()
    assert "undefined for 1 constant feature, left out of the mean: 'flat'" in said(icc)


@pytest.mark.parametrize(
    ("x", "items", "exact"),
    [
        ([0, 1, 10, 11, 20, 21], PAIRS, 1 / 15),
        ([0, 10, 1, 3, 6, 7], PAIRS, 2 / 5),
        ([3] * 6, PAIRS, 1),
        (A, list("aabbccdd"), 1 / 105),
    ],
)
def test_permutation_pvalues(x, items, exact):
    result = retest.permutation_test(x, items, n_resamples=20_000, rng=0)
    assert result.pvalue == pytest.approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / 20_000))
    assert result.pvalue == (1 + np.sum(result.null_distribution >= result.statistic)) / 20_001


def test_seeds():
    P, _, items = two_pipelines()
    drawn = retest.permutation_test(P, items)
    again, other = (retest.permutation_test(P, items, rng=drawn.seed + step) for step in (0, 1))
    assert np.array_equal(drawn.null_distribution, again.null_distribution)
    assert not np.array_equal(drawn.null_distribution, other.null_distribution)
    assert value([3] * 6, list("ABCABC"), "fingerprint") == near(0.2)


def test_site_does_not_pass_for_subject():
    X = R(1).normal(size=(40, 5))
    X[20:] += 10
    result = retest.score(
        X, np.arange(40) // 2, strata=np.arange(40) // 20, n_resamples=9999, rng=0
    )
    assert (result.value, *result.strata.value) == near((0.502778, 0.525, 0.480556))
    assert result.pvalue == pytest.approx(0.48, abs=0.025)
    assert (result.pooled.value, result.pooled.pvalue) == near((0.764474, 0.0001))
    assert list(result.to_frame().compared) == ["within strata", "pooled"]


def test_comparison_ignores_argument_and_row_order():
    P, Q, items = two_pipelines()
    result = retest.compare(P, Q, items)
    assert result.values == near((0.9375, 0.530303))
    assert result.pvalue < 0.01
    assert retest.compare(Q, P, items).pvalue == result.pvalue
    d = [cdist(X[1:], X[1:]) for X in (Q, P)]
    assert retest.compare(*d, items[1:], distance="precomputed").values == near(
        (0.495671, 0.935065)
    )
    frames = pd.DataFrame(P), pd.DataFrame(Q).sample(frac=1, random_state=0)
    assert retest.compare(*frames, items).pvalue == pytest.approx(result.pvalue)
    fewer = retest.compare(frames[0], frames[1].drop(0), items)
    assert fewer.values == near((0.935065, 0.495671))
    assert "fewer measurements" in said(fewer)
    with pytest.raises(retest.InputError, match="'b': X has 23 measurements"):
        retest.compare(P, Q[1:], items)
    same = retest.compare(P, P, items)
    assert (same.difference, same.pvalue) == (0, 1)


def test_false_winners_and_false_intervals():
    items, equal, unequal = np.arange(40) // 2, [], []
    for seed in range(200):
        r = R(seed)
        S, a, b = np.repeat(r.normal(size=(20, 4)), 2, 0), *r.normal(size=(2, 40, 4))
        equal.append(retest.compare(S + a, S + b, items).pvalue < 0.05)
        unequal.append(retest.compare(S + 0.5 * a, S + 0.8 * b, items).pvalue < 0.05)
    assert (np.mean(equal), np.mean(unequal)) == pytest.approx((0.04, 0.6), abs=0.011)
    noise = retest.score(R(5).normal(size=(20, 5)), items[:20])
    assert noise.value == near(0.547222)
    assert noise.interval[0] < 0.5 < noise.interval[1]


def test_a_label_mix_up_is_named():
    P, _, items = two_pipelines()
    P[[1, 3]] = P[[3, 1]]
    result = retest.score(P, [f"sub-{item:02}" for item in items])
    scores = result.items.set_index("item").discriminability
    assert (result.value, *scores[:2], scores[2:].min()) == near(
        (0.801136, 0.045455, 0.25, 0.818182)
    )
    assert set(result.measurements.query("flag != ''").item) == {"sub-00", "sub-01"}
    assert "like item 'sub-01'" in said(result)


def test_mmd_and_disco_with_unequal_groups():
    x, items = [0, 1, 2, 1, 3, 4, 6], list("aaabbbb")
    for biased, expected, word in ((True, 0.476546, "(biased)"), (False, 0.080510, "(unbiased)")):
        result = retest.score(x, items, statistic=statistic("mmd", bandwidth=1, biased=biased))
        assert result.value == near(expected)
        assert word in said(result)
        assert "bandwidth 1." in said(result)
        assert "these items only" in said(result)
    assert value(x, items, "disco") == near(1.964286)
    assert "median distance is 0" in said(retest.score([0] * 6 + [1], items, statistic="mmd"))
