"""Keeping the features that repeat."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from retest.data.design import encode
from retest.errors import InputError
from retest.interfaces import group_sums

_USUAL_K = 10
_BLOCK_CELLS = 2**20


class ReliabilitySelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the features with the highest one-way intraclass correlation, ICC(1,1).

    Parameters
    ----------
    k : int, optional
        Keep at most this many. With neither `k` nor `threshold`, 10.
    threshold : float, optional
        Keep only those whose ICC is at least this.

    Attributes
    ----------
    scores_ : array
        Each feature's ICC; NaN for a constant, which is never kept. Those of the kept features are
        flattered by the choice. To judge it, give the selector to `retest.score` as `transform`.
    items_ : array
        The items that chose the features.

    Examples
    --------
    >>> X = [[1, 5], [1.1, 0], [4, 1], [4.2, 6], [9, 3], [8.8, 2]]
    >>> ReliabilitySelector(k=1).fit(X, list("AABBCC")).get_support().tolist()
    [True, False]
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(self, k: int | None = None, threshold: float | None = None) -> None:
        self.k = k
        self.threshold = threshold

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """The item of each row is in `groups`, or else in `y`."""
        if not (self.k is None or (isinstance(self.k, Integral) and self.k >= 1)):
            raise InputError(f"k must be a whole number from 1, or None, not {self.k!r}.")
        least: Any = self.threshold
        if not (least is None or (isinstance(least, Real) and -1 <= float(least) <= 1)):
            raise InputError(f"threshold must be an ICC from -1 to 1, or None, not {least!r}.")
        X, items = validate_data(self, X, y if groups is None else groups, ensure_min_samples=3)
        codes, self.items_ = encode(items)
        if not 1 < len(self.items_) < len(X):
            raise InputError(
                f"Reliability needs 2 or more items, some with repeats, but the {len(X):,} rows "
                f"have {len(self.items_):,} distinct labels. Give each row's item as groups=."
            )
        step = max(1, _BLOCK_CELLS // len(X))
        blocks = (X[:, start : start + step] for start in range(0, X.shape[1], step))
        self.scores_ = np.concatenate([_icc(block, codes) for block in blocks])
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        k = _USUAL_K if self.k is None and self.threshold is None else self.k
        kept = np.zeros(len(self.scores_), bool)
        kept[np.argsort(-self.scores_, kind="stable")[:k]] = True
        return kept & (self.scores_ >= (-np.inf if self.threshold is None else self.threshold))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _icc(X: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Of each column, from the mean squares between and within items of any sizes."""
    X, sizes, n = np.subtract(X, X[0], dtype=float), np.bincount(items), len(items)
    means = group_sums(X, items) / sizes[:, None]
    between = sizes @ (means - X.mean(axis=0)) ** 2 / (len(sizes) - 1)
    X -= means[items]
    within = np.einsum("ij,ij->j", X, X) / (n - len(sizes))
    repeats = (n - sizes @ sizes / n) / (len(sizes) - 1)
    with np.errstate(invalid="ignore"):
        return (between - within) / (between + (repeats - 1) * within)
