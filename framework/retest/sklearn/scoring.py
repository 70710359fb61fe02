"""Reliability as the score of a cross-validation."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from retest.adapters.transformers import parts
from retest.errors import InputError, NotApplicableError
from retest.interfaces import Distance, Statistic
from retest.registry import resolve
from retest.reliability.inputs import DistanceLike, as_distance, dataset

_CURE = "Split by item: cv=GroupKFold(), with groups=items."


def scorer(
    statistic: str | Statistic = "discriminability", *, distance: DistanceLike = "euclidean"
) -> "Scorer":
    """A `scoring=` for `GridSearchCV` and the like: the reliability of a transformer's output.

    The item of each row is in `y`; with metadata routing on, in `groups` if that is given.
    Items that the estimator is known to have learnt from are not scored.

    Parameters
    ----------
    statistic, distance
        As for `retest.score`.

    Returns
    -------
    callable
        `scorer(estimator, X, y)`. Of a `Pipeline` that ends in a predictor, it scores what the
        predictor is given.

    Examples
    --------
    >>> from sklearn.preprocessing import StandardScaler
    >>> X = [[0], [10], [1], [3], [6], [7]]
    >>> scorer()(StandardScaler(with_std=False).fit(X), X, list("AABBCC"))
    0.625
    """
    method: Statistic = resolve("statistic", statistic)
    if method.has_units:
        raise NotApplicableError(
            f"'{method.label}' changes with the data's units, so a transformer would win by larger "
            "numbers alone. Use a statistic without units, such as 'discriminability'."
        )
    return Scorer(method, as_distance(distance))


@dataclass(frozen=True)
class Scorer:
    statistic: Statistic
    distance: Distance

    def __call__(self, estimator: Any, X: Any, y: Any = None, groups: Any = None) -> float:
        if y is None and groups is None:
            raise InputError("The scorer needs each row's item: fit(X, items, groups=items).")
        if not hasattr(estimator, "transform") and hasattr(estimator, "steps"):
            estimator = estimator[:-1]
        items = np.asarray(y if groups is None else groups)
        rows, features = _unseen(estimator, items, groups is None), estimator.transform(X)
        features = features.tocsr() if hasattr(features, "tocsr") else np.asarray(features)
        if 0 in features.shape:  # with no feature left, all measurements are alike
            features = np.zeros((len(items), 1))
        data = dataset(features[rows], items[rows], distance=self.distance)
        estimate = data.estimate(self.statistic.held_out() or self.statistic)
        corrected = estimate.statistic.bias == "corrected"
        return estimate.jackknife.value if corrected else estimate.value

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="groups", alias=True)
        return request


def _unseen(estimator: Any, items: np.ndarray, items_are_classes: bool) -> np.ndarray:
    """The rows of items that no part of the estimator remembers from its fit."""
    names = ("items_", "classes_") if items_are_classes else ("items_",)
    seen = {str(i) for part in parts(estimator) for name in names for i in getattr(part, name, ())}
    rows = np.flatnonzero([str(item) not in seen for item in items])
    if len(rows) == len(items):
        return rows
    if len(set(items[rows])) < 2:
        raise InputError(f"The estimator learnt from the items that are to judge it. {_CURE}")
    warnings.warn(
        f"Left out {len(items) - len(rows):,} rows of items that the fit has seen. {_CURE}",
        stacklevel=3,
    )
    return rows
