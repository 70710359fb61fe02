"""What a sweep reuses after code has changed."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import retest
import retest_plugins

QUIET = ["tracking=off", "report=false", "out=s"]
PLUGIN = {
    "lab/__init__.py": """
from dataclasses import dataclass
import library
from retest.interfaces import Statistic, hookimpl
from .inner import helper

@dataclass(frozen=True)
class Summed(Statistic):
    '''The sum of constants from several modules.'''
    name = "summed"
    def __call__(self, data, design):
        import beside
        return helper.N + beside.N + library.N

@hookimpl
def retest_components():
    return [Summed]
""",
    "lab/inner/helper.py": "N = 1",
    "beside.py": "import importlib; N = importlib.import_module('far').N",
    "far.py": "N = 1",
    "unrelated.py": "N = 1",
    "site-packages/library.py": "N = 1",
    "site-packages/library-1.dist-info/METADATA": "Name: library\nVersion: 1",
    "site-packages/library-1.dist-info/top_level.txt": "library",
}


def test_a_job_is_redone_when_any_code_that_its_plugin_reaches_is_edited(
    cli, plugin, study, tmp_path, monkeypatch
):
    site = tmp_path / "site"
    monkeypatch.syspath_prepend(site / "site-packages")

    def value_after(edits):
        for name, text in edits.items():
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_text(text)
        plugin("lab", "")  # and forgets what this process has loaded
        (site / "lab.py").unlink()
        command = ["score", study(), "item=id", "statistic=summed", "n_resamples=0", "-m", *QUIET]
        run = cli(*command)
        assert run.status == 0, run.stdout + run.stderr
        return pd.read_csv(tmp_path / "s/results.csv").value.item(), "Reused" in run.stdout

    assert value_after(PLUGIN) == (3, False)
    assert value_after({"unrelated.py": "N = 10"}) == (3, True)
    assert value_after({"lab/inner/helper.py": "N = 10"}) == (12, False)
    assert value_after({"far.py": "N = 100"}) == (111, False)
    upgraded = {"site-packages/library-1.dist-info/METADATA": "Name: library\nVersion: 2"}
    assert value_after(upgraded | {"site-packages/library.py": "N = 1000"}) == (1110, False)


@pytest.fixture
def edit_retest(tmp_path):
    """`shell` runs a copy of retest, in which this edits a module."""
    for package in (retest, retest_plugins):
        shutil.copytree(Path(package.__file__).parent, tmp_path / "site" / package.__name__)

    def edit(module):
        with (tmp_path / "site" / module).open("a") as source:
            source.write("\nEDITED = True\n")

    return edit


def test_a_job_is_redone_when_retests_own_code_changes(shell, study, edit_retest):
    command = ["score", study(), "item=id", "n_resamples=0", "-m", *QUIET]
    shell(*command)
    assert "Reused 1" in shell(*command).stdout
    for module in ("retest/errors.py", "retest_plugins/distances/_gram.py"):
        edit_retest(module)
        run = shell(*command)
        assert (run.returncode, "Reused" in run.stdout) == (0, False)


def test_a_sweep_of_execute_keeps_its_runs_when_retest_changes(shell, edit_retest, tmp_path):
    (tmp_path / "plan.csv").write_text("subject,n_files\np,all\n")
    pipeline = [
        "--",
        "sh",
        "-c",
        'echo $2 > "$1/x"; echo >> runs.log',
        "sh",
        "{out}",
        "{condition}",
    ]
    command = ["execute", "plan.csv", "-m", "atol=0,1", *QUIET, *pipeline]
    assert shell(*command).returncode == 0

    # As an earlier retest would have left them: under other names, and with an option fewer.
    for number, job in enumerate(list(tmp_path.glob("s/jobs/*"))):
        saved = json.loads((job / "result.json").read_text())
        del saved["config"]["grace"]
        (job / "result.json").write_text(json.dumps(saved))
        if number:  # it was killed before it had a result
            (job / "result.json").unlink()
        job.rename(job.with_name(f"old{number}"))
    edit_retest("retest/errors.py")
    assert shell(*command).returncode == 0
    assert len((tmp_path / "runs.log").read_text()) == 4
    assert set(pd.read_csv(tmp_path / "s/results.csv").folder) == {"jobs/old0", "jobs/old1"}
