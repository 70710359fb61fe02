"""The built-in transforms, a file each."""

from retest.interfaces import Transform, hookimpl
from retest_plugins.transforms.center import Center
from retest_plugins.transforms.minmax import MinMax
from retest_plugins.transforms.minmax_rows import MinMaxRows
from retest_plugins.transforms.raw import Raw
from retest_plugins.transforms.zscore import ZScore
from retest_plugins.transforms.zscore_rows import ZScoreRows


@hookimpl
def retest_components() -> list[type[Transform]]:
    return [Center, MinMax, MinMaxRows, Raw, ZScore, ZScoreRows]
