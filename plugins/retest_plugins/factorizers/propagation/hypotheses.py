"""The hypotheses about one file, and their prior.

A vector over hypotheses lists the `RATES`, then the `TABLES` for each `Route` in turn.
"""

from enum import IntEnum

import numpy as np
from scipy.ndimage import uniform_filter1d

RATES = np.array([0, 1, 0.005, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 0.98, 0.995])
"""P(differs) of a file without a parent."""
CONSTANT, VARYING = slice(0, 2), slice(2, len(RATES))

_CHANCES = (0, 0.03, 0.15, 0.5, 0.85, 0.97, 1)
TABLES = np.array([(a, b) for a in _CHANCES for b in _CHANCES if abs(a - b) > 0.3])
"""P(differs) where the parent does not differ, and where it does."""


class Route(IntEnum):
    """How a file's parent is found."""

    LATEST = 0
    """The last file that varies across subjects."""
    POPULAR = 1
    """Any file, by how many it stands for and how recent they are."""
    SAME_LAG = 2
    """The file after the parent of the file before."""
    LOOKALIKES = 3
    """Not a file, but the vote of similar subjects."""


_NEIGHBOURS = 5
"""The files this near count again in a file's prior, as many times."""
_SHARED = 0.25
"""A file with a rate of its own makes every other rate likelier, by this much of a count."""


def pseudo_counts() -> np.ndarray:
    """The prior before any data, in files. Most files are constant or a copy.

    Many a copy is partial: a difference reaches only some subjects, or more than had it before.
    So one subject that two files single out does not tie them together for everyone else.
    """
    rates = np.full(len(RATES), 0.07 / len(RATES[VARYING]))
    rates[CONSTANT] = 0.25
    copy, opposite, narrower, wider = (0, 1), (1, 0), (0, 0.5), (0.5, 1)
    usual = {copy: 0.4, opposite: 0.02, narrower: 0.3, wider: 0.3}
    tables = np.array([usual.get(tuple(table), 0.02 / len(TABLES)) for table in TABLES])
    return np.r_[rates, np.tile(tables / len(Route), len(Route))]


def first_prior(n_files: int) -> np.ndarray:
    """2 × files × hypotheses: the prior after a constant file, and after one that varies."""
    counts = pseudo_counts()
    return np.broadcast_to(counts / counts.sum(), (2, n_files, len(counts)))


def learn_prior(prior: np.ndarray, likelihoods: np.ndarray, varies: np.ndarray) -> np.ndarray:
    """Give each file the prior that the posteriors of all the other files add up to.

    Leaving its own out keeps a file that few subjects reached from confirming a coincidence.
    """
    after_varying = np.r_[0.5, varies[:-1]]
    evidence = np.stack([1 - after_varying, after_varying])[:, :, None] * likelihoods
    window, base = 2 * _NEIGHBOURS + 1, pseudo_counts()
    for _ in range(10):
        own = prior * evidence
        own /= own.sum(axis=(0, 2), keepdims=True)
        near = window * uniform_filter1d(own, window, axis=1, mode="constant") - own
        counts = (own.sum(axis=1, keepdims=True) - own + _NEIGHBOURS * near).clip(0) + base
        sources = own[:, :, VARYING].sum(axis=(0, 2))
        # Less one, since any matrix that varies at all has a first file that does.
        others = (sources.sum() - sources - 1).clip(0)
        counts[:, :, VARYING] += _SHARED * others[:, None] / len(RATES[VARYING])
        prior = counts / counts.sum(axis=2, keepdims=True)
    return prior
