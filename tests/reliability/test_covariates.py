"""Covariates neither pass for reliability, nor make or hide it by being fitted."""

import numpy as np
import pandas as pd
import pytest

import retest
from retest.reliability import dataset

RNG = np.random.default_rng(0)
ITEMS, SESSIONS = np.indices((40, 2)).reshape(2, -1)
ABOUT = pd.DataFrame(
    {
        "age": RNG.uniform(20, 80, 40)[ITEMS],
        "motion": RNG.lognormal(size=80),
        "site": RNG.choice(["north", "south", "east"], 40)[ITEMS],
    }
)
NOISE = RNG.normal(size=(80, 3))
CLEAN = RNG.normal(size=(40, 3))[ITEMS] + NOISE
EFFECT = pd.get_dummies(ABOUT).to_numpy(float) @ RNG.normal(size=(5, 3))
NAMES = ["left", "right", "depth"]
TABLE = (
    pd.DataFrame(CLEAN + EFFECT, columns=NAMES).join(ABOUT).assign(subject=ITEMS, visit=SESSIONS)
)


def adjusted(X, covariates=ABOUT, items=ITEMS, **labels):
    return dataset(X, items, covariates=covariates, **labels)


@pytest.mark.parametrize("sizes", [(2,) * 16, (3,) * 16, (1, 2, 2, 3, 5) * 4])
def test_independent_noise_stays_so_apart_from_the_kept_means(sizes):
    """The features of an identity matrix show the linear map itself."""
    items = np.repeat(np.arange(len(sizes)), sizes)
    sessions, rng = np.concatenate([np.arange(n) for n in sizes]), np.random.default_rng(0)
    about = {"age": rng.normal(size=len(sizes))[items], "motion": rng.normal(size=len(items))}
    data = adjusted(np.eye(len(items)), about, items, sessions=sessions)
    means = pd.get_dummies(data.design.sessions).to_numpy(float)
    centring = np.eye(len(means)) - means @ np.linalg.pinv(means)
    assert centring @ data.features @ data.features.T @ centring == pytest.approx(centring)


def test_the_icc_is_the_partial_correlation_of_the_sessions():
    about = pd.get_dummies(ABOUT[["age", "site"]]).to_numpy(float)[::2]
    y = (CLEAN + EFFECT)[:, 0].reshape(40, 2)
    covariance = np.cov((y - about @ np.linalg.lstsq(about, y)[0]).T)
    consistency = retest.component("statistic", "icc", model=3)
    result = retest.score(
        y.ravel(),
        ITEMS,
        sessions=SESSIONS,
        covariates=ABOUT[["age", "site"]],
        statistic=consistency,
    )
    assert result.value == pytest.approx(2 * covariance[0, 1] / covariance.trace())
    assert result.n_items == 37
    assert any("costs 3 items" in note for note in result.notes)


@pytest.mark.parametrize("sessions", [SESSIONS, None])
def test_neither_the_effect_nor_units_nor_the_order_of_rows_matter(sessions):
    expected = retest.score(CLEAN, ITEMS, sessions=sessions, covariates=ABOUT)
    order = np.random.default_rng(0).permutation(80)
    about = ABOUT.assign(age=ABOUT["age"] * 365 + 1e6, again=ABOUT["motion"]).iloc[order]
    sessions = None if sessions is None else sessions[order]
    found = retest.score((CLEAN + EFFECT)[order], ITEMS[order], sessions=sessions, covariates=about)
    assert (found.value, *found.interval) == pytest.approx((expected.value, *expected.interval))


@pytest.mark.parametrize(
    "name",
    ["discriminability", "dbicc", "dcorr", "disco", "fingerprint", "hsic", "i2c2", "icc", "picc"],
)
def test_age_does_not_pass_for_reliability(name):
    X = NOISE + ABOUT[["age"]].to_numpy()
    options = {"statistic": name, "n_resamples": 99, "rng": 0, "sessions": SESSIONS}
    assert retest.permutation_test(X, ITEMS, **options).pvalue == 0.01
    assert retest.permutation_test(X, ITEMS, covariates=ABOUT["age"], **options).pvalue > 0.05


def test_a_shift_between_sessions_stays_unless_it_is_a_covariate():
    X = CLEAN + 10 * SESSIONS[:, None]

    def shift(**covariates):
        features = adjusted(X, covariates, sessions=SESSIONS).features
        return np.mean(features[1::2] - features[::2])

    assert shift(age=ABOUT["age"] + 0.5 * SESSIONS) == pytest.approx(10, abs=0.5)
    assert shift(scanner=np.where(SESSIONS, "new", "old")) == pytest.approx(0, abs=0.5)


