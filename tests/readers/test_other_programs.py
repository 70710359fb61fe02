"""Files of programs that have no reader of their own: read rightly, or asked about."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from nibabel import cifti2, gifti

from retest import InputError
from retest.io import ReadOptions, groups_of

RNG = np.random.default_rng(0)
SAMPLES = [f"S{item}_{session}" for item in range(6) for session in (1, 2)]
GENES, LENGTHS = [f"g{n}" for n in range(9)], RNG.integers(300, 5000, 9)
COUNTS = RNG.integers(100, 900, (12, 9))
PATTERN = {"pattern": "{item}_{session}"}
WIDE = pd.DataFrame(RNG.normal(50, 9, (12, 3)).round(2), columns=list("abc"))
WIDE.insert(0, "visit", ["v1", "v2"] * 6)
WIDE.insert(0, "subject", [name[:2] for name in SAMPLES])
VALUES = WIDE[list("abc")].to_numpy()


@pytest.fixture
def folder(write):
    """`folder(make)` saves the table `make(n)` for the nth sample."""

    def save(make):
        for n, name in enumerate(SAMPLES):
            path = write(f"scans/{name}.csv", pd.DataFrame(make(n)).to_csv(index=False))
        return path.parent

    return save


@pytest.mark.parametrize(
    ("column", "make", "why"),
    [
        ("share", lambda n: (COUNTS[n] / COUNTS[n].sum()).round(5), "in other units"),
        ("EffectiveLength", lambda n: LENGTHS - 200 - n, "may only describe the rows"),
        ("age", lambda n: 20 + n // 2, "one number throughout each file"),
    ],
)
def test_columns_that_are_hardly_measurements_ask(column, make, why, folder, read):
    path = folder(lambda n: {"gene": GENES, column: make(n), "reads": COUNTS[n]})
    with pytest.raises(InputError, match=f"{why}.*value=NAME"):
        read(path, **PATTERN)
    np.testing.assert_array_equal(read(path, value="reads", **PATTERN).values, COUNTS)
    assert read(path, include=("*",), **PATTERN).space.size == 18


def test_a_column_that_is_always_empty_is_no_missing_data(folder, read):
    found = read(folder(lambda n: {"gene": GENES, "reads": COUNTS[n], "other": ""}), **PATTERN)
    np.testing.assert_array_equal(found.values, COUNTS)
    assert "Left out 'other', empty in every file." in found.notes


def test_a_label_among_a_files_named_values_asks(folder, read):
    path = folder(lambda n: {"key": ["age", *GENES], "value": [20 + n // 2, *COUNTS[n]]})
    with pytest.raises(InputError, match=r"exclude=\[age\]"):
        read(path, **PATTERN)
    np.testing.assert_array_equal(read(path, exclude=("age",), **PATTERN).values, COUNTS)
    assert read(path, include=("age",), **PATTERN).space.size == 10


def test_spectra_are_not_matched_across_other_wavelengths(folder, read):
    def spectrum(n):
        return pd.DataFrame({"nm": np.arange(400.5, 409), "level": COUNTS[n]})[:: 1 - n % 2 * 2]

    path, options = folder(spectrum), {"value": "level", **PATTERN}
    with pytest.raises(InputError, match=r"feature=nm.*columns=\[level\]"):
        read(path, **options)
    np.testing.assert_array_equal(read(path, feature="nm", **options).values, COUNTS)
    in_order = read(path, columns=("level",), **options)
    np.testing.assert_array_equal(in_order.values[1], COUNTS[1, ::-1])


def test_where_and_by_choose_the_rows_of_each_file(folder, read):
    path = folder(lambda n: {"gene": GENES, "kind": list("xxxxxyyyz"), "reads": COUNTS[n]})
    found = read(path, where=("kind:x", "item:!=S0"), **PATTERN)
    np.testing.assert_array_equal(found.values, COUNTS[2:, :5])
    assert groups_of(path, ReadOptions(by="kind", **PATTERN)) == list("xyz")
    found = read(path, by="kind", by_group="y", **PATTERN)
    np.testing.assert_array_equal(found.values, COUNTS[:, 5:8])
    with pytest.raises(InputError, match=r"no column or label 'kinds'.*Did you mean 'kind'"):
        read(path, where=("kinds:x",), **PATTERN)


def test_an_annotation_that_fits_the_pattern_is_no_sample(write, read):
    genes = pd.DataFrame(COUNTS.T, GENES, SAMPLES).assign(gene_length=LENGTHS)
    path = write("t.csv", genes.to_csv())
    with pytest.raises(InputError, match=r"exclude=\[gene_length\].*include=\[gene_length\]"):
        read(path, **PATTERN)
    np.testing.assert_array_equal(read(path, exclude=("gene_length",), **PATTERN).values, COUNTS)
    assert len(read(path, include=("gene_length",), **PATTERN).items) == 13


@pytest.mark.parametrize(
    "headings",
    [
        ["LFQ intensity {}", "Intensity {}", "iBAQ {}", "Peptides {}"],
        ["{} MaxLFQ Intensity", "{} Intensity", "{} Spectral Count"],
        ["D:\\raw\\{}.raw"],
    ],
)
def test_proteins_are_read_by_one_quantity(headings, write, read):
    columns = {
        heading.format(name): COUNTS[n] + 1000 * at
        for at, heading in enumerate(headings)
        for n, name in enumerate(SAMPLES)
    }
    table = pd.DataFrame({"Checked": "no", "Protein": ["cRAP-1", *GENES[1:]], **columns})
    path = write("t.tsv", table.to_csv(sep="\t", index=False))
    sheet = write("m.csv", "sample,donor\n" + "".join(f"{n},{n[:2]}\n" for n in SAMPLES))
    for options in [{"metadata": sheet}, PATTERN][: len(headings)]:
        found = read(path, **options)
        np.testing.assert_array_equal(found.values, COUNTS[:, 1:])
        assert (list(found.feature_names), len(set(found.items))) == (GENES[1:], 6)


@pytest.mark.parametrize(
    ("names", "records"),
    [
        (["lh_cuneus_thickness", "rh_cuneus_thickness", "c"], ["eTIV"]),
        (list("abc"), ["ImageNumber", "Metadata_Plate", "ExecutionTime_01Images"]),
        (list("abc"), ["filter_$"]),
    ],
)
def test_a_programs_records_are_no_features(names, records, write, read):
    table = WIDE.set_axis(["subject", "visit", *names], axis=1)
    table[records] = COUNTS[:, : len(records)]
    np.testing.assert_array_equal(read(write("t.csv", table.to_csv(index=False))).values, VALUES)


@pytest.mark.parametrize("cells", [RNG.permutation(12) + 1, 737_800 + COUNTS[:, 0]])
def test_shuffled_row_numbers_and_matlab_dates_ask(cells, write, read):
    with pytest.raises(InputError, match=r"exclude=\[X\]"):
        read(write("t.csv", WIDE.assign(X=cells).to_csv(index=False)))


@pytest.mark.parametrize("code", [-9, -99, 999, 9999])
def test_other_missing_codes_ask_and_both_answers_work(code, write, folder, read):
    table = WIDE.copy()
    table.loc[3, "b"] = code
    scans = folder(lambda n: {"region": list("abc"), "size": table.iloc[n, 2:]})
    for path, options in ((write("t.csv", table.to_csv(index=False)), {}), (scans, PATTERN)):
        with pytest.raises(InputError, match=rf"'b'.*missing_codes=\[{code}\]"):
            read(path, **options)
        assert read(path, missing_codes=("none",), **options).values[3, 1] == code
        found = read(path, missing_codes=(str(code),), missing="drop_features", **options)
        np.testing.assert_array_equal(found.values, VALUES[:, [0, 2]])


def test_a_count_of_99_among_other_outliers_is_no_code(write, read):
    counts = RNG.poisson(1, (12, 60))
    counts[RNG.integers(12, size=10), np.arange(10)] = np.arange(95, 105)
    path = write("t.csv", pd.DataFrame(counts.T, columns=SAMPLES).rename("g{}".format).to_csv())
    np.testing.assert_array_equal(read(path, include=("*",), **PATTERN).values, counts)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("layout", ["index", "columns", "numbered columns"])
def test_what_pandas_writes_of_two_levels(layout, suffix, tmp_path, read):
    table = WIDE.assign(visit=[1, 2] * 6) if "numbered" in layout else WIDE
    table = table.set_index(["subject", "visit"])
    table = table if layout == "index" else table.unstack()
    path = tmp_path / f"t{suffix}"
    (table.to_csv if suffix == ".csv" else table.to_excel)(path)
    found = read(path)
    np.testing.assert_array_equal(found.values, VALUES)
    assert (list(found.items), list(found.feature_names)) == (list(WIDE.subject), list("abc"))


def test_a_visit_that_counts_the_repeats_is_the_session(write, read):
    found = read(write("t.csv", WIDE.assign(visit=[2, 1] * 6).to_csv(index=False)))
    np.testing.assert_array_equal(found.values, VALUES)
    assert list(found.sessions) == ["2", "1"] * 6
    with pytest.raises(InputError, match="named like a label"):
        read(write("t.csv", WIDE.assign(visit=COUNTS[:, 0]).to_csv(index=False)))


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("subject", ["S-0", *WIDE.subject[1:]]),
        ("subject", [f"{n // 2 + 1:0{1 + n % 2}}" for n in range(12)]),
        ("visit", ["v01", "v02"] * 2 + ["v1", "v2"] * 4),
    ],
)
def test_a_label_written_in_two_ways_asks(column, cells, write, read):
    path = write("t.csv", WIDE.assign(**{column: cells}).to_csv(index=False))
    with pytest.raises(InputError, match="loose_ids=true"):
        read(path)
    found = read(path, loose_ids=True)
    assert (len(set(found.items)), len(set(found.sessions))) == (6, 2)


def test_channels_are_not_taken_for_sessions(write, read):
    path = write("t.csv", "id,ch1,ch2\nAnn,1,2\nBo,5,4\nCy,8,8\n")
    with pytest.raises(InputError, match=r"session_columns=\[ch1,ch2\]"):
        read(path)
    assert read(path, session_columns=("ch1", "ch2")).values.shape == (6, 1)


def test_full_width_digits_are_numbers(write, read):
    wide = {code: code + 0xFEE0 for code in map(ord, "0123456789.")}
    table = WIDE.assign(a=WIDE.a.astype(str).str.translate(wide))
    np.testing.assert_array_equal(read(write("t.csv", table.to_csv(index=False))).values, VALUES)


def test_afnis_volumes_are_time_points(folder, read):
    series = np.random.default_rng(1).normal(size=(12, 40, 5))

    def table(n):
        regions = {f"Mean_{region + 1}": series[n, :, region] for region in range(5)}
        return {"File": "x.nii", "Sub-brick": [f"{t}[?]" for t in range(40)], **regions}

    found = read(folder(table), **PATTERN)
    np.testing.assert_allclose(found.values[0], np.corrcoef(series[0].T)[np.triu_indices(5, 1)])


@pytest.mark.parametrize("form", ["volumes as arrays", "maps of one file"])
def test_own_masks_and_nan_are_noticed_in_any_image(form, tmp_path, write, read):
    def saved(values):
        if form == "volumes as arrays":
            for name, row in zip(SAMPLES, values, strict=True):
                np.save(tmp_path / name, row.reshape(5, 5, 5))
            return partial(read, tmp_path, **PATTERN)
        cortex = cifti2.BrainModelAxis.from_mask(np.ones(125), name="CortexLeft")
        image = cifti2.Cifti2Image(values, (cifti2.ScalarAxis(SAMPLES), cortex))
        image.to_filename(path := tmp_path / "all.dscalar.nii")
        return partial(read, path, metadata=write("m.csv", WIDE[["subject"]].to_csv(index=False)))

    rng = np.random.default_rng(2)
    noise, outside = rng.normal(100, 1, (12, 125)), np.repeat(rng.random((6, 125)) < 0.05, 2, 0)
    reading = saved(np.where(outside, 0, noise))
    with pytest.raises(InputError, match="0 in different places"):
        reading()
    for found in (reading(mask="common"), saved(np.where(outside, np.nan, noise))()):
        np.testing.assert_allclose(found.values, noise[:, ~outside.any(axis=0)], rtol=1e-6)


def test_a_file_of_the_other_hemisphere_is_refused(tmp_path, read):
    for n, name in enumerate(SAMPLES):
        meta = gifti.GiftiMetaData(AnatomicalStructurePrimary="CortexLeft" if n else "CortexRight")
        image = gifti.GiftiImage(meta=meta, darrays=[gifti.GiftiDataArray(COUNTS[n].astype("f4"))])
        image.to_filename(tmp_path / f"{name}.gii")
    with pytest.raises(InputError, match=r"S0_1\.gii of CortexRight"):
        read(tmp_path, **PATTERN)
