"""The built-in distances, a file each."""

from retest.interfaces import Distance, hookimpl


@hookimpl
def retest_components() -> list[type[Distance]]:
    return []
