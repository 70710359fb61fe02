"""A full disk, a plugin that quits and a terminal that is not UTF-8."""

import errno
import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from retest.app.cli import main

QUIET = ["item=id", "tracking=off", "report=false"]
TROUBLED = '''
import errno, os, sys
from dataclasses import dataclass
from retest.interfaces import Transform, hookimpl

@dataclass(frozen=True)
class Troubled(Transform):
    """Goes wrong as it is told to."""
    name = "troubled"
    how: str = "not"
    def __post_init__(self):
        if self.how == "quits_at_once":
            sys.exit(0)
    def __call__(self, X, *_):
        with open("calls.log", "a") as log:
            print(self.how, file=log)
        if self.how == "quits":
            sys.exit(0)
        if self.how == "memory":
            raise MemoryError
        if self.how == "disk":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return X

@hookimpl
def retest_components():
    return [Troubled]
'''


@pytest.fixture
def troubled(plugin):
    plugin("troubled", TROUBLED)
    return "transform=troubled"


@pytest.mark.parametrize("how", ["quits", "quits_at_once"])
def test_a_plugin_that_exits_with_status_0_is_a_failure(cli, study, troubled, how):
    run = cli("score", study(), *QUIET, troubled, f"transform.how={how}")
    assert (run.status, len(run.stderr.splitlines())) == (3, 1)
    assert re.search(r"sys\.exit\(0\).*troubled\.py, line \d+", run.stderr)
    assert not run.folder.exists()


def test_in_a_sweep_it_fails_its_own_job_alone(cli, study, troubled):
    swept = "transform.how=quits_at_once,quits,memory,not"
    run = cli("score", study(), *QUIET, troubled, "-m", swept)
    rows = pd.read_csv(run.folder / "results.csv")
    assert (run.status, list(rows.status)) == (3, ["failed", "failed", "failed", "done"])
    assert all("sys.exit(0)" in reason for reason in rows.reason[:2])
    assert rows.reason[2].startswith("Memory ran out")


def test_memory_that_runs_out_gets_one_line(cli, study, troubled):
    run = cli("score", study(), *QUIET, troubled, "transform.how=memory")
    assert (run.status, len(run.stderr.splitlines())) == (2, 1)


@pytest.fixture
def disk(monkeypatch):
    """`disk.room` files may still be written. The next is made, but every write to it fails."""

    class Disk:
        room = sys.maxsize

    usual = Path.open

    def limited(path, mode="r", *arguments, **options):
        if "w" not in mode:
            return usual(path, mode, *arguments, **options)
        Disk.room -= 1
        path.touch()
        return usual(path if Disk.room >= 0 else Path("/dev/full"), mode, *arguments, **options)

    if sys.platform != "linux":
        pytest.skip("needs Linux's /dev/full")
    monkeypatch.setattr(Path, "open", limited)
    return Disk


@pytest.mark.parametrize("swept", [[], ["-m", "seed=1"]])
@pytest.mark.parametrize("room", [0, 2])
def test_a_full_disk_gets_one_line_and_the_same_command_then_works(cli, study, disk, room, swept):
    command = ["score", study(), *QUIET, *swept, "out=s"]
    disk.room = room
    run = cli(*command)
    assert (run.status, len(run.stderr.splitlines())) == (2, 1)
    assert os.strerror(errno.ENOSPC) in run.stderr
    disk.room = sys.maxsize
    assert cli(*command).status == 0


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_a_disk_that_fills_within_a_job_stops_the_sweep(shell, study, troubled, tmp_path, launcher):
    swept = ["transform.how=disk", "-m", "seed=range(9)", f"hydra/launcher={launcher}"]
    swept += ["hydra.launcher.n_jobs=2"] if launcher == "joblib" else []
    run = shell("score", study(), *QUIET, troubled, *swept)
    assert (run.returncode, run.stderr.count("Error"), "Traceback" in run.stderr) == (2, 1, False)
    assert len((tmp_path / "calls.log").read_text().split()) <= 2


def test_a_disk_that_fills_after_the_results_gets_one_line_whose_commands_work(
    cli, study, disk, runs, store
):
    command = ["score", study(), "item=id"]
    disk.room = len(list(cli(*command).folder.glob("[!.]*")))
    run = cli(*command, "report=true", "tracking=mlflow", "out=my results")
    assert (run.status, len(run.stderr.splitlines())) == (0, 1)
    disk.room = sys.maxsize
    for suggested in re.findall("`retest (.*?)`", run.stderr):
        assert main(shlex.split(suggested)) == 0
    assert (run.folder / "report.html").exists()
    assert len(runs()) == 1


@pytest.mark.usefixtures("disk")
def test_output_to_a_full_disk_gets_one_line():
    with Path("/dev/full").open("a") as full:
        command = [sys.executable, "-m", "retest", "--help"]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_output_that_is_not_utf8_loses_nothing(study, tmp_path, monkeypatch, encoding):
    """On Windows, redirected output has the system's code page."""
    monkeypatch.chdir(tmp_path)
    for command in (
        ["plugins"],
        ["evaluate", "--help"],
        ["score", study("受試者.csv"), *QUIET, "out=結果"],
    ):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(shown := io.BytesIO(), encoding))
        assert main(command) == 0
    assert rb"Results: \u7d50\u679c" in shown.getvalue()
