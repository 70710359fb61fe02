"""`retest rank`."""

from dataclasses import dataclass, replace

from retest.interfaces import Context, InputError, Statistic, Tester
from retest.io import read_rows
from retest.options import choice, option
from retest.reliability import RankResult, rank_pipelines, rank_scores
from retest.results import Record
from retest.tasks.pipelines import PipelineOptions


@dataclass(frozen=True, kw_only=True)
class Rank(PipelineOptions):
    """Which pipeline is the most reliable, and which cannot be told from it?

    A pipeline is an input with a transform and a distance. Measurements are matched by item and
    session or ID, and only those that all pipelines share are used. Over several studies, the
    ranking is by the weighted mean. With scores=, the input is a table of finished scores.
    """

    name = "rank"
    shown = ("best", "n_tied", "adjusted", "interval_low", "interval_high")
    plots = "retest.results.plots.rank"
    usage = "INPUT [INPUT...]"
    goals = {"value": "maximize"}
    examples = (
        "retest rank pipeline_a/ pipeline_b/ pipeline_c/",
        "retest rank voices.csv item=ID transform=raw,zscore distance=euclidean,manhattan",
        "retest rank scans/ extractor=correlation,partial_correlation detrend=false,true",
        "retest rank graphs/*/* 'layout={pipeline}/{study}'",
        "retest rank scores.csv scores=discr study=Dataset weight=nsub 'stages=[Reg,GSR]'",
    )

    statistic: Statistic = choice("statistic", "discriminability", "The measure of reliability.")
    covariates: tuple[str, ...] = option((), "Columns whose effect is taken out, as [age,motion].")
    categorical: tuple[str, ...] = option((), "Covariates whose numbers are codes of groups.")
    tester: Tester = choice("tester", "paired_jackknife", "The comparison with the best.")
    n_resamples: int | None = option(None, "Draws, for a tester that resamples.")
    confidence_level: float = option(0.95, "The level of the intervals and of the tied set.")
    scores: str | None = option(None, "Table of scores: the column that holds them.")
    pipeline: str | None = option(None, "Table of scores: the column that names the pipeline.")
    stages: tuple[str, ...] = option((), "Table of scores: the columns of stage options.")
    weight: str | None = option(None, "Table of scores: the column of study sizes.")

    def run(self, context: Context) -> Record:
        if not self.inputs:
            raise InputError("Give the files or folders to compare: retest rank A B.")
        if self.scores:
            return self._from_scores(self.scores).to_record()
        if self.pipeline or self.stages or self.weight:
            raise InputError(
                "pipeline=, stages= and weight= describe a table of scores. Name its column of "
                "scores with scores=. For stages in the paths of measurements, use layout=."
            )
        choices = self.inputs, self.extractions(), self.transform, self.distance
        if max(map(len, choices)) == 1:
            raise InputError(
                f"{self.inputs[0]} alone is one pipeline. Give several inputs, or alternatives "
                "such as transform=raw,zscore. If it is a table of scores, name their column "
                "with scores=."
            )
        pipelines, notes, largest = self.pipelines(
            self.covariates,
            self.categorical,
            categories=self.statistic.takes_categories,
            adjusted=True,
        )
        result = rank_pipelines(
            pipelines,
            statistic=self.statistic,
            tester=self.tester,
            confidence_level=self.confidence_level,
            n_resamples=self.n_resamples,
            rng=self.seed,
        )
        counts = dict(result.counts)
        if largest > sum(len(data.items) for data in pipelines[0].studies.values()):
            counts["n_most_given"] = largest
        return replace(result, counts=counts, notes=(*notes, *result.notes)).to_record()

    def _from_scores(self, scores: str) -> RankResult:
        path, *others = self.inputs
        if others:
            raise InputError("With scores=, give one table that holds every pipeline.")
        if self.covariates or self.categorical:
            raise InputError(
                "covariates= needs the measurements, and scores= reads finished scores."
            )
        table = read_rows(path, self)

        def column(name: str | None) -> str | None:
            return table.names[table.find(name)] if name else None

        value, weight, study = (
            table.names[table.find(scores)],
            column(self.weight),
            column(self.study),
        )
        stages = [table.names[table.find(name)] for name in self.stages]
        pipeline = column(self.pipeline or (None if stages else "pipeline"))
        frame = table.to_frame(numeric=filter(None, (value, weight)))
        try:
            result = rank_scores(
                frame,
                value=value,
                stages=stages,
                pipeline=pipeline,
                study=study,
                weight=weight,
                confidence_level=self.confidence_level,
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return replace(result, notes=(*table.notes, *result.notes))
