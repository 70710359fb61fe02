"""Rounding, sizes, provenance and rules, on text, tables, JSON and arrays."""

import json

import numpy as np
import pandas as pd
import pysam
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from retest.data.parts import aligning, sorting
from retest.interfaces import Criteria, InputError
from trees.samples import COMPARISON, difference, judge, pair

RNG = np.random.default_rng(0)
SIGNED = RNG.normal(size=500)
P_VALUES = RNG.uniform(size=500)


def saved(folder, name, a, b):
    def write(path, x):
        if path.suffix == ".npy":
            np.save(path, x)
        elif path.suffix == ".json":
            path.write_text(json.dumps({"x": x.tolist()}))
        elif path.suffix == ".txt":
            np.savetxt(path, x)
        else:
            table = pd.DataFrame(x).add_prefix("c")
            table.to_csv(path, index=False) if path.suffix == ".csv" else table.to_parquet(path)

    return pair(folder, name, write, {"x": a}, {"x": b})


def first(values, one, other, dtype="f8"):
    return [np.array([value, *values], dtype) for value in (one, other)]


KINDS = {
    "a long computation": ("rounding", SIGNED, SIGNED + 1e-13 * SIGNED[::-1]),
    "the same in singles": ("rounding", SIGNED.astype("f4"), (SIGNED + 5e-7).astype("f4")),
    "zero after a subtraction": ("rounding", *first(SIGNED, 1e-17, -3e-16)),
    "a distance of zero": ("rounding", *first(P_VALUES, 0, 2e-16)),
    "p-values": ("changed", *first(P_VALUES, 1e-9, 3e-6)),
    "p-values in singles": ("changed", *first(P_VALUES, 1e-9, 3e-6, "f4")),
    "p-values among effects": ("changed", *first(SIGNED, 1e-9, 3e-6, "f4")),
    "p-values among zeros that are error": (
        "changed",
        np.array([1e-9, *SIGNED, *(1e-7 * RNG.normal(size=2000))], "f4"),
        np.array([3e-6, *SIGNED, *(1e-7 * RNG.normal(size=2000))], "f4"),
    ),
    "one single of many": ("changed", *first(np.tile(SIGNED, 10), 1.5, 1.5002, "f4")),
    "a small single among large ones": ("changed", *first(SIGNED * 1e5, 0.5, 0.6, "f4")),
    "the same, while the large ones differ by rounding": (
        "changed",
        first(SIGNED * 1e5, 0.5, 0.6, "f4")[0],
        first(SIGNED * 1.0000002e5, 0.5, 0.6, "f4")[1],
    ),
    "a small double among large ones": ("changed", *first(SIGNED * 1e12, 0.8, 0.9)),
    "singles that were all scaled": ("changed", *(np.float32(SIGNED * k) for k in (1, 1.0001))),
    "tiny p-values": ("changed", *first(P_VALUES, 1e-30, 1e-20)),
    "positions": ("changed", *first([5], 200_000_000, 200_000_900, "i8")),
    "positions in singles": ("changed", *first([5], 200_000_000, 200_000_900, "f4")),
    "one count": ("changed", *first([5], 10**14, 10**14 + 1, "i8")),
    "a step in a large value": ("changed", *first([5], 100_000.5, 100_001.5)),
    "parameters of mixed units": ("changed", *first([900, -3], 0.0123, 0.0143, "f4")),
    "tiny units": ("changed", SIGNED * 1e-15, SIGNED * 1.01e-15),
    "doubles that agree as singles": ("changed", SIGNED, SIGNED * (1 + 1e-7)),
    "one change amid rounding": (
        "changed",
        first(SIGNED, 1, 1)[0],
        first(SIGNED + 1e-15, 1.1, 1)[0],
    ),
    "a small column beside a large one": (
        "changed",
        *(np.column_stack([np.full(501, 1e9), x]) for x in first(SIGNED, 0.5123, 0.5128)),
    ),
}


@pytest.mark.parametrize("name", ["t.npy", "t.csv", "t.txt", "t.json", "t.parquet"])
@pytest.mark.parametrize("case", KINDS)
def test_what_is_rounding(tmp_path, name, case):
    kind, a, b = KINDS[case]
    assert judge(*saved(tmp_path, name, a, b)) == kind


def test_large_singles_are_not_taken_for_counts(tmp_path):
    a, b = (np.float32(1e8 * (P_VALUES + k)) for k in (1, 1.000002))
    assert judge(*saved(tmp_path, "t.npy", a, b)) == "rounding"


