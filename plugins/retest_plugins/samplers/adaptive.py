"""The `adaptive` sampler."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import isqrt

import numpy as np

from retest.interfaces import Budget, Sampler, is_binary

_LEARNING = 0.25
"""The n-th subject to reach a file also settles this share, over n², of the doubt of all."""
_MANY_FILES = 500
"""From here on a fit is slow, and half of its passes and half of the rounds choose as well."""


@dataclass(frozen=True)
class Adaptive(Sampler):
    """Works in rounds, and extends the subjects that remove the most expected errors per cost.

    The first round runs a pilot of whole subjects. Each later round fits `propagation` to what
    is known, credits each cell with the doubt min(p, 1 − p) that computing it would settle, in
    itself and in the files that follow it, and spends an equal share of the budget on the
    prefixes with the best credit per cost. By default there are 8 rounds, or 4 from 500 files on.
    """

    name = "adaptive"
    in_rounds = True

    rounds: int | None = None

    def __post_init__(self) -> None:
        enough = isinstance(self.rounds, int | np.integer) and self.rounds >= 2
        self.require(bool(enough or self.rounds is None), "rounds", "of 2 or more")

    def __call__(self, budget: Budget, rng: np.random.Generator) -> np.ndarray:
        if budget.taken.all() or budget.left < budget.costs.min() * (1 - 1e-6):
            return budget.taken
        n_files, n_subjects = budget.shape
        # Among equals, the subjects furthest on come first, and the others at random.
        order = np.lexsort((rng.random(n_subjects), -budget.taken.sum(axis=0)))
        places = np.argsort(order)
        pilot = budget.spend(np.where(places < _pilot_size(budget), places, np.inf))
        if (pilot & ~budget.computed)[-1].any():
            return pilot

        rounds = self.rounds or (8 if n_files < _MANY_FILES else 4)
        step = budget.total / (rounds - 1) + budget.costs.max()
        total = min(budget.total, budget.cost(budget.taken) + step)
        credits = _credits(budget.known)
        credits = credits + _LEARNING * credits.sum(axis=1, keepdims=True) / (places + 1) ** 2
        yields = _yields(credits, budget)
        return replace(budget, total=total).spend(1e-12 * places - yields)


def _pilot_size(budget: Budget) -> int:
    """max(12, √S) of S subjects, within a fifth of the budget; but 5, within half of it.

    Fewer than five often agree by chance on a file that varies, which hides errors.
    """
    affordable = budget.total / budget.costs.sum()
    usual = min(max(12, isqrt(budget.shape[1])), affordable / 5)
    return int(max(usual, min(5, affordable / 2)))


def _credits(known: np.ndarray) -> np.ndarray:
    """The expected errors that start in each cell, rather than in the files that it follows."""
    if not is_binary(known):
        means = np.ma.masked_invalid(known).mean(axis=1, keepdims=True).filled(0)
        known = np.heaviside(known - means, 0)
    return _binary_credits(known.astype(np.float16).tobytes(), len(known))


@lru_cache(1)  # a plan tries several budgets on the same results
def _binary_credits(cells: bytes, n_files: int) -> np.ndarray:
    from retest_plugins.factorizers.propagation.inference import PASSES, infer

    known = np.frombuffer(cells, np.float16).reshape(n_files, -1).astype(float)
    posterior = infer(known, PASSES if n_files < _MANY_FILES else PASSES // 2)
    chances = np.vstack([posterior.probabilities, np.zeros(known.shape[1])])
    credits, spreads = np.minimum(chances, 1 - chances), np.sqrt(chances * (1 - chances))
    for file in reversed(range(len(known))):
        parents = posterior.parents[file]
        inherited = np.abs(posterior.slopes[file, :, None]) * spreads[parents]
        total = inherited.sum(axis=0)
        # Each parent's part of the file's variance.
        shares = inherited * total / (np.maximum(total, spreads[file]) ** 2 + 1e-300)
        credits[parents] += shares * credits[file]
        credits[file] *= 1 - shares.sum(axis=0)
    return credits[:-1]


def _yields(credits: np.ndarray, budget: Budget) -> np.ndarray:
    """The credit per cost of the best run of files that each cell belongs to.

    A dull file is worth computing for a telling one after it. Pooling the two is an isotonic
    regression, which makes the yields fall along each subject.
    """
    from scipy.optimize import isotonic_regression

    costs = budget.costs / budget.costs.mean() + 1e-9
    yields = np.zeros(budget.shape)
    for subject, start in enumerate(budget.taken.sum(axis=0)):
        if start < len(costs):
            rates = credits[start:, subject] / costs[start:]
            fit = isotonic_regression(rates, weights=costs[start:], increasing=False)
            yields[start:, subject] = fit.x
    return yields
