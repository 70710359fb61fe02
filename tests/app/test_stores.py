"""MLflow stores that were moved, pruned or written by another version, and Windows' file rules."""

import gzip
import os
import re
import shlex
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from retest.app.cli import main

FORMAT_1 = Path(__file__).with_name("format_1")
"""A project as a release left it in /project, with its store as SQL. It is never regenerated."""
DATABASE = Path("retest-runs/mlflow.db")
SCORE = ["score", "study.csv", "item=id", "n_resamples=19", "report=false"]
SWEEP = [*SCORE, "-m", "statistic=discriminability,disco", "out=sweep"]
VOICES = "tracking.experiment=voices"
COMMANDS = {"task": [*SCORE, VOICES], "track": ["track", "sweep", VOICES], "ui": ["ui", VOICES]}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Lays the release's project out in a folder, as it stands after a move from `made_in`."""

    def lay_out(made_in="project"):
        folder = shutil.copytree(FORMAT_1, tmp_path / "project")
        monkeypatch.chdir(folder)
        DATABASE.parent.mkdir()
        Path("mlflow-artifacts").rename("retest-runs/mlflow-artifacts")
        dump = gzip.decompress(Path("mlflow.sql.gz").read_bytes()).decode()
        with closing(sqlite3.connect(DATABASE)) as connection:
            connection.executescript(
                f"PRAGMA synchronous = OFF; {dump.replace('/project', str(tmp_path / made_in))}"
            )
        return folder

    return lay_out


@pytest.fixture
def retest(capsys, monkeypatch, port):
    """Runs a command. `ui` ends where it would become MLflow's server."""
    monkeypatch.setattr(os, "execve", lambda *_: 0)

    def run(*words):
        words = [*words[:1], f"port={port}", *words[1:]] if words[0] == "ui" else words
        return subprocess.CompletedProcess(words, main(list(words)), *capsys.readouterr())

    return run


def client(database=DATABASE):
    from mlflow import MlflowClient

    return MlflowClient(f"sqlite:///{database.absolute()}")


def tracked(database=DATABASE):
    """The active runs of each active experiment that has some."""
    store = client(database)
    found = {e.name: store.search_runs([e.experiment_id]) for e in store.search_experiments()}
    return {name: runs for name, runs in found.items() if runs}


def sizes(database=DATABASE):
    return {name: len(runs) for name, runs in tracked(database).items()}


def artifacts(run, database=DATABASE):
    return {file.path for file in client(database).list_artifacts(run.info.run_id)}


def suggestion(text, start):
    [command] = {c for c in re.findall(r"`(.*?)`|with: (.*)", text) for c in c if start in c}
    return shlex.split(command)


def test_a_sweep_of_format_1_is_drawn_and_resumes_with_every_job_redone(project, retest):
    project()
    before = {path: path.read_bytes() for path in Path("sweep/jobs").rglob("*.*")}
    table = Path("sweep/results.csv").read_bytes()
    assert retest("report", "sweep").returncode == 0
    assert Path("sweep/figures/sweep_1.svg").read_text().count('id="axes_') == 2

    resumed = retest(*SWEEP, VOICES)
    assert (resumed.returncode, resumed.stderr, "Reused" in resumed.stdout) == (0, "", False)
    assert Path("sweep/earlier/1/results.csv").read_bytes() == table
    assert all(path.read_bytes() == content for path, content in before.items())
    assert sizes() == {"voices": 3}
    assert "Reused 2" in retest(*SWEEP, VOICES).stdout


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("copied", [False, True], ids=["moved", "copied"])
def test_artifacts_follow_a_project_folder(project, retest, tmp_path, command, copied):
    folder, old = project(made_in="old"), tmp_path / "old"
    if copied:
        shutil.copytree(folder, old)
    before = set(old.rglob("*"))
    run = retest(*COMMANDS[command])
    assert (run.returncode, run.stderr) == (0, "")
    assert set(old.rglob("*")) == before
    shutil.rmtree(old, ignore_errors=True)
    runs = tracked()["voices"]
    assert len(runs) == 3 + (command == "task")
    assert all("result.json" in artifacts(run) for run in runs)


def test_artifacts_that_a_user_keeps_elsewhere_stay_there(project, retest, tmp_path):
    project()
    own, elsewhere = DATABASE.rename("own.db"), tmp_path / "large disk" / "mlflow-artifacts"
    client(own).create_experiment("mine", elsewhere.as_uri())
    retest(*SCORE, "tracking.uri=sqlite:///own.db", "tracking.experiment=mine")
    assert len(list(elsewhere.glob("*/artifacts/result.json"))) == 1


@pytest.mark.parametrize(("command", "added"), [("task", 1), ("track", 3), ("ui", 0)])
def test_a_deleted_experiment_stays_deleted_and_its_name_is_used_again(
    project, retest, command, added
):
    project()
    deleted = client().get_experiment_by_name("voices").experiment_id
    client().delete_experiment(deleted)
    run = retest(*COMMANDS[command])
    assert (run.returncode, run.stderr) == (0, "")
    assert f"experiments/{deleted}" not in run.stdout
    assert sizes() == ({"voices": added} if added else {})
    client().restore_experiment(deleted)
    assert len(client().search_runs([deleted])) == 3


