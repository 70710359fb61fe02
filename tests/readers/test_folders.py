"""Folders of connectomes, time series and images."""

from itertools import combinations, permutations

import networkx as nx
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from retest import InputError
from retest.io import ReadOptions, files_read
from retest.io.scans import connectomes

NAMES = ["sub-01_ses-1", "sub-01_ses-2", "sub-02_ses-1", "sub-02_ses-2"]
MATRIX = np.array([[0, 1.5, 2, 0], [1.5, 0, 3, 4], [2, 3, 0, 5], [0, 4, 5, 0]])
UPPER = [1.5, 2, 0, 3, 4, 5]
NAMED = pd.DataFrame(MATRIX, list("wxyz"), list("wxyz"))
GRAPH = nx.from_numpy_array(MATRIX)
EDGES = nx.to_pandas_edgelist(GRAPH)

CONNECTOMES = {
    "plain.txt": lambda path: np.savetxt(path, MATRIX),
    "commented.txt": lambda path: np.savetxt(path, MATRIX, header="made by a script"),
    "lower.csv": lambda path: np.savetxt(path, np.tril(MATRIX), delimiter=","),
    "fisher.npy": lambda path: np.save(path, MATRIX + np.diag([np.inf] * 4)),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csr_array(MATRIX)),
    "named.csv": NAMED.to_csv,
    "shuffled.csv": NAMED.iloc[:, ::-1].rename(columns=str.upper).to_csv,
    "header.tsv": lambda path: NAMED.to_csv(path, sep="\t", index=False),
    "numbered.csv": lambda path: pd.DataFrame(MATRIX).to_csv(path, index=False),
    "indexed.csv": pd.DataFrame(MATRIX).to_csv,
    "german.csv": lambda path: NAMED.to_csv(path, sep=";", decimal=","),
    "book.xlsx": NAMED.to_excel,
    "list.edgelist": lambda path: nx.write_weighted_edgelist(GRAPH, path),
    "twice.ssv": lambda path: nx.write_weighted_edgelist(GRAPH.to_directed(), path),
    "words.txt": lambda path: nx.write_weighted_edgelist(nx.from_pandas_adjacency(NAMED), path),
    "edges.csv": EDGES.to_csv,
    "pairs.csv": lambda path: EDGES.to_csv(path, header=["one", "other", "w"], index=False),
    "reversed.csv": lambda path: EDGES.iloc[:, ::-1].to_csv(path, index=False),
    "graph.graphml": lambda path: nx.write_graphml(GRAPH, path),
}


@pytest.mark.parametrize("name", CONNECTOMES)
def test_each_form_of_a_connectome(name, tmp_path, read):
    for stem in NAMES:
        CONNECTOMES[name](tmp_path / f"{stem}_{name}")
    found = read(tmp_path)
    assert found.values.tolist() == [UPPER] * 4
    assert (list(found.items), list(found.sessions)) == (["01", "01", "02", "02"], ["1", "2"] * 2)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("dense_up_to", [0, 10**8])
def test_edge_lists_match_a_plain_loop(directed, dense_up_to, tmp_path, write, read, monkeypatch):
    monkeypatch.setattr(connectomes, "_DENSE_UP_TO", dense_up_to)
    rng, graphs = np.random.default_rng(0), []
    for stem in NAMES:
        edges = {
            tuple(pair): sum(pair) + directed * pair[0] + 0.5
            for pair in rng.integers(3, 25, (20, 2)).tolist()
        }
        write(f"{stem}.txt", "".join(f"{u} {v} {w}\n" for (u, v), w in edges.items()))
        graphs.append(edges if directed else edges | {(v, u): w for (u, v), w in edges.items()})
    nodes = sorted({node for edges in graphs for pair in edges for node in pair})
    pairs = list((permutations if directed else combinations)(nodes, 2))
    found = read(tmp_path, directed=directed)
    assert sparse.issparse(found.values) == (not dense_up_to)
    assert sparse.csr_array(found.values).toarray().tolist() == [
        [g.get(p, 0) for p in pairs] for g in graphs
    ]
    assert list(found.feature_names) == [f"{u}-{v}" for u, v in pairs]


