"""Real processes. How far a run overshoots depends on timing, so no test relies on that."""

import json
import os
import runpy
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from retest import InputError
from retest.io import read_matrix
from retest.reproducibility.execute import Pipeline, Target, execute_plan, keeper

TOY = [sys.executable, "-S", str(Path(__file__).with_name("toy_pipeline.py"))]
COMMAND = [*TOY, "{subject}", "{out}", "{condition}"]
TRUTH = {f"f{step}": int(step in (2, 5)) for step in range(8)}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quirks()
    yield
    left = alive()
    for process in left:
        process.kill()
    assert not left


def quirks(everyone="", **by_subject):
    Path("quirks.json").write_text(json.dumps({"*": everyone, **by_subject}))


def logged(name):
    lines = Path(name).read_text().splitlines() if Path(name).exists() else []
    return [tuple(json.loads(line)) for line in lines]


def alive():
    found = []
    for (pid,) in logged("pids"):
        with suppress(psutil.Error):
            if TOY[-1] in (process := psutil.Process(pid)).cmdline():
                found.append(process)
    return found


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def execute(plan, pilots=1, **options):
    targets = [Target(subject, length) for subject, length in plan.items()]
    pipeline = Pipeline(COMMAND, **{"grace": 0.2} | options)
    return execute_plan(targets, pipeline, "study", pilots=pilots)


def cells(matrix, subject):
    frame = matrix.to_frame().set_index("file")
    return frame[subject].dropna().to_dict()


def prefix(length):
    return dict(list(TRUTH.items())[:length])


def outcomes(execution, subject):
    return execution.runs.query("subject == @subject")["outcome"].tolist()


def test_runs_stop_past_their_plan_and_half_written_files_are_not_observed():
    quirks(short="hang7a hang7b")
    done = execute({"short": 3, "whole": None, "idle": 0})
    assert [cells(done.matrix, s) for s in done.matrix.subjects] == [prefix(3), TRUTH, {}]
    assert outcomes(done, "short") == ["stopped", "stopped"]
    assert not any("half" in path.read_text() for path in Path("study/trees").glob("*/*/*"))
    figures = done.to_record().figures
    assert figures["seconds_spent"] == pytest.approx(done.runs["seconds"].sum())
    assert figures["seconds_full"] == pytest.approx(3 * done.runs["seconds"][2:].sum())
    assert done.costs["cost"].sum() == pytest.approx(figures["seconds_full"] / 3)


def test_no_run_is_stopped_before_the_pilots_have_been_watched():
    done = execute({"p": 1, "q": 2, "r": 3}, pilots=2)
    assert [cells(done.matrix, s) for s in "qr"] == [TRUTH, TRUTH]
    assert logged("starts")[:4] == [("r", "a"), ("r", "b"), ("q", "a"), ("q", "b")]


def test_a_file_that_is_rewritten_later_is_not_observed_early():
    quirks("draft0", q="hang7a hang7b")
    done = execute({"p": None, "q": 2})
    assert done.matrix.files.index("f0") > done.matrix.files.index("f5")
    assert cells(done.matrix, "q") == {"f1": 0, "f2": 1}


def test_later_evidence_of_a_rewrite_overturns_an_early_stop():
    quirks(q="draft0", r="draft0")
    execute({"p": None, "q": 2})
    done = execute({"r": None})
    assert cells(done.matrix, "q").get("f0", 0) == 0
    assert cells(done.matrix, "q")["f1"] == 0


@pytest.mark.parametrize("resumable", [True, False])
def test_one_subject_scouts_a_new_branch_for_the_others(resumable):
    quirks("resume", q="extra0", r="extra0 hang7a hang7b")
    done = execute({"p": None, "q": 3, "r": 3}, resumable=resumable)
    assert cells(done.matrix, "q") == TRUTH | {"{subject}_extra": 0}
    assert cells(done.matrix, "r") == prefix(3) | {"{subject}_extra": 0}
    assert outcomes(done, "r") == ["stopped", "stopped"]
    assert "{subject}_extra" in done.matrix.notes[0]


def test_a_new_branch_that_rewrites_a_file_is_not_taken_on_trust():
    quirks(q="extra0 draft1", r="extra0 draft1")
    done = execute({"p": None, "q": 3, "r": 3})
    assert all(cells(done.matrix, subject).get("f1", 0) == 0 for subject in "qr")
    assert cells(done.matrix, "r")["f2"] == 1


def test_a_skipped_file_is_absent_and_does_not_hold_the_run_up():
    quirks(q="skip1 hang7a hang7b")
    assert cells(execute({"p": None, "q": 2}).matrix, "q") == {"f0": 0, "f1": "absent"}


