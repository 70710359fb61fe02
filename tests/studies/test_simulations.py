from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm
from sklearn.neighbors import KNeighborsClassifier

from retest import InputError, component
from retest.interfaces import Simulation
from retest.registry import installed
from retest.testing import check_simulation


@pytest.mark.parametrize(
    ("name", "parameters", "noise", "accuracy"),
    [
        ("cross", {"tilt": 0}, 0, 0.860),
        ("cross", {"tilt": 0}, 1, 0.653),
        ("ball_circle", {}, 0, 0.877),
        ("ball_circle", {}, 1, 0.611),
        ("xor", {}, 0, 1),
        ("xor", {}, 0.5, norm.cdf(1) ** 2 + norm.sf(1) ** 2),
        ("no_signal", {}, 3, 0.5),
    ],
)
def test_known_bayes_accuracies(name, parameters, noise, accuracy):
    error = component("simulation", name, **parameters).bayes_error(noise)
    assert 1 - error == pytest.approx(accuracy, abs=6e-4)


@pytest.mark.parametrize(
    ("name", "parameters"), [("cross", {}), ("ball_circle", {}), ("xor", {"blur": 0.1})]
)
def test_a_good_classifier_of_the_draws_comes_close_to_the_bayes_error(name, parameters):
    simulation, rng = component("simulation", name, **parameters), np.random.default_rng(0)
    x = simulation(50_000, rng) + rng.normal(0, 0.4, (2, 50_000, 2))
    train, test = x[:, :40_000].reshape(-1, 2), x[:, 40_000:].reshape(-1, 2)
    fitted = KNeighborsClassifier(201).fit(train, np.repeat([0, 1], 40_000))
    error = 1 - fitted.score(test, np.repeat([0, 1], 10_000))
    assert error == pytest.approx(simulation.bayes_error(0.4), abs=0.015)


def test_gaussian_bayes_error_matches_integration_on_a_grid():
    simulation, rng = component("simulation", "gaussian"), np.random.default_rng(1)
    axis = np.arange(-12, 12, 0.5)
    grid = np.stack(np.meshgrid(axis, axis), axis=2).reshape(-1, 1, 2)
    density = multivariate_normal([0, 0], [[2, 0.5], [0.5, 2]]).pdf
    errors = []
    for _ in range(300):
        means = simulation(2_000, rng).mean(axis=1)
        each = density(grid - means[means[:, 0].argsort()])
        errors.append(np.minimum(each[:, :8].mean(1), each[:, 8:].mean(1)).sum() * 0.25 / 2)
    assert simulation.bayes_error(1) == pytest.approx(np.mean(errors), abs=0.007)


@pytest.mark.parametrize("simulation", installed("simulation"), ids=lambda each: each.name)
def test_built_ins_conform_and_draw_128_measurements(simulation):
    check_simulation(simulation)
    assert simulation(simulation.repeats, np.random.default_rng(0)).size == 128 * 2
    with pytest.raises(InputError, match="repeats"):
        type(simulation)(repeats=1)


@pytest.mark.parametrize(
    ("draw", "error", "cause"),
    [
        (lambda n, rng: rng.random((2 * n, 2)), None, "items × 3 repeats"),
        (lambda n, rng: rng.random((1, n, 2)), None, "two items"),
        (lambda n, rng: np.full((2, n, 2), np.nan), None, "not finite"),
        (lambda n, rng: np.random.default_rng().random((2, n, 2)), None, "same seed"),
        (lambda n, rng: np.random.default_rng(0).random((2, n, 2)), None, "ignores the seed"),
        (lambda n, rng: rng.random((2, n, 2)), lambda noise: 50 * noise, "outside"),
        (lambda n, rng: rng.random((2, n, 2)), lambda noise: 0.9 - noise / 3, "falls"),
    ],
)
def test_broken_simulations_are_caught(draw, error, cause):
    @dataclass(frozen=True)
    class Broken(Simulation):
        name = "broken"

        def __call__(self, repeats, rng):
            return draw(repeats, rng)

        def bayes_error(self, noise):
            return error(noise) if error else np.nan

    with pytest.raises(AssertionError, match=cause):
        check_simulation(Broken())
