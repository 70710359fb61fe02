"""The conformance check for samplers."""

from copy import deepcopy

import numpy as np

from retest.errors import PluginError
from retest.interfaces import Budget, Sampler
from retest.reproducibility import synthetic_matrix
from retest.reproducibility.predict.sampling import replay
from retest.testing._measurements import require


def check_sampler(sampler: Sampler) -> None:
    """Raise AssertionError unless the sampler keeps the prefix rule and the cells already taken,
    meets its budget on several shapes and costs, obeys its seed, and leaves its input alone."""
    matrix = synthetic_matrix(4, (20, 30), noise=0.02, rng=0).astype(float)
    for values, ratio, costs in [
        (matrix, 0.2, np.ones(20)),
        (matrix.T, 0.85, np.ones(30)),
        (matrix, 0.5, np.linspace(1, 4, 20)),
        (matrix[:3, :2], 1, np.ones(3)),
        (matrix[:1], 1, np.ones(1)),
        (matrix[:, :1], 1, np.ones(20)),
    ]:
        try:
            mask = replay(values, ratio, sampler, costs, 0)
        except PluginError as error:  # the prefix rule and the budget are checked on every call
            raise AssertionError(str(error)) from None
        reached = np.average(mask.mean(axis=1), weights=costs)
        require(
            abs(reached - ratio) <= 0.01, sampler, f"reaches {reached:.3f} when asked for {ratio}"
        )

    taken = np.zeros(matrix.shape, dtype=bool)
    taken[0] = taken[:, 0] = True
    budget = Budget(np.where(taken, matrix, np.nan), taken.copy(), taken, np.ones(20), 299)

    def draw(seed: int) -> bytes:
        given = deepcopy(budget)
        mask = sampler(given, np.random.default_rng(seed))
        intact = all(
            np.array_equal(value, getattr(budget, name), equal_nan=True)
            for name, value in vars(given).items()
        )
        require(intact, sampler, "changes its input")
        return mask.tobytes()

    require(draw(0) == draw(0), sampler, "ignores its seed: one seed gives two samples")
    require(
        len({draw(seed) for seed in range(5)}) > 1,
        sampler,
        "ignores its seed: all seeds give one sample, so the order of the subjects decides",
    )
