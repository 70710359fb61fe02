"""`retest search`: the user's own command, and built-in steps."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import retest
from retest.io import ReadOptions
from retest.io.outputs import read_outputs
from retest.io.records import read_record
from retest_plugins.extractors.correlation import Correlation

NOISES = {"low": 0.3, "mid": 1.5, "high": 3}
SUBJECTS = [f"s{number}" for number in range(10)]
SPACE = "space.noise=[low,mid,high]", "subjects=subjects.txt", "budget=22"
RUN = "--", "sh", "run.sh", "{subject}", "{noise}", "{out}"


def measure(subject, noise):
    rng = np.random.default_rng(int(subject[1:]))
    return rng.normal(size=6) + NOISES[noise] * rng.normal(size=(2, 6))


@pytest.fixture
def study(tmp_path):
    """A command that copies a ready result. Returns what it has been asked for so far."""
    (tmp_path / "ready").mkdir()
    for subject in SUBJECTS:
        for noise in NOISES:
            np.save(tmp_path / f"ready/{subject}-{noise}.npy", measure(subject, noise))
    (tmp_path / "subjects.txt").write_text("\n".join(SUBJECTS))
    (tmp_path / "run.sh").write_text(
        'if [ -e pause ] && [ "$(wc -l < calls)" -ge 14 ]; then touch paused; sleep 60; fi\n'
        'echo "$1-$2" >> calls\n'
        'cp "ready/$1-$2.npy" "$3/features.npy"\n'
    )
    (tmp_path / "calls").touch()
    return lambda: Counter((tmp_path / "calls").read_text().split())


def test_a_killed_search_resumes_and_runs_nothing_twice(cli, study, tmp_path):
    for subject in SUBJECTS[::2]:  # Failures are not repeated either.
        (tmp_path / f"ready/{subject}-high.npy").unlink()
    (tmp_path / "pause").touch()
    own = "out=found", "tracking=off", "report=false"
    with subprocess.Popen([sys.executable, "-m", "retest", "search", *SPACE, *own, *RUN]) as first:
        while not (tmp_path / "paused").exists():
            assert first.poll() is None
            time.sleep(0.02)
        os.kill(first.pid, signal.SIGKILL)
    assert study().total() == 14
    (tmp_path / "pause").unlink()

    result = cli("search", *SPACE, *own, *RUN).result
    assert set(study().values()) == {1}
    assert result["n_calls"] == study().total() <= 22
    assert (result["n_reused"], result["best"]) == (14, {"noise": "low"})
    assert result["n_failed"] > 0

    def same(subject, noise):
        return np.load(tmp_path / f"ready/{subject}-{noise}.npy")

    with pytest.warns(UserWarning, match="failure"):
        whole = retest.search(same, {"noise": NOISES}, SUBJECTS, budget=22, rng=0)
    assert result["value"] == pytest.approx(whole.value)

    # As if it had been killed between a run's end and its record.
    attempt = next((tmp_path / "found").glob("pipelines/noise-low*/state/*/attempt.json"))
    attempt.write_text(attempt.read_text().replace(', "cause": ""', ""))
    (attempt.parent / "a.json").unlink()
    assert cli("search", *SPACE, *own, *RUN).result["value"] == result["value"]
    assert set(study().values()) == {1}

    assert cli("search", *SPACE, *own, "retry_failed=true", *RUN).status == 0
    assert study().total() == result["n_calls"] + result["n_failed"]

    with (tmp_path / "run.sh").open("a") as script:
        script.write("true\n")
    assert "'run.sh' changed after this study began" in cli("search", *SPACE, *own, *RUN).stderr


def test_transforms_share_a_commands_runs_on_a_launcher_and_no_secret_is_saved(cli, study):
    more = "space.transform=[raw,rank]", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"
    run = cli("search", *SPACE[:2], "budget=9", *more, *RUN, "hunter2-hunter2")
    assert (run.result["n_pipelines"], run.result["n_calls"], study().total()) == (6, 9, 9)
    saved = [path.read_bytes() for path in run.folder.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in content for content in saved)


def test_a_command_that_never_works_is_refused_and_tried_again_once_mended(cli, study, tmp_path):
    (tmp_path / "ready").rename(tmp_path / "away")
    arguments = "space.noise=low,mid", SPACE[1], "budget=6", "out=found", *RUN
    run = cli("search", *arguments)
    assert run.status == 2
    assert "exit status 1; see" in run.stderr
    (tmp_path / "away").rename(tmp_path / "ready")
    assert cli("search", *arguments).result["n_failed"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*SPACE, "space.atlas=[a,b]", *RUN), "No command has {atlas}"),
        ((SPACE[0], *RUN), "takes subjects="),
        ((*SPACE[:2], *RUN), "Give budget=9 or more"),
        (("space.noise=[low,low]", *SPACE[1:], *RUN), "'low' twice"),
        (("space.noise=[low]", *SPACE[1:], *RUN), "one pipeline"),
        ((*SPACE, *RUN[:-1]), "needs {subject} and {out}"),
        (("space.a=[x,y;z]", *SPACE[1:], "--", "sh", "-c", "f {a} {subject} {out}"), "as code"),
        (("subjects.txt", "timeout=3"), "timeout= is for a command"),
    ],
)
def test_bad_input_is_refused_before_any_run(cli, study, arguments, message):
    run = cli("search", *arguments)
    assert (run.status, study()) == (2, {})
    assert message in run.stderr


def _table(folder, X, **how):
    pd.DataFrame(X, columns=list("abcdef")).to_csv(folder / "f.csv", **how)


def _long(folder, X):
    table = pd.DataFrame(X, columns=list("abcdef")).rename_axis("visit").reset_index()
    table.melt("visit", var_name="roi").to_csv(folder / "f.csv", index=False)


def _each(name):
    def write(folder, X):
        for label, row in zip(("1", "2"), X, strict=True):
            path = folder / name.format(label, folder.name)
            path.parent.mkdir(exist_ok=True)
            np.savetxt(path, row)
        (folder / "run.log").write_text("done")

    return write


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (lambda folder, X: np.savetxt(folder / "f.csv", X, delimiter=","), {}),
        (lambda folder, X: np.save(folder / "f.npy", X.T), {"transpose": True}),
        (lambda folder, X: _table(folder, X), {}),
        (lambda folder, X: _table(folder, X, index=False, sep=";", decimal=","), {}),
        (lambda folder, X: pd.DataFrame(X).to_csv(folder / "f.csv", index=False), {}),
        (_long, {"session": "visit", "feature": "roi", "value": "value"}),
        (_each("{}.txt"), {}),
        (_each("sub-{1}_ses-{0}_atlas-200.txt"), {}),
        (_each("visit{}/t1.txt"), {}),
        (_each("day{}_v3.txt"), {"pattern": "day{session}_*"}),
    ],
)
def test_outputs_are_read_in_each_layout(tmp_path, write, options):
    folders = {subject: tmp_path / subject for subject in SUBJECTS[:5]}
    for subject, folder in folders.items():
        folder.mkdir()
        if subject != "s4":
            write(folder, measure(subject, "low"))
    data, failures = read_outputs(folders, ReadOptions(**options))
    assert list(failures) == ["s4"]
    for subject in SUBJECTS[:4]:
        assert data.values[data.items == subject] == pytest.approx(measure(subject, "low"))


def test_files_that_may_not_be_repeats_are_refused(tmp_path):
    for name in ("grey.npy", "white.npy"):
        np.save(tmp_path / name, np.ones((2, 3)))
    with pytest.raises(retest.InputError, match="files=, or say how"):
        read_outputs({"a": tmp_path}, ReadOptions())
    np.save(tmp_path / "grey.npy", np.eye(4))
    with pytest.raises(retest.InputError, match="If the file is one measurement"):
        read_outputs({"a": tmp_path}, ReadOptions(files="grey.npy"))


def test_built_in_steps_extract_each_scan_at_most_once_and_agree_with_rank(cli, monkeypatch):
    rng, seen = np.random.default_rng(0), Counter()
    Path("scans").mkdir()
    for subject in range(20):
        mixing = np.eye(5) + 0.3 * rng.normal(size=(5, 5))
        for session in (1, 2):
            drift = np.linspace(-2, 2, 60)[:, None] * rng.normal(size=5)
            series = rng.normal(size=(60, 5)) @ mixing + drift
            np.save(f"scans/sub-{subject}_ses-{session}_timeseries.npy", series)
    stages = "scans", "detrend=false,true", "global_signal=false,true", "transform=raw,rank"
    ranked = read_record(cli("rank", *stages).folder)
    whole = cli("search", *stages, "budget=1").result
    assert whole["measured"] == pytest.approx(ranked.figures["value"])
    assert whole["value"] == pytest.approx(ranked.figures["adjusted"], abs=1e-3)

    def counted(self, series, call=Correlation.__call__):
        seen[series.tobytes()] += 1
        return call(self, series)

    monkeypatch.setattr(Correlation, "__call__", counted)
    result = cli("search", *stages, "budget=0.5").result
    assert result["best"]["detrend"] == "true"
    assert set(seen.values()) == {1}
    assert len(seen) < 4 * 40


def test_each_round_is_tracked_and_the_race_is_drawn(cli, store):
    from mlflow import MlflowClient

    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(size=(40, 4)).repeat(2, axis=0) + 0.5 * rng.normal(size=(80, 4)))
    pd.DataFrame(X).add_prefix("f").assign(id=np.arange(80) // 2).to_csv("t.csv", index=False)
    stages = "transform=raw,log,zscore", "distance=euclidean,manhattan", "budget=0.5"
    run = cli("search", "t.csv", *stages, "tracking=mlflow", "report=true")
    rounds = pd.read_csv(run.folder / "rounds.csv")
    client = MlflowClient(f"sqlite:///{store}")
    (tracked,) = client.search_runs([each.experiment_id for each in client.search_experiments()])
    history = client.get_metric_history(tracked.info.run_id, "round_n_pipelines")
    assert sorted((point.step, point.value) for point in history) == list(
        zip(rounds["round"], rounds["n_pipelines"], strict=True)
    )
    assert len(rounds) > 1
    assert (run.folder / "figures/race.svg").exists()


def test_runs_of_one_session_are_not_taken_for_retests(tmp_path):
    folders = {subject: tmp_path / subject for subject in SUBJECTS[:3]}
    for folder in folders.values():
        folder.mkdir()
        for row, X in enumerate(np.random.default_rng(0).normal(size=(4, 5))):
            np.save(folder / f"ses-{row // 2}_run-{row % 2}.npy", X)
    data, _ = read_outputs(folders, ReadOptions())
    assert (list(data.sessions), list(data.runs)) == (list("0011" * 3), list("0101" * 3))
