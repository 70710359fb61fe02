import os
import random
import time
from collections import Counter

import pandas as pd
import psutil
import pytest

QUIET = ["item=id", "report=false", "n_resamples=99"]
UNTRACKED = [*QUIET, "tracking=off"]


def table(folder):
    return pd.read_csv(folder / "results.csv", float_precision="round_trip")


def calls(tmp_path):
    """The feature counts of the inputs that were run since the last look."""
    log = tmp_path / "calls.log"
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return sorted({int(line.split()[0]) for line in lines})


def test_a_sweep_has_the_numbers_of_single_runs(cli, study):
    run = cli("score", study(), *QUIET, "-m", "statistic=i2c2,disco", "transform=raw,zscore")
    rows = table(run.folder)
    assert (run.status, len(rows), set(rows.status)) == (0, 4, {"done"})
    for row in rows.itertuples():
        choices = f"statistic={row.statistic}", f"transform={row.transform}"
        alone = cli("score", "study.csv", *QUIET, *choices).result
        assert (row.value, row.pvalue) == (alone["value"], alone["pvalue"])
        assert [row.interval_low, row.interval_high] == alone["interval"]


def test_a_parameter_is_swept_only_for_the_components_that_have_it(cli, study):
    run = cli("score", study(), *QUIET, "-m", "statistic=i2c2,hsic", "statistic.bandwidth=0.5,1")
    rows = table(run.folder).fillna(0)
    assert rows[["statistic", "statistic.bandwidth"]].to_numpy().tolist() == [
        ["i2c2", 0],
        ["hsic", 0.5],
        ["hsic", 1],
    ]


def test_a_pairing_that_cannot_work_is_skipped_in_a_sweep_and_an_error_alone(cli, study):
    run = cli("score", study(), *QUIET, "-m", "statistic=discriminability,mmd")
    alone = cli("score", "study.csv", *QUIET, "statistic=mmd")
    rows = table(run.folder)
    assert (run.status, alone.status, list(rows.status)) == (0, 2, ["done", "skipped"])
    assert rows.reason[1] in alone.stderr
    assert rows.reason[1] in run.stdout


def test_failures_are_all_shown_and_only_they_run_again(cli, study, fragile, tmp_path, runs, store):
    inputs = [f"p{number}.csv" for number in range(1, 7)]
    for number in (1, 3, 4, 5, 6):
        study(f"p{number}.csv", features=number)
    (tmp_path / "raise-5").touch()
    command = ["score", *inputs, *QUIET, "transform=fragile", "-m", "out=s", "tracking=mlflow"]

    first = cli(*command)
    assert first.status == 3
    assert list(table(tmp_path / "s").status) == ["done", "failed", "done"] * 2
    for said in ("p2.csv: no such file", "RuntimeError: the plugin broke", "incomplete"):
        assert said in first.stdout
    assert calls(tmp_path) == [1, 3, 4, 5, 6]
    assert Counter(run.info.status for run in runs()) == {"FINISHED": 4, "FAILED": 3}

    study("p2.csv", features=2)
    (tmp_path / "raise-5").unlink()
    assert cli(*command).status == 0
    assert calls(tmp_path) == [2, 5]
    assert Counter(run.info.status for run in runs()) == {"FINISHED": 7}

    before = table(tmp_path / "s")
    study("p3.csv", features=3, seed=1)
    assert cli(*command).status == 0
    assert calls(tmp_path) == [3]
    assert list(table(tmp_path / "s").value != before.value) == [0, 0, 1, 0, 0, 0]
    assert table(tmp_path / "s" / "earlier" / "2").equals(before)
    assert len(runs()) == 7

    fragile(version="2.0")
    cli(*command, "tracking=off")
    assert calls(tmp_path) == [1, 2, 3, 4, 5, 6]


