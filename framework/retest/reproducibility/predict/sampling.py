"""Choosing the cells to compute: at once, a round at a time, or replayed on a full matrix."""

from math import ceil
from typing import Any

import numpy as np

from retest.errors import InputError, NotApplicableError, PluginError
from retest.interfaces import Budget, FileMatrix, Sampler, serial_blas
from retest.registry import resolve
from retest.reproducibility.predict.checks import as_costs, as_matrix, as_ratio, as_shape


def sample(
    shape: tuple[int, int],
    ratio: float,
    *,
    sampler: str | Sampler = "rfnu",
    costs: Any = None,
    rng: Any = None,
) -> np.ndarray:
    """Choose the cells to compute: the first file of every subject, all files of one, and more.

    Parameters
    ----------
    shape : (files, subjects)
    ratio : float
        The share of the cells or, given `costs` for each file, of their total cost.
    sampler, rng
        A name or an instance, and its seed.

    Returns
    -------
    ndarray
        A boolean mask of files × subjects.

    Examples
    --------
    >>> int(sample((10, 20), 0.3, rng=0).sum())
    60
    """
    chosen: Sampler = resolve("sampler", sampler)
    if chosen.in_rounds:
        raise NotApplicableError(
            f"The sampler '{chosen.name}' chooses from the results so far, which a shape lacks. "
            "Use retest.reproducibility.next_round for each round, or retest.evaluate to replay "
            "it on a full matrix."
        )
    return replay(np.full(as_shape(shape), np.nan), ratio, chosen, costs, rng)


def next_round(
    known: Any,
    ratio: float,
    *,
    sampler: str | Sampler = "adaptive",
    costs: Any = None,
    done: Any = None,
    rng: Any = None,
) -> np.ndarray:
    """How many files each subject should have once the next round has run.

    Parameters
    ----------
    known, ratio, sampler, costs, rng
        As for `predict` and `sample`. The ratio includes what is already computed.
    done : a number per subject
        The files that it has so far: by default, up to its last value in `known`.

    Returns
    -------
    ndarray
        A number per subject. It equals `done` when the budget is spent.

    Examples
    --------
    >>> next_round([[0, 1], [0, np.nan]], 1).tolist()
    [2, 2]
    """
    values = as_matrix(known).values
    chosen: Sampler = resolve("sampler", sampler)
    if not chosen.in_order:
        raise NotApplicableError(
            f"The sampler '{chosen.name}' skips files, which no pipeline can do. "
            "It is a baseline for `retest evaluate`; plan with 'adaptive' or 'rfnu'."
        )
    lengths = FileMatrix.of(values).files_done
    if done is not None:
        if np.shape(done) != lengths.shape:
            raise InputError(f"`done` needs a number for each of the {len(lengths)} subjects.")
        lengths = np.maximum(lengths, done)
    computed = np.arange(len(values))[:, None] < lengths
    return _round(values, computed, ratio, chosen, costs, np.random.default_rng(rng)).sum(axis=0)


def replay(values: np.ndarray, ratio: float, sampler: Sampler, costs: Any, rng: Any) -> np.ndarray:
    """The mask after all rounds. The sampler sees only the values that it has paid for."""
    rng = np.random.default_rng(rng)
    computed = np.zeros(values.shape, dtype=bool)
    while True:
        mask = _round(np.where(computed, values, np.nan), computed, ratio, sampler, costs, rng)
        if not sampler.in_rounds or np.array_equal(mask, computed):
            return mask
        computed = mask


def _round(
    known: np.ndarray,
    computed: np.ndarray,
    ratio: float,
    sampler: Sampler,
    costs: Any,
    rng: np.random.Generator,
) -> np.ndarray:
    # A stream of its own: subjects shuffled with the same seed must not line up with the sample.
    rng = np.random.default_rng(rng.integers(2**63))
    ratio, prices = as_ratio(ratio), as_costs(costs, len(known))
    whole = prices.sum() * known.shape[1]
    total = ratio * whole
    if np.ptp(prices) == 0:
        total = round(ratio * known.size) * prices[0]
    budget = Budget(known, computed, _against_cold_start(computed, rng), prices, total)
    if budget.left < -1e-9 * total:
        if np.array_equal(budget.taken, computed):
            return computed
        least = ceil(budget.cost(budget.taken) / whole * 1e4 - 1e-6) / 1e4
        raise InputError(
            f"A ratio of {ratio:g} is too small for the first file of every subject and all files "
            f"of one{', with what is already computed' if computed.any() else ''}. "
            f"The least that would do is {least:g}."
        )
    with serial_blas():
        mask = np.asarray(sampler(budget, rng))
    if fault := _fault(mask, budget, sampler):
        raise PluginError(f"The sampler '{sampler.name}' {fault}.")
    return mask


def _against_cold_start(computed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add the first file of every subject, and finish one of the subjects furthest on."""
    taken = computed.copy()
    lengths = computed.sum(axis=0)
    taken[0] = True
    taken[:, rng.choice(np.flatnonzero(lengths == lengths.max()))] = True
    return taken


def _fault(mask: np.ndarray, budget: Budget, sampler: Sampler) -> str | None:
    if mask.shape != budget.shape or mask.dtype != bool:
        return f"must return a boolean mask of shape {budget.shape}"
    if sampler.in_order and (mask[1:] & ~mask[:-1]).any():
        return "breaks the prefix rule: it takes a file without the files before it"
    if (budget.taken & ~mask).any():
        return "leaves out cells of `budget.taken`"
    if budget.cost(mask) > budget.total * (1 + 1e-8):
        return f"spends {budget.cost(mask):g} of a budget of {budget.total:g}"
    return None
