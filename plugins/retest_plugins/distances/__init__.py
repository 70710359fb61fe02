"""The built-in distances, a file each."""

from retest.interfaces import Distance, hookimpl
from retest_plugins.distances.euclidean import Euclidean, SquaredEuclidean
from retest_plugins.distances.precomputed import Precomputed


@hookimpl
def retest_components() -> list[type[Distance]]:
    return [Euclidean, SquaredEuclidean, Precomputed]