@pytest.mark.parametrize(
    ("first", "others", "message"),
    [
        (
            "1 2 5\n2 1 6\n2 3 1\n1 3 1",
            "1 2 5\n2 3 1",
            "edge 1-2 weighs both 5 and 6(?s:.*)directed=true",
        ),
        (
            "0 1 5\n1 2 1\n2 3 1\n0 3 1",
            "1 2 5\n2 3 1\n3 4 1\n1 4 1",
            "from 0 in 'sub-01_ses-1.txt'",
        ),
        ("0 .1\n.2 0", "0 .1\n.1 0", "not symmetric: 'sub-01_ses-1.txt'"),
        (".1 .2\n.3 .4\n.5 .6", ".1 .2\n.3 .4\n.5 .6", "content=series.*content=values"),
    ],
)
def test_doubtful_files_stop(first, others, message, tmp_path, write, read):
    for stem in NAMES:
        write(f"{stem}.txt", first if stem == NAMES[0] else others)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_every_bad_file_is_named_at_once(tmp_path, write, read):
    for n in range(4):
        np.savetxt(tmp_path / f"sub-{n}_ses-1.txt", MATRIX)
    write("sub-0_ses-2.txt", "")
    np.savetxt(tmp_path / "sub-1_ses-2.txt", MATRIX[:2, :2])
    np.savetxt(tmp_path / "sub-2_ses-2.txt", MATRIX * np.nan)
    with pytest.raises(InputError) as error:
        read(tmp_path)
    for fault in ("0_ses-2.txt is empty", "1_ses-2.txt is 2 × 2", "value in 'sub-2_ses-2.txt'"):
        assert fault in str(error.value)
    found = read(tmp_path, missing="drop_measurements")
    assert found.values.tolist() == [UPPER] * 4
    assert all(f"sub-{n}_ses-2" in " ".join(found.notes) for n in range(3))


def test_features_are_matched_by_name(tmp_path, write, read):
    write("sub-1_ses-1.csv", "region,volume\nleft,1\nright,2\n")
    write("sub-1_ses-2.csv", "region,volume\nright,4\nextra,9\nleft,3\n")
    with pytest.raises(InputError, match="'extra'"):
        read(tmp_path)
    assert read(tmp_path, missing="drop_features").values.tolist() == [[1, 2], [3, 4]]


def test_a_bids_tree(tmp_path, write, read):
    sheet = write("participants.tsv", "participant_id\tsite\nsub-01\tA\nsub-02\tB\n")
    for n, stem in enumerate(NAMES):
        start = f"{stem.replace('_', '/')}/func/{stem}_task-rest"
        write(f"{start}_run-1_values.tsv", f"{n}\n")
        write(f"{start}_values.json", "{}")
        write(f"{start}_events.tsv", "onset\n1\n")
    found = read(tmp_path, metadata=sheet, strata="site")
    assert (found.values.ravel().tolist(), list(found.strata)) == ([0, 1, 2, 3], list("AABB"))

    write("sub-01/ses-1/func/sub-01_ses-1_task-rest_run-2_values.tsv", "9\n")
    for found in (read(tmp_path), read(tmp_path, session="session+run")):
        assert (list(found.sessions[:3]), list(found.runs[:3])) == (list("112"), list("121"))

    write("sub-03/anat/sub-03_ses-1_thickness.tsv", "9\n")
    with pytest.raises(InputError, match="more than one kind"):
        read(tmp_path)
    assert len(read(tmp_path, files="*run-1*").items) == 4


@pytest.mark.parametrize(
    ("template", "options"),
    [
        ("study_{}_session_{}.txt", {}),
        ("{}/visit{}/x.txt", {}),
        ("sub-{}_run-{}.txt", {}),
        ("{}.{}.txt", {"pattern": "{item}.{session}"}),
        ("{}.{}.txt", {"pattern": r"(?P<item>\w+)\.(?P<session>\d)"}),
    ],
)
def test_labels_in_paths(template, options, tmp_path, write, read):
    items = ["a1", "b1"] if "sub-" in template else ["ctl_01", "pat_01"]
    for item in items:
        for session in "12":
            write(template.format(item, session), "1.5\n")
    found = read(tmp_path, **options)
    assert (list(found.items[::2]), list(found.sessions)) == (items, list("1212"))


def test_files_listed_in_a_table(tmp_path, write, read):
    for n, name in enumerate("wxyz"):
        np.save(tmp_path / name, [n, 1])
    sheet = write("list.csv", "file,subject\nz.npy,b\ny.npy,a\nx.npy,b\nw.npy,a\n")
    assert list(read(tmp_path, metadata=sheet).items) == list("abab")


def test_images(tmp_path, read):
    volume = np.arange(24, dtype="f4").reshape(2, 3, 4)
    for stem in NAMES:
        image = nib.Nifti1Image(volume, np.eye(4))
        flipped = image.as_reoriented([[0, -1], [1, 1], [2, 1]])
        nib.save(flipped if stem == NAMES[1] else image, tmp_path / f"{stem}.nii.gz")
    nib.save(nib.Nifti1Image((volume > 20).astype("u1"), np.eye(4)), mask := tmp_path / "mask.nii")
    assert read(tmp_path, mask=mask).values.tolist() == [[21, 22, 23]] * 4
    nib.save(nib.Nifti1Image(volume, np.diag([2, 2, 2, 1])), tmp_path / f"{NAMES[0]}.nii.gz")
    with pytest.raises(InputError, match=r"sub-01_ses-1\.nii\.gz has another affine"):
        read(tmp_path)
    with pytest.raises(InputError, match="another affine than the mask"):
        read(tmp_path, mask=tmp_path / f"{NAMES[0]}.nii.gz")


