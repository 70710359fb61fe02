"""Bridgeford et al.'s genomics recipe, on bulk RNA-seq counts."""

from dataclasses import dataclass
from itertools import product

from retest.interfaces import Context
from retest.io import ReadOptions, read_measurements
from retest.options import option
from retest.reliability import Pipeline, permutation_test, rank_pipelines
from retest.results import Record
from retest_studies.datasets import DataStudy
from retest_studies.verdicts import Claim, spelled, verdict

SCALES = {"counts": "raw", "CPM": "cpm"}
TRANSFORMS = ("raw", "rank", "log", "center")


@dataclass(frozen=True, kw_only=True)
class Genomics(DataStudy):
    """Bridgeford et al.'s genomics recipe: counts or CPM, then raw, rank, log or centred."""

    name = "study.genomics"
    subject = "genomics (Bridgeford et al.), on RNA-seq counts"
    plots = "retest.results.plots.rank"

    n_resamples: int = option(9999, "Permutations of each test.")

    def run(self, context: Context) -> Record:
        annotation, counts = self.files("rnaseq_ipsc_tung/*")
        options = ReadOptions(metadata=annotation, item="individual", transpose=True)
        data = read_measurements(counts, options)
        pipelines = [
            Pipeline(
                f"{scale}+{transform}",
                {"": data},
                [SCALES[scale], transform],
                stages={"scale": scale, "transform": transform},
            )
            for scale, transform in product(SCALES, TRANSFORMS)
        ]
        ranking = rank_pipelines(pipelines)
        values = ranking.table.set_index("pipeline")["value"]
        best = next(pipeline for pipeline in pipelines if pipeline.name == values.index[0])
        test = permutation_test(
            data, transform=best.transform, n_resamples=self.n_resamples, rng=self.seed
        )
        corrected = min(1, len(pipelines) * test.pvalue)
        claims = [
            Claim(
                "The choice of strategy changes discriminability (by over 0.1)",
                "the strategies differ",
                spelled(values, ".3f"),
                verdict(values.max() - values.min() > 0.1),
            ),
            Claim(
                "The best strategy tells donors apart",
                "for 101 other donors",
                f"{best.name}: p = {corrected:.2g}, corrected for {len(pipelines)} strategies",
                verdict(corrected < 0.05),
            ),
            Claim(
                "RNA-seq: DCorr with sex rises with discriminability",
                "p = 0.001",
                "three donors, and no phenotype",
                verdict(),
            ),
            Claim(
                "Cancer amplicons: DCorr with cancer status rises with discriminability",
                "positive, not significant",
                "no stand-in for these data",
                verdict(),
            ),
        ]
        return self.record(
            claims,
            ranking.to_record(),
            notes=[
                "Tung et al.'s 3 donors × 3 replicates stand in for the paper's 101 donors. All "
                "rows are kept, spike-ins too. With three items, intervals are very wide.",
            ],
            cites=["Tung et al. (2017), Scientific Reports 7:39921"],
        )