def regression(signal, design):
    effects = np.linalg.solve(design.T @ design, design.T @ signal)
    residuals = signal - design @ effects
    sd = residuals.std(axis=0)
    scaled = residuals / sd
    return [effects, residuals, sd, scaled[:, :30].T @ scaled[:, :30] / len(signal)]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_sums_in_another_order_are_rounding_and_another_model_is_not(tmp_path, dtype):
    rng = np.random.default_rng(2)
    signal = (1000 + 40 * rng.normal(size=(100, 400))).astype(dtype)
    design = np.column_stack([np.ones(100), rng.normal(size=(100, 4))]).astype(dtype)
    turned = regression(signal[::-1].copy(), design[::-1].copy())
    turned[1] = turned[1][::-1]
    design_2 = design + (0.01 * rng.normal(size=design.shape)).astype(dtype)
    for a, b, c in zip(
        regression(signal, design), turned, regression(signal, design_2), strict=True
    ):
        assert judge(*saved(tmp_path, "t.npy", a, b)) == "rounding"
        assert judge(*saved(tmp_path, "t.npy", a, c)) == "changed"


TABLE = "id,x,y\na,1.5,2\nb,3.5,4\n"
STATS = "# cmdline {}\n# InVolFile {}/norm.mgz\n# Measure Brain, {}, mm^3\n# ColHeaders V\n2.5\n"
TEXTS = {
    "t.txt": [
        ("rounding", "x 0.123456\n", "x 0.123457\n"),
        ("rounding", "1.500000\n0.000001\n", "1.500000\n0.000002\n"),
        ("changed", "x 0.123456\n", "x 0.123466\n"),
        ("changed", "x 0.5\n", "x 0.6\n"),
        ("changed", "0.5\n0.000000\n", "0.5\n0.000003\n"),
        ("changed", "0.5\n1e-9\n", "0.5\n2e-9\n"),
        ("changed", "reads 1200000\nrate 0.8\n", "reads 1200000\nrate 0.9\n"),
        ("changed", *(f"48.1\n49.2\n50.3\n51.{x}\n" for x in (1234, 1243))),
        ("changed", *("".join(f"2.{i}{k}\n" for i in range(10, 70)) for k in (3, 4))),
        ("rounding", *("2.345\n" * 60 + f"2.12{k}\n" for k in (3, 4))),
        ("rounding", "1 0.5\n0.5 0.99999994\n0.2 0.3\n", "0.99999994 0.5\n0.5 1\n0.2 0.3\n"),
        ("changed", *("".join(f"{x:.6g}\n" for x in SIGNED + k * SIGNED[::-1]) for k in (0, 1e-4))),
        ("changed", "007\n", "7\n"),
        ("changed", "1.5\n", "nan\n"),
        ("changed", "a\nb\n", "b\na\n"),
        ("same", "# Date: 2024-03-01 10:00\n1\n", "# Date: Sat Mar  2 11:30:00 2024\n1\n"),
        ("changed", "# Date: 2024-03-01, n=5\n", "# Date: 2024-03-02, n=6\n"),
        ("changed", "# Scan date: 2024-03-01\n", "# Scan date: 2024-03-02\n"),
        ("changed", "s1 2024-03-01\n", "s1 2024-03-02\n"),
        ("same", "Hostname: a\nx: 1\n", "Hostname: b\nx: 1\n"),
        ("changed", "Host: human\n", "Host: mouse\n"),
        ("changed", "Time: 1.5\n", "Time: 2.5\n"),
        ("same", "COMMAND: tool -a\n1\n", "COMMAND: tool -b\n1\n"),
        ("changed", "command: left\n", "command: right\n"),
        ("same", "# Generated by t v1.2 on 2024-03-01\n", "# Generated by t v1.3 on 2024-03-02\n"),
        ("changed", "# Generated by t v1.2, fwhm 2.5\n", "# Generated by t v1.3, fwhm 3.5\n"),
        ("same", "in=ROOT/x.nii n=1\n", "in=ROOT/x.nii n=1\n"),
        ("changed", "in=ROOT/x.nii n=1\n", "in=ROOT/x.nii n=2\n"),
        ("changed", "ROOT/x.nii\n", "ROOT/y.nii\n"),
        ("changed", "ROOT2/x.nii\n", "ROOT2/x.nii\n"),
        ("same", "./old/t.txt\n", "./newer/t.txt\n"),
        ("changed", "old/young\n", "newer/young\n"),
        ("changed", "old\n", "newer\n"),
    ],
    "t.html": [
        ("same", "<p>Report generated on 2024-03-01, 10:00", "<p>Report generated on 2024-03-02"),
        ("changed", "<p>Generated on 2024-03-01: 5</p>", "<p>Generated on 2024-03-02: 6</p>"),
        ("changed", "<p>Scanned on 2024-03-01</p>", "<p>Scanned on 2024-03-02</p>"),
    ],
    "t.bin": [
        ("same", "\0ROOT/x\0\1", "\0ROOT/x\0\1"),
        ("changed", "\0ROOT/x\0\1", "\0ROOT/x\0\2"),
    ],
    "t.stats": [
        ("same", STATS.format("a", "/a", 9.5), STATS.format("b", "/b", 9.5)),
        ("changed", STATS.format("a", "/a", 9.5), STATS.format("b", "/b", 8.5)),
    ],
    "t.csv": [
        ("same", TABLE, '\ufeff"id","y","x"\r\n"b",4,3.5\r\n"a",2,1.5'),
        ("changed", TABLE, "id,y,x\na,1.5,2\nb,3.5,4\n"),
        ("changed", TABLE, "id,x,y\nb,1.5,2\na,3.5,4\n"),
        ("changed", TABLE, "id,x,y\na,1.5,2\nb,3.5,4,5\n"),
        ("changed", "k,x\na,1\nb,2\na,3\n", "k,x\na,1\na,3\nb,2\n"),
        ("changed", "x,y\n1,2\n3,4\n", "x,y\n3,4\n1,2\n"),
        ("changed", "a,b\nc,d\n", "b,a\nd,c\n"),
        ("changed", "x\n1\n\n2\n", "x\n1\n2\n"),
        ("changed", 'k,x,y\n"a,b",c,1\n', 'k,x,y\na,"b,c",1\n'),
        ("changed", "id,date,x\na,2024-03-01,1\n", "id,date,x\na,2024-03-02,1\n"),
        ("same", "id,p,ROOT/s.bam\na,1,2\n", "id,p,ROOT/s.bam\na,1,2\n"),
        ("changed", "id,p,ROOT/s.bam\na,1,2\n", "id,p,ROOT/s.bam\na,1,3\n"),
        ("changed", "id,p,ROOT/s.bam\na,1,2\n", "id,p,ROOT/t.bam\na,1,2\n"),
        ("rounding", "k;x\na;0,3\nb;2,5\n", "k;x\na;0,30000000000000004\nb;2,5\n"),
        ("changed", "k;x\na;0,3\nb;2,5\n", "k;x\na;0,4\nb;2,5\n"),
        ("same", "f,x\nROOT/a,1\nm,2\n", "f,x\nROOT/a,1\nm,2\n"),
    ],
    "t.json": [
        ("same", '{"date": "2024-03-01T10:00:00", "x": 1}', '{"x": 1, "date": "2024-03-02"}'),
        ("changed", '{"date": "2024-03-01", "x": 1}', '{"date": "2024-03-02", "x": 2}'),
        ("changed", '[{"date": "2024-03-01"}]', '[{"date": "2024-03-02"}]'),
        ("changed", '{"visit": {"date": "2024-03-01"}}', '{"visit": {"date": "2024-03-02"}}'),
        ("changed", '{"AcquisitionDate": "2024-03-01"}', '{"AcquisitionDate": "2024-03-02"}'),
        ("same", '{"GeneratedBy": [{"Version": "1.2"}]}', '{"GeneratedBy": [{"Version": "1.3"}]}'),
        ("same", '{"versions": {"numpy": "2.0.1"}}', '{"versions": {"numpy": "2.1.0"}}'),
        ("changed", '{"genome_version": "hg19"}', '{"genome_version": "hg38"}'),
        ("same", '{"argv": ["t", "-a"], "host": "n1"}', '{"argv": ["t"], "host": "n2"}'),
        ("changed", '{"run_time": 1.5}', '{"run_time": 2.5}'),
        ("same", '{"timestamp": 1709287200.5}', '{"timestamp": 1709287299.5}'),
        ("changed", '{"processed": 1709287200}', '{"processed": 1709287299}'),
        ("changed", '{"host_name": "Homo sapiens"}', '{"host_name": "Mus musculus"}'),
        ("changed", '{"n": 20, "p": 0.001}', '{"n": 20, "p": 0.002}'),
        ("changed", '{"host": "E.coli"}', '{"host": "S.aureus"}'),
        ("changed", '{"host_name": "human"}', '{"host_name": "mouse"}'),
        ("same", '{"host": "login.example.org"}', '{"host": "big-node"}'),
        ("changed", '{"dose": {"started": "2024-03-01"}}', '{"dose": {"started": "2024-03-02"}}'),
        ("same", '{"run": {"started": "2024-03-01"}}', '{"run": {"started": "2024-03-02"}}'),
        ("changed", '{"a.b": 1}', '{"a": {"b": 1}}'),
        ("changed", '{"x": "1.5"}', '{"x": 1.5}'),
        ("changed", "[1, 2]", "1\n2"),
        ("same", '{"ROOT/x": "ROOT"}', '{"ROOT/x": "ROOT"}'),
        ("rounding", '{"mean": 1e-17, "sd": 1.0}', '{"mean": -2e-17, "sd": 1.0}'),
    ],
}


