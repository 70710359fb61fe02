"""`retest variance`."""

from dataclasses import dataclass

from retest.interfaces import Context, InputError, listing
from retest.options import option
from retest.reliability.variance import nesting, spelled_out, variance
from retest.results import Record
from retest.tasks.reading import ReadingTask


@dataclass(frozen=True, kw_only=True)
class Variance(ReadingTask):
    """Where does the error come from, and how many sessions, runs or raters would tame it?

    Splits each feature's variance into the item, the facets and their interactions, by REML. Gives
    ICCs, generalizability, dependability and SEM with intervals, and a decision study.
    """

    name = "variance"
    plots = "retest.results.plots.variance"
    usage = "INPUT"
    goals = {"value": "maximize"}
    shown = ("interval_low", "interval_high", "generalizability")
    examples = (
        "retest variance scans.csv 'facets=[session/run]'",
        "retest variance scans.csv 'facets=[scanner]' 'covariates=[age,motion]' cluster=family",
    )

    facets: tuple[str, ...] = option(
        (), "How repeats differ, as [scanner,rater]; a/b nests b. Default: the session.", many=True
    )
    covariates: tuple[str, ...] = option((), "Columns whose effect is removed.", many=True)
    categorical: tuple[str, ...] = option((), "Covariates whose numbers are codes.", many=True)
    confidence_level: float = option(0.95, "The level of the intervals.")

    def run(self, context: Context) -> Record:
        if len(self.inputs) != 1:
            raise InputError("Give one file or folder of measurements: retest variance INPUT.")
        if stray := set(self.categorical) - set(self.covariates):
            raise InputError(f"categorical= names {listing(stray)}, but covariates= does not.")
        path, facets = self.inputs[0], spelled_out(self.facets, self.item)
        data = self.read(
            path,
            covariates=self.covariates,
            categorical=self.categorical,
            facets=list(nesting(facets)),
        )
        try:
            found = variance(
                data,
                facets=facets,
                covariates=self.covariates,
                confidence_level=self.confidence_level,
                missing=self.missing,
            )
        except InputError as error:
            message = str(error).removeprefix(f"{path}: ")
            raise type(error)(f"{path}: {message}") from None
        return found.to_record()
