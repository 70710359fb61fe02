"""Each feature's ICC, in the input's own shape."""

import pickle
from dataclasses import dataclass
from itertools import permutations, product

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel import cifti2, gifti
from scipy import stats
from scipy.spatial.transform import Rotation

import retest
from retest import InputError
from retest.inference.discoveries import fdr_adjusted
from retest.interfaces import Design, Measurements, Names, Writer
from retest.io import feature_maps
from retest.io.records import read_record
from retest.registry import installed
from retest.results.plots import panels
from retest.testing import check_writer
from retest_plugins.statistics import _blocks
from retest_plugins.statistics._anova import Anova

ITEMS, SESSIONS = np.indices((12, 2)).reshape(2, -1)
STEMS = [f"sub-{item:02}_ses-{session}" for item, session in zip(ITEMS, SESSIONS, strict=True)]
LAS = np.array([[-2, 0, 0, 5], [0, 2, 0, -4], [0, 0, 2, -3], [0, 0, 0, 1.0]])


def icc(**parameters):
    return retest.component("statistic", "icc", **parameters)


def scans(reliable, seed=0):
    """A scan for each of `STEMS`: noise, and where `reliable`, mostly the item's own value."""
    rng, shape = np.random.default_rng(seed), np.shape(reliable)
    signal = 30 * rng.normal(size=(12, *shape))[ITEMS] * reliable
    return (signal + rng.normal(size=signal.shape)).astype("f4")


def drawn(folder):
    return [panel.name for panel in panels(read_record(folder))]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "scans").mkdir()
    return tmp_path / "scans"


def world(shape, affine):
    return nib.affines.apply_affine(affine, np.indices(shape).T).T


def test_every_orientation_keeps_reliability_on_the_right(folder):
    start = nib.Nifti1Image(np.zeros((6, 5, 4), "f4"), LAS)
    for axes, flips in product(permutations(range(3)), product((1, -1), repeat=3)):
        like = start.as_reoriented(np.column_stack([axes, flips]))
        x, y, z = world(like.shape, like.affine)
        volumes = np.moveaxis(scans(right := (x > 0) & (y > -3) & (z < 2)), 0, -1)
        nib.save(nib.Nifti1Image(volumes, like.affine), folder / "all.nii")
        pd.DataFrame({"subject": ITEMS}).to_csv(folder / "labels.csv", index=False)
        options = retest.io.ReadOptions(metadata=folder / "labels.csv")
        data = retest.io.read_measurements(folder / "all.nii", options)
        image = retest.score(data, statistic="icc", agreement=False).maps["icc"]
        np.testing.assert_allclose(image.affine, like.affine)
        np.testing.assert_array_equal(image.get_fdata() > 0.95, right)


@pytest.mark.parametrize(
    ("suffix", "kind", "written"),
    [
        ("nii", nib.Nifti1Image, "nii.gz"),
        ("mgz", nib.MGHImage, "mgz"),
        ("img", nib.Nifti1Pair, "nii.gz"),
    ],
)
def test_the_command_writes_maps_and_a_mask(suffix, kind, written, folder, cli):
    right = world((6, 5, 4), LAS)[0] > 0
    for stem, volume in zip(STEMS, scans(right), strict=True):
        nib.save(kind(volume, LAS), folder / f"{stem}.{suffix}")
    run = cli("score", folder, "statistic=icc", "keep=0.8", "n_resamples=0")
    value, low, high, fdr, kept = (
        nib.load(run.folder / "maps" / f"{name}.{written}")
        for name in ("icc", "icc_low", "icc_high", "icc_pvalue_fdr", "kept")
    )
    np.testing.assert_allclose(value.affine, LAS)
    np.testing.assert_array_equal(value.get_fdata() > 0.95, right)
    np.testing.assert_array_equal(kept.get_fdata(), low.get_fdata() >= 0.8)
    assert run.result["n_features_above_chance"] == np.sum(fdr.get_fdata() <= 0.05)
    assert fdr.get_fdata()[right].max() <= 0.05 < np.quantile(fdr.get_fdata()[~right], 0.05)
    assert ((low.get_fdata() <= value.get_fdata()) & (value.get_fdata() <= high.get_fdata())).all()
    listed = pd.read_csv(run.folder / "features.csv").query("form == 'ICC(2,1)'")
    corner = listed.set_index("feature").value["(5, -4, -3) mm"]
    assert corner == pytest.approx(value.get_fdata()[0, 0, 0])
    assert drawn(run.folder) == ["spread", "map", "extremes", "variances"]
    axial = read_record(run.folder).arrays["picture_axial"]
    assert axial[:, 3:].min() > 0.95 > axial[:, :3].max()
    masked = cli("score", folder, f"mask={run.folder}/maps/kept.{written}", "n_resamples=0")
    assert masked.result["n_features"] == run.result["n_kept"] > 50