@pytest.mark.parametrize(
    ("name", "kind", "one", "other"), [(name, *case) for name in TEXTS for case in TEXTS[name]]
)
def test_provenance_and_the_content_next_to_it(tmp_path, name, kind, one, other):
    assert judge(*pair(tmp_path, name, None, one, other)) == kind


@pytest.mark.parametrize(
    ("name", "form", "rule"),
    [
        ("t.log", "took {} s\nfound {}\n", {"ignore_lines": ("^took",)}),
        ("t.csv", "id,b,a\nrun,{},1\nx,{},1\n", {"ignore_lines": ("^run,",)}),
        ("t.csv", "id,seconds,x\na,{},{}\n", {"ignore_columns": ("sec*",)}),
        ("t.yaml", "run:\n  took: {}\n  found: {}\n", {"ignore_keys": ("took",)}),
        ("t.txt", "a {} {}\n", {"ignore_columns": ("2",)}),
        ("t.json", '{{"a": {{"took": {}}}, "x": {}}}', {"ignore_keys": ("took",)}),
        ("t.json", '{{"a": {{"x": {}}}, "x": {}}}', {"ignore_keys": ("a/x",)}),
    ],
)
def test_a_rule_hides_what_it_names_and_no_more(tmp_path, name, form, rule):
    def kind(*other, **rules):
        return judge(*pair(tmp_path, name, None, form.format(1, 1), form.format(*other)), **rules)

    assert (kind(2, 1), kind(2, 1, **rule), kind(2, 2, **rule)) == ("changed", "same", "changed")


