"""Folders that a reader could take for something else: it knows, proves or asks."""

import numpy as np
import pandas as pd
import pytest

import retest
from retest import InputError

NAMES = [f"sub-{item}_ses-{session}" for item in range(4) for session in (1, 2)]


@pytest.mark.parametrize(
    ("folder", "options", "value", "n_features"),
    [
        ("salmon/salmon", {}, 0.816964, 40),
        (
            "salmon/salmon",
            {"value": "NumReads", "reader": "text"},
            0.816964,
            40,
        ),
        ("freesurfer_stats/fs", {}, 0.928571, 8),
        ("freesurfer_stats/fs", {"feature": "StructName", "value": "Volume_mm3"}, 0.928571, 8),
        ("freesurfer_stats/fs", {"reader": "text", "content": "values"}, 0.928571, 8),
        ("featurecounts/counts", {}, 0.816964, 40),
        ("htseq/counts", {}, 0.973214, 40),
        ("roi_series/ts", {}, 0.808036, 15),
        ("last_row_mean", {}, None, 4),
        ("spectra", {"value": "absorbance"}, 1, 50),
        ("spectra", {"content": "values"}, 1, 50),
        ("landmarks", {"content": "values"}, 1, 36),
    ],
)
def test_files_as_programs_write_them(folder, options, value, n_features, data, read):
    found = read(data.parent / "cases" / folder, **options)
    assert found.space.size == n_features
    if value:
        score = retest.score(found.values, found.items, n_resamples=0).value
        assert score == pytest.approx(value, abs=1e-6)


