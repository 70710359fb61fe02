"""The built-in simulations, a file each."""

from retest.interfaces import Simulation, hookimpl


@hookimpl
def retest_components() -> list[type[Simulation]]:
    return []