def test_a_row_key_pairs_the_rows_and_must_exist(tmp_path):
    a, b = pair(tmp_path, "t.csv", None, "x,n\n1.5,7\n2.5,8\n", "x,n\n2.5,8\n1.5,7\n")
    assert (judge(a, b), judge(a, b, row_key=("n",))) == ("changed", "same")
    with pytest.raises(InputError, match="'m' is not among the columns"):
        judge(a, b, row_key=("m",))


def test_no_tolerance_moves_a_position(tmp_path):
    texts = (f"p,pos\n0.5,{at}\n" for at in (100_000_000, 100_000_900))
    assert judge(*pair(tmp_path, "t.csv", None, *texts), rtol=1e-5) == "changed"


def test_a_table_tells_the_rows_and_columns_that_came(tmp_path):
    found = difference(
        *pair(tmp_path, "t.csv", None, TABLE, "id,x,y,z\nA,0,0,0\na,1.5,2,0\nb,9.5,4,0\n")
    )
    assert (found.n_changed, found.n_records) == (2, 3)
    assert found.glimpse.splitlines() == [
        "columns on one side only: 'z'",
        "+ A 0 0",
        "b, x: 3.5 → 9.5",
    ]


def test_a_table_that_ends_in_a_row_is_unreadable(tmp_path):
    a, _ = pair(tmp_path, "t.csv", None, TABLE[:-4], "")
    assert COMPARISON.compare_all([(str(a), str(a))]).found[0].state.name == "UNREADABLE"


@pytest.mark.parametrize("name", ["t.npy", "t.csv", "t.txt", "t.parquet"])
def test_sizes_match_their_formulas(tmp_path, name):
    a = 1e6 + SIGNED.reshape(-1, 2) * [1, 50]
    b = a + 0.1 * P_VALUES.reshape(-1, 2) * (SIGNED.reshape(-1, 2) > 0)
    found, variances = difference(*saved(tmp_path, name, a, b)), (a.var(0) + b.var(0)) / 2
    assert found.rms == pytest.approx(np.sqrt(np.mean((a - b) ** 2)))
    assert found.sd == pytest.approx(np.sqrt(variances.mean()))
    assert found.relative == pytest.approx(np.sqrt(np.mean((a - b) ** 2, 0) / variances).max())


