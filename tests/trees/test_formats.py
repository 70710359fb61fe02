"""Each format: provenance is no difference, and the content next to it is."""

import gzip
import io
import pickle
import re
import sys
import tracemalloc
from pathlib import Path
from zipfile import ZipFile

import h5py
import nibabel as nib
import numpy as np
import openpyxl
import pysam
import pytest
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from retest.reproducibility.diff import diff_trees, save_snapshot, snapshot_tree
from retest.testing import check_comparator
from trees import samples
from trees.samples import COMPARISON, difference, judge, pair

# The writer, then each change of content. The first is a change of one value.
VALUE = {"value": 2.5}
FORMATS = {
    **{
        name: (samples.reads, {"value": 31}, {"sample": "t"}, {"tag": 0.5})
        for name in ("t.sam", "t.bam", "t.cram")
    },
    **dict.fromkeys(("t.bam.bai", "t.bam.csi", "t.cram.crai"), (samples.indexed_reads, VALUE)),
    **{
        name: (samples.calls, {"changed": [200]}, {"length": 9001}, {"depth": 8}, {"value": 51})
        for name in ("t.vcf", "t.vcf.gz", "t.bcf")
    },
    "t.vcf.gz.tbi": (samples.indexed_calls, VALUE),
    "t.h5": (
        *(samples.hdf5, VALUE, {"units": "cm"}, {"label": "c"}),
        *({"scanned": "2020-01-02"}, {"link": "/g"}),
    ),
    "t.h5ad": (samples.h5ad, VALUE, {"label": "c"}),
    "t.parquet": (samples.parquet, VALUE, {"label": "c"}),
    "t.xlsx": (samples.excel, VALUE, {"label": "c"}, {"formula": "=B2*3"}),
    "t.mat": (samples.matlab, VALUE, {"label": "c"}),
    "t.shape.gii": (samples.gifti, VALUE, {"side": "CortexRight"}),
    "t.dscalar.nii": (samples.cifti, VALUE, {"label": "c"}),
    "t.nii": (samples.nifti, VALUE, {"label": "c"}, {"shift": 1}),
    "t.img": (samples.analyze, VALUE),
    "t.hdr": (samples.analyze, {"size": 2}),
    "t.mgh": (samples.mgh, VALUE, {"label": "c"}),
    "lh.aparc.annot": (samples.annotation, VALUE, {"label": "c"}),
    "lh.white": (samples.surface, VALUE, {"face": (0, 2, 1)}, {"centre": 1}),
    "lh.thickness": (samples.thickness, VALUE),
    "t.png": (samples.png, {"value": 2}, {"title": "b"}),
    "t.svg": (samples.figure, VALUE, {"title": "b"}),
    "t.pdf": (samples.figure, VALUE, {"title": "b"}),
}
DOUBLES = ["t.h5", "t.h5ad", "t.parquet", "t.xlsx", "t.mat", "t.dscalar.nii", "t.nii", "t.img"]
SINGLES = ["t.shape.gii", "t.mgh", "lh.white", "lh.thickness"]


def made(folder, name, **second):
    return pair(folder, name, FORMATS[name][0], {}, {"run": 2, **second})


@pytest.mark.parametrize("name", FORMATS)
def test_another_run_is_the_same_until_its_content_changes(tmp_path, name):
    a, b = made(tmp_path, name)
    assert a.read_bytes() != b.read_bytes()
    assert judge(a, b) == "same"
    assert not difference(a, b).as_bytes
    write, *changes = FORMATS[name]
    for change in changes:
        write(b, run=2, **change)
        assert judge(a, b) == "changed", change
    assert difference(a, b).reason