@pytest.mark.parametrize("quirk", ["hold0", "trap"])
def test_a_file_that_is_open_or_changes_as_the_run_is_stopped_is_not_taken_then(quirk):
    quirks(q=quirk)
    done = execute({"p": None, "q": 2})
    assert prefix(2).items() <= cells(done.matrix, "q").items() <= TRUTH.items()
    assert {("q", "a", 7), ("q", "b", 7)} <= set(logged("steps"))


def test_a_step_in_the_background_is_waited_for():
    quirks("background")
    assert cells(execute({"p": None}, grace=0.4).matrix, "p")["late"] == 0


def test_daemons_are_ended_and_other_processes_are_not():
    quirks("daemon", q="hang7a hang7b")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        done = execute({"p": None, "q": 1})
        reused = [(bystander.pid, psutil.Process(bystander.pid).create_time() - 1)]
        keeper.end_survivors({"host": os.uname().nodename, "processes": reused}, 0)
        assert bystander.poll() is None
        bystander.communicate(b"\n")
    assert (len(logged("pids")), alive()) == (8, [])
    assert cells(done.matrix, "p") == TRUTH


def test_a_failure_stops_no_other_subject_loses_nothing_and_is_tried_again():
    quirks(bad="fail0", q="hang7a hang7b")
    done = execute({"bad": None, "p": 7, "q": 2})
    assert (done.failed, cells(done.matrix, "bad")) == (["bad"], {})
    assert "exit status 3" in done.matrix.notes[0]
    quirks(q="fail3")
    done = execute({"bad": None, "q": None})
    assert (done.failed, done.to_record().exit_status) == (["q"], 1)
    assert [cells(done.matrix, s) for s in ("bad", "q")] == [TRUTH, prefix(2)]
    assert Counter(logged("starts"))["bad", "a"] == 1


def test_a_run_past_its_timeout_fails():
    quirks(p="hang1a")
    done = execute({"p": None}, timeout=0.5)
    assert (done.failed, outcomes(done, "p")) == (["p"], ["timed out"])


@pytest.mark.parametrize("resumable", [True, False])
def test_a_later_round_carries_on_or_pays_again(resumable):
    quirks("resume", q="hang3a hang3b")
    execute({"p": None, "q": 2}, resumable=resumable)
    quirks("resume")
    done = execute({"q": None}, resumable=resumable)
    assert cells(done.matrix, "q") == TRUTH
    assert Counter(logged("steps"))["q", "a", 0] == (1 if resumable else 2)
    assert done.costs["repeats"].tolist() == [int(not resumable)] * 2 + [0] * 6
    assert len(done.runs) == len(logged("starts")) == 6
    assert len(execute({"q": 1, "p": 2}, resumable=resumable).runs) == 6


def test_carrying_on_starts_again_if_the_pipeline_skips_a_half_undone_step():
    quirks("resume extra0", q="hang4a hang4b")
    execute({"p": None, "q": 3}, resumable=True)
    Path("study/trees/a/q/q_extra").unlink()
    quirks("resume extra0")
    assert cells(execute({"q": None}, resumable=True).matrix, "q")["{subject}_extra"] == 0


def test_cleaning_up_never_deletes_through_a_link():
    Path("raw").mkdir()
    Path("raw/scan").write_text("precious")
    quirks("link", q="hang7a hang7b")
    execute({"p": None, "q": 2})
    quirks("link")
    assert cells(execute({"q": None}).matrix, "q") == {"raw/scan": 0} | TRUTH
    assert Path("raw/scan").read_text() == "precious"


def test_names_reach_the_command_as_they_are_and_stay_inside_the_folder(cli):
    names = ["a b", 'it\'s "x"', "$HOME;`x`", "{out}{condition}", "..", "../up", "=1+1", "007"]
    rows = ['"' + name.replace('"', '""') + '",all' for name in names]
    Path("plan.csv").write_text("\n".join(["Subject,n_files", *rows]))
    script = 'printf %s "$1" > "$2/name"'
    run = cli("execute", "plan.csv", "--", "sh", "-c", script, "sh", "{subject}", "{out}")
    matrix = read_matrix(run.folder / "matrix.csv")
    assert (run.status, list(matrix.subjects), matrix.values.tolist()) == (0, names, [[0] * 8])
    assert sorted(path.read_text() for path in run.folder.glob("trees/a/*/name")) == sorted(names)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["python run.py {subject} {out}"], "one word"),
        (["true", "{subject}"], "needs {out}"),
        (["no-such-program", "{out}"], "not found"),
        (["bash", "-ec", "echo {subject} > {out}/x"], "as code"),
    ],
)
def test_bad_commands_are_refused_before_anything_runs(command, message):
    with pytest.raises(InputError, match=message):
        execute_plan([Target("a b")], Pipeline(command), "study")
    assert not Path("study").exists()


