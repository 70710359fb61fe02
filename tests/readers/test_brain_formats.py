"""GIFTI, CIFTI, Analyze and FreeSurfer's files, and the masks of images."""

import nibabel as nib
import numpy as np
import pytest
from nibabel import cifti2, gifti
from scipy.io import savemat

import retest
from retest import InputError, registry
from retest.io import ReadOptions, files_read
from retest.testing import check_reader

NAMES = ["sub-01_ses-1", "sub-01_ses-2", "sub-02_ses-1", "sub-02_ses-2"]
X = np.random.default_rng(0).normal(5, 1, (4, 12)).astype("f4")
SERIES = np.random.default_rng(1).normal(size=(30, 4)).astype("f4")
UPPER = np.corrcoef(SERIES.T)[np.triu_indices(4, 1)]


def save_gifti(path, maps, intent="shape", names=()):
    names = names or [""] * len(maps)
    arrays = [
        gifti.GiftiDataArray(np.ascontiguousarray(each), intent, meta={"Name": name})
        for each, name in zip(maps, names, strict=True)
    ]
    nib.save(gifti.GiftiImage(darrays=arrays), path)


SURFACES = {
    "{}_hemi-{S}_thickness.shape.gii": lambda path, values: save_gifti(path, [values]),
    "{}.{S}.myelin.func.gii": lambda path, values: save_gifti(path, [values], "none"),
    "{}/surf/{s}h.thickness": nib.freesurfer.write_morph_data,
    "{}/surf/{s}h.area.pial": nib.freesurfer.write_morph_data,
    "{}/surf/{s}h.thickness.fwhm10.fsaverage.mgh": lambda path, values: nib.save(
        nib.MGHImage(values.reshape(-1, 1, 1), np.eye(4)), path
    ),
}


@pytest.mark.parametrize("form", SURFACES)
def test_two_hemispheres_are_one_measurement(form, tmp_path, write, read):
    for stem, row in zip(NAMES, X, strict=True):
        for side, values in zip("lr", (row[:7], row[7:]), strict=True):
            SURFACES[form](last := write(form.format(stem, s=side, S=side.upper()), ""), values)
    found = read(tmp_path)
    assert (found.values.tolist(), found.values.dtype) == (X.tolist(), "f4")
    assert list(found.space.unflatten(X[0])) == ["lh", "rh"]
    last.unlink()
    with pytest.raises(InputError, match=r"sub-02_ses-2.*a file for each of 'lh', 'rh'"):
        read(tmp_path)
    assert read(tmp_path, missing="drop_measurements").values.tolist() == X[:3].tolist()


def test_each_hemisphere_has_its_mask(tmp_path, read):
    for side, values, inside in (
        ("L", X[:, :6], [1, 1, 0, 0, 0, 0]),
        ("R", X[:, 6:], [0] * 5 + [1]),
    ):
        save_gifti(mask := tmp_path / f"cortex.{side}.shape.gii", [np.float32(inside)])
        for stem, row in zip(NAMES, values, strict=True):
            save_gifti(tmp_path / f"{stem}_hemi-{side}.shape.gii", [row])
    assert read(tmp_path, mask=mask).values.tolist() == X[:, [0, 1, 11]].tolist()


def test_gifti_series_maps_and_meshes(tmp_path, write, read):
    save_gifti(write("series/sub-1_ses-1.func.gii", ""), SERIES, "time series")
    np.testing.assert_allclose(read(tmp_path / "series").values[0], UPPER, atol=1e-6)
    for n, stem in enumerate(NAMES):
        turn = slice(None, None, -1 if n % 2 else 1)
        maps, names = X[n].reshape(2, 6)[turn], ["depth", "myelin"][turn]
        save_gifti(write(f"maps/{stem}.func.gii", ""), maps, names=names)
    assert read(tmp_path / "maps").values.tolist() == X.tolist()
    assert read(tmp_path / "maps", value="myelin").values.tolist() == X[:, 6:].tolist()
    save_gifti(write("mesh/sub-1_ses-1.surf.gii", ""), [X[:, :3]], "pointset")
    with pytest.raises(InputError, match="no values at vertices"):
        read(tmp_path / "mesh")