@pytest.mark.parametrize("name", FORMATS)
def test_an_empty_or_cut_file_is_unreadable_even_beside_its_copy(tmp_path, name):
    a, b = made(tmp_path, name)
    whole = a.read_bytes()
    tagged = name.startswith("lh.") or name.endswith(".mgh")  # what follows the data is optional
    for size in (0, 19) if tagged else (0, len(whole) // 2, len(whole) - 12):
        a.write_bytes(whole[:size])
        for other in (a, b):
            found = COMPARISON.compare_all([(str(a), str(other))]).found.get(0)
            assert found, size
            assert found.state.name == "UNREADABLE", size


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "t.img"])
def test_each_format_conforms(tmp_path, name):
    check_comparator(COMPARISON.comparator_for(name), *made(tmp_path, name, **FORMATS[name][1]))


@pytest.mark.parametrize("name", DOUBLES + SINGLES)
def test_rounding_is_told_and_yields_to_a_tolerance(tmp_path, name):
    gap = 1e-14 if name in DOUBLES else 2.4e-7
    a, b = made(tmp_path, name, value=1.5 + gap)
    assert judge(a, b) == "rounding"
    assert difference(a, b).max_abs == pytest.approx(gap, rel=0.05)
    assert judge(a, b, atol=1e-6) == "same"
    assert judge(a, b, atol=1e-16) == "rounding"


@pytest.mark.parametrize(
    ("name", "change", "rule"),
    [
        ("t.bam", {"tag": 0.5}, {"ignore_keys": ("de",)}),
        ("t.bam", {"value": 31}, {"ignore_columns": ("MAPQ",)}),
        ("t.sam", {"value": 31}, {"ignore_lines": ("^r\t",)}),
        ("t.bcf", {"depth": 8}, {"ignore_keys": ("DP",)}),
        ("t.vcf", {"value": 51}, {"ignore_columns": ("QUAL",)}),
        ("t.bcf", {"value": 50.01}, {"atol": 0.1}),
        ("t.h5", {"units": "cm"}, {"ignore_keys": ("units",)}),
        ("t.h5", {"label": "c"}, {"ignore_keys": ("lab*",)}),
        ("t.mat", {"label": "c"}, {"ignore_keys": ("s/cells",)}),
        ("t.xlsx", {"formula": "=1"}, {"ignore_keys": ("sums",)}),
        ("t.parquet", {"label": "a"}, {"ignore_columns": ("y",), "row_key": ("id",)}),
        ("t.png", {"title": "b"}, {"ignore_keys": ("Title",)}),
    ],
)
def test_a_rule_hides_what_it_names_and_no_more(tmp_path, name, change, rule):
    assert judge(*made(tmp_path, name, **change), **rule) == "same"
    other = next(one for one in FORMATS[name][1:] if one.keys() != change.keys())
    assert judge(*made(tmp_path, name, **change, **other), **rule) == "changed"


def test_reads_at_one_place_and_their_tags_may_come_in_any_order(tmp_path):
    assert judge(*made(tmp_path, "t.bam", ties=-1, level=1)) == "same"


def test_the_forms_of_one_format_equal_each_other(tmp_path):
    assert judge(made(tmp_path, "t.sam")[0], made(tmp_path, "t.bam")[1]) == "same"
    assert not difference(made(tmp_path, "t.vcf")[0], made(tmp_path, "t.bcf")[1])


def test_digits_that_htslib_does_not_print_still_count(tmp_path):
    assert judge(*made(tmp_path, "t.bcf", value=50.000004)) == "rounding"
    assert judge(*made(tmp_path, "t.bam", tag=0.25000003)) == "rounding"


@pytest.mark.parametrize("name", ["t.vcf", "t.bcf"])
def test_inserted_calls_do_not_shift_the_rest(tmp_path, name):
    before = range(10, 1010, 10)
    after = {"positions": sorted([*before, 15, 16, 17, 505]), "changed": [300, 700]}
    found = difference(*pair(tmp_path, name, samples.calls, {"positions": before}, after))
    assert (found.n_changed, found.n_records) == (6, 104)
    assert found.glimpse.startswith("+ c 15 ")


