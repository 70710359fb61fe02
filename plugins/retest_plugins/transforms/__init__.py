"""The built-in transforms, a file each."""

from retest.interfaces import Transform, hookimpl
from retest_plugins.transforms.bin import Bin
from retest_plugins.transforms.center import Center
from retest_plugins.transforms.cpm import CPM
from retest_plugins.transforms.log import Log
from retest_plugins.transforms.minmax import MinMax
from retest_plugins.transforms.minmax_rows import MinMaxRows
from retest_plugins.transforms.rank import Rank
from retest_plugins.transforms.rank_features import RankFeatures
from retest_plugins.transforms.raw import Raw
from retest_plugins.transforms.remove_group_means import RemoveGroupMeans
from retest_plugins.transforms.unit import Unit
from retest_plugins.transforms.unit_variance import UnitVariance
from retest_plugins.transforms.zscore import ZScore
from retest_plugins.transforms.zscore_rows import ZScoreRows


@hookimpl
def retest_components() -> list[type[Transform]]:
    return [
        Bin,
        Center,
        CPM,
        Log,
        MinMax,
        MinMaxRows,
        Rank,
        RankFeatures,
        Raw,
        RemoveGroupMeans,
        Unit,
        UnitVariance,
        ZScore,
        ZScoreRows,
    ]
