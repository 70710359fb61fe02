"""`retest score`."""

from dataclasses import dataclass
from pathlib import Path

from retest.interfaces import Context, Distance, InputError, Statistic, Tester, Transform
from retest.options import choice, option
from retest.reliability import score
from retest.results import Record
from retest.tasks.reading import ReadingTask


@dataclass(frozen=True, kw_only=True)
class Score(ReadingTask):
    """How reliably do repeated measurements tell their subjects apart?

    Gives the value with an interval over items, the chance level and a p-value, each item's and
    measurement's contribution, and the measurements that look mislabelled or broken. With
    statistic=icc it also writes maps of each feature's reliability, in the input's own format.
    """

    name = "score"
    plots = "retest.results.plots.score"
    usage = "INPUT"
    goals = {"value": "maximize"}
    examples = (
        "retest score voices.csv item=ID session=Recording 'exclude=[Status,Gender]'",
        "retest score connectomes/ transform=rank",
        "retest score maps/ statistic=icc atlas=atlas.nii.gz keep=0.6",
        "retest score voices.csv item=ID -m statistic=discriminability,i2c2 transform=raw,zscore",
    )

    statistic: Statistic = choice("statistic", "discriminability", "The measure of reliability.")
    distance: Distance = choice("distance", "euclidean", "How measurements are compared.")
    transform: Transform | None = choice("transform", None, "Applied first; [a,b] applies several.")
    tester: Tester = choice("tester", "permutation", "The test against chance.")
    n_resamples: int = option(999, "Permutations of the test; 0 skips it.")
    confidence_level: float = option(0.95, "The level of the interval.")
    covariates: tuple[str, ...] = option((), "Columns whose effect is taken out, as [age,motion].")
    categorical: tuple[str, ...] = option((), "Covariates whose numbers are codes of groups.")
    atlas: tuple[Path, ...] = option((), "Also score each region: an image of labels, or a table.")
    keep: float | None = option(None, "ICC: list the features whose interval starts here or above.")
    agreement: bool | None = option(
        None, "The SEM, bias and limits of agreement, as maps too. Default: for few features."
    )

    def run(self, context: Context) -> Record:
        if len(self.inputs) != 1:
            raise InputError("Give one file or folder of measurements: retest score INPUT.")
        path = self.inputs[0]
        data = self.read(
            path,
            self.distance,
            self.statistic,
            covariates=self.covariates,
            categorical=self.categorical,
        )
        options = self.declared_by(Score)
        options["atlas"] = self.atlas or None
        options["covariates"] = list(dict.fromkeys((*self.covariates, *options.pop("categorical"))))
        try:
            return score(data, **options, missing=self.missing, rng=self.seed).to_record()
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None
