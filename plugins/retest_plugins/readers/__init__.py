"""The built-in readers, a file each."""

from retest.interfaces import Reader, hookimpl


@hookimpl
def retest_components() -> list[type[Reader]]:
    return []
