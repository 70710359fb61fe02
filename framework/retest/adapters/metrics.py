"""SciPy's and scikit-learn's metrics as distances."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np

from retest.adapters.function_distance import FunctionDistance
from retest.errors import NotApplicableError
from retest.interfaces import Distance, PreparedDistance, RowSource

ALIASES = {
    "cityblock": "manhattan",
    "l1": "manhattan",
    "l2": "euclidean",
    "matching": "hamming",
    "nan_euclidean": "euclidean",  # gaps are settled by `missing=`
}
"""Their names for distances that are built in."""


@dataclass(frozen=True)
class _Metric(PreparedDistance):
    """SciPy's metric of this name."""

    def prepare(self, X: np.ndarray) -> RowSource:
        return _rows_of(X, self.name, **self.parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.name, self.parameters)  # pickle cannot find a class made on demand


@dataclass(frozen=True)
class _Minkowski(_Metric):
    """The p-th root of the sum of the features' gaps, each to the power p."""

    p: float = 2.0

    def __post_init__(self) -> None:
        self.require(self.p > 0, "p", "above 0")

    @property
    def gap_power(self) -> float:  # type: ignore[override]
        return self.p


@dataclass(frozen=True)
class _Binary(_Metric):
    """SciPy's metric of this name, on which features are not 0."""

    def prepare(self, X: np.ndarray) -> RowSource:
        source = _rows_of(X != 0, self.name)
        # Russell-Rao puts a row at some distance from itself. `pdist` never asks.
        return lambda rows: np.where(rows[:, None] == np.arange(len(X)), 0, source(rows))


@dataclass(frozen=True)
class _Standardized(_Metric):
    """Euclidean distance, with each feature divided by its SD over all the measurements."""

    def prepare(self, X: np.ndarray) -> RowSource:
        return _rows_of(_standardized(X), "euclidean")


@dataclass(frozen=True)
class _Mahalanobis(_Metric):
    """Euclidean distance, after whitening by the covariance of all the measurements."""

    def prepare(self, X: np.ndarray) -> RowSource:
        Z = _standardized(X)
        axes, spreads, _ = np.linalg.svd(Z, full_matrices=False)
        if Z.shape[1] >= len(Z) - 1 or (spreads < 1e-8 * spreads[:1]).any():
            raise NotApplicableError(
                f"The distance 'mahalanobis' needs more measurements than features, and no feature "
                f"that others add up to. There are {len(Z):,} measurements of {Z.shape[1]:,} "
                "features. Reduce the features first, or use 'seuclidean'."
            )
        return _rows_of(axes * np.sqrt(len(Z) - 1), "euclidean")


@dataclass(frozen=True)
class _Haversine(_Metric):
    """The angle between two points on a sphere, given as latitude and longitude in radians."""

    def prepare(self, X: np.ndarray) -> RowSource:
        from sklearn.metrics.pairwise import haversine_distances

        return PairwiseDistance(haversine_distances).prepare(X)


METRICS: dict[str, type[_Metric]] = {
    **dict.fromkeys(["braycurtis", "canberra", "chebyshev", "jensenshannon"], _Metric),
    **dict.fromkeys(["rogerstanimoto", "russellrao", "sokalsneath", "yule"], _Binary),
    "haversine": _Haversine,
    "mahalanobis": _Mahalanobis,
    "minkowski": _Minkowski,
    "seuclidean": _Standardized,
}
"""Those that are not built in. They are not registered, so that a plugin may take their names."""
_SAME_IN_CDIST = ("cityblock", "correlation", "cosine", "euclidean", "sqeuclidean")


@cache
def metric_class(name: str) -> type[Distance]:
    base = METRICS.get(name, _Metric)
    return type(name, (base,), {"name": name, "__doc__": base.__doc__, "__module__": __name__})


def _rebuilt(name: str, parameters: dict[str, Any]) -> Distance:
    return metric_class(name)(**parameters)


@dataclass(frozen=True)
class PairwiseDistance(Distance):
    """`function(A, B)` of two tables, as in `sklearn.metrics.pairwise`."""

    name: ClassVar[str] = "pairwise"

    function: Callable[[Any, Any], np.ndarray]

    @property
    def label(self) -> str:
        inner = getattr(self.function, "func", self.function)
        owner = getattr(inner, "__self__", None)
        settings = [f"{k}={v}" for k, v in getattr(self.function, "keywords", {}).items()]
        name = inner.__name__ if owner is None else type(owner).__name__
        return f"{name}({', '.join(settings)})" if settings else name

    def __call__(self, A: Any, B: Any) -> np.ndarray:
        try:
            return self.function(A, B)
        except ValueError as error:
            raise NotApplicableError(f"The distance '{self.label}' failed: {error}") from error


def adapted_distance(given: Any) -> Any:
    """A function or a `DistanceMetric` as a `Distance`. Anything else comes back as it is."""
    if isinstance(given, Distance | type):
        return given
    if hasattr(given, "pairwise"):
        return PairwiseDistance(given.pairwise)
    if not callable(given):
        return given
    home = getattr(given.func if isinstance(given, partial) else given, "__module__", None)
    if home == "sklearn.metrics.pairwise":
        return PairwiseDistance(given)
    name = getattr(given, "__name__", "") if home == "scipy.spatial.distance" else ""
    if name in _SAME_IN_CDIST or METRICS.get(name, _Binary) is not _Binary:
        return metric_class(name)()
    return FunctionDistance(given)


def _rows_of(X: np.ndarray, metric: str, **parameters: Any) -> RowSource:
    from scipy.spatial.distance import cdist

    X = np.ascontiguousarray(X)
    return lambda rows: cdist(X[rows], X, metric, **parameters)


def _standardized(X: np.ndarray) -> np.ndarray:
    """The z-scores of the features that vary."""
    varied = X[:, np.ptp(X, axis=0) > 0]
    return (varied - varied.mean(axis=0)) / varied.std(axis=0, ddof=1)
