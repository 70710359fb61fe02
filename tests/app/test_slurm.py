"""Sweeps and `execute` on a real Slurm of one node."""

import json
import subprocess
import tempfile
import time
from collections import Counter

import pandas as pd
import pytest

UNTRACKED = ["item=id", "report=false", "n_resamples=99", "tracking=off"]
WATCHED = '''
import os, time
from dataclasses import dataclass
from pathlib import Path
from threadpoolctl import threadpool_info
from retest.utils.cores import available_cores
from retest.interfaces import Transform, hookimpl

@dataclass(frozen=True)
class Watched(Transform):
    """Notes its process and its cores. On Slurm, its first attempt never ends."""
    name = "watched"
    def __call__(self, X, *_):
        threads = max(pool["num_threads"] for pool in threadpool_info())
        with open("cores.log", "a") as log:
            print(os.getpid(), available_cores(), threads, file=log)
        if "SLURM_ARRAY_TASK_ID" in os.environ and "SLURM_RESTART_COUNT" not in os.environ:
            Path("started-" + os.environ["SLURM_ARRAY_TASK_ID"]).touch()
            time.sleep(600)
        return X

@hookimpl
def retest_components():
    return [Watched]
'''


def table(folder):
    return pd.read_csv(folder / "results.csv", float_precision="round_trip")


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


def preempt():
    ask("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")


@pytest.fixture
def watched(install, monkeypatch):
    for limit in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.delenv(limit, raising=False)
    install("watched", WATCHED)
    return "transform=watched"


@pytest.fixture
def slurm(program, root, port, monkeypatch):
    """A cluster whose arrays hold three jobs."""
    program("sbatch")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            subprocess.run([root / ".ci/slurm", "start", folder, str(port), "3"], check=True)
            monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
            yield "hydra/launcher=submitit_slurm"
        finally:
            subprocess.run([root / ".ci/slurm", "stop", folder], check=True)


def test_slurm_runs_more_jobs_than_its_array_limit_with_the_local_numbers(
    slurm, cli, shell, study, fragile, tmp_path
):
    inputs = [study(f"p{n}.csv", features=n, noise=3) for n in (2, 3, 4, 3000)]
    (tmp_path / "crash-3").touch()
    command = ["score", *inputs, *UNTRACKED, "transform=fragile"]
    cli(*command, "out=local")
    assert shell(*command, slurm, "out=on slurm").returncode == 3
    assert table(tmp_path / "on slurm").equals(table(tmp_path / "local"))
    assert list(table(tmp_path / "local").status).count("done") == 3
    jobs = subprocess.run(["squeue", "-h", "-r", "-t", "all", "-o", "%F"], capture_output=True)
    assert sorted(Counter(jobs.stdout.split()).values()) == [1, 3]

    assert shell("score", "p2.csv", *UNTRACKED, slurm, "out=one").returncode == 0
    alone = json.loads((tmp_path / "one/result.json").read_text())
    assert alone["value"] == table(tmp_path / "local").value[0]
    refused = cli("score", "p2.csv", *UNTRACKED, slurm, "hydra.launcher.partition=none")
    assert (refused.status, "Slurm did not take" in refused.stderr) == (2, True)


def test_execute_sends_each_subject_to_slurm(slurm, shell, tmp_path):
    (tmp_path / "plan.csv").write_text("subject,n_files\np,all\nq $1,all\nr,1\n")
    script = 'echo $SLURM_JOB_ID > "$1/job"; sleep 0.1; echo $2 > "$1/x"; sleep 0.1; echo > "$1/y"'
    command = ["--", "sh", "-c", script, "sh", "{out}", "{condition}"]
    run = shell("execute", "plan.csv", "out=study", "tracking=off", "report=false", slurm, *command)
    assert run.returncode == 0, run.stderr
    matrix = pd.read_csv(tmp_path / "study/matrix.csv", index_col="file")
    assert matrix["q $1"].to_dict() == {"job": 0, "x": 1, "y": 0}
    assert matrix["r"].dropna().to_dict() == {"job": 0}
    assert len({int(path.read_text()) for path in tmp_path.glob("study/trees/a/*/job")}) == 3


def test_a_machine_without_slurm_says_so(cli, study, monkeypatch):
    monkeypatch.setenv("PATH", "")
    run = cli("score", study(), *UNTRACKED, "-m", "hydra/launcher=submitit_slurm")
    assert (run.status, "Slurm does not answer" in run.stderr) == (2, True)


def test_a_preempted_job_is_waited_for_and_a_cancelled_one_is_noticed(
    slurm, start, cli, study, watched, tmp_path
):
    process = start("score", study(), *UNTRACKED, watched, "-m", "seed=1,2", slurm, "out=s")
    wait_for(tmp_path / "started-0", process)
    # With submitit's usual warning, USR2@120, a job would end two minutes before its time.
    assert "--signal=USR2@0\n" in ask("scontrol", "write", "batch_script", "1", "-")
    ask("scancel", "1_0")
    wait_for(tmp_path / "started-1", process)
    preempt()
    _, stderr = process.communicate(timeout=300)

    rows = table(tmp_path / "s")
    assert list(rows.status) == ["failed", "done"], stderr
    assert "cancelled" in rows.reason[0]
    assert rows.value[1] == cli("score", "study.csv", *UNTRACKED).result["value"]
    assert "Restarts=1" in ask("scontrol", "show", "job", "1_1")
    assert ask("squeue", "--noheader", "--states=PENDING") == ""
    cores = {line.split(" ", 1)[1] for line in (tmp_path / "cores.log").read_text().splitlines()}
    assert cores == {"1 1"}


def test_a_preempted_subject_of_execute_is_run_again(slurm, start, tmp_path):
    (tmp_path / "plan.csv").write_text("subject,n_files\np,all\n")
    script = 'echo $2 > "$1/x"; [ "$SLURM_RESTART_COUNT" ] || { touch started; sleep 600; }'
    command = ["--", "sh", "-c", script, "sh", "{out}", "{condition}"]
    process = start("execute", "plan.csv", "out=s", "tracking=off", "report=false", slurm, *command)
    wait_for(tmp_path / "started", process)
    preempt()
    shown = process.communicate(timeout=300)
    assert process.returncode == 0, shown
    assert pd.read_csv(tmp_path / "s/matrix.csv", index_col="file")["p"].to_dict() == {"x": 1}


@pytest.mark.parametrize("how", [[], ["-m", "seed=1,2,3", "hydra/launcher=joblib"]])
def test_a_command_within_a_slurm_job_keeps_to_its_cores(shell, study, watched, tmp_path, how):
    run = shell("score", study(), *UNTRACKED, watched, *how, SLURM_CPUS_PER_TASK="1")
    assert run.returncode == 0, run.stderr
    [only] = set((tmp_path / "cores.log").read_text().splitlines())
    assert only.endswith(" 1 1")
