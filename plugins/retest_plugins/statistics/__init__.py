"""The built-in statistics, a file each."""

from retest.interfaces import Statistic, hookimpl


@hookimpl
def retest_components() -> list[type[Statistic]]:
    return []
