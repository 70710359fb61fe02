"""Predicting the size of a difference from the files before it."""

import numpy as np
from scipy.special import softmax

_WINDOW = 32
_SIGNALS = np.r_[0, np.logspace(-1.5, 4, 12)]
"""The ratios of explained to unexplained variance that are averaged over."""


def expected_sizes(known: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Fill the files in order with P(size ≠ 0) × the size expected if it is not 0.

    Each file is regressed on the filled files before it, standardised, the nearest weighing most.
    """
    sized = ~np.isnan(known) & (known != 0)
    typical, lowest, highest = np.quantile(known[sized], [0.5, 0, 1])
    filled, features = np.empty(known.shape), np.zeros(known.shape)
    prior = np.where(_SIGNALS == 0, 1, 1 / len(_SIGNALS))
    for file, row in enumerate(known):
        targets = row[sized[file]]
        sizes = targets.mean() if targets.size else typical
        if file and targets.size > 2 and np.ptp(targets):
            lags = np.arange(1, min(file, _WINDOW) + 1)
            nearness = 1 / lags
            design = features[file - lags].T * np.sqrt(nearness / nearness.sum())
            deviations, posterior = _regress(design, sized[file], targets - sizes, prior)
            sizes = (sizes + deviations).clip(lowest, highest)
            prior = 0.95 * prior + posterior
        seen = ~np.isnan(row)
        filled[file] = np.where(seen, row, chances[file] * sizes)
        if np.ptp(row[seen]):
            centred = (filled[file] - row[seen].mean()) / np.ptp(row[seen])
            features[file] = centred / centred[seen].std()
    return filled


def _regress(
    design: np.ndarray, rows: np.ndarray, targets: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Bayesian ridge regression of centred targets: predictions, and the posterior of g.

    targets ~ N(0, σ²(I + g X Xᵀ)), with σ integrated out and g one of `_SIGNALS`.
    """
    design = design - design[rows].mean(axis=0)
    unit = np.ptp(targets)
    targets = targets / unit
    spectrum, axes = np.linalg.eigh(design[rows].T @ design[rows])
    projected = targets @ design[rows] @ axes
    inflation = 1 + _SIGNALS[:, None] * spectrum.clip(0)
    coefficients = _SIGNALS[:, None] * projected / inflation
    unexplained = (targets @ targets - coefficients @ projected).clip(1e-12)
    fit = -np.log(inflation).sum(axis=1) - (len(targets) - 1) * np.log(unexplained)
    posterior = softmax(fit / 2 + np.log(prior + 1e-3))
    return unit * design @ (axes @ (posterior @ coefficients)), posterior