def test_a_damaged_job_is_redone(cli, study):
    command = ["score", study(), *QUIET, "-m", "seed=1,2", "out=s"]
    folder = cli(*command).folder
    before = table(folder)
    (folder / before.folder[0] / "result.json").write_text('{"format": 1, "val')
    assert "Reused 1 finished job" in cli(*command).stdout
    assert table(folder).equals(before)


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_a_job_whose_process_dies_stops_no_other(shell, study, fragile, tmp_path, launcher):
    inputs = [study(f"p{number}.csv", features=number) for number in (2, 3, 4)]
    (tmp_path / "crash-2").touch()
    shell("score", *inputs, *UNTRACKED, "transform=fragile", f"hydra/launcher={launcher}", "out=s")
    rows = table(tmp_path / "s")
    assert list(rows.status) == ["failed", "done", "done"]
    assert "process died" in rows.reason[0]


def test_joblib_shares_out_the_cores_and_gives_the_same_numbers(
    cli, shell, study, fragile, tmp_path, monkeypatch
):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    swept = ["-m", "statistic=discriminability,picc,i2c2,hsic", "seed=1,2", "transform=fragile"]
    command = ["score", study(features=3000, noise=9), *UNTRACKED, *swept]
    cli(*command, "out=basic")
    (tmp_path / "calls.log").unlink()
    odd = tmp_path / "it's ${odd}, (really)"
    assert shell(*command, "hydra/launcher=joblib", f"out={odd}").stderr.count("Warning") == 0
    assert (
        set((tmp_path / "calls.log").read_text().splitlines()) == {"3000 1"} or os.cpu_count() == 1
    )
    assert table(odd).equals(table(tmp_path / "basic"))


def test_a_sweep_killed_at_random_moments_ends_as_an_undisturbed_one(
    start, cli, study, tmp_path, runs
):
    command = ["score", study(noise=4), *QUIET, "-m", "seed=range(20)", "transform=raw,zscore"]
    cli(*command, "out=calm")

    def finished():
        return len(list(tmp_path.glob("s/jobs/[!.]*")))

    def tracked():
        return len(list(tmp_path.glob("retest-runs/mlflow-artifacts/*")))

    def building_store():
        return len(list(tmp_path.glob("retest-runs/.partial-*")))

    rng = random.Random(0)
    moments = [(finished, 1), (finished, 20), (building_store, 1)]
    for measure, least in [*moments, (tracked, 1), (tracked, 20)]:
        process = start(*command, "out=s")
        while measure() < least:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.05))
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.wait()
        _, left = psutil.wait_procs(workers, timeout=5)
        assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)

    assert cli(*command, "out=s", "tracking=mlflow").status == 0
    assert table(tmp_path / "s").equals(table(tmp_path / "calm"))
    names = Counter(run.info.run_name for run in runs())
    assert (len(names), set(names.values())) == (41, {1})
    assert all(run.info.status == "FINISHED" and run.data.metrics for run in runs())


def test_three_sweeps_started_at_once_share_a_new_store(start, study, runs):
    command = ["score", study(), *QUIET, "-m", "seed=1,2,3"]
    for process in [start(*command) for _ in range(3)]:
        _, stderr = process.communicate(timeout=600)
        assert (process.returncode, "Warning" in stderr) == (0, False)
    assert len(runs()) == 12


def test_only_the_files_that_are_read_decide_reuse(cli, tmp_path):
    (tmp_path / "scans").mkdir()
    for row in range(6):
        (tmp_path / f"scans/sub-{row // 2}_ses-{row % 2}.txt").write_text(f"{row}\n{row**2}\n1\n")
    command = ["score", "scans", "-m", "seed=1,2", "out=s"]
    assert cli(*command).result["done"] == 2
    (tmp_path / "scans/notes.md").write_text("Scanner serviced.")
    assert "Reused 2" in cli(*command).stdout
    (tmp_path / "scans/sub-0_ses-0.txt").write_text("9\n9\n8\n")
    assert "Reused" not in cli(*command).stdout
