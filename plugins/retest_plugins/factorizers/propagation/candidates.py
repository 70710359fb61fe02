"""The earlier files that the next one may follow."""

import numpy as np
from scipy.special import expit

from retest_plugins.factorizers.propagation.hypotheses import Route

LEVELS = np.r_[0, expit(1.5 * np.arange(-5, 6)), 1]
"""Beliefs are rounded to these, so that likelihoods come from a small table of counts."""
_EDGES = expit(1.5 * np.arange(-5.5, 6))
_BINS_EACH = 2 * len(LEVELS)  # of a slot: the levels for 'same', then for 'differs'

SLOTS = 64
_FADING = 0.99


class Candidates:
    """A fixed number of slots, which keeps time linear in the number of files.

    A file that copies a candidate takes over its popularity, and the least popular one makes
    room. So a group of like files needs one slot, however long ago it began. One more slot, the
    last, holds the vote of the lookalikes.
    """

    def __init__(self, n_files: int, n_subjects: int) -> None:
        self.files = np.full(SLOTS + 1, n_files)
        """The file in each slot; `n_files` for none."""
        self.beliefs = np.zeros((SLOTS + 1, n_subjects))
        """P(z = 1) for each slot and subject."""
        self.routes = np.zeros((len(Route), SLOTS + 1))
        """P(slot | route)."""
        self.routes[Route.LOOKALIKES, SLOTS] = 1
        self._bins = np.tile(_BINS_EACH * np.arange(SLOTS + 1), (n_subjects, 1))
        self._popularity = np.zeros(SLOTS + 1)
        self._successors = np.zeros(n_files + 2)

    def hold(self, slot: int, beliefs: np.ndarray) -> None:
        self.beliefs[slot] = beliefs
        self._bins[:, slot] = _BINS_EACH * slot + _EDGES.searchsorted(beliefs)

    def count(self, subjects: np.ndarray, differs: np.ndarray) -> np.ndarray:
        """For each slot, the subjects at each level that are the same, then those that differ."""
        bins = self._bins[subjects] + len(LEVELS) * differs[:, None]
        counts = np.bincount(bins.ravel(), minlength=(SLOTS + 1) * _BINS_EACH)
        return counts.reshape(SLOTS + 1, -1)

    def add(
        self, file: int, beliefs: np.ndarray, varies: float, parents: np.ndarray, slopes: np.ndarray
    ) -> None:
        """Take in a file, given the probability and the slope of each slot as its parent."""
        copied = slopes.clip(0, 1) ** 2
        popularity = varies + copied @ self._popularity
        self._popularity *= (1 - copied) * _FADING
        following = self.files + 1
        self._successors[following] = parents
        self.routes[Route.LATEST] *= 1 - varies

        slot = int((self._popularity + self.routes[Route.LATEST])[:SLOTS].argmin())
        self.hold(slot, beliefs)
        self.files[slot], self._popularity[slot] = file, popularity
        self.routes[Route.LATEST, slot] = varies
        self.routes[Route.POPULAR] = (self._popularity + 1e-9) / (self._popularity.sum() + 0.1)
        self.routes[Route.SAME_LAG] = self._successors[self.files]
        self._successors[following] = 0
