"""`retest simulate`."""

from dataclasses import dataclass

from retest.interfaces import Context, Distance, Simulation, Statistic, Task, Tester, Transform
from retest.options import choice, option
from retest.reliability import simulate
from retest.results import Record


@dataclass(frozen=True, kw_only=True)
class Simulate(Task):
    """How do statistics, and the power of their tests, change with noise?

    Gives each statistic's mean beside the Bayes error, its power to beat chance, and its power to
    tell a clean sample from a noisy one.
    """

    name = "simulate"
    plots = "retest.results.plots.simulate"
    takes = "none"
    examples = (
        "retest simulate simulation=cross statistic=discriminability,i2c2",
        "retest simulate -m simulation=gaussian,cross",
    )

    simulation: Simulation = choice("simulation", "gaussian", "What to draw.")
    statistic: tuple[Statistic, ...] = choice(
        "statistic", None, "The statistics. Default: all that are installed.", many=True
    )
    distance: Distance = choice("distance", "euclidean", "How measurements are compared.")
    transform: Transform = choice("transform", "raw", "Applied first; [a,b] applies several.")
    tester: Tester | None = choice("tester", "paired_jackknife", "The comparison; null skips it.")
    noise: tuple[float, ...] = option(
        (), "Standard deviations of the noise. Default: 6 that suit the simulation.", many=True
    )
    repetitions: int = option(100, "Draws at each noise level.")
    n_resamples: int = option(99, "Resamples of each test; 0 skips the test against chance.")
    alpha: float = option(0.05, "The level of the tests.")

    def run(self, context: Context) -> Record:
        options = self.declared_by(Simulate)
        return simulate(statistics=options.pop("statistic"), **options, rng=self.seed).to_record()
