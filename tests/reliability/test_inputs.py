import pickle

import numpy as np
import pandas as pd
import pytest

import retest
from reliability import naive
from retest.data import checks

RNG = np.random.default_rng(0)
ITEMS = np.arange(24) // 2
X = RNG.normal(size=(12, 6))[ITEMS] + 0.6 * RNG.normal(size=(24, 6))
EXPECTED = naive.discriminability(naive.distances(X), ITEMS)
TABLE = pd.DataFrame(X, [f"scan{row}" for row in range(24)], list("abcdef"))
LABELLED = TABLE.assign(subject=ITEMS * 100)


@pytest.mark.parametrize(
    ("values", "items"),
    [
        (X.tolist(), [str(item) for item in ITEMS]),
        (np.asfortranarray(X), pd.Categorical(ITEMS)),
        (X.reshape(24, 2, 3), ITEMS[:, None] / 2),
        (X.view(np.matrix), [("site", item) for item in ITEMS]),
        (X, pd.Series(pd.to_datetime(ITEMS, unit="D"))),
        (X.astype(object), np.array([item if item % 2 else f"s{item}" for item in ITEMS], object)),
        (
            TABLE.convert_dtypes(),
            pd.Series(ITEMS, TABLE.index)[::-1].sample(frac=1, random_state=0),
        ),
        (TABLE.astype(pd.SparseDtype(float, 0)), pd.Index(ITEMS)),
        (LABELLED, "subject"),
        (LABELLED, LABELLED["subject"]),
        (LABELLED, LABELLED["subject"].to_numpy()),
        (LABELLED, LABELLED["subject"].astype(str).tolist()),
    ],
)
def test_every_form_of_input_gives_the_same(values, items):
    assert retest.score(values, items).value == pytest.approx(EXPECTED)


@pytest.mark.parametrize("items", ["subject", LABELLED["subject"], ITEMS * 100])
def test_a_table_with_its_labels_lets_no_other_label_in(items):
    extra = {"weight": 60.0 + ITEMS, "nth": np.arange(24) % 2, "age": 20 + ITEMS + X[:, 0] / 10}
    table = LABELLED.assign(**extra)
    with pytest.raises(retest.InputError, match=r"exclude=\['weight', 'nth', 'age'\]"):
        retest.score(table, items)
    with pytest.raises(retest.InputError, match=r"Pipeline 'b'.*look like labels"):
        retest.rank({"a": LABELLED, "b": table}, items)
    features = table.drop(columns="subject")
    kept = naive.discriminability(naive.distances(features.to_numpy()), ITEMS)
    assert retest.score(features, table["subject"]).value == pytest.approx(kept)


@pytest.mark.parametrize(
    ("values", "items", "options", "message"),
    [
        (X, ITEMS[:5], {}, "24 measurements .* one label per row"),
        (X, None, {}, "Give `items`"),
        (X, np.arange(24), {}, "measured twice"),
        (X, [1] * 24, {}, "at least 2 items"),
        (X, [None, *ITEMS[1:]], {}, "missing in the rows '0'"),
        (TABLE.mask(X[3, 1] == TABLE), ITEMS, {}, "(?s)missing value.*'b'.*'row scan3'"),
        (np.ma.masked_equal(X, X[3, 1]), ITEMS, {}, "(?s)missing value.*'1'.*'row 3'"),
        (TABLE.assign(sex="f"), ITEMS, {}, "not numbers: 'sex'"),
        (TABLE, "subject", {}, "no column 'subject'"),
        ([[1, 2], [3]], [1, 1], {}, "equal length"),
        (X * 1j, ITEMS, {}, "real numbers"),
        (X[:, :0], ITEMS, {}, "empty"),
        (pd.DataFrame(X), pd.Series(ITEMS)[::-1], {}, "different orders"),
        (X, ITEMS, {"statistic": "dbic"}, "Did you mean 'dbicc'"),
        (X, ITEMS, {"confidence_level": 95}, "between 0 and 1"),
        (X, ITEMS, {"n_resamples": 1.5}, "whole number"),
        (X, ITEMS, {"rng": -1}, "seed"),
        (X, ITEMS, {"missing": "mean"}, "missing must be one of"),
        (X, ITEMS, {"pattern": "{item}"}, "pattern= is for a file"),
        (X, ITEMS, {"exclude": [6]}, "no feature '6'"),
        (LABELLED, "subject", {"item": "a"}, "Give only one"),
        (LABELLED, "subject", {"detrend": True}, "is for a file per measurement"),
        (LABELLED, "subject", {"part": "x"}, "are for files"),
    ],
)
def test_bad_input(values, items, options, message):
    with pytest.raises(retest.InputError, match=message):
        retest.score(values, items, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"statistic": "icc", "distance": "precomputed"},
        {"statistic": "i2c2", "distance": "cosine"},
        {"statistic": "mmd"},
        {"statistic": retest.component("statistic", "icc", model=2)},
        {"transform": "zscore", "distance": "precomputed"},
        {"tester": "paired_jackknife"},
        {"strata": ITEMS},
    ],
)
def test_pairings_that_cannot_work(options):
    with pytest.raises(retest.NotApplicableError):
        retest.score(naive.distances(X), ITEMS, **options)


def test_limits_refuse_before_any_distance():
    def never(a, b):
        raise AssertionError("a distance was computed")

    rows = np.arange(checks.MOST_MEASUREMENTS + 1)
    with pytest.raises(retest.InputError, match="limit is 100,000"):
        retest.score(rows, rows // 2, distance=never)

    class Plain(retest.interfaces.Statistic):
        name = "plain"

        def __call__(self, data, design):
            return data.mean()

    some = rows[:40_000]
    with pytest.raises(retest.InputError, match="limit is 20,000"):
        retest.permutation_test(some, some // 2, statistic=Plain())


def test_broken_measurements_are_named_and_sound_ones_are_not():
    assert set(retest.score(X, ITEMS).measurements.flag) <= {
        "",
        "unlike its repeats",
        "mislabelled?",
    }
    broken = X.copy()
    broken[2], broken[7], broken[11] = 0, X[7] * 1000, X[20]
    flags = retest.score(broken, ITEMS).measurements.flag
    assert list(flags[[2, 7, 11, 20]]) == ["constant", "outlier", "duplicate", "duplicate"]
    assert not retest.score(RNG.normal(size=(200, 20)), np.arange(200) // 2).measurements.flag.any()


def test_one_repeated_item_has_a_value_and_a_reason_for_no_interval():
    result = retest.score([0, 1, 5, 9], list("aabc"))
    assert result.value == 1
    assert np.isnan(result.interval).all()
    assert "More repeated items are needed" in " ".join(result.notes)


def test_results_pickle_and_the_input_is_untouched():
    given = X.copy()
    result = retest.score(given, ITEMS, transform=["zscore", "unit"], n_resamples=9)
    assert pickle.loads(pickle.dumps(result)).to_record().summary == str(result)
    assert np.array_equal(given, X)
    assert given.flags.writeable


@pytest.mark.parametrize("scale", [1e-170, 1e160])
def test_values_whose_squares_cannot_be_held_are_refused(scale):
    X = np.random.default_rng(0).normal(size=(6, 3))
    with pytest.raises(retest.InputError, match="Rescale"):
        retest.score(X * scale, list("AABBCC"))
