"""For how many subjects does a file differ? A 95% range from those that were observed.

For subjects drawn at random, it inverts the hypergeometric test. But a sampler may choose who goes
further from the results so far. So the observed subjects are weighted by how many unobserved ones
they stand for, and count as a random sample of their effective size. No model has a say.
"""

from math import ceil

import numpy as np
from scipy.special import gammaln, softmax

from retest.data.file_matrix import CellState, FileMatrix
from retest.results.divergence import UNCOMPARED

_ALPHA, _ROUNDING = 0.05, 1e-10
_MOST_HEIRS = 1000
"""More are searched in blocks, which keeps time linear in the number of subjects."""


def differing_range(
    known: FileMatrix, counted: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Its ends for each file. A one-sided or unreadable cell may count either way.

    `counted` marks the observed cells of interest, if those are not just the ones that differ.
    """
    differs = known.values > 0 if counted is None else counted
    may_differ = differs | np.isin(known.states, UNCOMPARED)
    n_unseen = np.sum(known.states == CellState.NOT_COMPUTED, axis=1)
    low, high = differs.sum(axis=1), may_differ.sum(axis=1)
    for file, weights in enumerate(stand_in_weights(known)):
        if not weights.any():
            high[file] += n_unseen[file]
            continue
        # Scaled so that they add up to the effective sample size.
        weights = weights * weights.sum() / (weights @ weights)
        surely, maybe, unseen = differs[file], may_differ[file], n_unseen[file]
        low[file] += _fewest(unseen, weights @ surely, weights @ ~surely)
        high[file] += _most(unseen, weights @ maybe, weights @ ~maybe)
    return low, high


def _most(unseen: int, different: float, same: float) -> int:
    """The most unseen subjects that may differ. With no difference seen, this end gets all 5%."""
    if not same:
        return unseen
    at_least = np.cumsum(_beta_binomial(unseen, different + 1, same)[::-1])
    alpha = _ALPHA / 2 if different else _ALPHA
    return int(np.sum(at_least > alpha + _ROUNDING)) - 1


def _fewest(unseen: int, different: float, same: float) -> int:
    """The fewest that may. This end gets what the other has left of the 5%."""
    if not different:
        return 0
    at_most = np.cumsum(_beta_binomial(unseen, different, same + 1))
    # For each number that differ: the chance that a sample of this size shows none of them.
    size, others = different + same, same + unseen - np.arange(unseen + 1)
    ways = gammaln(others + 1) - gammaln((others - size + 1).clip(0))
    none_seen = np.exp(ways - gammaln(size + unseen + 1) + gammaln(unseen + 1))
    spent = np.where(none_seen <= _ALPHA + _ROUNDING, none_seen, 0).clip(_ALPHA / 2)
    return int(np.argmax(at_most > _ALPHA - spent + _ROUNDING))


def _beta_binomial(n: int, a: float, b: float) -> np.ndarray:
    """The chances of 0 to n. Its tails are the hypergeometric's, but take fractions too."""
    k = np.arange(n + 1)
    return softmax(gammaln(k + a) - gammaln(k + 1) + gammaln(n - k + b) - gammaln(n - k + 1))


def stand_in_weights(known: FileMatrix) -> np.ndarray:
    """For each cell with a result, the number of that file's empty cells that it stands for.

    A subject that stops hands itself, and all it stood for, to those that go further and were
    most like it so far, in equal parts. A gap before a subject's end is spread over all.
    """
    seen, lengths = known.states != CellState.NOT_COMPUTED, known.files_done
    signs = np.nan_to_num(2 * np.sign(known.values) - 1).astype(np.float32)
    written = np.where(known.states == CellState.ABSENT, -1, seen).astype(np.float32)
    weights, held, start = np.zeros(seen.shape), np.zeros(len(lengths)), 0
    traits = np.stack([signs, written], axis=1)
    telling = (traits > 0).any(axis=2) & (traits < 0).any(axis=2)
    traits, n_traits = traits[telling], np.r_[0, np.cumsum(telling.sum(axis=1))]
    for length in np.unique(lengths):
        weights[start:length] = np.where(lengths >= length, held, 0)
        stopped, heirs = np.flatnonzero(lengths == length), np.flatnonzero(lengths > length)
        so_far, start = traits[: n_traits[length]], length
        n_blocks = ceil(len(heirs) / _MOST_HEIRS)
        for block in range(n_blocks):
            givers, takers = stopped[stopped % n_blocks == block], heirs[block::n_blocks]
            if givers.size:
                likeness = so_far[:, givers].T @ so_far[:, takers]
                nearest = likeness == likeness.max(axis=1, keepdims=True)
                held[takers] += (held[givers] + 1) / nearest.sum(axis=1) @ nearest
    gaps = ~seen & (np.arange(len(seen))[:, None] < lengths)
    spread = np.sum((weights + 1) * gaps, axis=1) / seen.sum(axis=1).clip(1)
    return (weights + spread[:, None]) * seen