def test_volumes_of_one_image(tmp_path, write, read):
    volumes = np.arange(32, dtype="i2").reshape(2, 2, 2, 4)
    nib.save(nib.Nifti1Image(volumes, np.eye(4)), path := tmp_path / "all.nii")
    nib.save(nib.Nifti1Image(volumes[..., 0], np.eye(4)), mask := tmp_path / "mask.nii")
    found = read(path, metadata=write("m.csv", "subject\na\na\nb\nb\n"), mask=mask)
    assert found.values[1].tolist() == list(range(5, 32, 4))


def test_a_misnamed_file_is_not_passed_over(tmp_path, write, read):
    for stem in [*NAMES, "sub_03_ses-1", "README"]:
        write(f"{stem}.txt", "1.5")
    with pytest.raises(InputError, match=r": 'sub_03_ses-1\.txt' are not named like"):
        read(tmp_path)


SERIES = np.random.default_rng(0).normal(size=(61, 5)).cumsum(axis=0)
MOTION = np.random.default_rng(1).normal(size=(61, 2)) * [1e-6, 1e3]


def upper(series):
    return np.corrcoef(series.T)[np.triu_indices(series.shape[1], 1)]


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: frame.to_csv(path, index=False),
        lambda frame, path: frame.to_csv(path),
        lambda frame, path: frame.set_index(frame.index * 0.72).to_csv(path, index_label="time"),
        lambda frame, path: frame.T.to_csv(path),
        lambda frame, path: frame.T.to_csv(path, header=False),
        lambda frame, path: frame.to_csv(path, header=False, index=False),
        lambda frame, path: frame.to_csv(path, header=[2001, 2002, 2101, 2102, 2111], index=False),
    ],
)
def test_each_form_of_a_time_series(save, tmp_path, read):
    save(pd.DataFrame(SERIES, columns=list("abcde")), tmp_path / "sub-1_ses-1_timeseries.csv")
    np.testing.assert_allclose(read(tmp_path).values[0], upper(SERIES))


def test_cleaning_equals_one_regression(tmp_path, read):
    for stem, motion in zip(NAMES, (MOTION, MOTION[::-1]), strict=False):
        np.savetxt(tmp_path / f"{stem}_bold.txt", SERIES)
        frame = pd.DataFrame(motion, columns=["trans_x", "trans_y"]).assign(other=np.nan)
        frame.to_csv(tmp_path / f"{stem}_desc-confounds_timeseries.tsv", sep="\t", index=False)
    time = np.arange(61)
    stopped = [k for k in range(31) if not 0.02 <= k / (61 * 2) <= 0.15]
    waves = [wave(2 * np.pi * k * time / 61) for k in stopped for wave in (np.sin, np.cos)]
    design = np.column_stack([time, SERIES.mean(axis=1), MOTION / MOTION.std(axis=0), *waves])
    residuals = SERIES - design @ np.linalg.lstsq(design, SERIES)[0]
    found = read(
        tmp_path,
        detrend=True,
        global_signal=True,
        confounds="*confounds*",
        confound_columns=("trans_*",),
        band_pass=(0.02, 0.15),
        tr=2,
    )
    np.testing.assert_allclose(found.values[0], upper(residuals), atol=1e-9)
    assert not np.allclose(found.values[1], found.values[0])


def test_files_read_are_the_measurements_and_their_confounds(tmp_path, write):
    wanted = ["a/sub-1_motion.txt", "a/sub-1_series.txt"]
    for name in [*wanted, "a/sub-2_motion.txt", "a/sub-1_bold.nii.gz"]:
        write(name, "")
    assert files_read(tmp_path, ReadOptions(files="*_series.txt", confounds="*motion*")) == wanted


def test_windows(tmp_path, read):
    for item in "ab":
        np.save(tmp_path / f"sub-{item}", SERIES)
    found = read(tmp_path, windows=3)
    assert (list(found.items), list(found.sessions)) == (list("aaabbb"), list("123123"))
    np.testing.assert_allclose(found.values[2], upper(SERIES[40:60]))
    assert "within-scan" in " ".join(found.notes)
    with pytest.raises(InputError, match="too few for windows=30"):
        read(tmp_path, windows=30)


def test_a_flat_region_is_missing(tmp_path, read):
    np.save(tmp_path / NAMES[0], SERIES)
    np.save(tmp_path / NAMES[1], np.column_stack([SERIES[:50, :4], np.full(50, 0.1)]))
    with pytest.raises(InputError, match=r"(?s)constant.*'5'.*ses-2"):
        read(tmp_path, content="series")
    found = read(tmp_path, content="series", missing="drop_features")
    np.testing.assert_allclose(found.values, [upper(SERIES[:, :4]), upper(SERIES[:50, :4])])