@pytest.fixture
def outdated(monkeypatch):
    """Makes a store one migration old, of the kind that MLflow refuses: no table is missing."""
    from alembic import command
    from mlflow.store.db import utils

    def downgrade(database):
        engine = utils.create_sqlalchemy_engine(f"sqlite:///{database}")
        utils._upgrade_db(engine)
        config = utils._get_alembic_config(f"sqlite:///{database}")
        command.downgrade(config, "-1")
        monkeypatch.setattr(utils, "_all_tables_exist", lambda engine: True)

    return downgrade


@pytest.mark.parametrize("command", COMMANDS)
def test_the_default_store_is_migrated_and_backed_up(project, retest, outdated, command):
    project()
    outdated(DATABASE)
    run = retest(*COMMANDS[command])
    assert (run.returncode, run.stderr) == (0, "")
    assert sizes() == {"voices": 3 + (command == "task")}
    assert all("result.json" in artifacts(run) for run in tracked()["voices"])
    [backup] = DATABASE.parent.glob("*.backup")
    with closing(sqlite3.connect(backup)) as connection:
        assert connection.execute("SELECT count(*) FROM runs").fetchone() == (3,)


def test_a_users_own_store_is_left_alone_and_the_cure_works(project, retest, outdated):
    project()
    outdated(own := DATABASE.rename("my store.db"))
    before, store = own.read_bytes(), f"tracking.uri=sqlite:///{own.absolute()}"
    runs = {name: retest(*words, store) for name, words in COMMANDS.items()}
    assert [run.returncode for run in runs.values()] == [0, 2, 2]
    assert [len(run.stderr.splitlines()) for run in runs.values()] == [1, 1, 1]
    assert own.read_bytes() == before

    said = "".join(run.stderr for run in runs.values())
    subprocess.run(suggestion(said, "db upgrade"), check=True, capture_output=True)
    assert retest(*suggestion(said, "retest track")[1:]).returncode == 0
    assert sizes(own) == {"voices": 4}
    assert retest("ui", store).returncode == 0


def test_a_store_from_a_newer_mlflow_is_left_alone_and_the_cure_works(project, retest, monkeypatch):
    project()
    monkeypatch.setenv("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")  # as separate commands would
    with closing(sqlite3.connect(DATABASE)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'ffffffffffff'")
    before = DATABASE.read_bytes()
    runs = [retest(*words) for words in COMMANDS.values()]
    assert [run.returncode for run in runs] == [0, 2, 2]
    assert all(len(run.stderr.splitlines()) == 1 and "aside" in run.stderr for run in runs)
    assert DATABASE.read_bytes() == before

    DATABASE.rename("aside.db")
    assert retest(*suggestion(runs[1].stderr, "retest track")[1:]).returncode == 0
    assert sizes() == {"voices": 1, "retest": 3}


def test_track_logs_each_result_in_the_experiment_that_it_was_run_for(project, retest, monkeypatch):
    project()
    retest(*SCORE, "tracking=off", "tracking.experiment=first", "out=a")
    retest(*SCORE, "tracking=off", "tracking.experiment=first", "-m", "out=b")
    retest("experiment", "a", "tracking=off", "report=false", "out=again")
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_EXPERIMENT_NAME", "second")
        retest(*SCORE, "tracking=off", "out=c")
    retest(*SCORE, "tracking=off", "out=d")
    assert "6 runs added" in retest("track", ".").stdout
    assert sizes() == {"voices": 3, "first": 4, "second": 1, "retest": 1}
    assert "0 runs added" in retest("track", ".").stdout
    retest("track", "a", "tracking.experiment=other")
    assert sizes()["other"] == 1


def test_the_commands_that_ui_suggests_work(project, retest, port):
    project()
    store = "tracking.uri=sqlite:///new.db"
    demo = suggestion(retest("ui", store).stderr, "retest demo")
    assert retest(*demo[1:], "report=false").returncode == 0
    with socket.create_server(("127.0.0.1", port)):
        again = suggestion(retest("ui", store).stderr, "retest ui")
        assert (retest(*again[1:]).returncode, store in again) == (0, True)


def test_the_default_store_is_made_where_an_open_file_cannot_be_moved(
    cli, study, runs, monkeypatch
):
    """As on Windows."""

    def refusing(usual):
        def call(*paths, **options):
            held = {file.path for file in psutil.Process().open_files()}
            if busy := held.intersection(map(os.path.realpath, paths)):
                raise PermissionError(13, "The file is being used by another process", busy.pop())
            return usual(*paths, **options)

        return call

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    assert cli("score", study(), "item=id", "tracking=mlflow").stderr == ""
    assert len(runs()) == 1
