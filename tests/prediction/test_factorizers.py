from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear

import retest
from retest.registry import registry
from retest.reproducibility import forecast, synthetic_matrix

ALL = registry().names("factorizer")
nan = np.nan
model = partial(retest.component, "factorizer")


def hide(matrix, ratio=0.6):
    return np.where(retest.sample(matrix.shape, ratio, rng=0), matrix, nan)


def naive_als(known, settings):
    """One exact least-squares problem per file, then per subject."""
    k, seen = settings.factors, ~np.isnan(known)
    base = np.zeros(known.shape)
    if settings.biases:
        mean = known[seen].mean()
        for i, j in np.ndindex(known.shape):
            base[i, j] = mean + np.nanmean(known[i] - mean) + np.nanmean(known[:, j] - mean)

    def solve(row, fixed):
        have = ~np.isnan(row)
        nonnegative = settings.name == "nonnegative_als"
        penalty = settings.regularization * (have.sum() if nonnegative else 1)
        problem = np.r_[fixed[have], np.sqrt(penalty) * np.eye(k)], np.r_[row[have], np.zeros(k)]
        return lsq_linear(*problem, bounds=(0 if nonnegative else -np.inf, np.inf), method="bvls").x

    subjects = np.abs(np.random.default_rng(0).normal(size=(known.shape[1], k)))
    subjects /= np.linalg.norm(subjects, axis=1, keepdims=True)
    for _ in range(settings.iterations):
        files = np.array([solve(row, subjects) for row in known - base])
        subjects = np.array([solve(column, files) for column in (known - base).T])
    return base + files @ subjects.T


@pytest.mark.parametrize(("name", "tolerance"), [("als", 1e-5), ("nonnegative_als", 0.01)])
@pytest.mark.parametrize("biases", [False, True])
@pytest.mark.parametrize("sizes", [False, True])
def test_als_matches_exact_solves(name, tolerance, biases, sizes):
    rng = np.random.default_rng(1)
    known = hide(synthetic_matrix(4, (20, 24), noise=0.05, rng=rng))
    if sizes:
        known *= rng.uniform(0.5, 1, known.shape)
        known /= np.nanmax(known)
    settings = model(name, biases=biases)
    found = settings(known, np.random.default_rng(0))
    np.testing.assert_allclose(found, naive_als(known, settings), atol=tolerance)


def test_the_baselines_and_biases_by_hand():
    known = np.array([[1, 1, 1, 1], [0, 0, 1, nan], [1, 0, nan, nan]])
    hidden = np.isnan(known)
    assert retest.predict(known, factorizer="dummy")[hidden].tolist() == [1, 1, 1]
    assert retest.predict(known, factorizer="file_majority")[hidden].tolist() == [0, 1, 1]
    assert retest.predict(6 * known, factorizer="dummy")[hidden].tolist() == [4, 4, 4]
    assert retest.predict(6 * known, factorizer="file_majority")[hidden].tolist() == [2, 3, 3]
    assert retest.predict(6 * known, factorizer="biases_only")[hidden].tolist() == [4, 5, 5]


@pytest.mark.parametrize("name", ALL)
def test_an_empty_file_or_subject_gets_a_flagged_fallback(name):
    known = hide(synthetic_matrix(4, (12, 16)))
    known[5], known[:, 7] = nan, nan
    before, seen = known.copy(), ~np.isnan(known)
    found = forecast(known, factorizer=name, rng=0)
    np.testing.assert_array_equal(known, before)
    assert np.array_equal(found.values[seen], known[seen])
    assert ((found.values >= 0) & (found.values <= 1)).all()
    assert np.array_equal(found.observed, seen)
    assert found.fallback[5].all()
    assert found.fallback[:, 7].all()
    assert found.fallback.sum() == 12 + 16 - 1
    assert np.isnan(found.expected_errors) == (name != "propagation")


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_sizes_does_not_matter(name, unit):
    rng = np.random.default_rng(0)
    known = hide(synthetic_matrix(4, (15, 20)) * rng.lognormal(size=(15, 20)))
    plain, scaled = (retest.predict(k, factorizer=name, rng=0) for k in (known, unit * known))
    np.testing.assert_allclose(scaled / unit, plain, atol=1e-3)


def test_every_kind_of_table_gives_the_same_answer():
    known = hide(synthetic_matrix(4, (12, 16)))
    expected, frame = retest.predict(known), pd.DataFrame(known)
    named = pd.concat([pd.DataFrame({"file": list("abcdefghijkl")}), frame], axis=1)
    masked = np.ma.array(known == 1, mask=np.isnan(known))
    nones = np.where(np.isnan(known), None, known).tolist()
    for given in (frame, frame.astype("Int8"), frame.astype("boolean"), named, masked, nones):
        assert np.array_equal(retest.predict(given), expected)


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ([[nan, nan]], "No cell"),
        ([1, 0], "a row per file"),
        (np.empty((0, 3)), "a row per file"),
        ([["a", 1]], "only numbers"),
        ([[1, 0], [1]], "only numbers"),
        ([[1j, 0]], "complex"),
        (pd.DataFrame({"s1": [0, np.inf]}, ["a", "b"]), "File 'b' of subject 's1'"),
    ],
)
def test_bad_input(known, message):
    with pytest.raises(retest.InputError, match=message):
        retest.predict(known)


@pytest.mark.parametrize("setting", [{"factors": 0}, {"iterations": 1.5}, {"regularization": 0}])
def test_bad_settings(setting):
    with pytest.raises(retest.InputError, match=next(iter(setting))):
        model("als", **setting)