def test_no_tolerance_moves_a_call(tmp_path):
    places = ({"positions": [at]} for at in (100_000_000, 100_000_900))
    assert judge(*pair(tmp_path, "t.vcf", samples.calls, *places), rtol=1e-5) == "changed"


@pytest.mark.parametrize("name", ["t.bam.bai", "t.bam.csi", "t.vcf.gz.tbi"])
def test_a_stale_index_is_not_the_same(tmp_path, name):
    a, b = made(tmp_path, name)
    b.with_suffix("").write_bytes(a.with_suffix("").read_bytes())
    assert difference(a, b)
    assert "does not fit" in difference(a, b).as_bytes


def test_a_cram_without_its_reference_is_compared_as_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("REF_PATH", str(tmp_path))
    a, b = made(tmp_path, "t.cram")
    (b.parent / "genome.fa").unlink()
    assert difference(a, b)
    assert "REF_PATH" in difference(a, b).as_bytes


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("t.bam", "pysam", "genomics"), ("t.h5", "h5py", "hdf5"), ("t.pdf", "pypdf", "pdf")],
)
def test_without_its_extra_a_file_is_compared_as_bytes(tmp_path, monkeypatch, name, module, extra):
    a, b = made(tmp_path, name, **FORMATS[name][1])
    monkeypatch.setitem(sys.modules, module, None)
    assert judge(a, b) == "changed"
    assert f"retest[{extra}]" in difference(a, b).as_bytes


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.pkl"])
def test_nothing_is_unpickled(tmp_path, name):
    def write(path, n):
        save = {".npy": np.save, ".npz": np.savez}.get(path.suffix)
        objects = np.array([Trap(tmp_path / "sprung"), n])
        save(path, objects) if save else path.write_bytes(pickle.dumps(objects))

    a, b = pair(tmp_path, name, write, {"n": 1}, {"n": 2})
    assert judge(a, b) == "changed"
    assert difference(a, b).as_bytes
    assert not (tmp_path / "sprung").exists()


def test_a_difference_map_is_the_largest_gap_along_each_axis(tmp_path):
    import nibabel as nib

    x, y = np.random.default_rng(0).normal(size=(2, 4, 5, 6, 3))
    a, b = pair(
        tmp_path,
        "t.nii.gz",
        lambda p, v: nib.Nifti1Image(v, None).to_filename(p),
        {"v": x},
        {"v": y},
    )
    found = COMPARISON.comparator_for(a.name).difference_map(a, b)
    for axis in range(3):
        np.testing.assert_allclose(found.gaps[axis], np.abs(x - y).max((axis, 3)).T[::-1])
        np.testing.assert_allclose(found.backgrounds[axis], x.max((axis, 3)).T[::-1])
    pictures = made(tmp_path, "t.png", value=5)
    found = COMPARISON.comparator_for("t.png").difference_map(*pictures)
    assert found.gaps[0].tolist() == [[4, 0], [0, 0]]


@pytest.mark.parametrize("case", ["stats_trees", "gifti_trees"])
def test_only_the_subject_whose_value_changed_differs(data, case):
    a, b = (data.parent / "cases" / case / side for side in "ab")
    files = sorted(path for path in a.rglob("*") if path.is_file())
    assert [judge(path, b / path.relative_to(a)) for path in files] == ["same", "changed"]


def test_crams_with_equal_edits_of_other_references_differ(tmp_path):
    def write(path, bases):
        (reference := path.parent / "genome.fa").write_text(f">c\n{bases * 50}\n")
        header = {"SQ": [{"SN": "c", "LN": 200}]}
        with pysam.AlignmentFile(path, "wc", header=header, reference_filename=reference) as file:
            line = f"r\t0\tc\t1\t9\t4M\t*\t0\t0\t{bases}\tIIII"
            file.write(pysam.AlignedSegment.fromstring(line, file.header))

    assert (
        judge(*pair(tmp_path, "t.cram", write, {"bases": "ACGT"}, {"bases": "ACGA"})) == "changed"
    )