LEFT, RIGHT = (
    cifti2.BrainModelAxis.from_surface([0, 2, 3, 5], 6, f"cortex_{s}") for s in ("left", "right")
)
DEEP = cifti2.BrainModelAxis.from_mask(np.ones((2, 2, 1)), "thalamus_left", np.eye(4))
DENSE = LEFT + RIGHT + DEEP


def parcels(size):
    return cifti2.ParcelsAxis.from_brain_models([(f"p{n}", DENSE[n : n + 1]) for n in range(size)])


@pytest.mark.parametrize(("kind", "axis"), [("dscalar", DENSE), ("pscalar", parcels(12))])
def test_cifti_maps_are_matched_by_name(kind, axis, tmp_path, read):
    def save(name, values, order):
        image = cifti2.Cifti2Image(values[None, order], (cifti2.ScalarAxis([name]), axis[order]))
        nib.save(image, path := tmp_path / f"{name}.{kind}.nii")
        return path

    straight, other = np.arange(12), np.r_[11:7:-1, 4:8, 0:4]
    for n, stem in enumerate(NAMES):
        save(stem, X[n], other if n % 2 else straight)
    found = read(tmp_path)
    assert (found.values.tolist(), found.space.axis) == (X.tolist(), axis)
    mask = save("mask", np.float32(straight < 3), other)
    assert read(tmp_path, mask=mask).values.tolist() == X[:, :3].tolist()
    save(NAMES[0], X[0], straight[1:])
    with pytest.raises(InputError, match=rf"1 file cannot be used:\s+{NAMES[0]}"):
        read(tmp_path)


def test_the_same_number_of_other_vertices_is_refused(tmp_path, read):
    for stem, axis in zip(NAMES, [RIGHT, LEFT, LEFT, LEFT], strict=True):
        image = cifti2.Cifti2Image(X[:1, :4], (cifti2.ScalarAxis(["x"]), axis))
        nib.save(image, tmp_path / f"{stem}.dscalar.nii")
    with pytest.raises(InputError, match=rf"1 file cannot be used:\s+{NAMES[0]}.* another layout"):
        read(tmp_path)


@pytest.mark.parametrize("kind", ["ptseries", "dtseries", "pconn", "dconn"])
def test_cifti_series_and_connectomes(kind, tmp_path, read):
    for stem, order in zip(NAMES, ([0, 1, 2, 3], [2, 0, 3, 1]), strict=False):
        axis, series = (parcels(4) if kind[0] == "p" else LEFT)[order], SERIES[:, order]
        if kind.endswith("conn"):
            image = cifti2.Cifti2Image(np.corrcoef(series.T), (axis, axis))
        else:
            image = cifti2.Cifti2Image(series, (cifti2.SeriesAxis(0, 2, 30), axis))
        nib.save(image, tmp_path / f"{stem}.{kind}.nii")
    found = read(tmp_path)
    np.testing.assert_allclose(found.values, [UPPER] * 2, atol=1e-6)
    assert kind[0] == "d" or found.feature_names[0] == "p0-p1"


@pytest.mark.parametrize("image", [nib.AnalyzeImage, nib.Spm2AnalyzeImage, nib.Nifti1Pair])
def test_a_pair_is_one_image(image, tmp_path, read):
    affine = np.diag([-2.0, 2, 2, 1])
    for stem, row in zip(NAMES, X, strict=True):
        nib.save(image(row.reshape(2, 3, 2), affine), last := tmp_path / f"{stem}.img")
    found, given = read(tmp_path), nib.load(last)
    assert found.values.tolist() == X.reshape(4, 2, 6)[:, ::-1].reshape(4, 12).tolist()
    back = found.space.unflatten(found.values[3])
    assert (back.get_fdata() == given.get_fdata()).all()
    np.testing.assert_allclose(back.affine, given.affine)
    assert files_read(tmp_path, ReadOptions()) == sorted(path.name for path in tmp_path.iterdir())
    check_reader(registry.component("reader", "analyze"), last)
    last.with_suffix(".hdr").unlink()
    with pytest.raises(InputError, match=r"lacks its header, sub-02_ses-2\.hdr"):
        read(tmp_path)


