import gzip
import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retest import InputError
from retest.io import read_matrix
from retest.io.records import read_record
from retest.reproducibility.diff import Comparison, diff_trees
from retest.reproducibility.diff.naming import templates
from retest.reproducibility.diff.ordering import consensus


@pytest.fixture
def write(tmp_path):
    """Each file gets a time one minute after the last."""
    clock = iter(range(10**9, 2 * 10**9, 60))

    def write(names, text=b"same", sides="XY"):
        for name in [names] if isinstance(names, str) else names:
            for side in sides:
                path = tmp_path / side / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text)
                os.utime(path, (now := next(clock), now))

    return write


@pytest.fixture
def diff(tmp_path):
    def diff(order=None, workers=1, **options):
        trees = tmp_path / "X", tmp_path / "Y"
        return diff_trees(*trees, Comparison(**options), order=order, workers=workers).to_record()

    return diff


def rows(record):
    cells = record.tables["matrix"].astype(str).replace("nan", "").to_numpy().tolist()
    return {row[0]: row[1:] for row in cells}


def test_missing_is_not_same_and_ids_in_names_share_a_row(write, cli):
    for subject in ("sub-1", "sub-10", "sub-2"):
        write(f"{subject}/{subject}_brain.txt")
        write(f"{subject}/stats/run1.txt", sides="X" if subject == "sub-2" else "XY")
    write(["sub-3/sub-3_brain.txt", "sub-3/stats/run1.txt"], sides="X")
    write("sub-10/sub-10_brain.txt", b"other", "Y")
    run = cli("diff", "X", "Y")
    assert (run.folder / "matrix.csv").read_text().splitlines() == [
        "file,sub-1,sub-2,sub-3,sub-10",
        "{subject}_brain.txt,0,0,only_in_a,1",
        "stats/run1.txt,0,only_in_a,only_in_a,0",
    ]
    assert (run.status, run.result["n_compared"], run.result["share_different"]) == (1, 5, 0.2)
    assert np.isnan(read_matrix(run.folder / "matrix.csv").values).sum() == 3


def test_the_exit_status_tells_same_different_and_failed_apart(write, cli):
    write("s/a.txt")
    assert cli("diff", "X", "Y").status == 0
    write("s/b.txt", sides="Y")
    assert cli("diff", "X", "Y").status == 1
    write("s/c.gz", gzip.compress(b"a" * 99)[:20])
    run = cli("diff", "X", "Y")
    assert (run.status, run.result["n_compared"], run.result["n_unreadable"]) == (2, 1, 1)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ("X", "Z", "does not exist"),
        ("X", "X", "one folder"),
        ("X", "X/s", "one holds the other"),
        ("X", "Y/s", "share no subject"),
        ("X", "Y/s/a.txt", "not a folder"),
        ("E/s", "F/s", "no files"),
        ("E", "F", "no files"),
    ],
)
def test_mistyped_and_empty_folders_are_errors(write, tmp_path, a, b, message):
    write("s/a.txt")
    for empty in ("E/s", "F/s"):
        (tmp_path / empty).mkdir(parents=True)
    with pytest.raises(InputError, match=message):
        diff_trees(tmp_path / a, tmp_path / b)


@pytest.mark.parametrize(
    "expected",
    [
        ["run1.txt", "run_2.txt", "run_1.txt", "{subject}.txt", "t10.txt"],
        ["{subject}_run_1.txt", "{subject}_run_2.txt", "run_1_{subject}.txt"],
        ["sub{subject}brain.txt", "{subject}/{subject}_T1.nii"],
    ],
)
def test_ids_that_are_also_parts_of_other_words(expected):
    names = {s: [name.replace("{subject}", s) for name in expected] for s in ("1", "2", "10")}
    assert [list(own.values()) for own in templates(names).values()] == [expected] * 3


def test_a_lone_subject_has_only_whole_words_masked():
    assert list(templates({"1": ["run1.txt", "1_x.txt"]})["1"].values()) == [
        "run1.txt",
        "{subject}_x.txt",
    ]