@pytest.mark.parametrize("pattern", ["everywhere", "a shift", "one row"])
def test_a_sketch_estimates_the_gap(tmp_path, pattern):
    rng, ratios = np.random.default_rng(1), []
    comparator = COMPARISON.comparator_for("t.npy")
    for size in range(120, 140):
        a, gaps = 1000 + rng.normal(size=(size, 128)), rng.normal(size=(size, 128))
        gaps = {"a shift": np.ones_like(a), "one row": gaps * (np.arange(128) == 3)}.get(
            pattern, gaps
        )
        one, other = (
            comparator.summarize(p, Criteria()) for p in saved(tmp_path, "t.npy", a, a + gaps)
        )
        ratios.append(one.gap(other) / np.sqrt(np.mean(gaps**2)))
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)
    assert 0.65 < min(ratios) <= max(ratios) < 1.35
    assert one.sd == pytest.approx(a.std())
    turned = comparator.summarize(saved(tmp_path, "t.npy", a.T, a)[0], Criteria())
    assert np.isnan(one.gap(turned))


LINES = st.lists(st.sampled_from([b"a", b"b", b"c", b"d\n", b""]), max_size=30)


@given(LINES, LINES, st.booleans(), st.sampled_from([1, 3, 100]))
def test_aligning_loses_and_moves_nothing(a, b, keyed, window):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(aligning, "MOST_RECORDS", window)
        pairs = list(aligning.align(a, b, bytes, keyed))
    assert [[p[side] for p in pairs if p[side] is not None] for side in (0, 1)] == [a, b]
    assert all(x == y for x, y in pairs) == (a == b)


@given(LINES)
def test_sorting_on_disk_matches_sorting_in_memory(lines):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorting, "_RUN_BYTES", 200)
        patch.setattr(sorting, "_MOST_RUNS", 2)
        assert list(sorting.sorted_lines(lines)) == sorted(lines)


def test_a_list_of_bgzip_blocks_counts_only_if_it_does_not_fit(tmp_path):
    def write(path, header, shift=0):
        data = path.with_suffix("")
        with pysam.BGZFile(str(data), "wb", index=str(path)) as file:
            file.write(header + RNG.bytes(150_000))
        offsets = np.fromfile(path, "<u8")
        offsets[2] += shift
        offsets.tofile(path)

    one, other = {"header": b"a"}, {"header": b"b" * 999}
    assert judge(*pair(tmp_path, "t.gz.gzi", write, one, other)) == "same"
    assert judge(*pair(tmp_path, "t.gz.gzi", write, one, other | {"shift": 1})) == "changed"


def test_the_order_of_a_factor_s_levels_counts(tmp_path):
    def write(path, levels="abc", rows=9):
        factor = pd.Categorical(list("cabbcc"), list(levels), ordered=True)
        pd.DataFrame({"grade": factor}).to_parquet(path, row_group_size=rows)

    assert judge(*pair(tmp_path, "t.parquet", write, {}, {"rows": 2})) == "same"
    assert judge(*pair(tmp_path, "t.parquet", write, {}, {"levels": "bac"})) == "changed"


def test_a_logical_is_not_an_integer(tmp_path):
    def write(path, dtype):
        scipy.io.savemat(path, {"mask": np.array([1, 0], dtype)})

    assert judge(*pair(tmp_path, "t.mat", write, {"dtype": bool}, {"dtype": "u1"})) == "changed"


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("same", "/job/1/s1/reads.bam", "/home/me/out/s1/reads.bam"),
        ("same", "ROOT/s1/reads.bam", "/home/me/out/s1/reads.bam"),
        ("same", "file:///job/old/t.txt", "file:///job/newer/t.txt"),
        ("changed", "/job/1/s1/reads.bam 5", "/job/2/s1/reads.bam 6"),
        ("changed", "/data/1/s1/input.bam", "/data/2/s1/input.bam"),
        ("changed", "/data/1/t.txt", "/data/2/t.txt"),
    ],
)
def test_a_tree_that_was_moved_may_name_its_old_place(tmp_path, kind, one, other):
    files = pair(tmp_path, "t.txt", None, one, other)
    for file in files:
        (file.parent / "s1").mkdir()
        (file.parent / "s1/reads.bam").touch()
    assert judge(*files) == kind
