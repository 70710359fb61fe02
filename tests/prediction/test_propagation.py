import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import multivariate_t

import retest
from retest.reproducibility import evaluate_many, synthetic_matrix
from retest_plugins.factorizers.propagation import hypotheses, sizes
from retest_plugins.factorizers.propagation.inference import forward, infer
from retest_plugins.factorizers.propagation.lookalikes import lookalike_votes


def means(matrix, ratio, repetitions=3, **options):
    runs = evaluate_many(matrix, [ratio], repetitions=repetitions, rng=0, **options).runs
    return runs.groupby("factorizer").mean(numeric_only=True)


def test_a_file_gets_the_posterior_mean_over_its_hypotheses():
    """The second file, with the first as its only parent, from the formula."""
    known = np.array([[0, 1, 1, 0, 1, 0, 1], [0, 1, 0, 0, 1, np.nan, np.nan]])
    rates, tables, noise = hypotheses.RATES, hypotheses.TABLES, 1e-9
    prior = np.array(hypotheses.first_prior(2))
    prior[:, :, len(rates) + len(tables) :] = 0  # leaves the route to the latest file
    found = forward(known, lookalike_votes(known), prior, noise)

    chances = [np.full(7, rate) for rate in rates] + [t[known[0].astype(int)] for t in tables]
    weights = [
        weight * np.prod([p if x else 1 - p for p, x in zip(row[:5], known[1, :5], strict=True)])
        for weight, row in zip(prior[0, 1], chances, strict=False)
    ]
    np.testing.assert_allclose(found.predicted[1], np.average(chances, 0, weights), atol=1e-5)


def test_the_regression_of_sizes_matches_its_kernel_form():
    rng = np.random.default_rng(0)
    design, rows = rng.normal(size=(12, 4)), np.arange(12) < 9
    targets = design[rows, 0] + rng.normal(size=9)
    targets -= targets.mean()
    centred = design - design[rows].mean(axis=0)
    contrasts = np.linalg.svd(np.ones((1, 9)))[2][1:]
    weights, answers = [], []
    for signal in sizes._SIGNALS:
        kernel = signal * centred @ centred[rows].T
        covariance = np.eye(9) + kernel[rows]
        # A t distribution with almost no degrees of freedom is σ integrated out.
        density = multivariate_t(shape=contrasts @ covariance @ contrasts.T, df=1e-9)
        weights.append(density.pdf(contrasts @ targets))
        answers.append(kernel @ np.linalg.solve(covariance, targets))
    found, _ = sizes._regress(design, rows, targets, np.ones(len(weights)))
    np.testing.assert_allclose(found, np.average(answers, 0, weights), atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[0, 1], [0, 1, 2.5, -3, 1e-30, 1e30]])
@given(st.data())
def test_any_small_matrix_is_filled_within_its_range(values, data):
    shapes = array_shapes(min_dims=2, max_dims=2, max_side=7)
    known = data.draw(arrays(float, shapes, elements=st.sampled_from([*values, np.nan])))
    known[0, 0] = values[-1]
    filled = retest.predict(known)
    assert ((filled >= min(values)) & (filled <= max(values))).all()


@pytest.mark.parametrize("noise", [0, 0.01, 0.04])
def test_the_noise_is_recovered(noise):
    matrix = synthetic_matrix(8, (60, 100), blocks="interleaved", noise=noise, rng=0)
    assert infer(matrix.astype(float)).noise == pytest.approx(noise, rel=0.25, abs=1e-4)


@pytest.mark.parametrize("blocks", ["even", "uneven", "interleaved"])
@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("ratio", [0.1, 0.5, 0.9])
def test_the_errors_are_foreseen(blocks, noise, ratio):
    counts = []
    for seed in range(6):
        matrix = synthetic_matrix(8, (45, 110), blocks=blocks, shuffle=True, noise=noise, rng=seed)
        found = retest.evaluate(matrix, ratio, rng=seed)
        counts.append((found.errors, found.expected_errors))
    true, expected = np.mean(counts, axis=0)
    assert abs(true - expected) <= 10 or 0.5 <= expected / true <= 2


def test_a_stray_flip_at_the_end_of_a_prefix_is_not_passed_on():
    clean = synthetic_matrix(2, (40, 60))
    known = synthetic_matrix(2, (40, 60), noise=0.02, rng=0).astype(float)
    known[20:, 5], known[19, 5] = np.nan, 1 - clean[19, 5]
    assert np.array_equal(retest.predict(known)[20:, 5] > 0.5, clean[20:, 5])


def test_a_hole_is_filled_from_the_files_after_it():
    matrix = synthetic_matrix(4, (20, 40))
    known = matrix.astype(float)
    known[10, ::4] = np.nan  # the first file of a block, which nothing before it foretells
    assert np.array_equal(retest.predict(known) > 0.5, matrix)


def test_a_parent_is_remembered_far_back():
    rng = np.random.default_rng(0)
    first, second = rng.integers(2, size=(2, 200))
    matrix = np.array([first, *[second] * 150, *[0 * first] * 150, 1 - first])
    known = matrix.astype(float)
    known[-1, 30:] = np.nan
    assert np.array_equal(retest.predict(known) > 0.5, matrix)


def test_subject_types_that_no_single_file_explains():
    rng = np.random.default_rng(0)
    matrix = rng.integers(2, size=(50, 10))[:, rng.integers(10, size=150)]
    assert means(matrix, 0.7).loc["propagation", "accuracy"] > 0.9


@pytest.mark.parametrize("kind", ["low rank", "blocks", "subject scale"])
def test_sizes_are_predicted_better_than_by_each_files_mean(kind):
    rng = np.random.default_rng(0)
    matrix = {
        "low rank": rng.normal(size=(50, 3)) @ rng.normal(size=(3, 60)),
        "blocks": synthetic_matrix(4, (50, 60)) * rng.lognormal(size=(50, 1)),
        "subject scale": np.outer(rng.uniform(1, 3, 50), rng.uniform(1, 3, 60)),
    }[kind] * rng.normal(1, 0.05, (50, 60))
    rmse = means(matrix, 0.8)["rmse"]
    assert rmse["propagation"] < 0.5 * rmse["file_majority"]


def test_sizes_without_structure_are_not_overfitted():
    rmse = means(np.random.default_rng(0).lognormal(size=(50, 60)), 0.3)["rmse"]
    assert rmse["propagation"] < 1.05 * rmse["file_majority"]
