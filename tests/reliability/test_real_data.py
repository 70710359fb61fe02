"""The reference values of the real data, loaded without retest's readers."""

import re

import numpy as np
import pandas as pd
import pytest

import retest

PLAIN_RANKS = retest.component("transform", "rank", plain=True)
LOG1P = retest.component("transform", "log", offset=1)


def scores(X, items, *transforms):
    return [round(retest.score(X, items, transform=each).value, 6) for each in transforms]


def test_voices(data):
    table = pd.read_csv(next((data / "uci_parkinson_replicated").glob("*.csv")))
    found = scores(
        table.iloc[:, 4:], table.ID, "raw", LOG1P, "zscore", "rank_features", PLAIN_RANKS
    )
    assert found == [0.791456, 0.890190, 0.891210, 0.912838, 0.577523]


def test_mice(data):
    table = pd.read_csv(data / "uci_mice_protein" / "Data_Cortex_Nuclear.csv")
    X, mice = table.filter(regex="_N$"), table.MouseID.str.split("_").str[0]
    assert scores(X.fillna(X.median()), mice, "raw", "zscore") == [0.877210, 0.920355]
    assert scores(X.dropna(axis=1), mice, "raw") == [0.961045]


def test_rna(data):
    counts = pd.read_csv(data / "rnaseq_ipsc_tung" / "reads-bulk.txt", sep="\t", index_col=0).T
    people = counts.index.str.split(".").str[0]
    assert scores(counts, people, "raw", "cpm", ["cpm", LOG1P]) == [0.537037, 0.666667, 0.981481]


def test_judges(data):
    long = pd.read_csv(data / "icc_shrout_fleiss" / "ratings.csv").melt("target")
    forms = retest.score(long, "target", sessions="variable", statistic="icc").details.figures[
        "forms"
    ]
    expected = [0.165742, 0.289764, 0.714841, 0.442797, 0.620051, 0.909316]
    assert list(forms.values()) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("fmri_cpac/BNU1", [0.945102, 0.945204]),
        ("fmri_cpac/KKI2009", [0.872619, 0.883929]),
        ("dmri_ndmg/BNU1", [0.984258, 0.987390, 0.988017]),
        ("dmri_ndmg/KKI2009", [1, 1]),
        ("dmri_native/BNU1", [0.865310, 0.872438]),
        ("dmri_native/KKI2009", [0.601190, 0.639286]),
    ],
)
def test_connectomes(data, folder, expected):
    paths, rows = sorted((data / "corr_connectomes" / folder).iterdir()), []
    for path in paths:
        edges, graph = np.loadtxt(path), np.zeros((70, 70))
        u, v = edges[:, :2].T.astype(int) - folder.startswith("dmri")
        graph[u, v] = graph[v, u] = edges[:, 2]
        rows.append(graph[np.triu_indices(70, 1)])
    people = [re.search(r"\d{3,}", path.name)[0] for path in paths]
    assert scores(rows, people, *["raw", PLAIN_RANKS, "rank"][: len(expected)]) == expected


def test_time_series(data):
    folders = sorted((data / "kirby21_mricloud").glob("visit_*/*"))
    series = np.array(
        [np.loadtxt(f / "tc.txt", delimiter="\t", usecols=range(1, 211)) for f in folders]
    )
    series = series[:, np.isfinite(series).all(axis=(0, 2))]
    people, trend = [folder.name for folder in folders], np.vander(np.arange(210.0), 2)

    def edges(scan, terms):
        residuals = scan - (terms @ np.linalg.lstsq(terms, scan.T)[0]).T
        return np.corrcoef(residuals)[np.triu_indices(len(scan), 1)]

    assert scores([edges(scan, trend[:, 1:]) for scan in series], people, "raw") == [0.659211]
    assert scores([edges(scan, trend) for scan in series], people, "raw") == [0.838158]
    cleaned = [
        edges(scan, np.column_stack([trend, np.loadtxt(min(folder.glob("rp_*"))), scan.mean(0)]))
        for scan, folder in zip(series, folders, strict=True)
    ]
    assert scores(cleaned, people, "rank") == [0.963158]
