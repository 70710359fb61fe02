"""What cannot be adjusted for covariates."""

from typing import Any

import numpy as np
import pandas as pd

from retest.data.design import Design
from retest.data.features import is_text
from retest.data.measurements import Measurements
from retest.errors import InputError, NotApplicableError
from retest.interfaces import Distance, Statistic

_CURE = "To compare only within the groups of a covariate, give it as strata=."
_MOST_TIED = 0.05


def require_features(data: Measurements, distance: Distance) -> None:
    if data.levels is not None or is_text(data.values) or distance.takes_distances:
        raise NotApplicableError(
            "Covariates are taken out of numeric features, and these measurements are "
            f"{'distances or text' if data.levels is None else 'categories'}. {_CURE}"
        )


def require_smooth(distance: Distance, X: np.ndarray) -> None:
    """Refuse a distance that counts equal or non-zero values. Found by trying."""
    if distance.is_plain:
        return
    pair = X[:2]
    moved = pair + 1e-9 * np.abs(pair).max() * np.random.default_rng(0).random(pair.shape)
    try:
        found = distance(pair[:1], np.vstack([moved[:1], X[1:8]]))[0]
    except InputError:
        return  # It gives its own reason later.
    if found[0] > 1e-3 * found.max() + 1e-6:
        raise NotApplicableError(
            f"The distance '{distance.label}' counts values that are equal or zero, and none are "
            f"once covariates are taken out. Use a distance such as 'euclidean'. {_CURE}"
        )


def require_few_ties(statistic: Statistic, X: Any, design: Design) -> None:
    """Equal measurements differ only by their covariates after the fit, so repeats look nearest."""
    if statistic.needs != "distances":
        return
    weights = np.random.default_rng(0).random(X.shape[1])
    codes = pd.factorize(np.einsum("ij,j->i", X, weights))[0]
    if codes.max() + 1 == len(design):
        return
    in_items = np.unique(codes * design.n_items + design.items, return_counts=True)[1]
    n_tied = np.sum(np.bincount(codes) ** 2) - np.sum(in_items**2)
    share = n_tied / (len(design) ** 2 - design.sizes @ design.sizes)
    chance = statistic.chance(design.by_session)
    if share > (min(_MOST_TIED, chance / 2) if chance > 0 else _MOST_TIED):
        raise NotApplicableError(
            f"The measurements of different items are equal in {share:.1%} of the pairs. Taking "
            f"covariates out would break those ties by the covariates, and '{statistic.name}' "
            f"would take that for reliability. Use the statistic 'icc' or 'i2c2'. {_CURE}"
        )
