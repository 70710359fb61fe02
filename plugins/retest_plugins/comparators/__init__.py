"""The built-in comparators, a file each."""

from retest.interfaces import Comparator, hookimpl


@hookimpl
def retest_components() -> list[type[Comparator]]:
    return []