def test_oblique_images_keep_their_voxels_and_both_affines(folder):
    rotations = [*Rotation.random(20, 0), *(Rotation.from_euler(a, np.pi / 4) for a in "xyz")]
    values = np.arange(60, dtype="f4").reshape(3, 4, 5)
    for rotation in rotations:
        image = nib.Nifti1Image(values, nib.affines.from_matvec(rotation.as_matrix() * [1, -2, 3]))
        image.set_qform(LAS, "scanner", update_affine=False)
        nib.save(image, folder / "one.nii")
        read = retest.component("reader", "nifti").read(folder / "one.nii")
        back = nib.Nifti1Image.from_bytes(read.space.unflatten(read.values.ravel()).to_bytes())
        np.testing.assert_array_equal(back.get_fdata(), values)
        np.testing.assert_allclose(back.get_sform(), image.get_sform())
        np.testing.assert_allclose(back.get_qform(), LAS)


@pytest.mark.parametrize("kind", ["pscalar", "dscalar"])
def test_a_session_saved_in_another_order_changes_neither_score_nor_map(kind, folder, cli):
    left, right = (
        cifti2.BrainModelAxis.from_surface(range(3), 3, f"cortex_{s}") for s in ("left", "right")
    )
    axis, reliable = left + right, np.array([0, 0, 0, 1, 1, 0])
    if kind == "pscalar":
        axis = cifti2.ParcelsAxis.from_brain_models([(f"p{n}", axis[n : n + 1]) for n in range(6)])
    for stem, session, values in zip(STEMS, SESSIONS, X := scans(reliable), strict=True):
        order = np.roll(np.arange(6), 3 * session)
        image = cifti2.Cifti2Image(values[None, order], (cifti2.ScalarAxis(["x"]), axis[order]))
        nib.save(image, folder / f"{stem}.{kind}.nii")
    run = cli("score", folder, "statistic=icc", "n_resamples=0")
    expected = retest.score(X, ITEMS, sessions=SESSIONS, statistic="icc")
    image = nib.load(run.folder / "maps" / f"icc.{kind}.nii")
    assert run.result["value"] == pytest.approx(expected.value)
    assert image.header.get_axis(1) == axis
    np.testing.assert_allclose(image.get_fdata()[0], expected.maps["icc"], atol=1e-6)


def test_each_items_own_mask_gives_no_map_of_its_outline(folder, cli):
    x = world((12, 5, 4), LAS)[0]

    def score(outside, *options):
        for stem, item, noise in zip(STEMS, ITEMS, scans(0 * x), strict=True):
            volume = np.where(x > -17 + 2 * (item % 4), 100 + noise, outside)
            nib.save(nib.Nifti1Image(volume, LAS), folder / f"{stem}.nii")
        return cli("score", folder, "statistic=icc", "n_resamples=0", *options)

    refused = score(0)
    assert refused.status == 2
    assert "mask=common" in refused.stderr
    for run in (score(0, "mask=common"), score(np.nan)):
        assert run.result["interval"][0] < 0 < run.result["interval"][1]
        values = nib.load(run.folder / "maps" / "icc.nii.gz").get_fdata()
        np.testing.assert_array_equal(np.isfinite(values), x > -11)


def test_freesurfer_annotations_must_be_of_the_right_hemisphere(folder, cli):
    codes, colours = np.repeat([-1, 0, 1], [2, 8, 20]), np.array([[9, 9, 9, 0], [1, 2, 3, 0]])
    for side in ("lh", "rh"):
        nib.freesurfer.write_annot(f"{side}.aparc.annot", codes, colours, ["good", "poor"])
        for stem, values in zip(STEMS, scans((codes == 0) * (side == "rh")), strict=True):
            (folder / stem).mkdir(exist_ok=True)
            nib.freesurfer.write_morph_data(folder / stem / f"{side}.thickness", values)
    run = cli("score", folder, "atlas=[lh.aparc.annot,rh.aparc.annot]", "n_resamples=0")
    regions = pd.read_csv(run.folder / "regions.csv", index_col="region")
    assert regions.query("icc > 0.95").n_features.to_dict() == {"rh good": 8}
    other = cli("score", folder, "files=rh.thickness", "atlas=lh.aparc.annot")
    assert "other hemisphere" in other.stderr
    (folder.parent / "rh.aparc.annot").write_bytes(b"\0\0")
    assert "whole" in cli("score", folder, "files=rh.thickness", "atlas=rh.aparc.annot").stderr


