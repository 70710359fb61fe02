"""The built-in simulations, a file each."""

from retest.interfaces import Simulation, hookimpl
from retest_plugins.simulations.ball_circle import BallCircle
from retest_plugins.simulations.cross import Cross
from retest_plugins.simulations.gaussian import Gaussian
from retest_plugins.simulations.no_signal import NoSignal
from retest_plugins.simulations.xor import Xor


@hookimpl
def retest_components() -> list[type[Simulation]]:
    return [Gaussian, Cross, BallCircle, Xor, NoSignal]
