"""How far to run each subject in the next round."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from retest.data.file_matrix import FileMatrix
from retest.errors import InputError
from retest.interfaces import Sampler
from retest.registry import component, resolve
from retest.reproducibility.predict.checks import as_costs, as_ratio
from retest.reproducibility.predict.sampling import next_round
from retest.results.plan import PilotPlan, RoundPlan

WATCHED = 2
"""The subjects that `execute` runs to their end, by default, before it stops any run."""


def plan_round(
    known: FileMatrix,
    ratio: float,
    *,
    sampler: str | Sampler | None = None,
    costs: Any = None,
    resumable: bool = False,
    repeats: Any = 0,
    seconds: float | None = None,
    rng: int | None = None,
) -> RoundPlan:
    """Plan within `ratio` of the cost of a full run, for all rounds together.

    Unless the pipeline is `resumable`, a subject that goes further pays for its earlier files
    again, so the default sampler, `adaptive`, then takes two rounds only. `repeats` is how often
    each file has been computed again so far. If `costs` were measured, `seconds` is what all runs
    really took, and the default is whole subjects wherever stopping early would not pay.
    """
    default = "adaptive" if resumable else component("sampler", "adaptive", rounds=2)
    chosen: Sampler = resolve("sampler", sampler or default)
    prices, done = as_costs(costs, len(known.files)), known.files_done
    cost_of = np.concatenate([[0], np.cumsum(prices)])  # by the number of files
    whole, useful = cost_of[-1] * len(done), cost_of[done].sum()
    spent = useful + np.sum(prices * repeats) if seconds is None else seconds
    left = np.inf if as_ratio(ratio) == 1 else ratio * whole * (1 + 1e-9) - spent

    def lengths(share: float) -> np.ndarray:
        return next_round(known, share, sampler=chosen, costs=prices, done=done, rng=rng)

    def cost(n_files: np.ndarray) -> np.ndarray:
        kept = cost_of[done] if resumable else 0
        return np.where(n_files > done, cost_of[n_files] - kept, 0)

    def sampled() -> np.ndarray:
        best = lengths(ratio)
        # The sampler knows nothing of reruns, so its share is lowered until they fit too.
        allowed = max(left, cost_of[best].sum() * (1 + 1e-9) - spent)
        if cost(best).sum() <= allowed:
            return best
        best, low, high = done, useful / whole, ratio
        for _ in range(8):
            middle = (low + high) / 2
            try:
                n_files = lengths(middle)
            except InputError:  # too little for a first file of every subject
                n_files = done
            if cost(n_files).sum() <= allowed:
                best, low = n_files, middle
            else:
                high = middle
        return best

    def whole_subjects(most: int) -> np.ndarray:
        drawn = np.random.default_rng(rng).permutation(np.flatnonzero(done < len(prices)))[:most]
        n_files, each = done.copy(), cost(np.full(len(done), len(prices)))
        n_files[drawn[np.cumsum(each[drawn]) <= left]] = len(prices)
        return n_files

    measured, unwatched = seconds is not None, WATCHED - int(np.sum(done == len(prices)))
    # Samplers start with the first file of every subject, which may be most of the work.
    first_files = cost(np.maximum(done, 1)).sum()
    stops_pay = ratio < 1 and 2 * first_files <= min(left, ratio * whole - useful)
    if sampler or not measured or (stops_pay and unwatched <= 0):
        best = sampled()
    else:
        chosen = component("sampler", "complete_columns")
        best = whole_subjects(unwatched if stops_pay else len(done))
    return RoundPlan(
        known, done, best, cost(best), spent, whole, ratio, chosen, resumable, measured
    )


def plan_pilot(
    subjects: Sequence[str], ratio: float, size: int = 5, *, rng: Any = None
) -> PilotPlan:
    """Up to `size` subjects at random: at least one, and within half of the budget."""
    if size < 1:
        raise InputError(f"pilots must be 1 or more, not {size}.")
    affordable = int(as_ratio(ratio) * len(subjects) + 1e-9)
    if not affordable:
        raise InputError(
            f"A ratio of {ratio:g} does not pay for one whole subject of {len(subjects):,}. "
            f"It must be at least 1/{len(subjects)}."
        )
    size = min(size, max(1, affordable // 2))
    drawn = np.random.default_rng(rng).choice(len(subjects), size, replace=False)
    return PilotPlan(subjects, [subjects[i] for i in sorted(drawn)])