@pytest.fixture
def folder(tmp_path):
    """`folder(make)` saves `make(own, rng)` for each scan. `own` is seeded by the item."""

    def save(make, ending=".csv", **how):
        rng = np.random.default_rng(0)
        for n, stem in enumerate(NAMES):
            frame = pd.DataFrame(make(np.random.default_rng(n // 2 + 1), rng))
            frame.to_csv(tmp_path / f"{stem}{ending}", **{"index": False, **how})
        return tmp_path

    return save


def noisy(own, rng, *shape):
    return own.normal(size=shape) + 0.5 * rng.normal(size=shape)


NOT_SERIES = {
    "spectra": lambda own, rng: {"nm": np.geomspace(400, 700, 50), "a": rng.normal(size=50)},
    "landmarks": lambda own, rng: dict(zip("xyz", noisy(own, rng, 3, 30), strict=True)),
    "t values": lambda own, rng: {"t": noisy(own, rng, 40), "beta": noisy(own, rng, 40)},
    "pixels": lambda own, rng: (60 + 9 * noisy(own, rng, 12, 3)).astype(int),
    "many pixels": lambda own, rng: (60 + 9 * noisy(own, rng, 68, 2)).astype(int),
    "ratings": lambda own, rng: rng.integers(1, 6, (20, 3)),
}


@pytest.mark.parametrize("kind", NOT_SERIES)
def test_doubtful_shapes_ask(kind, folder, read):
    path = folder(NOT_SERIES[kind], header=kind in list(NOT_SERIES)[:3])
    with pytest.raises(InputError, match=r"unclear.*content=values"):
        read(path)
    first = pd.DataFrame(NOT_SERIES[kind](np.random.default_rng(1), np.random.default_rng(0)))
    expected = first.drop(columns="nm", errors="ignore").to_numpy().ravel()
    np.testing.assert_allclose(read(path, content="values").values[0], expected)


@pytest.mark.parametrize("whole", [False, True])
def test_numbered_regions_are_no_edge_list(whole, folder, read):
    def make(own, rng):
        series = 500 + 20 * rng.normal(size=(5, 60)).cumsum(axis=1)
        return {f"ROI_{n + 1}": row.round(0 if whole else 3) for n, row in enumerate(series)}

    assert read(folder(make)).feature_names[0] == "ROI_1-ROI_2"


def test_a_clock_is_no_region(folder, read):
    path = folder(
        lambda own, rng: {"onset": np.arange(30) * 0.72, "a": rng.random(30), "b": rng.random(30)}
    )
    with pytest.raises(InputError, match=r"'onset' rises.*exclude=\[onset\]"):
        read(path, content="series")
    assert list(read(path, content="series", exclude=("onset",)).feature_names) == ["a-b"]


def regions(own, rng):
    names = {"side": list("llrr"), "region": list("abab"), "label": [4, 9, 43, 48]}
    return names | {"volume": noisy(own, rng, 4), "fa": noisy(own, rng, 4)}


def test_feature_and_value_are_used(folder, read):
    path = folder(regions)
    first = pd.read_csv(path / f"{NAMES[0]}.csv")
    found = read(path, feature="label", value="fa")
    assert list(found.feature_names) == ["4", "9", "43", "48"]
    np.testing.assert_allclose(found.values[0], first.fa)
    assert "Left out the columns 'side', 'region', 'volume' of each file." in found.notes
    assert read(path, feature="side+region", value="fa").feature_names[2] == "r a"
    assert "Left out 'label', the same in every file." in read(path).notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": "md"}, "no column 'md'"),
        ({"feature": "area"}, "no column 'area'"),
        ({"feature": "region"}, "several rows have the same 'region'"),
        ({"session_columns": ("fa", "volume")}, "session_columns= is for a table"),
        ({"transpose": True}, "transpose= turns only"),
        ({"part": "Sheet1"}, "Leave out part="),
        ({"include": ("md",)}, "no column 'md'"),
        ({"nodes": 4}, "nodes= does not apply"),
    ],
)
def test_other_options_are_refused(options, message, folder, read):
    with pytest.raises(InputError, match=message):
        read(folder(regions), **options)


def test_value_needs_named_columns(tmp_path, read):
    np.save(tmp_path / NAMES[0], np.ones(3))
    with pytest.raises(InputError, match="no named columns for value="):
        read(tmp_path, value="fa")


@pytest.mark.parametrize("missing", ["stop", "median", "drop_features"])
def test_other_names_are_not_missing_data(missing, tmp_path, write, read):
    for n, stem in enumerate(NAMES):
        write(f"{stem}.csv", "region,size\n" + ("Left,1\nRight,2" if n == 3 else "left,3\nright,5"))
    with pytest.raises(InputError, match=r"(?s)different features.*1_ses-2.*letter case") as error:
        read(tmp_path, missing=missing)
    assert "missing" not in str(error.value).partition(": ")[2]


def test_a_column_named_after_its_sample(tmp_path, write, read):
    for n, stem in enumerate(NAMES):
        write(f"{stem}.csv", f"gene,length,{stem}.bam\na,900,{n}\nb,700,5\n")
    assert read(tmp_path).values.tolist() == [[n, 5] for n in range(8)]


@pytest.mark.parametrize(("name", "at"), [("Total", 5), ("Whole brain", 5), ("Gesamt", 0)])
def test_a_total_is_found_by_adding_up(name, at, folder, read):
    def make(own, rng):
        sizes, names = (1000 + 100 * noisy(own, rng, 5)).round(1), list("abcde")
        names.insert(at, name)
        return {"region": names, "size": np.insert(sizes, at, sizes.sum().round(1))}

    found = read(path := folder(make))
    assert list(found.feature_names) == list("abcde")
    assert f"Left out 1 total or other summary: '{name}'." in found.notes
    assert read(path, exclude=(name,)).space.size == 5
    assert read(path, totals="keep").space.size == 6


def test_margins_are_no_node(folder, read):
    def make(own, rng):
        half = rng.integers(0, 900, (5, 5))
        frame = pd.DataFrame(half + half.T, list("abcde"), list("abcde"))
        frame["All"] = frame.sum(axis=1)
        frame.loc["All"] = frame.sum()
        return frame

    assert read(folder(make, index=True)).space.size == 10


def test_a_programs_records_in_each_file_are_no_features(folder, read):
    names = ["diagnostics_Mask-original_VoxelNum", "original_glcm_Id", "original_shape_Flatness"]
    found = read(folder(lambda own, rng: pd.DataFrame(noisy(own, rng, 1, 3), columns=names)))
    assert list(found.feature_names) == names[1:]


def test_where_chooses_a_hemisphere(tmp_path, write, read):
    for n, stem in enumerate(NAMES):
        for side, size in (("L", n), ("R", 9 + n)):
            write(f"{stem}_hemi-{side}_size.csv", f"region,size\na,{size}\nb,1\n")
    assert read(tmp_path).values[1].tolist() == [1, 1, 10, 1]
    assert read(tmp_path, where=("hemi:R",)).values[1].tolist() == [10, 1]


def test_missing_codes_and_skipped_rows(tmp_path, write, read):
    for n, stem in enumerate(NAMES):
        write(f"{stem}.csv", f"Sizes\n\nregion,size\na,{n or -999}\nb,5.5\n")
    with pytest.raises(InputError, match="1 missing value"):
        read(tmp_path)
    found = read(tmp_path, missing="median")
    assert found.values[0].tolist() == [4, 5.5]
    assert "Skipped row 1 of each file, above the table." in found.notes


def test_confounds_that_only_some_scans_have(tmp_path, read):
    rng = np.random.default_rng(0)
    series, motion = rng.normal(size=(40, 3)), np.r_[np.nan, rng.normal(size=39)]
    for stem, outliers in zip(NAMES, ({}, {"outlier00": np.eye(40)[0]}), strict=False):
        np.savetxt(tmp_path / f"{stem}_bold.txt", series)
        frame = pd.DataFrame({"dx": motion, "other": 1, **outliers})
        frame.to_csv(tmp_path / f"{stem}_desc-confounds_timeseries.tsv", sep="\t", na_rep="n/a")
    found = read(tmp_path, confounds="*confounds*", confound_columns=("outlier*",))
    expected = [np.corrcoef(part.T)[0, 1] for part in (series, series[1:])]
    np.testing.assert_allclose(found.values[:, 0], expected)
    notes = read(tmp_path, confounds="*confounds*", confound_columns=("dx",)).notes
    assert "The confounds 'dx' start empty; took their second value." in notes
    with pytest.raises(InputError, match=r"no column 'outleir\*'"):
        read(tmp_path, confounds="*confounds*", confound_columns=("dx", "outleir*"))