def test_a_command_that_never_works_is_reported_and_can_be_mended(cli):
    Path("plan.csv").write_text("subject,n_files\np,all\nq,1\n")
    run = cli("execute", "plan.csv", "out=study", "report=true", "--", "true", "{out}")
    assert (run.status, run.result["n_failed"], "wrote no files" in run.stdout) == (1, 2, True)
    assert (run.folder / "report.html").exists()
    assert cli("predict", "study").status == 2
    run = cli("execute", "plan.csv", "out=study", "--", "touch", "{out}/x")
    assert (run.status, run.result["n_observed"]) == (0, 2)


def test_one_folder_never_mixes_two_commands_and_new_tolerances_rerun_nothing(cli):
    Path("plan.csv").write_text("subject,n_files\np,all\n")
    command = ["--", "sh", "-c", "echo {condition} > {out}/x.txt"]
    arguments = ["plan.csv", "out=study", "conditions=[1.0,1.1]"]
    assert cli("execute", *arguments, *command).result["n_different"] == 1
    result = cli("execute", *arguments, "atol=0.2", *command).result
    assert (result["n_different"], result["n_observed"], result["n_runs"]) == (0, 1, 2)
    run = cli("execute", *arguments, *command, "other")
    assert (run.status, "another value of command=" in run.stderr) == (2, True)


def test_a_folder_from_a_newer_release_is_refused():
    execute({"p": None})
    path = Path("study/state/.study.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="newer retest"):
        execute({"p": None})


@pytest.mark.parametrize("victim", ["execute", "execute and keeper", "joblib"])
def test_sigkill_leaves_no_process_and_resuming_loses_and_repeats_nothing(victim):
    Path("plan.csv").write_text("subject,n_files\np,all\nq 1,all\nr,3\n")
    quirks("daemon", r="hang1b")
    options = ["out=study", "grace=0.2", "tracking=off", "report=false"]
    options += ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"] * (victim == "joblib")
    command = [sys.executable, "-m", "retest", "execute", "plan.csv", *options, "--", *COMMAND]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            wait_for(Path("hanging").exists)
            if victim == "execute and keeper":
                receipt = Path("study/state/r/run-2.json")
                wait_for(lambda: len(json.loads(receipt.read_text())["processes"]) == 2)
                process.send_signal(signal.SIGSTOP)
                psutil.Process(process.pid).children()[0].kill()
        finally:
            process.kill()
    if victim != "execute and keeper":
        wait_for(lambda: not alive())
    # A launcher's queue holds the command: no one else can read it, and the next run removes it.
    queues = list(Path("study").glob(".partial-*"))
    assert [queue.stat().st_mode & 0o077 for queue in queues] == [0] * (victim == "joblib")
    quirks()
    subprocess.run(command, check=True)
    assert not alive()
    assert not any(queue.exists() for queue in queues)
    matrix = read_matrix(Path("study/matrix.csv"))
    assert [cells(matrix, s) for s in ("p", "q 1")] == [TRUTH, TRUTH]
    assert prefix(3).items() <= cells(matrix, "r").items() <= TRUTH.items()
    starts = Counter(logged("starts"))
    assert (starts.pop(("r", "b")), list(starts.values())) == (2, [1] * 5)
    assert json.loads(Path("study/result.json").read_text())["n_runs"] == 7
    assert Path("study/runs.csv").read_text().count("interrupted") == 1


def test_the_headline_says_what_was_seen_and_what_was_not(cli):
    Path("plan.csv").write_text("subject,n_files\np,all\nq,0\n")
    run = cli("execute", "plan.csv", "--", "touch", "{out}/x", "{out}/{condition}")
    assert run.result["summary"].startswith(
        "No difference seen in 1 compared file. On one side only: 2 files. Not observed: 3 of 6 "
        "cells; the least observed file was seen in 1 of 2 subjects."
    )


def test_its_modules_load_where_it_cannot_run(monkeypatch):
    """Every command loads them, and Windows lacks these two."""
    for missing in ("fcntl", "resource"):
        monkeypatch.setitem(sys.modules, missing, None)
    for module in Path(keeper.__file__).parent.glob("*.py"):
        assert runpy.run_path(str(module))["__doc__"]
