"""What counts as a failure, and what it costs. No pipeline may gain by avoiding hard items."""

from dataclasses import replace

import numpy as np

from retest.data.design import encode, split_by
from retest.data.measurements import Measurements
from retest.interfaces import Jackknife

_PLAUSIBLE = 0.01  # a chance that some item's true repeats are equal


def stand_ins(data: Measurements) -> dict[str, str]:
    """The items whose measurements are no real result, each with the reason."""
    X, (codes, names) = data.values, encode(data.items)
    gaps = np.bincount(codes, ~np.isfinite(X).all(axis=1)) > 0
    found = dict.fromkeys(names[gaps], "it gave NaN or infinite values")
    members = {
        name: rows
        for name, rows, gap in zip(names, split_by(codes), gaps, strict=True)
        if not gap and len(rows) > 1
    }
    copied = {name for name, rows in members.items() if _n_distinct(X[rows]) < len(rows)}
    others = [rows for name, rows in members.items() if name not in copied]
    if copied and others and not _is_coarse(X, others):
        found |= dict.fromkeys(sorted(copied), "it gave a constant, or a copy, for a repeat")
    return found


def has_only_copies(data: Measurements) -> bool:
    return all(_n_distinct(data.values[rows]) == 1 for rows in split_by(encode(data.items)[0]))


def _n_distinct(rows: np.ndarray) -> int:
    return len({row.tobytes() for row in rows + 0.0})  # −0.0 becomes 0.0


def _is_coarse(X: np.ndarray, members: list[np.ndarray]) -> bool:
    """Whether these items, whose repeats differ, show that repeats can be equal by chance."""
    rows = X[np.concatenate(members)].astype(float)
    gaps = np.abs([X[own[0]] - X[own[1]] for own in members])
    # Few values, such as counts or ratings, recur across items where repeats happen to differ.
    ordered = np.sort(rows, axis=0)
    recurrence = np.mean(ordered[1:] == ordered[:-1], axis=0)
    steps = (10.0**-digits for digits in range(7) if np.array_equal(rows.round(digits), rows))
    step = next(steps, 0.0)
    by_rounding = step and step / (step + 3 * gaps.mean(axis=0))
    chances = np.maximum(np.maximum(np.mean(gaps == 0, axis=0), recurrence / 2), by_rounding)
    return bool(len(members) * np.prod(chances) > _PLAUSIBLE)


def too_few_repeats(sizes: np.ndarray) -> np.ndarray:
    """Pipelines × items: where one gave fewer measurements than a rival that usually gives as many.

    A stage may set the number of repeats, but one that leaves out a bad scan has hidden it.
    """
    usual = np.array([np.bincount(own[own > 0], minlength=1).argmax() for own in sizes])
    short = (sizes == 1) & (sizes.max(axis=0) > 1)
    for number in np.unique(usual):
        alike = sizes[usual == number]
        short[usual == number] |= (alike > 0) & (alike < alike.max(axis=0))
    return short


def kept_shares(
    failed: np.ndarray, sizes: np.ndarray, weights: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """The share of comparisons that hold no failed item: without each unit, then with all."""

    def without_each(amounts: np.ndarray) -> np.ndarray:
        return amounts.sum() - np.append(np.bincount(units, amounts), 0)

    with np.errstate(invalid="ignore", divide="ignore"):
        lost_pairs = without_each(weights * failed) / without_each(weights)
        lost_rivals = without_each(sizes * failed) / (without_each(sizes) - sizes[sizes > 0].mean())
    return (1 - lost_pairs) * np.maximum(1 - lost_rivals, 0)


def charged(jackknife: Jackknife, kept: np.ndarray) -> Jackknife:
    """A share of comparisons won, with all but the `kept` share of them counted as lost."""
    low = jackknife.bounds[0]
    scaled = low + kept * (np.append(jackknife.replicates, jackknife.value) - low)
    return replace(jackknife, value=float(scaled[-1]), replicates=scaled[:-1])
