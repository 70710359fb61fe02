"""`retest score`."""

from dataclasses import dataclass
from typing import ClassVar

from retest.errors import InputError
from retest.interfaces import Distance, Statistic, Tester, Transform
from retest.io import ReadOptions, read_measurements
from retest.options import choice, option
from retest.reliability import score
from retest.results.record import Record
from retest.tasks.task import Context, Task


@dataclass(frozen=True, kw_only=True)
class Score(ReadOptions, Task):
    """How reliably do repeated measurements tell their subjects apart?

    Gives the value with an interval over items, the chance level and a p-value, each item's and
    measurement's contribution, and the measurements that look mislabelled or broken.
    """

    usage: ClassVar[str] = "INPUT"
    examples: ClassVar[tuple[str, ...]] = (
        "retest score voices.csv item=ID session=Recording 'exclude=[Status,Gender]'",
        "retest score connectomes/ transform=rank",
        "retest score voices.csv item=ID -m statistic=discriminability,i2c2 transform=raw,zscore",
    )

    statistic: Statistic = choice("statistic", "discriminability", "The measure of reliability.")
    distance: Distance = choice("distance", "euclidean", "How measurements are compared.")
    transform: Transform | None = choice("transform", None, "Applied first; [a,b] applies several.")
    tester: Tester = choice("tester", "permutation", "The test against chance.")
    n_resamples: int = option(999, "Permutations of the test; 0 skips it.")
    confidence_level: float = option(0.95, "The level of the interval.")

    def run(self, context: Context) -> Record:
        if len(self.inputs) != 1:
            raise InputError("Give one file or folder of measurements: retest score INPUT.")
        path = self.inputs[0]
        precomputed, strings = self.distance.takes_distances, self.distance.takes_text
        data = read_measurements(path, self, precomputed=precomputed, strings=strings)
        try:
            return score(
                data,
                statistic=self.statistic,
                distance=self.distance,
                transform=self.transform,
                tester=self.tester,
                n_resamples=self.n_resamples,
                confidence_level=self.confidence_level,
                rng=self.seed,
            ).to_record()
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None


TASK = Score
