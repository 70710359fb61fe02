"""The built-in samplers, a file each."""

from retest.interfaces import Sampler, hookimpl


@hookimpl
def retest_components() -> list[type[Sampler]]:
    return []