def test_gzipped_and_plain_share_a_row_unless_a_folder_holds_both(write, diff):
    write(["a/t.txt", "b/t.txt"], sides="X")
    write(["a/t.txt.gz", "b/t.txt.gz"], gzip.compress(b"same"), "Y")
    write("c/t.txt.gz", gzip.compress(b"same"))
    assert rows(diff()) == {"t.txt": ["0", "0", "0"]}
    write("c/t.txt", sides="X")
    assert rows(diff(order=["t.txt"])) == {
        "t.txt": ["0", "0", "only_in_a"],
        "t.txt.gz": ["", "", "0"],
    }


def test_links_are_followed_and_what_cannot_be_opened_is_unreadable(write, diff, tmp_path):
    write("s/plain")
    for side in "XY":
        write("data/file", side.encode(), [f"store{side}"])
        folder = tmp_path / side / "s"
        (folder / "link").symlink_to(tmp_path / f"store{side}/data/file")
        (folder / "linked").symlink_to(tmp_path / f"store{side}/data")
        (folder / "broken").symlink_to("nowhere")
        (folder / "up").symlink_to("..")
        (folder / "self").symlink_to("self")
        os.mkfifo(folder / "pipe")
    unreadable = {name: ["unreadable"] for name in ("broken", "up/", "self", "pipe")}
    assert rows(diff()) == {"plain": ["0"], "link": ["1"], "linked/file": ["1"], **unreadable}


