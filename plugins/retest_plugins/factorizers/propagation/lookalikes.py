"""What the subjects that behaved most alike so far say about each cell."""

import numpy as np

_EXEMPLARS = 48
_BARRED = 1e9


def lookalike_votes(known: np.ndarray) -> np.ndarray:
    """For each cell, a weighted mean of that file over the subjects computed furthest.

    With d disagreements on the earlier files, and m for the nearest, an exemplar weighs
    exp(−3(d − m) / (1 + m)). A subject hears only from those ranked before it, so that two
    subjects never vouch for each other.
    """
    seen = ~np.isnan(known)
    # Ties are spread evenly over the columns, which may be sorted by type of subject.
    spread = np.arange(known.shape[1]) * 0.618034 % 1
    order = np.lexsort((spread, -seen.sum(axis=0)))
    exemplars = order[:_EXEMPLARS]
    ranks = np.argsort(order)
    heard = ranks[exemplars, None] < ranks
    disagreements = np.where(heard, 0, _BARRED)
    votes = np.full(known.shape, 0.5)
    for file, row in enumerate(known):
        voters = seen[file, exemplars]
        if voters.any():
            distances = disagreements[voters]
            nearest = distances.min(axis=0)
            weights = np.exp((-3 * (distances - nearest) / (1 + nearest)).clip(-50))
            vote = row[exemplars[voters]] @ weights / weights.sum(axis=0)
            votes[file] = np.where(nearest < _BARRED, vote, 0.5)
            one_of_two_differs = row[exemplars, None] + row == 1  # false if either is NaN
            disagreements += one_of_two_differs
    return votes