def brains(folder, outside, level=100, dtype="f4"):
    """Noise inside a box that is each subject's own."""
    rng = np.random.default_rng(0)
    for item in range(6):
        for session in (1, 2):
            volume = np.full((10, 10, 10), outside, dtype)
            box = np.s_[1 : 7 + item % 3, 1 : 8 + item // 3, 1:9]
            volume[box] = rng.normal(level, 10, volume[box].shape)
            nib.save(nib.Nifti1Image(volume, np.eye(4)), folder / f"sub-{item}_ses-{session}.nii")


@pytest.mark.parametrize(("level", "dtype"), [(100, "f4"), (0, "f4"), (100, "i2")])
def test_own_masks_do_not_pass_for_reliability(level, dtype, tmp_path, read):
    brains(tmp_path, 0, level, dtype)
    with pytest.raises(InputError, match=r"own brain mask.*mask=common.*mask=all"):
        read(tmp_path)
    common, whole = read(tmp_path, mask="common"), read(tmp_path, mask="all")
    assert (common.space.size, whole.space.size) == (6 * 7 * 8, 1000)
    assert retest.score(common.values, common.items, n_resamples=0).value < 0.75


def test_the_cures_for_own_masks_work_as_typed(tmp_path, cli):
    (folder := tmp_path / "in").mkdir()
    brains(folder, 0)
    for word, size in (("common", 336), ("all", 1000)):
        assert cli("score", folder, f"mask={word}", "n_resamples=0").result["n_features"] == size


def test_scaled_integers_keep_their_precision(tmp_path, read):
    for offset, dtype in ((3, "f4"), (1e7, "f8")):
        image = nib.Nifti1Image(np.arange(8, dtype="i2").reshape(2, 2, 2), np.eye(4))
        image.header.set_slope_inter(0.25, offset)
        nib.save(image, tmp_path / "sub-1_ses-1.nii.gz")
        values = read(tmp_path).values[0]
        assert (values.dtype, values.tolist()) == (dtype, list(offset + np.arange(8) / 4))


def test_binary_images_need_no_mask(tmp_path, read):
    for stem, row in zip(NAMES, X, strict=True):
        nib.save(
            nib.Nifti1Image(np.uint8(row > 5).reshape(2, 3, 2), np.eye(4)), tmp_path / f"{stem}.nii"
        )
    assert read(tmp_path).values.tolist() == (X > 5).tolist()


def test_nan_is_a_mask(tmp_path, read):
    brains(tmp_path, np.nan)
    found = read(tmp_path)
    assert found.space.mask[1:7, 1:8, 1:9].sum() == found.space.size == 336
    assert "kept the 336 of 1,000" in " ".join(found.notes)
    volume = np.full((10, 10, 10), np.nan, "f4")
    for fault in ("No usable value in 'sub-0_ses-1", "The smallest are 'sub-0_ses-1"):
        nib.save(nib.Nifti1Image(volume, np.eye(4)), tmp_path / "sub-0_ses-1.nii")
        with pytest.raises(InputError, match=fault):
            read(tmp_path)
        if np.isnan(volume).all():
            assert read(tmp_path, missing="drop_measurements").values.shape == (11, 336)
        volume[2] = 1


ASEG = """# Title Segmentation Statistics
# Measure BrainSeg, BrainSegVol, Brain Segmentation Volume, 1100{n}.5, mm^3
# Measure EstimatedTotalIntraCranialVol, eTIV, Estimated Total Intracranial Volume, 97{n}.0, mm^3
# NRows 2
# ColHeaders  Index SegId NVoxels Volume_mm3 StructName normMean
  1   4   44   41{n}.5  Left-Lateral-Ventricle   76.4
  2  14   38   38{n}.5  3rd-Ventricle            74.8
"""
APARC = """# hemi {side}h
# Measure Cortex, NumVert, Number of Vertices, 1200, unitless
# Measure Cortex, CortexVol Total cortical gray matter volume, 48{n}.5, mm^3
# ColHeaders StructName NumVert SurfArea ThickAvg
bankssts   15  10{n}  {mm}.{n}
cuneus     16  20{n}  {mm}.5{n}
"""


@pytest.fixture
def subjects(tmp_path, write):
    for n, stem in enumerate(NAMES):
        write(f"{stem}/stats/aseg.stats", ASEG.format(n=n))
        write(f"{stem}/scripts/recon-all.log", "done")
        for side, mm in ("l2", "r3"):
            write(f"{stem}/stats/{side}h.aparc.stats", APARC.format(n=n, side=side, mm=mm))
    return tmp_path


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"files": "aseg.stats"}, {"Left-Lateral-Ventricle": 411.5, "3rd-Ventricle": 381.5}),
        ({"files": "aseg.stats", "feature": "SegId", "value": "normmean"}, {"4": 76.4, "14": 74.8}),
        ({"files": "aseg.stats", "value": "Measure"}, {"BrainSegVol": 11001.5, "eTIV": 971}),
        ({"files": "lh.aparc.stats", "value": "CortexVol"}, {"CortexVol": 481.5}),
        ({"files": "lh.aparc.stats", "value": "NumVert"}, {"bankssts": 15, "cuneus": 16}),
        (
            {"files": "?h.aparc.stats", "value": "ThickAvg"},
            {"lh bankssts": 2.1, "lh cuneus": 2.51, "rh bankssts": 3.1, "rh cuneus": 3.51},
        ),
        (
            {"files": "*.stats", "value": "eTIV+SurfArea", "exclude": ("*cuneus",)},
            {"aseg eTIV": 971, "lh.aparc bankssts": 101, "rh.aparc bankssts": 101},
        ),
    ],
)
def test_freesurfer_tables(options, expected, subjects, read):
    found = read(subjects, **options)
    assert dict(zip(found.feature_names, found.values[1], strict=True)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"more than one kind of file: 'aseg.stats', '\?h.aparc.stats'"),
        ({"files": "?h.aparc.stats"}, "value=ThickAvg"),
        ({"files": "aseg.stats", "value": "ThickAvg"}, "no column 'ThickAvg'"),
        ({"files": "aseg.stats", "value": "eTIV+Nothing"}, "no file has 'Nothing'"),
        ({"files": "aseg.stats", "value": "StructName"}, "text among its numbers"),
    ],
)
def test_freesurfer_tables_ask(options, message, subjects, read):
    with pytest.raises(InputError, match=message):
        read(subjects, **options)