def test_hemispheres_get_a_surface_map_each(folder, cli):
    reliable = {"L": np.arange(30) < 4, "R": np.arange(30) > 20}
    for seed, (side, name) in enumerate((("L", "CortexLeft"), ("R", "CortexRight"))):
        meta = gifti.GiftiMetaData(AnatomicalStructurePrimary=name)
        for stem, values in zip(STEMS, scans(reliable[side], seed), strict=True):
            image = gifti.GiftiImage(meta=meta, darrays=[gifti.GiftiDataArray(values)])
            nib.save(image, folder / f"{stem}_hemi-{side}_thickness.shape.gii")
        labels = gifti.GiftiDataArray(1 + reliable[side].astype("i4"), "label")
        nib.save(gifti.GiftiImage(meta=meta, darrays=[labels]), f"{side}.label.gii")
    run = cli("score", folder, "statistic=icc", "atlas=[L.label.gii,R.label.gii]")
    assert run.status == 0, run.stderr
    for key, side, name in (("lh", "L", "CortexLeft"), ("rh", "R", "CortexRight")):
        image = nib.load(run.folder / "maps" / f"icc.{key}.func.gii")
        assert image.meta["AnatomicalStructurePrimary"] == name
        np.testing.assert_array_equal(image.agg_data() > 0.95, reliable[side])
    regions = pd.read_csv(run.folder / "regions.csv").query("icc > 0.95")
    assert regions.set_index("region").n_features.to_dict() == {"lh 2": 4, "rh 2": 9}
    assert "hemisphere" in cli("score", folder, "atlas=[R.label.gii,L.label.gii]").stderr


def test_grayordinates_and_an_atlas_in_another_order(folder, cli):
    left = cifti2.BrainModelAxis.from_surface([0, 2, 5], 6, "cortex_left")
    deep = cifti2.BrainModelAxis.from_mask(np.ones((2, 2, 1)), "thalamus_right", LAS)
    reliable = np.array([1, 0, 0, 0, 0, 1, 1])
    for stem, values in zip(STEMS, scans(reliable), strict=True):
        image = cifti2.Cifti2Image(values[None], (cifti2.ScalarAxis(["x"]), left + deep))
        nib.save(image, folder / f"{stem}.dscalar.nii")
    names = {0: "???", 1: "poor", 2: "good"}
    table = cifti2.LabelAxis(["x"], {code: (name, (0, 0, 0, 1)) for code, name in names.items()})
    whole = cifti2.BrainModelAxis.from_surface(np.arange(6), 6, "cortex_left")
    codes = np.array([[1, 0, 2, 2, 2, 2, 1, 2, 2, 1]], "f4")
    nib.save(cifti2.Cifti2Image(codes, (table, deep + whole)), "atlas.dlabel.nii")
    run = cli("score", folder, "statistic=icc", "atlas=atlas.dlabel.nii")
    image = nib.load(run.folder / "maps" / "icc.dscalar.nii")
    assert image.header.get_axis(1) == left + deep
    np.testing.assert_array_equal(image.get_fdata()[0] > 0.95, reliable)
    regions = pd.read_csv(run.folder / "regions.csv", index_col="region")
    assert regions.n_features.to_dict() == {"poor": 3, "good": 3}
    assert regions.icc["good"] > 0.95 > regions.icc_high["poor"]
    assert "CORTEX_LEFT vertex 5" in set(pd.read_csv(run.folder / "features.csv").feature)


