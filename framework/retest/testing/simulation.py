"""The conformance check for simulations."""

import numpy as np

from retest.interfaces import Simulation


def check_simulation(simulation: Simulation) -> None:
    """Raise AssertionError, with the cause, if a simulation breaks its interface."""

    def require(holds: object, cause: str) -> None:
        if not holds:
            raise AssertionError(f"The simulation '{simulation.name}' {cause}.")

    for repeats in (3, simulation.repeats, 2 * simulation.repeats):
        signal = simulation(repeats, np.random.default_rng(0))
        require(
            isinstance(signal, np.ndarray) and signal.ndim == 3 and signal.shape[1] == repeats,
            f"must return an array of items × {repeats} repeats × features, not {np.shape(signal)}",
        )
        require(len(signal) >= 2 and signal.size, "must draw at least two items and one feature")
        require(np.isfinite(signal).all(), "draws values that are not finite")
        require(
            np.array_equal(signal.copy(), simulation(repeats, np.random.default_rng(0))),
            "gives other data for the same seed: draw only from rng",
        )

    # A signal may be fixed, but one that is random must take its randomness from rng.
    rng = np.random.default_rng(1)
    state = rng.bit_generator.state
    if np.array_equal(simulation(repeats, rng), signal) and rng.bit_generator.state == state:
        require(
            len(np.unique(signal)) < signal.size,
            "ignores the seed: its values all differ, yet it never draws from rng",
        )

    require(0 < simulation.max_noise < np.inf, "needs a positive, finite max_noise")
    errors = np.array([simulation.bayes_error(x * simulation.max_noise) for x in (0, 0.3, 1)])
    if not np.isnan(errors).all():
        require(((errors >= 0) & (errors < 1)).all(), f"has Bayes errors outside [0, 1): {errors}")
        require(
            (np.diff(errors) > -0.01).all(),
            f"has a Bayes error that falls as noise is added: {errors}",
        )