def test_a_cut_table_is_refused_and_the_header_is_noted(subjects, write, read):
    assert "the header's 'BrainSegVol', 'eTIV'" in " ".join(read(subjects, files="aseg.*").notes)
    write(f"{NAMES[0]}/stats/aseg.stats", ASEG.format(n=0).rsplit("  2 ", 1)[0])
    with pytest.raises(InputError, match="cut short"):
        read(subjects, files="aseg.stats")


def test_the_readers_conform(tmp_path, write):
    save_gifti(surface := tmp_path / "x.gii", X)
    nib.freesurfer.write_morph_data(thickness := tmp_path / "lh.thickness", X[0])
    table = write("aseg.stats", ASEG.format(n=1))
    for name, path in {
        "gifti": surface,
        "morphometry": thickness,
        "freesurfer_stats": table,
    }.items():
        check_reader(registry.component("reader", name), path)


def test_matlab_objects_beside_an_array(tmp_path, read):
    def element(kind, content):
        return np.uint32([kind, len(content)]).tobytes() + content + bytes(-len(content) % 8)

    def flags(array_class):
        return element(6, np.uint32([array_class, 0]).tobytes())

    reference = flags(13) + element(5, np.int32([1, 1]).tobytes()) + element(1, b"")
    texts = b"".join(element(1, text) for text in (b"when", b"MCOS", b"datetime"))
    opaque = flags(17) + texts + element(14, reference + element(6, bytes(4)))
    savemat(path := tmp_path / "t.mat", {"X": X, "subject": [1, 1, 2, 2]})
    path.write_bytes(path.read_bytes() + element(14, opaque))
    found = read(path)
    assert found.values.tolist() == X.tolist()
    assert "Passed over 'when'" in " ".join(found.notes)
