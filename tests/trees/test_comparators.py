import gzip
import io
import json
import math
import struct
import tracemalloc
import zipfile
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from retest.interfaces import CHUNK, Comparator, Criteria, Difference, compare_values, open_content
from retest.registry import component
from retest.reproducibility.diff import Comparison
from retest.testing import check_comparator

A = np.arange(24, dtype="f4").reshape(2, 3, 4)
NUDGED = np.where(A == 23, np.nextafter(A, np.inf), A)
MOVED = np.eye(4) + 2 * np.eye(4, k=3)


def nifti(data=A, affine=None, kind=nib.Nifti1Image, header=None, **fields):
    image = kind(data, np.eye(4) if affine is None else affine, header, dtype=data.dtype)
    raw = image.to_bytes()
    saved = kind.header_class(raw[: image.header.sizeof_hdr], check=False)
    for name, value in fields.items():
        saved[name] = value
    return saved.binaryblock + raw[saved.sizeof_hdr :]


def extended(text):
    image = nib.Nifti1Image(A, np.eye(4))
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", text))
    return image.to_bytes()


def mgh(*tags, data=A, affine=None):
    return nib.MGHImage(data, np.eye(4) if affine is None else affine).to_bytes() + b"".join(tags)


def tag(number, text):
    return struct.pack(">iq", number, len(text)) + text


def vcf(header="##fileDate=20200101", genotype="0/1", info="."):
    columns = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS"
    record = f"1\t100\t.\tA\tG\t50\tPASS\t{info}\tGT\t{genotype}"
    return f"##fileformat=VCFv4.2\n{header}\n{columns}\n{record}\n".encode()


def npy(*arrays):
    stream = io.BytesIO()
    for array in arrays:
        np.save(stream, array)
    return stream.getvalue()


