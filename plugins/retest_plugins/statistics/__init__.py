"""The built-in statistics, a file each."""

from retest.interfaces import Statistic, hookimpl
from retest_plugins.statistics.discriminability import Discriminability


@hookimpl
def retest_components() -> list[type[Statistic]]:
    return [Discriminability]
