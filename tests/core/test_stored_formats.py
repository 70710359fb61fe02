"""Folders as a release wrote them. They are never regenerated: later releases must open them."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

import pytest

import retest
from retest.app.reporting import draw
from retest.data.target import Target
from retest.io.matrices.plans import read_plan
from retest.io.records import read_record
from retest.reproducibility.diff import Comparison

FORMAT_1 = Path(__file__).with_name("format_1")


def test_a_result_of_format_1_opens_and_is_drawn(tmp_path):
    record = read_record(FORMAT_1 / "score")
    assert record.figures["value"] == 0.625
    assert list(record.tables["items"]["item"]) == ["A", "007", "=1+1"]
    assert len(record.arrays["null"]) == 19
    assert "0.625" in draw(shutil.copytree(FORMAT_1 / "score", tmp_path / "copy")).read_text()


def test_a_plan_of_format_1_opens():
    assert set(read_plan(FORMAT_1 / "plan")) == {
        Target("p", 2, "f2"),
        Target("q", 1, "f1"),
        Target("r", 1, "f1"),
    }


@pytest.fixture
def study(cli, tmp_path):
    """`p` ran to its end, `q` for one file and `r` not at all. Returns a way to carry on."""
    shutil.copytree(FORMAT_1 / "execute", tmp_path, dirs_exist_ok=True)
    for saved in tmp_path.glob("study/state/*/[ab].json"):  # Git does not keep the files' times
        for name, (*_, stamp, cut_off) in json.loads(saved.read_text())["entries"].items():
            if not cut_off:
                path = tmp_path / "study/trees" / saved.stem / saved.parent.name / name
                os.utime(path, ns=(stamp[0], stamp[0]))
    options = ["out=study", "pilots=1", "resumable=true", "conditions=[old,new]", "atol=0.5"]
    options += ["comparator=json", "comparator.max_megabytes=8", "exclude=[*.tmp]"]
    command = ["sh", "pipeline.sh", "{subject}", "{out}", "{condition}"]
    return lambda plan: cli("execute", plan, *options, "--", *command)


def test_a_study_of_format_1_carries_on_and_is_guarded_from_then_on(study):
    Path("more.csv").write_text("subject,n_files\np,all\nq,all\nr,all\n")
    run = study("more.csv")
    assert (run.status, run.result["n_observed"], run.result["n_different"]) == (0, 9, 3)
    assert Path("starts").read_text().split("\n") == ["q old", "q new", "r old", "r new", ""]
    assert read_record(run.folder).tables["runs"]["carried_on"].sum() == 2
    assert "An earlier retest ran 'p'" in run.stdout
    assert {log.stat().st_mode & 0o077 for log in run.folder.glob("state/*/*.log")} == {0}
    Path("pipeline.sh").write_text('echo 3 > "$2/f1.json"')
    assert study("more.csv").status == 2


def test_renamed_classes_leave_a_study_of_format_1_as_it_is(study, request):
    for cls in (Comparison, type(retest.component("comparator", "json"))):
        request.addfinalizer(partial(setattr, cls, "__qualname__", cls.__qualname__))
        cls.__qualname__ = "Renamed"
    shutil.rmtree("study/trees")  # a stale comparison could now only be mended by running again
    run = study("plan.csv")
    assert (run.status, run.result["n_observed"], run.result["n_runs"]) == (0, 4, 4)


def test_a_study_of_format_1_is_drawn_and_predicted_from(study, cli):
    assert draw(Path("study")).exists()
    assert cli("predict", "study").result["n_predicted"] == 5
