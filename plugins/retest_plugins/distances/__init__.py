"""The built-in distances, a file each."""

from retest.interfaces import Distance, hookimpl
from retest_plugins.distances.correlation import Correlation
from retest_plugins.distances.cosine import Cosine
from retest_plugins.distances.dice import Dice
from retest_plugins.distances.edit import Edit
from retest_plugins.distances.euclidean import Euclidean, SquaredEuclidean
from retest_plugins.distances.geodesic import Geodesic
from retest_plugins.distances.hamming import Hamming
from retest_plugins.distances.jaccard import Jaccard
from retest_plugins.distances.manhattan import Manhattan
from retest_plugins.distances.precomputed import Precomputed
from retest_plugins.distances.spearman import Spearman


@hookimpl
def retest_components() -> list[type[Distance]]:
    return [
        Correlation,
        Cosine,
        Dice,
        Edit,
        Euclidean,
        SquaredEuclidean,
        Geodesic,
        Hamming,
        Jaccard,
        Manhattan,
        Precomputed,
        Spearman,
    ]