def npz(year=2020, method=zipfile.ZIP_STORED, **members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in members.items():
            archive.writestr(
                zipfile.ZipInfo(f"{name}.npy", (year, 1, 1, 0, 0, 0)), npy(array), method
            )
    return stream.getvalue()


def gz(data, name="", level=9, time=0):
    stream = io.BytesIO()
    with gzip.GzipFile(name, "wb", level, stream, time) as file:
        file.write(data)
    return stream.getvalue()


def half(data):
    return data[: len(data) // 2]


@pytest.fixture
def compare(tmp_path):
    def run(name, one, other, **options):
        paths = []
        for side, data, own in zip("ab", (one, other), (name.split() * 2), strict=False):
            (tmp_path / side).mkdir(exist_ok=True)
            paths.append(tmp_path / side / own)
            paths[-1].write_bytes(data)
        return Comparison(**options).compare_all([tuple(map(str, paths))]).found.get(0)

    return run


def word(finding):
    if finding and finding.state:
        return finding.state.name.lower()
    return "differs" if finding and finding.difference else "same"


TABLE = struct.pack(">ii", 1, -2) + b"colours"
SAME = {
    "gzip time": ("t.nii.gz", gz(nifti()), gz(nifti(), time=9)),
    "gzip name": ("t.bin.gz", gz(b"x"), gz(b"x", name="y")),
    "gzip level": ("t.nii.gz", gz(nifti()), gz(nifti(), level=1)),
    "gzip members": ("t.txt.gz", gz(b"ab"), gz(b"a") + gz(b"b")),
    "gzipped or not": ("t.nii t.nii.gz", nifti(), gz(nifti())),
    "upper case": ("T.NII.GZ", gz(nifti(descrip="1")), gz(nifti(descrip="2"))),
    "description": ("t.nii", nifti(descrip="build 1"), nifti(descrip="build 2")),
    "NIfTI-2": ("t.nii", nifti(kind=nib.Nifti2Image), nifti(kind=nib.Nifti2Image, descrip="2")),
    "no scaling, said two ways": ("t.nii", nifti(scl_slope=0), nifti(scl_slope=1, scl_inter=0)),
    "image byte order": ("t.nii", nifti(), nifti(header=nib.Nifti1Header(endianness=">"))),
    "NaN": ("t.nii", nifti(A * np.nan), nifti(-(A * np.nan))),
    "history": ("t.mgz", gz(mgh(tag(3, b"mri_convert a\0"))), gz(mgh(tag(3, b"b"), tag(3, b"c")))),
    "history or none": ("t.mgh t.mgz", mgh(), gz(mgh(tag(3, b"b\0")))),
    "history past a table": ("t.mgh", mgh(TABLE, tag(3, b"a")), mgh(TABLE, *[tag(3, b"bc")] * 2)),
    "transform's folder": ("t.mgh", mgh(tag(31, b"/a/t.xfm")), mgh(tag(31, b"/bb/t.xfm"))),
    "VCF date": ("t.vcf", vcf(), vcf("##fileDate=20200102")),
    "VCF command": (
        "t.vcf.gz",
        gz(vcf("##bcftools_viewCommand=a")),
        gz(vcf("##GATKCommandLine=b")),
    ),
    "archive": (
        "t.npz",
        npz(x=A, y=A * np.nan),
        npz(2021, zipfile.ZIP_DEFLATED, y=A * np.nan, x=A),
    ),
    "array layout": ("t.npy", npy(A), npy(np.asfortranarray(A.astype(">f4")))),
    "key order": (
        "t.json",
        b'{"a":[{"x":1,"y":NaN}],"b":2}',
        b'{"b": 2.0,\n"a":[{"y":NaN,"x":1}]}',
    ),
    "JSON lines": ("t.json", b'{"a":1,"b":2}\n[3]\n', b'\xef\xbb\xbf{"b":2,"a":1}\n[3]'),
}
BIG = np.array([2**62, -(2**63)])
RECORDS = np.array([(1, np.nan), (2, 3.0)], "i4,f8")
DIFFERENT = {
    "one voxel": ("t.nii", nifti(), nifti(NUDGED)),
    "affine": ("t.nii", nifti(), nifti(affine=MOVED)),
    "scaling": ("t.nii", nifti(), nifti(scl_slope=2, scl_inter=0)),
    "scaling that cancels": ("t.nii", nifti(), nifti(A / 2, scl_slope=2, scl_inter=0)),
    "rounded away": ("t.nii", *(nifti(x, scl_slope=1, scl_inter=1e30) for x in (A, NUDGED))),
    "image type": ("t.nii", nifti(), nifti(A.astype("f8"))),
    "image shape": ("t.nii", nifti(), nifti(A.reshape(4, 3, 2))),
    "units": ("t.nii", nifti(), nifti(xyzt_units=3)),
    "extension": ("t.nii", extended(b"one"), extended(b"two")),
    "after the voxels": ("t.nii", nifti(), nifti() + b"x"),
    "NaN against a number": ("t.nii", nifti(), nifti(np.where(A == 3, np.nan, A))),
    "MGH voxel": ("t.mgz", gz(mgh()), gz(mgh(data=NUDGED))),
    "MGH affine": ("t.mgh", mgh(), mgh(affine=MOVED)),
    "MGH tag": ("t.mgh", mgh(tag(3, b"a"), tag(41, b"row")), mgh(tag(3, b"a"), tag(41, b"col"))),
    "MGH table": ("t.mgh", mgh(TABLE, tag(3, b"a")), mgh(TABLE + b"!", tag(3, b"a"))),
    "genotype": ("t.vcf", vcf(), vcf(genotype="1/1")),
    "date in a record": ("t.vcf", vcf(info="##fileDate=1"), vcf(info="##fileDate=2")),
    "date below the header": ("t.vcf", vcf() + b"##fileDate=1\n", vcf() + b"##fileDate=2\n"),
    "'command' in a value": ("t.vcf", vcf("##INFO=<ID=command=1>"), vcf("##INFO=<ID=command=2>")),
    "big integers": ("t.npy", npy(BIG), npy(BIG + np.array([1, 0]))),
    "array type": ("t.npy", npy(np.zeros(3, "i4")), npy(np.zeros(3, "f4"))),
    "second array": ("t.npy", npy(A, A), npy(A, NUDGED)),
    "records": ("t.npy", npy(RECORDS), npy(RECORDS[::-1])),
    "complex": ("t.npy", npy(np.array([complex(np.nan, 1)])), npy(np.array([complex(np.nan, 2)]))),
    "objects": ("t.npy", npy(np.array([{1: 2}])), npy(np.array([{1: 3}]))),
    "member": ("t.npz", npz(x=A), npz(x=NUDGED)),
    "other member": ("t.zip", *(npz(x=x).replace(b"x.npy", b"x.bin") for x in (A, NUDGED))),
    "member's name": ("t.npz", npz(x=A), npz(y=A)),
    "true and 1": ("t.json", b"[true]", b"[1]"),
    "long integers": ("t.json", b"[9007199254740993]", b"[9007199254740992.0]"),
    "long decimals": ("t.json", b"[0.1]", b"[0.1000000000000000000000000000000000001]"),
    "huge": ("t.json", b"[1e400]", b"[2e400]"),
    "repeated key": ("t.json", b'{"a":1,"a":2}', b'{"a":2}'),
    "repeated keys' order": ("t.json", b'{"a":1,"a":2}', b'{"a":2,"a":1}'),
    "list order": ("t.json", b"[1,2]", b"[2,1]"),
    "list and object": ("t.json", b"[]", b"{}"),
    "spelling in text": ("t.csv", b"1.0\n", b"1.00\n"),
    "line ending": ("t.txt", b"a\n", b"a\r\n"),
    "prefix": ("t.bin", b"ab", b"abc"),
    "empty": ("t.txt", b"", b"a"),
}
NOISE = np.random.default_rng(0).bytes(3 * CHUNK)
BGZF_BLOCK = b"\x1f\x8b\x08\x04" + bytes(6) + b"\x06\x00BC\x02\x00\0\0" + gz(b"x")[10:]
DAMAGED = {
    "half a gzip": ("t.nii.gz", gz(nifti()), half(gz(nifti()))),
    "differs, then ends": ("t.bin.gz", gz(b"x" + NOISE), gz(NOISE)[:-100]),
    "checksum": ("t.txt.gz", gz(b"a"), gz(b"a")[:-8] + bytes(4) + gz(b"a")[-4:]),
    "empty gzip": ("t.txt.gz", gz(b""), b""),
    "not gzip": ("t.txt.gz", gz(b"a" * 30), b"a" * 30),
    "bgzip cut between blocks": ("t.txt.gz", gz(b"x"), BGZF_BLOCK),
    "voxels missing": ("t.nii", nifti(), nifti()[:-4]),
    "voxels missing in a sound gzip": ("t.nii.gz", gz(nifti()), gz(nifti()[:-4])),
    "other shape, and cut": ("t.nii", nifti(), nifti(A[:1])[:-4]),
    "not an image": ("t.nii", nifti(), bytes(500)),
    "MGH": ("t.mgh", mgh(), mgh()[:300]),
    "array": ("t.npy", npy(A), npy(A)[:-1]),
    "archive": ("t.npz", npz(x=A), half(npz(x=A))),
    "archive's checksum": ("t.npz", npz(x=A), npz(x=A).replace(A.tobytes(), NUDGED.tobytes())),
    "JSON": ("t.json", b"[1,2]", b"[1,"),
    "empty JSON": ("t.json", b"[]", b""),
    "VCF record": ("t.vcf", vcf(), vcf()[:-12]),
    "VCF header": ("t.vcf", vcf(), vcf()[:30]),
}


@pytest.mark.parametrize("case", SAME)
def test_other_bytes_with_the_same_content(compare, case):
    assert word(compare(*SAME[case])) == "same"
    assert word(compare(*SAME[case], measure="rmse")) == "same"
    assert word(compare(*SAME[case], level="bytes")) == "differs"


@pytest.mark.parametrize("measure", ["binary", "fraction", "max_abs", "rmse"])
@pytest.mark.parametrize("case", DIFFERENT)
def test_a_difference_is_found_both_ways_and_its_size_is_never_zero(compare, case, measure):
    name, one, other = DIFFERENT[case]
    for pair in ((one, other), (other, one)):
        finding = compare(name, *pair, measure=measure)
        assert word(finding) == "differs"
        assert Comparison(measure=measure).value(finding.difference) > 0
        assert finding.difference.reason
    assert word(compare(name, other, other)) == "same"


@pytest.mark.parametrize("case", DAMAGED)
def test_a_damaged_file_is_unreadable_even_beside_its_copy(compare, case):
    name, sound, damaged = DAMAGED[case]
    finding = compare(name, sound, damaged)
    assert word(finding) == "unreadable"
    assert f"/b/{name}" in finding.difference.reason
    assert f"/a/{name}" not in finding.difference.reason
    assert word(compare(name, damaged, damaged)) == "unreadable"


@pytest.mark.parametrize(
    "name", ["test.mgz", "example4d.nii.gz", "example_nifti2.nii.gz", "row_major.dconn.nii"]
)
def test_images_written_by_other_software_are_read_as_nibabel_reads_them(compare, name):
    path = Path(nib.__file__).parent / "tests" / "data" / name
    image = nib.load(path)
    with open_content(path) as stream:
        raw = bytearray(stream.read())
    plain = name.removesuffix(".gz").replace(".mgz", ".mgh")
    assert word(compare(f"{name} {plain}", path.read_bytes(), raw)) == "same"
    raw[image.dataobj.offset + 1] ^= 1
    found = compare(f"{name} {plain}", path.read_bytes(), raw).difference
    changed = type(image).from_bytes(bytes(raw)).get_fdata()
    assert (found.n_different, found.n_values) == (1, changed.size)
    assert found.max_abs == pytest.approx(np.abs(changed - image.get_fdata()).max())


def test_one_float_step_has_its_size_and_yields_to_a_tolerance(compare):
    found = compare("t.nii", nifti(), nifti(NUDGED)).difference
    assert (found.n_different, found.n_values) == (1, 24)
    assert found.max_abs == pytest.approx(1.907349e-06, rel=1e-6)
    assert word(compare("t.nii", nifti(), nifti(NUDGED), atol=1e-5)) == "same"


def test_a_tolerance_applies_to_scaled_voxels_and_hides_no_shift(compare):
    scaled = [nifti(x.astype("i2"), scl_slope=100, scl_inter=0) for x in (A, A + 1)]
    assert compare("t.nii", *scaled, atol=5).difference.max_abs == 100
    assert compare("t.nii", nifti(), nifti(affine=MOVED), atol=5).difference.reason == "affine"
    rounded = np.eye(4) + 1e-7 * np.eye(4, k=3)
    assert word(compare("t.nii", nifti(), nifti(affine=rounded), atol=1e-5)) == "same"


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (b"id,x\na,1.000\n", b"id,x\na,1.001\n", "same"),
        (b"  9.9999 nan\n", b" 10.0000 NaN\n", "same"),
        (b"1e-3\t2", b"0.002\t2", "same"),
        (b"1.0,2", b"1.1,2", "differs"),
        (b"run1.000", b"run1.001", "differs"),
        (b"1,,2", b"1,2,", "differs"),
        (b"1\n2", b"1 2", "differs"),
        (b"1 2", b"1 2 0", "differs"),
        (b"inf", b"1e308", "differs"),
        (b"\0 1.000 ", b"\0 1.001 ", "differs"),
    ],
)
def test_text_within_a_tolerance(compare, one, other, expected):
    assert word(compare("t.txt", one, other, atol=0.001)) == expected