def test_edges_give_labelled_matrices_and_networks(folder, cli):
    nodes, reliable = ["=a", "b", "c", "d"], np.zeros((4, 4))
    reliable[0, 2] = 1
    for stem, upper in zip(STEMS, np.triu(scans(reliable), 1), strict=True):
        pd.DataFrame(upper + upper.T, nodes, nodes).to_csv(folder / f"{stem}.csv")
    (folder.parent / "networks.csv").write_text("Network;ROI\nx;C\ny;b\nx;=a\ny;d\n")
    run = cli("score", folder, "statistic=icc", "atlas=networks.csv")
    matrix = pd.read_csv(run.folder / "maps" / "icc.csv", index_col="node")
    assert list(matrix) == list(matrix.index) == ["'=a", "b", "c", "d"]
    np.testing.assert_array_equal(matrix > 0.95, reliable + reliable.T)
    regions = pd.read_csv(run.folder / "regions.csv", index_col="region")
    assert regions.n_features.to_dict() == {"x": 1, "x with y": 4, "y": 1}
    assert regions.icc["x"] == pytest.approx(matrix.iloc[0, 2])
    assert drawn(run.folder) == ["map", "extremes", "variances", "regions", "null"]


def test_named_features_give_one_table_in_python(tmp_path):
    X = pd.DataFrame(scans([1, 0, 0]), columns=["good", "bad", "flat"]).assign(flat=1.0)
    result = pickle.loads(pickle.dumps(retest.score(X, ITEMS, statistic="icc", keep=0.5)))
    assert result.kept.feature.to_dict() == {"good": "good"}
    assert result.maps.save(tmp_path / "new") == [tmp_path / "new" / "icc.csv"]
    saved = pd.read_csv(tmp_path / "new" / "icc.csv", index_col="feature")
    pd.testing.assert_frame_equal(
        saved, result.maps.to_frame(), check_dtype=False, check_index_type=False
    )
    alone = retest.score(X["bad"].to_numpy(), ITEMS, statistic="icc")
    assert list(saved.loc["bad"][:3]) == pytest.approx([alone.value, *alone.interval])
    assert saved.loc["flat"].drop("kept").isna().all()
    between, within = result.maps["variance_between"], result.maps["variance_within"]
    assert (between / (between + within))["bad"] == pytest.approx(alone.value)
    with pytest.raises(InputError, match="statistic 'icc'"):
        retest.score(X, ITEMS, keep=0.5)


def test_kept_picks_the_columns_of_the_input_after_some_are_dropped():
    X = scans([0, 0, 1, 0])
    X[0, 0] = np.nan
    options = {"statistic": "icc", "keep": 0.5, "missing": "drop_features"}
    assert list(retest.score(X, ITEMS, **options).kept.index) == [2]
    named = pd.DataFrame(X, columns=list("abcd"))
    assert list(retest.score(named, ITEMS, exclude=["b"], **options).kept.index) == ["c"]


def test_maps_are_pooled_over_strata():
    X, sites = scans([0.05, 0]) + 50 * (ITEMS[:, None] % 2), ITEMS % 2
    found = retest.score(X, ITEMS, strata=sites, statistic="icc").maps.to_frame()
    each = [retest.score(X[sites == s], ITEMS[sites == s], statistic="icc") for s in (0, 1)]
    first, second = (own.maps.to_frame() for own in each)
    np.testing.assert_allclose(found.icc, (first.icc + second.icc) / 2)
    fisher = stats.combine_pvalues([first.icc_pvalue, second.icc_pvalue], axis=0).pvalue
    np.testing.assert_allclose(found.icc_pvalue, fisher)
    adjusted = stats.false_discovery_control(found.icc_pvalue_robust)
    np.testing.assert_allclose(found.icc_pvalue_fdr, adjusted)


