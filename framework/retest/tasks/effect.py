"""`retest effect`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from retest.interfaces import Context, InputError, Statistic, listing
from retest.options import choice, option
from retest.reliability import STATISTICS, Pipeline, effect_size
from retest.results import Record
from retest.tasks.pipelines import PipelineOptions


@dataclass(frozen=True, kw_only=True)
class Effect(PipelineOptions):
    """Do more reliable pipelines carry more information about a phenotype?

    Tests whether the pipelines' distance correlation with the phenotype rises with each statistic,
    in each study and over all. Pipelines are given as for `rank`; at least four are needed.
    """

    name = "effect"
    plots = "retest.results.plots.effect"
    usage = "INPUT [INPUT...]"
    examples = (
        "retest effect voices.csv item=ID phenotype=Status transform=raw,log,zscore,rank_features",
        "retest effect graphs/* metadata=people.csv phenotype=sex,age transform=raw,rank,log",
    )

    phenotype: tuple[str, ...] = option((), "Columns of the input or its metadata.", many=True)
    categorical: tuple[str, ...] = option((), "Phenotypes whose numbers are codes.", many=True)
    statistic: tuple[Statistic, ...] = choice(
        "statistic", ",".join(STATISTICS), "The measures of reliability.", many=True
    )

    def run(self, context: Context) -> Record:
        if not (self.inputs and self.phenotype):
            raise InputError("Give pipelines and a phenotype: retest effect A B C D phenotype=sex.")
        if stray := set(self.categorical) - set(self.phenotype):
            raise InputError(f"categorical= names {listing(stray)}, but phenotype= does not.")
        pipelines, notes, _ = self.pipelines(self.phenotype, self.categorical)
        result = effect_size(
            pipelines,
            {
                name: {
                    study: self._values(pipelines, study, name) for study in pipelines[0].studies
                }
                for name in self.phenotype
            },
            statistics=self.statistic,
            rng=self.seed,
        )
        return replace(result, notes=(*result.notes, *notes)).to_record()

    def _values(self, pipelines: list[Pipeline], study: str, name: str) -> np.ndarray:
        """The phenotype, on which the pipelines must agree."""
        values, *others = (pipeline.studies[study].covariates[name] for pipeline in pipelines)
        for pipeline, other in zip(pipelines[1:], others, strict=True):
            if (differ := (other != values) & ~(pd.isna(other) & pd.isna(values))).any():
                item = pipeline.studies[study].items[differ][0]
                raise InputError(
                    f"'{pipelines[0].name}' and '{pipeline.name}' disagree on the '{name}' of the "
                    f"item '{item}'. Correct one, or give the phenotype once, in metadata=."
                )
        return values
