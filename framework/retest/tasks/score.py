"""`retest score`."""

from dataclasses import dataclass

from retest.interfaces import Context, Distance, InputError, Statistic, Tester, Transform
from retest.options import choice, option
from retest.reliability import score
from retest.results import Record
from retest.tasks.reading import ReadingTask


@dataclass(frozen=True, kw_only=True)
class Score(ReadingTask):
    """How reliably do repeated measurements tell their subjects apart?

    Gives the value with an interval over items, the chance level and a p-value, each item's and
    measurement's contribution, and the measurements that look mislabelled or broken.
    """

    name = "score"
    plots = "retest.results.plots.score"
    usage = "INPUT"
    goals = {"value": "maximize"}
    examples = (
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
        data = self.read(path, self.distance)
        try:
            return score(data, **self.declared_by(Score), rng=self.seed).to_record()
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None
