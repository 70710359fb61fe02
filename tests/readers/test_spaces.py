"""A value per feature goes back to where the feature was."""

import pickle
from dataclasses import dataclass

import networkx as nx
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel import cifti2

from retest import InputError
from retest.interfaces import Edges, Transform
from retest.reliability import dataset, match

NAMES = ["sub-01_ses-1", "sub-01_ses-2", "sub-02_ses-1", "sub-02_ses-2"]
VOLUME = np.arange(1, 61, dtype="i2").reshape(3, 4, 5)
AFFINES = {
    "RAS": [[2, 0, 0, -3], [0, 2, 0, -4], [0, 0, 3, -5]],
    "LAS": [[-2, 0, 0, 90], [0, 2, 0, -126], [0, 0, 2, -72]],
    "LIA": [[-1, 0, 0, 9], [0, 0, 1, -8], [0, -1, 0, 7]],
    "oblique": [[0.1, -1.9, 0, 1], [-0.2, 0, 2, 2], [-2, -0.1, -0.2, 3]],
}
IMAGES = {"nii.gz": nib.Nifti1Image, "nii": nib.Nifti2Image, "mgz": nib.MGHImage}


@pytest.mark.parametrize("suffix", IMAGES)
@pytest.mark.parametrize("orientation", AFFINES)
def test_a_map_overlays_its_inputs(orientation, suffix, tmp_path, read):
    affine, image = np.vstack([AFFINES[orientation], [0, 0, 0, 1.0]]), IMAGES[suffix]
    gappy = np.where(VOLUME == 7, np.nan, VOLUME).astype("f4")
    for stem, volume in zip(NAMES, [VOLUME, gappy, VOLUME * 2, VOLUME * 3], strict=True):
        nib.save(image(volume, affine), tmp_path / f"{stem}.{suffix}")
    inside = VOLUME <= 25
    mask = nib.as_closest_canonical(nib.Nifti1Image(inside.astype("u1"), affine))
    nib.save(mask, tmp_path / "mask.nii")
    found = read(tmp_path, mask=tmp_path / "mask.nii", missing="drop_features")
    assert (found.values.dtype, found.feature_names, found.space.mask.sum()) == ("f4", None, 24)
    point = "({:g}, {:g}, {:g}) mm".format(*nib.affines.apply_affine(affine, [0, 1, 1]))
    assert point in " ".join(found.notes)

    shared, _ = match({"a": found, "b": found.take(np.array([3, 2, 1, 0]))})
    data = pickle.loads(pickle.dumps(dataset(shared["b"], transform="log").measurements))
    data.space.unflatten(np.exp(data.values[0]) - 0.01).to_filename(tmp_path / f"map.{suffix}")
    written, given = (nib.load(tmp_path / f"{stem}.{suffix}") for stem in ("map", NAMES[0]))
    assert type(written) is type(given)
    np.testing.assert_allclose(written.affine, given.affine, atol=1e-5)
    np.testing.assert_allclose(written.get_fdata(), np.where(inside, gappy, np.nan), 1e-6)


def test_a_map_keeps_the_space_but_not_the_meaning_of_its_inputs(tmp_path, write, read):
    affine = np.vstack([AFFINES["LAS"], [0, 0, 0, 1]])
    image = nib.Nifti1Image(np.stack([VOLUME * n for n in (1, 2, 4, 8)], axis=-1), affine)
    image.header.set_sform(affine, "mni")
    image.header.set_intent("z score")
    image.header.set_slope_inter(0.5, 0)
    nib.save(image, tmp_path / "all.nii")
    found = read(tmp_path / "all.nii", metadata=write("m.csv", "subject\na\na\nb\nb\n"))
    found.space.unflatten(found.values[0]).to_filename(tmp_path / "map.nii")
    written = nib.load(tmp_path / "map.nii")
    assert (written.header["sform_code"], written.header.get_intent()[0]) == (4, "none")
    np.testing.assert_array_equal(written.get_fdata(), VOLUME / 2)
    with pytest.raises(InputError, match="mask="):
        read(tmp_path / "all.nii", metadata=tmp_path / "m.csv", exclude=("1",))


LEFT, RIGHT = (
    cifti2.BrainModelAxis.from_surface([0, 2], 4, f"cortex_{s}") for s in ("left", "right")
)
AXES = {
    "dscalar": LEFT + RIGHT,
    "pscalar": cifti2.ParcelsAxis.from_brain_models([("l", LEFT), ("r", RIGHT)]),
}


@pytest.mark.parametrize("kind", AXES)
def test_vertices_and_parcels(kind, tmp_path, read):
    def save(stem, axis):
        values = np.arange(len(axis), dtype="f4")[None]
        image = cifti2.Cifti2Image(values, (cifti2.ScalarAxis(["x"]), axis))
        nib.save(image, tmp_path / f"{stem}.{kind}.nii")

    axis = AXES[kind]
    for stem in NAMES:
        save(stem, axis)
    found = read(tmp_path)
    found.space.unflatten(found.values[0] + 1).to_filename(tmp_path / f"map.{kind}.nii")
    written = nib.load(tmp_path / f"map.{kind}.nii")
    assert written.header.get_axis(1) == axis
    assert written.nifti_header["intent_code"] == {"dscalar": 3006, "pscalar": 3008}[kind]
    assert written.get_fdata().tolist() == [list(range(1, len(axis) + 1))]


