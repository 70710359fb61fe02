"""The built-in testers, a file each."""

from retest.interfaces import Tester, hookimpl


@hookimpl
def retest_components() -> list[type[Tester]]:
    return []
