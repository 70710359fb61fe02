"""File × subject matrices."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import retest
from retest import InputError
from retest.data.file_matrix import CellState, FileMatrix
from retest.io import read_costs, read_matrix, read_names, read_plan
from retest.io.writing import write_csv

AWKWARD = ["=1+1", "<script>alert(1)</script>", "$x^{$", "007", "7", "NA", "file", "'=x", "-", "1"]
AWKWARD += ["a,b;c", 'say "x" twice', "# x", "#1", "total", "a b c d", "é\nè", "1.234", "(x)"]
AWKWARD += ["Mean", "Total", " padded ", "caf\udce9"]
NAMES = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=5, unique=True).map(tuple)


@settings(max_examples=100)
@given(NAMES, NAMES, st.integers(0, 1000))
def test_matrix_csv_round_trips(tmp_path_factory, files, subjects, seed):
    rng, shape = np.random.default_rng(seed), (len(files), len(subjects))
    states = rng.choice([0, 0, 0, 1, 1, 1, 2, 3, 4, 5][: rng.integers(1, 11)], shape)
    values = np.where(
        states == 0, rng.choice([0, 1, 1.234, 1e-7][: rng.integers(2, 5)], shape), np.nan
    )
    path = tmp_path_factory.mktemp("result") / "matrix.csv"
    path.with_name("result.json").touch()
    write_csv(path, FileMatrix(values, states, files, subjects).to_frame())
    found = read_matrix(path)
    assert (found.files, found.subjects) == (files, subjects)
    np.testing.assert_array_equal(found.values, values)
    np.testing.assert_array_equal(found.states, states)


@pytest.mark.parametrize("how", [{}, {"index_col": 0}, {"dtype": str, "keep_default_na": False}])
def test_python_takes_a_matrix_csv_as_pandas_reads_it(how, tmp_path):
    values = np.array([[0, 1, np.nan], [np.nan, 1, np.nan], [0, np.nan, 0]])
    states = np.array([[0, 0, 1], [2, 0, 5], [0, 4, 0]])
    matrix = FileMatrix(values, states, ("a", "b", "c"), ("file", "007", "7"))
    write_csv(tmp_path / "matrix.csv", matrix.to_frame())
    frame = pd.read_csv(tmp_path / "matrix.csv", **how)
    np.testing.assert_array_equal(FileMatrix.from_frame(frame).states, states)
    np.testing.assert_array_equal(retest.predict(frame, rng=0), retest.predict(matrix, rng=0))
    scored = (retest.evaluate(each, 0.7, rng=0).accuracy for each in (frame, matrix))
    assert next(scored) == next(scored)


@pytest.mark.parametrize(
    "content",
    [
        "file,1,2\nb,0,1\na,1,\nc,,\n",
        "file,1,2\nb,0,1\na,1\nc\n",
        "file, 1, 2\nb, 0, 1\na, 1,\nc,,\n",
        "file,1,2\nb,0,1\na,1,\nc,,\nTotal,50,100\n",
        "Run of May\n\nFile;1;2\rb;0,0;1,0\ra;1;NA\rc;;\r",
        "1,2,remarks,file\n0,1,checked,b\n1,,,a\n,,,c\n",
        ",file,1,2\n0,b,0,1\n1,a,1,\n2,c,,\n",
        "a;2;;1\nc;1;;2\nb;2;1;0\na;1;1;1\nb;1;0;0\n",
        "subject,file,order,value\n1,c,2,\n2,b,0,1\n1,a,1,1\n1,b,0,0\n",
    ],
)
def test_each_form_gives_the_same_matrix(content, write):
    found = read_matrix(write("m.csv", content))
    assert (found.files, found.subjects) == (("b", "a", "c"), ("1", "2"))
    np.testing.assert_array_equal(found.values, [[0, 1], [1, np.nan], [np.nan, np.nan]])
    assert (found.states[2] == CellState.NOT_COMPUTED).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,s\na,0\nb,maybe\n", "row 3, 's': 'maybe' is not a number"),
        ("file,s\na,0\na,1\n", "the file 'a' more than once"),
        ("file,s,s\na,0,1\n", "the subject 's' more than once"),
        ("file,s\na,-1\n", "cannot be negative"),
        ("s1,s2\n0,1\n", "no column 'file'"),
        ("0;0;1;0\n0;0;0;0\n", "repeat a file and subject"),
        ("0;0;1;0\n0;1;0;5\n", "fourth field"),
        ("0;0;1\n0;1;0\n", "no header and 3 columns"),
    ],
)
def test_a_bad_matrix_is_refused(content, message, write):
    with pytest.raises(InputError, match=message):
        read_matrix(write("m.csv", content))


def test_a_difference_without_a_size_makes_the_matrix_one_of_0s_and_1s(write):
    found = read_matrix(write("m.csv", "file,x,y\na,0,inf\nb,0.25,\n"))
    np.testing.assert_array_equal(found.values, [[0, 1], [1, np.nan]])
    assert "no size" in found.notes[-1]


def test_index_files_give_the_names(write):
    path = write("x_utility_matrix.txt", "0;0;1;1\n1;0;0;0\n")
    write("x_column_index.txt", "0;007\n")
    write("x_row_index.txt", "0;late\n1;early\n0;late\n")
    assert (read_matrix(path).files, read_matrix(path).subjects) == (("early", "late"), ("007",))
    write("x_row_index.txt", "0;late\n")
    with pytest.raises(InputError, match=r"x_row_index\.txt must give each number"):
        read_matrix(path)


def test_own_files_are_read_whole_wherever_they_are(tmp_path):
    files = ("a", "b", "Mean")
    write_csv(tmp_path / "m.csv", FileMatrix.of([[0, 1], [0, 1], [0, 1]], files).to_frame())
    assert read_matrix(tmp_path / "m.csv").files == files
    write_csv(
        tmp_path / "p.csv", pd.DataFrame({"subject": ["AB", "-C", "SD"], "n_files": [2, 2, 2]})
    )
    assert [target.subject for target in read_plan(tmp_path / "p.csv")] == ["AB", "-C", "SD"]
    (tmp_path / "result.json").touch()
    (tmp_path / "p.csv").write_text("subject,n_files\nAB, 2\n,\n")  # edited in a spreadsheet
    assert [target.n_files for target in read_plan(tmp_path / "p.csv")] == [2]
    write_csv(tmp_path / "c.csv", pd.DataFrame({"file": files, "cost": 0.1 + 0.2, "repeats": 0}))
    assert read_costs(tmp_path / "c.csv", files).tolist() == [0.1 + 0.2] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lists_and_matrices_are_decoded_alike(encoding, write):
    assert read_names(write("s.txt", "Zoë b\r\nAl\r\n".encode(encoding)), ("id",)) == [
        "Zoë b",
        "Al",
    ]
    assert read_matrix(write("m.csv", "file,Zoë\r\na,1\r\n".encode(encoding))).subjects == ("Zoë",)
