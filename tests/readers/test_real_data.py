"""Every published data set, read as it is, gives its reference value."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

from retest import InputError
from retest.io import (
    ReadOptions,
    read_matrix,
    read_measurements,
    read_table,
    side_files,
)

VOICES = "uci_parkinson_replicated/ReplicatedAcousticFeatures-ParkinsonDatabase.csv"
MICE = "uci_mice_protein/Data_Cortex_Nuclear.csv"
KIRBY = "visit_{session}/{item}/"


def read(path, covariates=(), **options):
    return read_measurements(path, ReadOptions(**options), covariates=covariates)


def discriminability(found, ranked=False):
    distances = squareform(pdist(rankdata(found.values, axis=1) if ranked else found.values))
    scores = []
    for a, row in enumerate(distances):
        same = found.items == found.items[a]
        others = row[~same]
        same[a] = False
        scores += [np.mean((others > d) + (others == d) / 2) for d in row[same]]
    return round(np.mean(scores), 6)


def test_voices_stop_until_the_labels_are_excluded(data):
    with pytest.raises(InputError, match=r"'exclude=\[Recording,Status,Gender\]'"):
        read(data / VOICES)
    found = read(data / VOICES, session="Recording", exclude=("Status", "Gender"))
    assert found.values.shape == (240, 44)
    assert discriminability(found) == 0.791456


@pytest.mark.parametrize(
    ("missing", "width", "value"), [("median", 77, 0.877210), ("drop_features", 28, 0.961045)]
)
def test_mice(data, missing, width, value):
    found = read(data / MICE, pattern="{item}_{session}", missing=missing)
    assert found.values.shape == (1080, width)
    assert discriminability(found) == value


def test_mice_stop_with_the_cure(data):
    with pytest.raises(InputError, match=r"pattern=\{item\}_\{session\}"):
        read(data / MICE)
    with pytest.raises(InputError, match=r"(?s)1,396 missing.*49 features.*528 meas.*=median"):
        read(data / MICE, pattern="{item}_{session}")


@pytest.mark.parametrize("how", ["sheet", "pattern"])
def test_genes_by_samples(data, how):
    folder = data / "rnaseq_ipsc_tung"
    sheet = {"metadata": folder / "annotation-bulk.txt"}
    found = read(
        folder / "reads-bulk.txt",
        **sheet if how == "sheet" else {"pattern": "{item}.{session}.bulk"},
    )
    assert found.values.shape == (9, 19027)
    assert list(found.sessions[:3]) == ["r1", "r2", "r3"]
    assert discriminability(found) == 0.537037


def test_a_column_per_judge(data):
    found = read(data / "icc_shrout_fleiss/ratings.csv")
    assert found.values[:5, 0].tolist() == [9, 2, 5, 8, 6]
    assert list(found.items[3:5]) == ["1", "2"]
    assert list(found.sessions[3:5]) == ["judge4", "judge1"]


@pytest.mark.parametrize(
    ("folder", "nodes", "first", "raw", "ranked"),
    [
        ("fmri_cpac/BNU1", None, "0025864", 0.945102, 0.945204),
        ("fmri_cpac/KKI2009", None, "113", 0.872619, 0.883929),
        ("dmri_ndmg/BNU1", None, "0025864", 0.984258, 0.987390),
        ("dmri_ndmg/KKI2009", None, "113", 1, 1),
        ("dmri_native/BNU1", None, "0025864", 0.865310, 0.872438),
        ("dmri_native/KKI2009", 70, "113", 0.601190, 0.639286),
        ("dmri_native/KKI2009", None, "113", 0.601190, 0.635714),
    ],
)
def test_connectomes(data, folder, nodes, first, raw, ranked):
    found = read(data / "corr_connectomes" / folder, nodes=nodes)
    assert (found.items[0], found.sessions[0]) == (first, "1")
    assert (discriminability(found), discriminability(found, ranked=True)) == (raw, ranked)


@pytest.mark.parametrize(
    ("options", "raw", "ranked"),
    [
        ({}, 0.659211, 0.675658),
        ({"detrend": True}, 0.838158, 0.878947),
        ({"confounds": "rp_*.txt", "global_signal": True}, 0.919737, 0.967763),
        ({"detrend": True, "confounds": "rp_*.txt", "global_signal": True}, 0.925, 0.963158),
    ],
)
def test_kirby_time_series(data, options, raw, ranked):
    found = read(
        data / "kirby21_mricloud", pattern=KIRBY + "tc.txt", missing="drop_features", **options
    )
    assert found.values.shape == (40, 272 * 271 // 2)
    assert (discriminability(found), discriminability(found, ranked=True)) == (raw, ranked)


def test_kirby_other_files(data):
    folder = data / "kirby21_mricloud"
    assert discriminability(read(folder, pattern=KIRBY + "cor.txt")) == 0.867105
    assert read(folder, pattern=KIRBY + "n_tc.txt").values.shape == (40, 78 * 77 // 2)
    diffusion = read(
        folder,
        pattern=KIRBY + "DTI_MA.csv",
        exclude=("volume", "E1", "E2", "E3"),
        missing="drop_features",
    )
    assert diffusion.feature_names[0] == "SUPERIOR PARIETAL left"
    assert diffusion.values[0, 0] == 0.461855471134186
    with pytest.raises(InputError, match=r"(?s)11 features.*rostralWM_ACC_R"):
        read(folder, pattern=KIRBY + "tc.txt")


def test_phenotypes_with_two_rows_a_person(data):
    folder = data / "corr_connectomes"
    sheet = folder / "phenotypes/BNU1_phenotypic_data.csv"
    with pytest.raises(InputError, match=r"'25864' and '0025864'.*loose_ids=true"):
        read(folder / "dmri_ndmg/BNU1", ["SEX"], metadata=sheet)
    found = read(
        folder / "dmri_ndmg/BNU1", ["sex", "AGE_AT_SCAN_1", "FIQ"], metadata=sheet, loose_ids=True
    )
    assert [column[:3].tolist() for column in found.covariates.values()] == [
        [2] * 3,
        [22, 22, 24],
        [""] * 3,
    ]


def test_a_header_without_its_row_names(data):
    path = data / "corr_connectomes/reference/discr_fmri_results.csv"
    table = read_table(path).to_frame(["DISCR"])
    assert table.shape == (5760, 13)
    assert table.loc[2, ["Dataset", "xfm"]].tolist() == ["KKI2009", "N"]
    assert table.loc[2, "discr"] == 0.8625


@pytest.mark.parametrize(
    ("name", "shape", "ones", "indexes"),
    [
        ("PFS_5v6_utility_matrix", (116, 94), 3713, 2),
        ("FS-First-bound-100files", (100, 73), 5630, 0),
    ],
)
def test_the_authors_matrices(data, name, shape, ones, indexes):
    path = data / f"reproducibility_matrices/real/{name}.txt"
    matrix = read_matrix(path)
    _, subject, value, order = np.loadtxt(path, int, delimiter=";").T
    assert (matrix.values.shape, matrix.values.sum()) == (shape, ones)
    assert (matrix.values[order, np.unique(subject, return_inverse=True)[1]] == value).all()
    assert len(side_files(path)) == indexes
    if indexes:
        assert (matrix.files[8], matrix.subjects[0]) == (
            "T1w/ACPCAlignment/acpc_final.nii.gz",
            "113821",
        )
