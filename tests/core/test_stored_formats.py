"""Folders as a release wrote them. They are never regenerated: later releases must open them."""

import shutil
from pathlib import Path

from retest.app.reporting import draw
from retest.io.plans import read_plan
from retest.io.records import read_record
from retest.reproducibility.planning import Target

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