def test_relatives_get_the_robust_test_in_place_of_the_f_test():
    X = scans([0.05, 0.03])
    plain, related = (
        retest.score(X, ITEMS, clusters=given, statistic="icc") for given in (None, ITEMS // 3)
    )
    pvalues = related.details.tables["features"].query("form == 'ICC(1,1)'").pvalue
    np.testing.assert_array_equal(pvalues, related.maps["icc_pvalue_robust"])
    assert (pvalues > plain.maps["icc_pvalue"]).all()


def test_the_fdr_agrees_with_scipy():
    pvalues = np.random.default_rng(0).random(50).round(2) ** 3
    found = fdr_adjusted(np.insert(pvalues, 7, np.nan))
    np.testing.assert_allclose(found, np.insert(stats.false_discovery_control(pvalues), 7, np.nan))


@pytest.mark.parametrize("summary", ["mean", "median"])
def test_blocks_change_nothing(summary, monkeypatch):
    X = scans(np.linspace(0, 0.1, 200))[1:]
    X[:, 60:140:3] = 7
    options = {"sessions": SESSIONS[1:], "statistic": icc(summary=summary), "n_resamples": 9}
    whole = retest.score(X, ITEMS[1:], **options, rng=0)
    monkeypatch.setattr(_blocks, "_BLOCK_CELLS", 1)
    split = retest.score(X, ITEMS[1:], **options, rng=0)
    assert (split.value, *split.interval) == pytest.approx((whole.value, *whole.interval))
    pd.testing.assert_frame_equal(*(r.details.tables["features"] for r in (whole, split)))


@pytest.mark.parametrize("model", [1, 2, 3])
def test_many_features_are_tested_by_a_mean_with_fixed_denominators(model):
    X = scans(np.full(1100, 0.02)).astype(float) + SESSIONS[:, None] * np.arange(1100) / 500
    X[:, 0] = SESSIONS
    order = np.where(SESSIONS, np.roll(np.arange(24), 2), np.arange(24))
    orders = np.array([np.arange(24), order])

    def naive(order):
        first, second = X[order].reshape(12, 2, -1).transpose(1, 0, 2)
        between, change = np.var(first + second, axis=0, ddof=1) / 2, second - first
        sessions = 6 * change.mean(axis=0) ** 2
        error, df = ((change**2).mean(0) / 2, 12) if model == 1 else (change.var(0, ddof=1) / 2, 11)
        pooled = (11 * between + df * error) / (11 + df)
        total = 2 * pooled + (model == 2) * (sessions - pooled) / 6
        return np.mean((between - error)[total > 0] / total[total > 0])

    prepared = icc(model=model).prepare(X, Design.of(ITEMS, SESSIONS))
    np.testing.assert_allclose(prepared.permuted(orders), list(map(naive, orders)), atol=1e-12)
    assert prepared.tested == pytest.approx(naive(orders[0]))


def test_a_large_array_gets_maps_in_place_of_a_table():
    X = np.random.default_rng(0).normal(size=(8, 25_001))
    bare = retest.score(X, ITEMS[:8], statistic="icc")
    assert "features" not in bare.to_record().tables
    assert bare.maps["icc"].shape == (25_001,)
    named = Measurements(X, ITEMS[:8], space=Names([f"g{n}" for n in range(25_001)]))
    table = retest.score(named, statistic="icc").details.tables["features"]
    np.testing.assert_array_equal(table.value, bare.maps["icc"])


@pytest.mark.parametrize("model", [1, 2, 3])
def test_runs_give_the_mean_squares_of_every_choice_of_runs(model):
    n_runs = np.array([2, 1, 1, 3, 1, 1, 2, 2, 1, 1])
    cells = np.repeat(np.arange(10), n_runs)
    x = np.random.default_rng(0).normal(size=len(cells)) + cells // 2 + cells % 2

    def naive(kept):
        design = Design.of(ITEMS[kept], SESSIONS[kept])
        choices = np.array(list(product(*(x[cells == cell] for cell in kept)))).T
        squares = Anova(choices, design).squares
        between, total = squares.variances(model)
        return between.mean() / total.mean()

    labels = {"sessions": cells % 2, "runs": np.arange(len(cells))}
    found = retest.score(x, cells // 2, **labels, statistic=icc(model=model))
    assert found.value == pytest.approx(naive(np.arange(10)))
    left = [naive(np.flatnonzero(ITEMS[:10] != item)) for item in range(5)]
    assert list(found.items.value_without) == pytest.approx(left)
    means, mean_of_k = np.bincount(cells, x) / n_runs, icc(model=model, average=True)
    expected = retest.score(means, ITEMS[:10], sessions=SESSIONS[:10], statistic=mean_of_k)
    assert retest.score(x, cells // 2, **labels, statistic=mean_of_k).value == pytest.approx(
        expected.value
    )


@pytest.mark.parametrize("writer", installed("writer"), ids=lambda writer: writer.name)
def test_writers_conform(writer):
    check_writer(writer)


@dataclass(frozen=True)
class Flat(Writer):
    name = "flat"

    def suffix(self, space):
        return ".npy"

    def write(self, path, space, maps):
        np.save(path, *maps.values())


def test_the_check_catches_a_writer_that_ignores_the_mask():
    with pytest.raises(AssertionError, match="ignores which places"):
        check_writer(Flat())


def test_a_name_cannot_leave_the_folder():
    assert list(feature_maps(Names(["a"]), {"../item:x": [1]}).files) == ["maps/..%2Fitem_by_x.csv"]
