import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from retest.app.cli import main
from retest.app.secrets import redact

SWEEP = ["item=id", "-m", "transform=raw,zscore", "out=s"]
PASSWORD, TOKEN = "hunter2-p4ss", "t0ken-9f8e7d"


def everything_under(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_sweep_is_a_parent_with_a_child_per_job(cli, study, runs, tmp_path, store):
    run = cli("score", study(), *SWEEP, "tracking=mlflow", "report=true", "tags.site=Oslo")
    by_name = {tracked.info.run_name: tracked for tracked in runs()}
    assert by_name.keys() == {"score over transform", "transform=raw", "transform=zscore"}
    parent, child = by_name["score over transform"], by_name["transform=zscore"]
    alone = cli("score", "study.csv", "item=id", "transform=zscore").result
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert child.data.metrics["value"] == alone["value"]
    assert child.data.metrics["interval_low"] == alone["interval"][0]
    assert (child.data.params["transform"], child.data.params["seed"]) == ("zscore", "0")
    assert child.data.tags["input.sha256"] == alone["inputs"]["study.csv"]
    assert child.data.tags["version.numpy"] == alone["versions"]["numpy"]
    assert child.data.tags["site"] == "Oslo"
    report = (
        tmp_path / "retest-runs/mlflow-artifacts" / parent.info.run_id / "artifacts/report.html"
    )
    assert report.read_bytes() == (run.folder / "report.html").read_bytes()


def test_curves_are_logged_as_steps(cli, data, runs, tmp_path, store):
    from mlflow import MlflowClient

    matrix = data / "reproducibility_matrices/real/PFS_5v6_utility_matrix.txt"
    run = cli("evaluate", matrix, "ratio=0.2,0.4", "factorizer=dummy", "tracking=mlflow")
    name, curve = next(iter(run.result["curves"].items()))
    client = MlflowClient(f"sqlite:///{tmp_path}/retest-runs/mlflow.db")
    history = client.get_metric_history(runs()[0].info.run_id, name)
    assert len(curve) == 2
    assert sorted([point.step, point.value] for point in history) == curve


def test_the_store_works_in_a_folder_with_an_awkward_name(cli, study, tmp_path, monkeypatch):
    folder = tmp_path / "what? #1 at 50%20"
    folder.mkdir()
    monkeypatch.chdir(folder)
    run = cli("score", tmp_path / study(), "item=id", "tracking=mlflow")
    assert run.stderr == ""
    assert len(list(folder.glob("retest-runs/mlflow-artifacts/*/artifacts/result.json"))) == 1
    assert {path.name for path in tmp_path.iterdir()} == {folder.name, "study.csv"}


def test_a_locked_store_costs_no_result(cli, study, runs, tmp_path, store, capsys):
    cli("score", study(), "item=id", "tracking=mlflow")
    with closing(sqlite3.connect(tmp_path / "retest-runs/mlflow.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        run = cli("score", "study.csv", *SWEEP, "tracking=mlflow")
    assert (run.status, run.result["done"], run.stderr.count("Warning")) == (0, 2, 1)
    assert "retest track s" in run.stderr
    for added in (3, 0):
        assert main(["track", "."]) == 0
        assert f"{added} runs added" in capsys.readouterr().out
    assert len(runs()) == 4


def test_a_read_only_store_costs_no_result(shell, study, tmp_path, store):
    with (tmp_path / "retest-runs/mlflow.db").open("r+b") as database:
        database.seek(18)  # a newer write version makes SQLite read-only, even for root
        database.write(b"\x03")
    run = shell("score", study(), "item=id", "report=false", "out=r")
    assert (run.returncode, len(run.stderr.splitlines())) == (0, 1)
    assert "readonly" in run.stderr
    assert (tmp_path / "r/result.json").exists()


def test_a_server_that_was_down_catches_up_and_no_secret_is_kept(
    shell, study, port, serving, runs, tmp_path, tmp_path_factory, empty_store, monkeypatch, capfd
):
    secrets = {
        "MLFLOW_TRACKING_URI": f"http://ada:{PASSWORD}@127.0.0.1:{port}",
        "MLFLOW_TRACKING_TOKEN": TOKEN,
    }
    down = shell("score", study(), *SWEEP, f"tags.note=uses {TOKEN}", **secrets)
    assert (down.returncode, down.stderr.count("Warning")) == (0, 1)

    home = tmp_path_factory.mktemp("server")
    shutil.copy(empty_store, home)
    monkeypatch.chdir(tmp_path)
    for name, secret in secrets.items():
        monkeypatch.setenv(name, secret)
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command = ["env", *(f"--unset={name}" for name in secrets)]
    command += ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false", sys.executable, "-m", "mlflow"]
    with serving(subprocess.Popen([*command, "server", *options], cwd=home), port) as address:
        later = [["track", "s"], ["track", "s"], ["score", "study.csv", "item=id", "report=false"]]
        assert list(map(main, later)) == [0, 0, 0]
        assert len(runs(address)) == 4
    assert list(home.rglob("report.html"))
    seen = "".join([down.stdout, down.stderr, *capfd.readouterr()]).encode()
    seen += everything_under(tmp_path) + everything_under(home)
    assert PASSWORD.encode() not in seen
    assert TOKEN.encode() not in seen


def test_ui_serves_the_store_on_loopback_only(cli, start, study, port, serving, runs, store):
    cli("score", study(), "item=id", "tracking=mlflow")
    process = start("ui", f"port={port}")
    with serving(process, port) as address:
        assert [run.info.run_name for run in runs(address)] == ["score study.csv"]
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
        sockets = [c for member in family for c in member.net_connections() if c.status == "LISTEN"]
        assert {listening.laddr.ip for listening in sockets} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("postgresql://ada:p@ss@db/runs", "postgresql://***@db/runs"),
        ("https://host/?access_token=abc&x=1", "https://host/?access_token=***&x=1"),
        (["run", "--api-key", "abc", "--out", "x"], ["run", "--api-key", "***", "--out", "x"]),
        (["--password=abc"], ["--password=***"]),
        ({"tags": {"db_password": "abc"}}, {"tags": {"db_password": "***"}}),
        (f"x{TOKEN}y", "x${oc.env:LAB_TOKEN}y"),
        ({"exclude": ["token", "secretion"]}, {"exclude": ["token", "secretion"]}),
    ],
)
def test_redaction(given, kept, monkeypatch):
    monkeypatch.setenv("LAB_TOKEN", TOKEN)
    assert redact(given) == kept
