"""An atlas is lined up exactly, or refused."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import retest
from retest import InputError
from retest.interfaces import Edges, Names, Voxels
from retest.io.atlases import read_regions

RAS = np.array([[2, 0, 0, -3], [0, 2, 0, -4], [0, 0, 2, -5], [0, 0, 0, 1.0]])
CODES = np.random.default_rng(0).integers(4, size=(4, 5, 6)).astype("i2")
ATLAS = nib.Nifti1Image(CODES, RAS)
SPACE = Voxels(CODES.shape, RAS, ATLAS.header, nib.Nifti1Image).take(np.arange(3, 120, 2))
ITEMS = np.repeat(np.arange(10), 2)


def members(atlas, space):
    return {name: list(own) for name, own in read_regions(atlas, space)[0].items()}


def shifted(by):
    return RAS @ nib.affines.from_matvec(np.eye(3), [by] * 3)


SAME = {
    "turned": ATLAS.as_reoriented([[2, -1], [0, -1], [1, 1]]),
    "padded": nib.Nifti1Image(np.pad(CODES, 2, constant_values=9), shifted(-2)),
    "finer": nib.Nifti1Image(np.kron(CODES, np.ones((2, 2, 2), "i2")), RAS * [0.5, 0.5, 0.5, 1]),
    "4-D floats": nib.Nifti1Image(np.where(CODES, CODES, np.nan)[..., None], RAS),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_atlas_on_another_grid(name, tmp_path):
    nib.save(SAME[name], tmp_path / "atlas.nii")
    codes = CODES.ravel()[SPACE.kept]
    expected = {str(code): list(np.flatnonzero(codes == code)) for code in (1, 2, 3)}
    assert members(tmp_path / "atlas.nii", SPACE) == members(SAME[name], SPACE) == expected


def test_a_cropped_atlas_leaves_the_rest_in_no_region():
    cut = CODES.copy()
    cut[:2] = 0
    assert members(ATLAS.slicer[2:], SPACE) == members(nib.Nifti1Image(cut, RAS), SPACE)


@pytest.mark.parametrize(
    ("atlas", "message"),
    [
        (nib.Nifti1Image(CODES, shifted(0.5)), "another grid"),
        (nib.Nifti1Image(CODES, RAS * [2, 2, 2, 1]), "another grid"),
        (nib.Nifti1Image(CODES, shifted(50)), "none of the features"),
        (nib.Nifti1Image(CODES / 2, RAS), "fractions"),
        (nib.Nifti1Image(np.stack([CODES, CODES], -1), RAS), "holds 2 maps"),
        ({"a": "x"}, "not an image"),
        (nib.GiftiImage(), "the path"),
    ],
)
def test_an_atlas_that_does_not_fit_is_refused(atlas, message):
    with pytest.raises(InputError, match=message):
        read_regions(atlas, SPACE)


@pytest.mark.parametrize(
    "text",
    [
        "a,x\nb,y\nc,x\n",
        "Gene sets\n\nset\tgene\nx\tA\ny\tb\nx\tc\n\td\n",
        "n,feature,group\n1,a,x\n2,b,y\n3,c,x\n4,d,NA\n5,other,x\n",
    ],
)
def test_tables_of_groups_as_people_save_them(text, tmp_path):
    (tmp_path / "groups.txt").write_text(text)
    assert members(tmp_path / "groups.txt", Names(list("abcd"))) == {"x": [0, 2], "y": [1]}


def test_a_dict_may_list_each_groups_features():
    groups = {"x": ["a", "c"], "y": {"c"}}
    assert members(groups, Names(list("abcd"))) == {"x": [0, 2], "y": [2]}


def test_nodes_that_are_numbered_otherwise_or_grouped_twice_are_refused():
    space = Edges(list("123"), np.arange(3))
    with pytest.raises(InputError, match="from '1'"):
        read_regions({0: "x", 1: "x", 2: "y"}, space)
    with pytest.raises(InputError, match="two groups"):
        read_regions(pd.Series(list("xyxy"), [1, 2, 3, 3]), space)
    assert members(list("xxy"), space.take([1, 2])) == {"x with y": [0, 1]}
    directed = Edges(list("123"), np.arange(3), directed=True)
    assert members(list("xxy"), directed) == {"x": [0, 2], "x to y": [1, 3], "y to x": [4, 5]}


def test_a_region_scores_as_its_features_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10, 5))[ITEMS] + rng.normal(size=(20, 5))
    result = retest.score(X, ITEMS, distance="correlation", atlas=["a", "b", "a", None, "a"])
    row, own = result.regions.set_index("region").loc["a"], X[:, ::2]
    for column, alone in (
        ("icc", retest.score(own, ITEMS, statistic="icc")),
        ("icc_of_mean", retest.score(own.mean(axis=1), ITEMS, statistic="icc")),
        ("discriminability", retest.score(own, ITEMS, distance="correlation")),
    ):
        found = row[[column, f"{column}_low", f"{column}_high"]]
        assert list(found) == pytest.approx([alone.value, *alone.interval])
    assert "no discriminability for 'b'" in " ".join(result.notes)
    assert "1 feature of 5 in no region" in " ".join(result.notes)
