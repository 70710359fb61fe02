import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

os.environ["NUMBA_DISABLE_JIT"] = "1"  # hyppo would compile for longer than it computes

ROOT = Path(__file__).parents[1]


def need(found, what):
    """Skip on a user's machine, fail in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    folder = ROOT.parent / "shared" / "data"
    need(folder.is_dir(), "the real data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def program():
    """`program("sbatch")` is that program's path."""
    return lambda name: need(shutil.which(name), f"{name} on the PATH")


@pytest.fixture(autouse=True)
def _nothing_outside(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("RETEST_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from retest.app.tracking.database import create

    create(path := tmp_path_factory.mktemp("store") / "mlflow.db")
    return path


@pytest.fixture
def store(empty_store, tmp_path):
    """The default MLflow store, ready made: making one takes seconds."""
    (tmp_path / "retest-runs").mkdir()
    return shutil.copy(empty_store, tmp_path / "retest-runs")


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def result(self):
        assert (self.folder / "result.json").exists(), self.stderr
        return json.loads((self.folder / "result.json").read_text())


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a task in this process, from `tmp_path`: untracked and undrawn unless asked."""
    from retest.app.cli import main

    monkeypatch.chdir(tmp_path)
    numbers = iter(range(10_000))

    def run(task, *arguments):
        arguments = [str(argument) for argument in arguments]
        given = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
        defaults = {"out": f"out-{next(numbers)}", "tracking": "off", "report": "false"}
        added = [f"{key}={value}" for key, value in defaults.items() if key not in given]
        status = main([task, *added, *arguments])
        return Run(status, *capsys.readouterr(), tmp_path / given.get("out", defaults["out"]))

    return run
