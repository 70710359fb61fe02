"""`transform=FILE.py:NAME` and `distance=FILE.py:NAME`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import retest
from retest.app.cli import main

ITEMS = np.repeat(np.arange(12), 2)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(12, 3))[ITEMS] + RNG.normal(size=(24, 3))
SOURCE = """
from pathlib import Path
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

Path("ran").touch()
lda = LinearDiscriminantAnalysis()
number = 3

def first(X):
    return X[:, :1]

def largest_gap(u, v):
    return abs(u - v).max()
"""


@pytest.fixture(autouse=True)
def _files(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my code").mkdir()
    Path("my code/mine.py").write_text(SOURCE)
    pd.DataFrame(X, columns=list("abc")).assign(subject=ITEMS).to_csv("t.csv", index=False)


def value(features, **options):
    return pytest.approx(retest.score(features, ITEMS, **options).value)


def test_functions_work_alone_in_chains_and_as_rivals(cli):
    run = cli("score", "t.csv", "transform=[zscore_rows,my code/mine.py:first]")
    assert run.result["value"] == value(X, transform=["zscore_rows", lambda X: X[:, 0]])
    run = cli("rank", "t.csv", "distance=chebyshev,my code/mine.py:largest_gap")
    expected = value(X, distance="chebyshev")
    assert list(pd.read_csv(run.folder / "results.csv")["value"]) == [expected, expected]
    run = cli("score", "t.csv", "distance=minkowski", "distance.p=1")
    assert run.result["value"] == value(X, distance="manhattan")
    run = cli("rank", "t.csv", "transform=raw,my code/mine.py:lda")
    assert run.result["n_items"] == 6
    assert "half of the items" in run.stdout


def test_a_sweep_runs_again_when_the_source_or_what_it_imports_changes(cli):
    def sweep():
        run = cli("score", "t.csv", "-m", "transform=raw,my code/mine.py:first", "out=sweep")
        assert run.status == 0, run.stderr
        return {path.name for path in Path("sweep/jobs").iterdir()}, run

    Path("my code/my_helper.py").write_text("")
    Path("my code/mine.py").write_text(source := SOURCE + "import my_helper")
    jobs, _ = sweep()
    assert sweep()[0] == jobs
    Path("my code/mine.py").write_text(source.replace(":1]", ":2]"))
    edited, run = sweep()
    assert len(edited - jobs) == 1
    assert pd.read_csv(run.folder / "results.csv")["value"][1] == value(X[:, :2])
    Path("my code/my_helper.py").write_text("LIMIT = 2")
    assert len(sweep()[0] - edited) == 1


def test_a_launcher_s_workers_load_the_file(cli):
    run = cli("score", "t.csv", "transform=my code/mine.py:first", "hydra/launcher=joblib")
    assert run.result["value"] == value(X[:, 0])


def test_opening_runs_no_code_and_running_finds_the_file_nearby(cli):
    saved = cli("score", "t.csv", "transform=my code/mine.py:first").folder
    Path("my code/mine.py").write_text(SOURCE + "# so that it is not loaded already")
    Path("ran").unlink()
    Path("my code/study.yaml").write_text("task: score\ninput: ../t.csv\ntransform: mine.py:first")
    assert main(["report", str(saved)]) == 0
    for opened in (str(saved), "my code/study.yaml"):
        assert main(["experiment", opened, "--cfg"]) == main(["experiment", opened, "--help"]) == 0
    assert not Path("ran").exists()
    for opened in (saved, "my code/study.yaml"):
        assert cli("experiment", opened).result["value"] == value(X[:, 0])
    assert Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone.py:f", "there is no file gone.py"),
        ("my code/mine.py:frist", "Did you mean 'first'"),
        ("my code/mine.py:number", "of type int"),
        ("bad.py:f", "bad.py, line 2: ZeroDivisionError"),
    ],
)
def test_a_fault_is_named(cli, name, message):
    Path("bad.py").write_text("\n1 / 0")
    run = cli("score", "t.csv", f"transform={name}")
    assert (run.status, message in run.stderr) == (2, True), run.stderr
