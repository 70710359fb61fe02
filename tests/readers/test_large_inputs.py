"""Small files that would expand past the limits are refused before they take the memory."""

import gzip
import json
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.lib import format as npy
from scipy import sparse
from scipy.io import savemat

from retest.errors import InputError
from retest.io import formats, from_array
from retest.utils import limits

# With 2 GiB and half a minute for each, on a machine that has 2 GiB free.
BOUNDED = """
import io, json, resource, signal, sys
from contextlib import redirect_stderr
from retest.app.cli import main
from retest.utils import limits

limits._free_memory = lambda: 2**31
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
signal.signal(signal.SIGALRM, signal.default_int_handler)
for words in json.load(sys.stdin):
    signal.alarm(30)
    with redirect_stderr(io.StringIO()) as said:
        status = main([*words, "tracking=off", "report=false"])
    print("outcome", json.dumps([status, said.getvalue()[-2000:]]))
"""
DIAGONAL = (np.ones(4), (np.arange(4), np.arange(4)))


def repeated(head, piece, millions):
    """A gzip may be made of several members, so one is packed and then copied."""
    return lambda path: path.write_bytes(
        gzip.compress(head) + gzip.compress(piece * 10**6) * millions
    )


def parquet(text, n_rows):
    column = pa.DictionaryArray.from_arrays(np.zeros(n_rows, "i1"), [text])
    table = pa.table({"id": column, "x": np.zeros(n_rows, "i1")})
    return lambda path: pq.write_table(table, path, store_schema=False)


def workbook(rows):
    def write(path):
        openpyxl.Workbook().save(plain := path.with_suffix(".zip"))
        with zipfile.ZipFile(plain) as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                content = old.read(name).replace(b"<sheetData />", b"<sheetData></sheetData>")
                new.writestr(name, content.replace(b"</sheetData>", rows + b"</sheetData>"))

    return write


def many_arrays(path):
    """Headers alone, as none of the arrays may be read."""
    with zipfile.ZipFile(path, "w") as archive:
        for name in "abcd":
            with archive.open(f"{name}.npy", "w") as file:
                header = {"descr": "|u1", "fortran_order": False, "shape": (10**9,)}
                npy.write_array_header_1_0(file, header)


def long_strings(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (1000, 100), "S1000000", chunks=(1, 1))


def folder(path):
    path.mkdir()
    for visit in (1, 2):
        (path / f"sub-a_ses-{visit}.csv").write_text("1\n2\n")
    ROWS(path / "sub-b_ses-1.csv.gz")


ROWS = repeated(b"id,x,y\n", b"a,1,2\n", 36)
CASES = {
    "rows.csv.gz": (ROWS, "more than 30,000,000 rows"),
    "matrix.csv.gz": (ROWS, "more than 30,000,000 rows"),
    "returns.csv.gz": (repeated(b"id,x\r", b"a,1\r", 36), "more than 30,000,000 rows"),
    "blank.csv.gz": (repeated(b"id,x\n", b"\n", 1500), "more than 30,000,000 rows"),
    "one_row.csv.gz": (repeated(b"id", b",1", 500), "row 1 is longer than 128 MiB"),
    "fewer_rows.csv.gz": (repeated(b"id,x\n", b"a,1\n", 20), "1,000,000 measurements"),
    "cells.csv.gz": (repeated(b"id,x\n", b"a" + b",0" * 20 + b"\n", 3), "GiB of memory"),
    "rows.parquet": (parquet("a", 36 * 10**6), "more than 30,000,000 rows"),
    "fewer_rows.parquet": (parquet("a", 2 * 10**6), "1,000,000 measurements"),
    "texts.parquet": (parquet("a" * 10**5, 10**5), "once unpacked"),
    "far.xlsx": (workbook(b'<row r="2000000000"><c><v>1</v></c></row>'), "1,048,576 rows"),
    "wide.npz": (
        lambda path: sparse.save_npz(path, sparse.csr_array(DIAGONAL, (4, 10**12))),
        "limit for a side",
    ),
    "tall.mat": (
        lambda path: savemat(path, {"X": sparse.csc_array(DIAGONAL, (10**9, 4))}),
        "GiB of memory",
    ),
    "rows.npz": (
        lambda path: np.savez_compressed(path, X=np.zeros((2 * 10**7, 2), "u1")),
        "1,000,000 measurements",
    ),
    "many.npz": (many_arrays, "4,000,000,000 values"),
    "strings.h5ad": (long_strings, "GiB of memory"),
    "scans": (folder, "more than 30,000,000 rows"),
}
COMMANDS = {
    "matrix.csv.gz": ["evaluate", "matrix.csv.gz"],
    "scans": ["score", "scans", "missing=drop_measurements"],
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    home = tmp_path_factory.mktemp("large")
    for name, (write, _) in CASES.items():
        write(home / name)
    shown = subprocess.run(
        [sys.executable, "-c", BOUNDED],
        input=json.dumps([COMMANDS.get(name, ["score", name]) for name in CASES]),
        cwd=home,
        capture_output=True,
        text=True,
    ).stdout
    lines = [line for line in shown.splitlines() if line.startswith("outcome ")]
    return dict(zip(CASES, (json.loads(line[8:]) for line in lines), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused(outcomes, name):
    status, said = outcomes[name]
    assert status == 2, said
    assert f"Error: {name}" in said
    assert CASES[name][1] in said


def test_what_a_struct_or_a_graph_holds_counts_against_the_memory(tmp_path, read, monkeypatch):
    monkeypatch.setattr(limits, "_free_memory", lambda: 2**26)
    savemat(tmp_path / "s.mat", {"s": {"X": np.zeros((3000, 3000))}}, do_compression=True)
    (tmp_path / "g.graphml").write_text('<edge source="1" target="2"/>' * 10**5)
    for name in ("s.mat", "g.graphml"):
        with pytest.raises(InputError, match="GiB of memory"):
            read(tmp_path / name)


def test_the_files_of_a_folder_count_together(tmp_path, read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 2500)
    for number, size in enumerate([3, 1000, 1000, 1000, 1000]):
        np.save(tmp_path / f"sub-{number}_ses-1.npy", np.ones(size))
    with pytest.raises(InputError, match="holds 3,003 values"):
        read(tmp_path)


def test_rows_that_are_not_measurements_may_outnumber_that_limit(write, read, monkeypatch):
    for module in (formats, from_array):
        monkeypatch.setattr(module, "MAX_MEASUREMENTS", 10)
    values = np.random.default_rng(0).random((30, 4))
    wide = pd.DataFrame(values, columns=[f"sub-{s}_ses-{v}" for s in "ab" for v in "12"])
    wide = wide.rename(index="g{}".format).rename_axis("feature")
    long = wide.reset_index().melt("feature", var_name="scan")
    long = long.assign(subject=long.scan.str[4], session=long.pop("scan").str[6:])
    for text in (wide.to_csv(), long.to_csv(index=False)):
        np.testing.assert_array_equal(read(write("t.csv", text)).values, values.T)


def test_every_type_of_text_in_parquet_is_read_as_it_was_saved(tmp_path):
    from retest.registry import component

    texts = ["a", None, "007"]
    frame = pd.DataFrame({kind: pd.Series(texts, dtype=kind) for kind in ("object", "string")})
    frame = frame.assign(category=pd.Categorical(texts), lists=[["a"], [], ["b"]], bytes=b"x")
    frame.set_axis(list("pqr")).to_parquet(path := tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(component("reader", "parquet").read(path), pd.read_parquet(path))
