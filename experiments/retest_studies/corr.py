"""The CoRR connectomes, and the authors' tables of scores."""

from dataclasses import dataclass

import pandas as pd

from retest import component
from retest.interfaces import Measurements
from retest.io import ReadOptions, read_measurements
from retest_studies.datasets import DataStudy

FOLDER = "corr_connectomes"
STUDIES = ("BNU1", "KKI2009")
EDGES = ("raw", "rank", "log")
EDGE_CODES = dict(zip("NPL", EDGES, strict=True))
CODES = {"raw": "FNSGDN", "rank": "FNSGDP", "log": "FNSGDL"}
"""The paper's names for the pipeline `fmri_cpac`."""
STAGES = ("Reg", "FF", "Scr", "GSR", "Parcellation", "xfm")


@dataclass(frozen=True, kw_only=True)
class CorrStudy(DataStudy):
    def graphs(self, study: str) -> dict[str, Measurements]:
        """Each pipeline's connectomes. The origin has dmri_ndmg only as Python 2 pickles."""
        folders = {
            name: self.files(f"{FOLDER}/{name}/{study}/*")[0].parent
            for name in ("fmri_cpac", "dmri_native")
        }
        if converted := self.converted(f"{FOLDER}/dmri_ndmg/{study}"):
            folders["dmri_ndmg"] = converted
        options = ReadOptions(nodes=70)
        return {name: read_measurements(folder, options) for name, folder in folders.items()}

    def graph_notes(self) -> list[str]:
        used = (
            "The paper's graphs cannot be had in full. These stand in: BNU1 and KKI2009 on the "
            "70-region Desikan atlas, from one fMRI pipeline (FSL, scrubbing, global signal "
            "removed) and the dMRI pipeline in native space"
        )
        if self.converted(f"{FOLDER}/dmri_ndmg"):
            return [f"{used}, with the paper's own ndmg graphs from the data folder."]
        return [
            f"{used}.",
            "The paper's own dMRI graphs (dmri_ndmg) were not used: their origin holds only "
            "Python 2 pickles. Put them in data= as edge lists to add them.",
        ]

    def bnu1_people(self) -> pd.DataFrame:
        """Their sex and age."""
        path = self.file(f"{FOLDER}/phenotypes/BNU1_phenotypic_data.csv")
        table = pd.read_csv(path, index_col="SUBID", na_values="#", dtype={"SEX": object})
        table = table[table["SESSION"] == "Baseline"]
        return table.rename(columns={"SEX": "sex", "AGE_AT_SCAN_1": "age"})

    def published_scores(self) -> pd.DataFrame:
        """A row per study and pipeline, named as in the paper."""
        table = pd.read_csv(self.file(f"{FOLDER}/reference/discr_fmri_results.csv"))
        return table.assign(pipeline=table[list(STAGES)].sum(axis=1)).reset_index(drop=True)

    def published_tables(self, name: str) -> list[pd.DataFrame]:
        """The data frames in one of the authors' R files, with their edges named as ours."""
        tables = component("reader", "r").read(self.file(f"{FOLDER}/reference/{name}.rds")).values()
        plain = (t.astype(dict.fromkeys(t.select_dtypes(exclude="number"), str)) for t in tables)
        return [table.assign(edges=table["xfm"].map(EDGE_CODES)) for table in plain]
