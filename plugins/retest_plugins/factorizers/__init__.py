"""The built-in factorizers, a file each."""

from retest.interfaces import Factorizer, hookimpl


@hookimpl
def retest_components() -> list[type[Factorizer]]:
    return []