def test_the_size_of_a_table_s_difference_across_chunks(compare):
    x = np.random.default_rng(0).integers(10**6, size=60_000)
    y = x + 7 * (np.arange(len(x)) % 1000 == 0) * 10**6
    texts = ("\n".join(map(str, values)).encode() for values in (x, y))
    found = compare("t.csv", *texts, measure="rmse").difference
    assert (found.n_different, found.n_values, found.max_abs) == (60, 60_000, 7e6)
    assert Comparison(measure="rmse").value(found) == pytest.approx(np.sqrt(np.mean((x - y) ** 2)))


def test_json_past_its_limit_is_never_guessed_at(compare):
    small = {"comparators": [component("comparator", "json", max_megabytes=1e-5)]}
    one, other = (json.dumps(dict.fromkeys(keys, 1)).encode() for keys in ("abc", "cba"))
    assert word(compare("t.json", one, one, **small)) == "same"
    assert word(compare("t.json", one[:-3], one[:-3], **small)) == "unreadable"
    assert "max_megabytes" in compare("t.json", one, other, **small).difference.reason


def naive_gaps(a, b, atol, rtol):
    gaps = []
    for x, y in zip(a.tolist(), b.tolist(), strict=True):
        if x == y or (x != x and y != y):
            continue
        if not (math.isfinite(x) and math.isfinite(y)):
            gaps.append(math.inf)
        elif (gap := abs(Fraction(x) - Fraction(y))) > atol + rtol * max(abs(x), abs(y)):
            gaps.append(float(gap))
    return gaps