def test_covariates_that_follow_the_sessions_do_not_make_a_shift():
    rng, age = np.random.default_rng(0), np.linspace(9, 11, 40)[ITEMS] + 0.55 * SESSIONS
    X = 8 * rng.normal(size=(40, 400))[ITEMS] + rng.normal(size=(80, 400))
    X[:, 0] += 20 * SESSIONS
    features = adjusted(X + age[:, None], {"age": age}, sessions=SESSIONS).features
    changes = features[1::2] - features[::2]
    assert np.mean(changes[:, 1:] ** 2) / 2 == pytest.approx(1, abs=0.15)  # else about 1.7
    assert changes[:, 0].mean() == pytest.approx(20, abs=3)


def test_a_covariate_that_is_nearly_the_session_needs_the_session_too():
    scanner = np.where((SESSIONS == 1) & (ITEMS > 2), "new", "old")
    with pytest.raises(retest.InputError, match="follow the sessions so closely"):
        adjusted(CLEAN, {"scanner": scanner}, sessions=SESSIONS)
    both = {"scanner": scanner, "visit": SESSIONS}
    shifted = CLEAN + 5 * (SESSIONS + (scanner == "new"))[:, None]
    plain, moved = (adjusted(X, both, sessions=SESSIONS).features for X in (CLEAN, shifted))
    assert np.ptp(moved - plain) < 1e-8


def test_constant_features_and_copies_of_a_covariate_are_constant():
    X = np.column_stack([CLEAN, np.full(80, 0.1), 3 * ABOUT["age"]])
    assert not np.ptp(adjusted(X, sessions=SESSIONS).features[:, 3:], axis=0).any()


def test_every_way_to_give_them(cli, tmp_path):
    expected = retest.score(CLEAN, ITEMS, sessions=SESSIONS, covariates=ABOUT).value
    coded = TABLE.assign(site=pd.factorize(TABLE["site"])[0])
    labels = {"items": "subject", "sessions": "visit", "covariates": list(ABOUT)}
    numbers = pd.get_dummies(ABOUT).to_numpy(float)
    coded.to_csv(tmp_path / "t.csv", index=False)
    words = "t.csv", "session=visit", "covariates=[age,motion,site]", "categorical=[site]"
    ranked = pd.read_csv(cli("rank", *words, "transform=raw,zscore").folder / "results.csv")
    found = [
        retest.score(TABLE, **labels).value,
        retest.score(coded.astype({"site": "category"}), **labels).value,
        retest.score(CLEAN, ITEMS, sessions=SESSIONS, covariates=numbers).value,
        retest.compare(TABLE, TABLE[::-1], **labels).values[1],
        retest.rank({"a": CLEAN, "b": NOISE}, ITEMS, sessions=SESSIONS, covariates=ABOUT)["value"][
            0
        ],
        pd.read_csv(cli("score", *words).folder / "score.csv")["value"][0],
        ranked.set_index("pipeline")["value"]["raw"],
    ]
    assert found == pytest.approx([expected] * len(found))


def test_a_gap_is_refused_or_dropped_by_name():
    about = ABOUT.assign(motion=ABOUT["motion"].where(ABOUT.index != 7))
    with pytest.raises(retest.InputError, match="'motion' is missing for 1 measurement: 'row 7'"):
        retest.score(CLEAN, ITEMS, covariates=about)
    result = retest.compare(CLEAN, NOISE, ITEMS, covariates=about, missing="drop_measurements")
    assert any("row 7" in note for note in result.notes)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (1.0 * (CLEAN[:, 0] > 0), {}, "break those ties"),
        (np.round(3 * CLEAN), {"distance": "hamming"}, "equal or zero"),
        (np.abs(CLEAN[:, :1] - CLEAN[:, 0]), {"distance": "precomputed"}, "distances or text"),
        (CLEAN, {"covariates": RNG.normal(size=(80, 19))}, "takes 38 of the 40 items"),
        (CLEAN, {"covariates": np.ones(80)}, "No covariate varies"),
        (CLEAN, {"covariates": np.ones(79)}, "80 measurements"),
    ],
)
def test_what_has_no_valid_adjustment_is_refused(X, options, message):
    with pytest.raises(retest.InputError, match=message):
        retest.score(X, ITEMS, **{"covariates": ABOUT, **options})


def test_pipelines_must_agree_on_them():
    other = TABLE.assign(motion=TABLE["motion"] + 1)
    with pytest.raises(retest.InputError, match="disagree on the 'motion'"):
        retest.compare(TABLE, other, "subject", sessions="visit", covariates=list(ABOUT))
