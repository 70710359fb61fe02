"""The built-in transforms, a file each."""

from retest.interfaces import Transform, hookimpl


@hookimpl
def retest_components() -> list[type[Transform]]:
    return []