@pytest.mark.parametrize("directed", [False, True])
def test_edges_are_numbered_row_by_row(directed):
    space = Edges(list("abcdef"), np.array([0, 2, 3, 5]), directed)
    pairs = [f"{u}-{v}" for u in "acdf" for v in "acdf" if u < v or (directed and u != v)]
    assert list(space.names) == pairs
    matrix = space.unflatten(np.arange(len(pairs)))
    assert [matrix.loc[pair[0], pair[2]] for pair in pairs] == list(range(len(pairs)))
    assert matrix.notna().to_numpy().sum() == 12


NODES = ["1", "2", "12", "Left-Amygdala", "a", "b", "ab"]
SERIES = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 7)), columns=NODES)
MATRIX = SERIES.corr()
SAVERS = {
    "matrix": lambda stem: MATRIX.to_csv(f"{stem}.csv"),
    "edges": lambda stem: nx.write_graphml(nx.from_pandas_adjacency(MATRIX), f"{stem}.graphml"),
    "series": lambda stem: SERIES.to_csv(f"{stem}.csv", index=False),
}


@pytest.mark.parametrize("content", SAVERS)
def test_exclude_takes_nodes_and_edges(content, tmp_path, read):
    for stem in NAMES:
        SAVERS[content](tmp_path / stem)
    edges = [("1", "2"), ("b", "a"), ("Left-Amygdala", "12")]
    found = read(tmp_path, content=content, exclude=("AB", *map("-".join, edges)))
    expected = MATRIX.mask(np.eye(7, dtype=bool))
    expected["ab"] = expected.loc["ab"] = np.nan
    for u, v in edges:
        expected.loc[u, v] = expected.loc[v, u] = np.nan
    pd.testing.assert_frame_equal(
        found.space.unflatten(found.values[0]).loc[NODES, NODES], expected
    )
    with pytest.raises(InputError, match="has no node 'a-c'"):
        read(tmp_path, content=content, exclude=("a-c",))


REGIONS = [f"region {letter}" for letter in "abcdefghijkl"]
LAYOUTS = {
    "a column": lambda v: pd.DataFrame({"size": v[:12]}, REGIONS).to_csv(),
    "a row": lambda v: pd.DataFrame([v[:12]], columns=REGIONS).to_csv(index=False),
    "a grid": lambda v: pd.DataFrame({"fa": v[:12], "md": v[12:24]}, REGIONS).to_csv(),
    "edges": lambda v: (
        "".join(f"{n // 6 + 1} {n % 6 + 7} {x}\n" for n, x in enumerate(v)) + "1 2 1"
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_cure_for_one_large_feature_works(layout, write, cli):
    rng = np.random.default_rng(0)
    for n in range(12):
        values = rng.normal(size=36) * np.where(np.arange(36) == 3, 1000, 1)
        folder = write(f"in/sub-{n // 2}_ses-{n % 2}.csv", LAYOUTS[layout](values)).parent
    content = "content=edges" if layout == "edges" else "content=values"
    cure = cli("score", folder, content).stderr.split("Leave that out with '")[1].split("'")[0]
    whole = cli("score", folder, content, "transform=raw", "n_resamples=0").result
    cured = cli("score", folder, content, cure, "n_resamples=0").result
    assert cured["n_features"] == whole["n_features"] - 1


def test_named_values_and_bare_arrays(tmp_path, write, read):
    for stem in NAMES:
        write(f"grid/{stem}.csv", "region,fa,md\nleft,1,2\nright,3,4\n")
        np.save(write(f"bare/{stem}.npy", ""), VOLUME)
    found = read(tmp_path / "grid", exclude=("left md",))
    expected = pd.DataFrame({"fa": [1.0, 3], "md": [np.nan, 4]}, ["left", "right"])
    pd.testing.assert_frame_equal(found.space.unflatten(found.values[0]), expected)
    found = read(tmp_path / "bare", exclude=("2",))
    bare = found.space.unflatten(found.values[0])
    np.testing.assert_array_equal(bare, np.where(VOLUME == 2, np.nan, VOLUME))
    found = read(write("t.csv", "id,x,y,z\na,1,,3\na,4,5,7\n"), missing="drop_features")
    assert found.space.unflatten([8, 9]).dropna().to_dict() == {"x": 8, "z": 9}
    with pytest.raises(ValueError, match="each of 2 features"):
        found.space.unflatten([1, 2, 3])


@dataclass(frozen=True)
class Reversed(Transform):
    name = "reversed"
    mixes_features = True

    def __call__(self, X, about):
        return X[:, ::-1]


def test_a_transform_that_changes_the_features_takes_their_names():
    table = pd.DataFrame(np.arange(12).reshape(4, 3), columns=["chr1:1", "chr1:2", "chr2:1"])
    for transform, names in [("zscore", list(table)), ("bin", None), (Reversed(), None)]:
        data = dataset(table, list("aabb"), transform=transform).measurements
        assert data.space.size == data.values.shape[1]
        assert np.array_equal(data.feature_names, names)