@pytest.mark.parametrize("dtype", ["u1", "i1", "i8", "u8", "f4", "?"])
@given(data=st.data(), atol=st.sampled_from([0, 1.5]), rtol=st.sampled_from([0, 0.3]))
def test_values_match_a_naive_loop(dtype, data, atol, rtol):
    a, b = data.draw(arrays(dtype, (2, 6)))
    found, gaps = compare_values(a, b, Criteria(atol, rtol)), naive_gaps(a, b, atol, rtol)
    assert (found.n_different, found.n_values) == (len(gaps), 6)
    assert found.max_abs == pytest.approx(max(gaps, default=0))
    assert found.norm == pytest.approx(math.hypot(*gaps))


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("t.nii.gz", lambda x: gz(nifti(x), level=1)),
        ("t.mgh", lambda x: mgh(data=x)),
        ("t.npz", lambda x: npz(x=x)),
        ("t.bin", lambda x: x.tobytes()),
        ("t.txt", lambda x: x.tobytes().replace(b"\0", b"a")),
        ("t.vcf", lambda x: vcf() + x.tobytes() + b"\n"),
    ],
)
def test_memory_stays_far_below_the_size_of_the_file(tmp_path, name, encode):
    data, paths = np.zeros((200, 200, 200), "f4"), []
    for last in (0, 1):
        data[-1, -1, -1] = last
        paths.append(tmp_path / f"{last}{name}")
        paths[-1].write_bytes(encode(data))
    comparison = Comparison(measure="fraction")
    tracemalloc.start()
    found = comparison.compare_all([tuple(map(str, paths))]).found[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert word(found) == "differs"
    assert peak < data.nbytes / 6


EXAMPLES = {
    "bytes": "prefix",
    "json": "list order",
    "mgh": "MGH voxel",
    "nifti": "one voxel",
    "npy": "big integers",
    "npz": "member",
    "table": "spelling in text",
    "text": "line ending",
    "vcf": "genotype",
}


def examples(folder, name, one, other):
    (folder / f"1{name}").write_bytes(one)
    (folder / f"2{name}").write_bytes(other)
    return folder / f"1{name}", folder / f"2{name}"


@pytest.mark.parametrize("name", EXAMPLES)
def test_built_ins_conform(tmp_path, name):
    pair = examples(tmp_path, *DIFFERENT[EXAMPLES[name]])
    check_comparator(component("comparator", name), *pair)


def differs(holds):
    return Difference.mismatch("x") if holds else Difference()


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (lambda a, b: a.read_bytes() != b.read_bytes(), "must return a Difference"),
        (lambda a, b: differs(a != b), "its copy"),
        (lambda a, b: differs(False), "no difference"),
        (lambda a, b: differs(a.read_bytes() > b.read_bytes()), "order"),
        (lambda a, b: differs(a.read_bytes()[:1] != b.read_bytes()[:1]), "cut in half"),
        (
            lambda a, b: (a.parent / "x").touch() or differs(a.read_text() != b.read_text()),
            "writes",
        ),
    ],
)
def test_broken_comparators_are_caught(tmp_path, rule, cause):
    @dataclass(frozen=True)
    class Broken(Comparator):
        name = "broken"
        suffixes = (".x",)

        def compare(self, a, b, criteria):
            return rule(a, b)

    with pytest.raises(AssertionError, match=cause):
        check_comparator(Broken(), *examples(tmp_path, "t.x", b"abcd", b"xbcd"))