def test_files_under_a_folder_that_cannot_be_listed_are_not_one_sided(write, diff, monkeypatch):
    write(["s/a", "s/closed/b"])
    scandir = os.scandir

    def refuse(path):  # permissions do not stop root, who runs tests in containers
        if str(path).endswith("Y/s/closed"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert rows(diff()) == {"a": ["0"], "closed/b": ["unreadable"], "closed/": ["unreadable"]}


def test_files_outside_subjects_count_and_what_is_left_out_is_said(write, diff):
    write(["s/a.txt", "s/logs/x", "s/deep/s.log", ".git/HEAD", "group.txt"])
    write(["group.txt", "s/logs/x", "s/deep/s.log"], b"other", "Y")
    record = diff(exclude=["logs/", "{subject}.log"])
    assert (rows(record), record.exit_status) == ({"a.txt": ["0"]}, 1)
    assert record.tables["differences"]["file"].tolist() == ["group.txt"]
    assert all(name in " ".join(record.notes) for name in ("s/logs", "s/deep/s.log", ".git"))


def test_two_flat_folders_are_one_subject(write, diff):
    write("a.txt")
    assert rows(diff()) == {"a.txt": ["0"]}


def test_order_divergence_groups_and_the_two_kinds_of_gap(write, diff):
    for subject, files in {"p": "zyxw", "q": "zxw", "r": "zyxw", "s": "zy"}.items():
        write([f"{subject}/{file}" for file in files])
    for name in ("p/x", "r/x"):
        write(name, b"other", "Y")
    record = diff()
    assert list(rows(record).items()) == [
        ("z", ["0", "0", "0", "0"]),
        ("y", ["0", "absent", "0", "0"]),
        ("x", ["1", "0", "1", ""]),
        ("w", ["0", "0", "0", ""]),
    ]
    assert record.tables["subjects"]["first_divergence"].tolist() == ["x", "", "x", ""]
    assert record.tables["subjects"]["group"].tolist() == [1, 2, 1, 3]


def test_copying_is_noticed_and_an_order_file_mends_it(write, diff, tmp_path, cli):
    write([f"{subject}/{subject}_{file}" for subject in "pq" for file in "zyxwvu"])
    created = [f"{{subject}}_{file}" for file in "zyxwvu"]
    for side, trusted in (("Y", True), ("X", False)):
        (tmp_path / side).rename(tmp_path / f"old{side}")
        shutil.copytree(tmp_path / f"old{side}", tmp_path / side, copy_function=shutil.copy)
        for i, path in enumerate(sorted((tmp_path / side).glob("*/*"))):
            os.utime(path, (2e9 + i / 5000,) * 2)
        record = diff()
        assert (list(rows(record)) == created) == trusted
        assert any("copying" in note for note in record.notes) != trusted
    (tmp_path / "order.txt").write_bytes(b"\xef\xbb\xbf{subject}_z\r\np_y\r\n./p/p_x\r\nnone\r\n")
    record = read_record(cli("diff", "X", "Y", "order=order.txt").folder)
    assert list(rows(record))[:3] == created[:3]
    assert "'none'" in record.notes[0]
    assert "lacks 3 files" in record.notes[1]


@given(st.permutations(range(9)), st.lists(st.sets(st.integers(0, 8), min_size=1), max_size=8))
def test_consensus_is_not_misled_by_partial_subjects_or_one_odd_one(order, subsets):
    order = np.array(order)
    partial = [order[sorted(subset)] for subset in subsets]
    assert consensus([*partial, order], 9).tolist() == order.tolist()
    assert consensus([order[::-1], *[order] * 3, *partial], 9).tolist() == order.tolist()


def test_workers_agree_with_a_plain_comparison_and_write_nothing(write, diff, tmp_path):
    truth = np.random.default_rng(0).random((60, 5)) < 0.3
    for (file, subject), differs in np.ndenumerate(truth):
        write(f"s{subject}/f{file}", b"a", "X")
        write(f"s{subject}/f{file}", b"b" if differs else b"a", "Y")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    for workers in (1, 2):
        assert np.array_equal(diff(workers=workers).tables["matrix"].iloc[:, 1:], truth)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_odd_names_survive_the_matrix_and_the_report(write, cli):
    subjects = ["$x^{$", "007", "<script>alert(1)<", "=1+1", "a b'\"", "file"]
    for subject in subjects:
        write([f"{subject}/-é.txt", f"{subject}/{subject}.csv"], b"1.5")
    write("007/007.csv", b"1.75", "Y")
    run = cli("diff", "X", "Y", "measure=max_abs", "report=true")
    matrix = read_matrix(run.folder / "matrix.csv")
    assert (sorted(matrix.subjects), matrix.files) == (subjects, ("-é.txt", "{subject}.csv"))
    assert matrix.values[1, matrix.subjects.index("007")] == 0.25
    assert "<script>alert" not in (run.folder / "report.html").read_text()


def test_names_that_are_not_utf8(write, cli):
    write([os.fsdecode(b"s\xff/caf\xe9.txt"), os.fsdecode(b"s\xff/caf\xe8.txt")])
    write(os.fsdecode(b"s\xff/caf\xe9.txt"), b"other", "Y")
    run = cli("diff", "X", "Y", "report=true")
    assert (run.status, run.result["n_compared"], run.result["n_different"]) == (1, 2, 1)
    assert (run.folder / "report.html").exists()
    assert cli("predict", run.folder).result["n_observed"] == 2


@pytest.mark.parametrize("pair", [(b"\x1a1", b"\x1a2"), (b"\r\n\n", b"\n\r\n")])
def test_binary_files_are_not_read_as_text_on_windows(write, diff, monkeypatch, pair):
    """Windows' C library, as it reads a descriptor that was opened without O_BINARY."""
    binary, real_open, real_read, as_text = 1 << 30, os.open, os.read, {}

    def windows_open(path, flags, *rest, **options):
        descriptor = real_open(path, flags & ~binary, *rest, **options)
        as_text[descriptor] = not flags & binary
        return descriptor

    def windows_read(descriptor, size):
        data = real_read(descriptor, size)
        return data.partition(b"\x1a")[0].replace(b"\r\n", b"\n") if as_text[descriptor] else data

    for content, side in zip(pair, "XY", strict=True):
        write("s/file.bin", content, side)
    monkeypatch.setattr(os, "O_BINARY", binary, raising=False)
    monkeypatch.setattr(os, "open", windows_open)
    monkeypatch.setattr(os, "read", windows_read)
    assert diff().figures["n_different"] == 1


def test_a_subject_that_stopped_alike_on_both_sides_is_not_no_difference(write, diff, cli):
    write(["p/a", "p/b", "q/a"])
    assert diff().summary == (
        "Incomplete under both conditions: 'q' has nothing in 1 file that other subjects have "
        "('b'). The two sides agree in 3 compared files of 2 subjects. Not observed: 1 of 4 cells; "
        "the least observed file was seen in 1 of 2 subjects."
    )
    write(["p/run.log", "q/run.log", "r/a"])
    write("r/b", b"")
    write(["s/a", "s/b", "t/a", "t/b"])
    assert diff().tables["subjects"]["lacking"].tolist() == [0, 1, 1, 0, 0]
    assert [cli("diff", "X", "Y", f"complete={c}").status for c in ("false", "true")] == [0, 1]