def test_crams_that_kept_the_checksum_of_another_reference_differ(tmp_path, monkeypatch):
    monkeypatch.setenv("REF_PATH", str(tmp_path))

    def write(path, bases):
        (reference := path.parent / "genome.fa").write_text(f">c\n{bases * 50}\n")
        header = {"SQ": [{"SN": "c", "LN": 200}]}
        options = {"reference_filename": reference, "format_options": [b"multi_seq_per_slice=1"]}
        with pysam.AlignmentFile(path, "wc", header=header, **options) as file:
            line = f"r\t0\tc\t1\t9\t4M\t*\t0\t0\t{bases}\tIIII"
            file.write(pysam.AlignedSegment.fromstring(line, file.header))
        (stale := path.parent / "stale.sam").write_text(
            f"@SQ\tSN:c\tLN:200\tM5:{'0' * 32}\tUR:{reference}\n"
        )
        pysam.reheader("--in-place", "--no-PG", str(stale), str(path))

    assert difference(*pair(tmp_path, "t.cram", write, {"bases": "ACGT"}, {"bases": "ACGA"}))


def test_a_gzipped_cram_is_compared_as_bytes(tmp_path):
    files = [gzip.compress(path.read_bytes()) for path in made(tmp_path, "t.cram", value=31)]
    assert "gzipped CRAM" in difference(*pair(tmp_path, "t.cram.gz", None, *files)).as_bytes


def gifti_text(values=(1001, 1002), intent="label"):
    array = nib.gifti.GiftiDataArray(np.int32(values), intent, encoding="GIFTI_ENCODING_ASCII")
    return nib.GiftiImage(darrays=[array]).to_xml().decode()


def test_every_transform_of_a_gifti_array_counts(tmp_path):
    text, tag = gifti_text(), "CoordinateSystemTransformMatrix>"
    own = text[text.index(f"<{tag}") : text.index(f"</{tag}")] + f"</{tag}"
    texts = (text.replace(own, first + own) for first in (own, own.replace("1.0", "7.0", 1)))
    assert judge(*pair(tmp_path, "t.gii", None, *texts)) == "changed"


def test_no_tolerance_or_size_makes_one_label_near_another(tmp_path):
    a, b = pair(tmp_path, "t.gii", None, gifti_text((0, 4924360)), gifti_text((0, 4924361)))
    found = difference(a, b, rtol=0.01)
    assert (found.n_different, found.max_abs) == (1, np.inf)


def test_a_gifti_that_lacks_an_array_is_damaged(tmp_path):
    text = gifti_text().replace('NumberOfDataArrays="1"', 'NumberOfDataArrays="2"')
    with pytest.raises(EOFError, match="1 arrays of 2"):
        difference(*pair(tmp_path, "t.gii", None, text, gifti_text()))


def test_equal_giftis_differ_by_their_external_data(tmp_path):
    text = gifti_text(intent="shape").replace('"ASCII"', '"ExternalFileBinary"')
    text = text.replace('ExternalFileName=""', 'ExternalFileName="t.dat"')
    a, b = pair(tmp_path, "t.gii", None, text, text)
    pair(tmp_path, "t.dat", None, *(np.int32([1, last]).tobytes() for last in (2, 3)))
    save_snapshot(snapshot_tree(a), tmp_path / "saved")
    assert [diff_trees(side, b).n_different for side in (a, tmp_path / "saved")] == [1, 1]
    assert diff_trees(tmp_path / "saved", a).n_different == 0


def workbook(path, result=0.3, cutoff=0.05, day=45000):
    """With a formula's result, as Excel saves it."""
    book = openpyxl.Workbook()
    for row in (["gene", "x", "y", "day"], ["a", 1, 2.5, day], ["b", 2, "=B3*0.15", 1]):
        book.active.append(row)
    book.active["D2"].number_format = "yyyy-mm-dd"
    book.active.defined_names["cutoff"] = DefinedName("cutoff", attr_text=str(cutoff))
    book.save(plain := io.BytesIO())
    with ZipFile(plain) as source, ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, re.sub(rb"</f><v ?/>", b"</f><v>%r</v>" % result, source.read(name))
            )


@pytest.mark.filterwarnings("ignore:Cell D2 is marked as a date")
@pytest.mark.parametrize(
    ("one", "other", "rules", "kind"),
    [
        ({}, {"result": 0.3000000000000001}, {}, "rounding"),
        ({}, {"result": 0.301}, {}, "changed"),
        ({}, {"result": 0.301}, {"atol": 0.01}, "same"),
        ({}, {"cutoff": 0.5}, {}, "changed"),
        ({"day": 1.7e9}, {"day": 1.8e9}, {}, "changed"),
    ],
)
def test_a_workbooks_results_names_and_dates(tmp_path, one, other, rules, kind):
    assert judge(*pair(tmp_path, "t.xlsx", workbook, one, other), **rules) == kind


def uncomputed(path, formula="=Sheet!B2", rows=(0, 1, 2), step=1, ref="A1:C3", hidden=False, at=1):
    """As openpyxl saves it, without the formula's result."""
    book, cells = openpyxl.Workbook(), (["gene", "x", "y"], ["a", 1, 10], ["b", 2, 20])
    for gene, *values in (cells[row] for row in rows):
        book.active.append([gene, *values[::step]])
    book.active.add_table(Table(displayName="T", ref=ref))
    book.active.row_dimensions[2].hidden = hidden
    book.create_sheet("Sums", at)["A1"] = formula
    book.save(path)


@pytest.mark.parametrize(
    "move", [{"rows": (0, 2, 1)}, {"step": -1}, {"ref": "A1:C2"}, {"hidden": True}, {"at": 0}]
)
@pytest.mark.parametrize(("formula", "kind"), [("=Sheet!B2", "changed"), ("text", "same")])
def test_places_count_in_a_workbook_with_formulas(tmp_path, move, formula, kind):
    given = {"formula": formula}
    assert judge(*pair(tmp_path, "t.xlsx", uncomputed, given, given | move)) == kind


def test_a_snapshot_cannot_judge_a_cram_that_has_lost_its_reference(tmp_path, monkeypatch):
    monkeypatch.setenv("REF_PATH", str(tmp_path))
    a, b = made(tmp_path, "t.cram")
    save_snapshot(snapshot_tree(a), tmp_path / "saved")
    (b.parent / "genome.fa").unlink()
    assert "only one side's content" in diff_trees(tmp_path / "saved", b).files()["glimpse"][0]


def test_a_gifti_series_is_read_an_array_at_a_time(tmp_path):
    def write(path, last):
        series = np.zeros((200, 20_000), "f4")
        series[-1, -1] = last
        arrays = [nib.gifti.GiftiDataArray(row, encoding="GIFTI_ENCODING_B64BIN") for row in series]
        nib.GiftiImage(darrays=arrays).to_filename(path)

    a, b = pair(tmp_path, "t.func.gii", write, {"last": 0}, {"last": 1})
    tracemalloc.start()
    found = difference(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.glimpse, found.n_numbers) == ("array 199[19999]: 0.0 → 1.0", 4_000_000)
    assert peak < 12e6


def test_a_large_dataset_is_read_in_slabs(tmp_path):
    def write(path, last):
        with h5py.File(path, "w") as file:
            file.create_dataset("x", (2, 2000, 1000), "f8", chunks=(1, 50, 1000))[-1, -1, -1] = last

    a, b = pair(tmp_path, "t.h5", write, {"last": 0}, {"last": 1})
    tracemalloc.start()
    found = difference(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.glimpse == "/x[1, 1999, 999]: 0.0 → 1.0"
    assert peak < 8e6
