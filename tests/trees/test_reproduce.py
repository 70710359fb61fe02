"""The loop's decisions on drawn runs, and then the command on real processes."""

import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ledger.reproducing import Design
from scipy.stats import hypergeom

from retest.io.records import read_record
from retest.reproducibility.reproduce import Aim
from retest.reproducibility.reproduce.loop import Loop
from retest.results.plots import plot

SCRIPT = r"""
echo "$1 $3" >> starts
[ -e "fail-$1" ] && [ "$3" = new ] && exit 3
[ -e hang ] && [ "$(wc -l < starts)" = 4 ] && mv hang hanging && sleep 30
echo "written to $2/path.txt" > "$2/path.txt"
sleep 0.04
echo "run $(wc -l < starts)x" > "$2/noisy.txt"
sleep 0.04
if [ "$3" = new ]; then echo 2.5; else echo 1.5; fi > "$2/$1_moved.txt"
sleep 0.04
if [ "$3" = new ]; then echo '[0.30000000000000004]'; else echo '[0.3]'; fi > "$2/rounded.json"
"""
COMMAND = "conditions=[old,new]", "--", "sh", "run.sh", "{subject}", "{out}", "{condition}"
SUBJECTS = [f"sub-{number}" for number in range(10)]


def loop(design, seed=0, **options):
    runs = design.draw(np.random.default_rng(seed))
    return runs, *Loop(runs.subjects, design.aim, seed=seed, **options).run(runs)


@pytest.mark.parametrize("n", [1, 7, 20, 100, 5000])
@pytest.mark.parametrize(("detect", "confidence"), [(0.1, 0.95), (0.01, 0.99), (1, 0.5)])
def test_a_goal_takes_the_fewest_subjects_that_meet_it(n, detect, confidence):
    aim = Aim(None, detect, confidence)
    missed = hypergeom.pmf(0, n, np.ceil(round(detect * n, 6)), np.arange(1, n + 1))
    assert aim.n_needed(n) == 1 + np.flatnonzero(missed <= 1 - confidence + 1e-9)[0]


@pytest.mark.parametrize("first_file", [0.05, 1, 20])
@pytest.mark.parametrize("n_subjects", [20, 100])
def test_a_budget_is_a_share_of_the_time_whichever_step_is_slow(n_subjects, first_file):
    design = Design(n_subjects, n_subjects // 2, Aim(0.3), first_file=first_file)
    studies = [loop(design, seed) for seed in range(4)]
    assert 0.25 < np.mean([runs.spent / runs.seconds.sum() for runs, *_ in studies]) < 0.33
    for runs, progress, ending in studies:
        assert runs.spent <= 0.32 * n_subjects * progress.costs.sum()
        assert (ending, bool(runs.controlled)) == ("budget", True)
        assert len(progress.whole) >= 0.2 * n_subjects
        stopped_early = np.any((runs.lengths > 0) & (runs.lengths < 12))
        assert stopped_early == (first_file < 1)


def test_a_whole_budget_runs_everyone_and_no_change_needs_no_control():
    runs, _, ending = loop(Design(12, 0, Aim(1)))
    assert (ending, set(runs.lengths), runs.controlled) == ("every subject", {12}, set())


def test_a_goal_replaces_failed_subjects_and_stops_at_a_budget():
    design = Design(100, 10, Aim(detect=0.1), fails=(0.2, 0.2))
    runs, progress, ending = loop(design)
    assert (ending, len(progress.whole), bool(runs.failed)) == ("goal", 25, True)
    assert loop(replace(design, aim=Aim(0.15, 0.1)))[2] == "budget"


def test_a_goal_after_a_budget_draws_the_subjects_that_it_would_have_alone():
    design = Design(60, 20, Aim(0.3), first_file=0.05)
    runs, *_ = loop(design)
    after, _ = Loop(runs.subjects, Aim(detect=0.1)).run(runs)
    assert loop(replace(design, aim=Aim(detect=0.1)))[1].whole <= after.whole


def test_a_pipeline_that_always_fails_is_not_tried_on_everyone():
    runs, _, ending = loop(Design(200, 0, Aim(0.3), fails=(1, 1)))
    assert (ending, len(runs.failed)) == ("failures", 5)


@pytest.fixture
def reproduce(cli):
    Path("run.sh").write_text(SCRIPT)
    Path("subjects.txt").write_text("\n".join(SUBJECTS))
    return lambda *options: cli(
        "reproduce", "subjects=subjects.txt", "out=study", *options, *COMMAND
    )


def starts():
    return Path("starts").read_text().splitlines()


def test_one_command_tells_change_from_noise_rounding_and_its_own_folder(reproduce, cli):
    run = reproduce("detect=0.5", "report=true")
    files = read_record(run.folder).tables["files"].set_index("file")
    assert list(files["kind"].items()) == [
        ("{subject}_moved.txt", "changed"),
        ("noisy.txt", "noise"),
        ("rounded.json", "rounding"),
        ("path.txt", "same"),
    ]
    assert files.iloc[0][["observed", "changed_low", "changed_high"]].tolist() == [4, 6, 10]
    assert files["changed_high"].tolist()[1:] == [4, 4, 4]
    assert (run.status, run.result["goal_met"], run.result["n_runs"]) == (0, True, len(starts()))
    assert "The first change is at '{subject}_moved.txt'" in run.result["summary"]
    assert run.result["summary"].startswith("'{subject}_moved.txt' changed in 4 of the 4 subjects")
    bars = plot(read_record(run.folder), "divergence").axes[0].patches
    assert [bar.get_width() for bar in bars] == [4, 0]
    page = (run.folder / "report.html").read_text()
    assert page.index("How much each file differs") < page.index("What it cost")

    before = starts()
    assert reproduce("detect=0.5").result["n_observed"] == 16
    assert starts() == before
    assert cli("predict", "study").result["n_observed"] == 16
    Path("subjects.txt").write_text("\n".join(SUBJECTS[1:]))
    assert "another list of subjects" in reproduce("detect=0.5").stderr


def test_a_killed_study_finishes_its_round_and_repeats_only_the_broken_run(reproduce):
    Path("hang").touch()
    options = ["subjects=subjects.txt", "out=study", "detect=0.7", "tracking=off", *COMMAND]
    with subprocess.Popen([sys.executable, "-m", "retest", "reproduce", *options]) as process:
        while not Path("hanging").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    run = reproduce("detect=0.7", "control=false")
    assert (run.status, run.result["n_whole_subjects"]) == (0, 3)
    assert [start for start, n in Counter(starts()).items() if n > 1] == [starts()[3]]


def test_a_failed_subject_is_named_widens_the_ranges_and_is_tried_again(reproduce):
    Path("subjects.txt").write_text("p/1\nq\nr")
    Path("run.sh").write_text(SCRIPT.replace("$1_moved", "moved"))
    Path("fail-q").touch()
    run = reproduce("ratio=1", "measure=max_abs")
    assert (run.status, run.result["summary"][:22]) == (1, "1 subject failed: 'q'.")
    verdicts = read_record(run.folder).tables["verdicts"].set_index("file")
    assert verdicts.loc["path.txt", ["verdict", "differing_high"]].tolist() == [
        "no_difference_seen",
        1,
    ]
    Path("fail-q").unlink()
    again = reproduce("ratio=1", "measure=max_abs")
    assert (again.status, again.result["stopped_at"]) == (0, "every subject")


def test_a_change_that_one_control_cannot_tell_from_noise_may_be_in_no_subject(reproduce):
    times = "10.0 30.0 10.0 30.0 11.0"  # two subjects under both conditions, then the control
    script = f'echo >> starts; echo {times} | cut -d " " -f $(wc -l < starts) > "$2/time.txt"'
    Path("run.sh").write_text(script)
    run = reproduce("detect=0.8")
    [row] = read_record(run.folder).tables["files"].itertuples()
    assert (row.kind, row.n_changed, row.changed_low, row.changed_high) == ("changed", 2, 0, 10)
    assert "may yet be noise" in run.stdout


def test_a_study_in_which_nothing_ran_says_why(reproduce):
    Path("run.sh").write_text("exit 7")
    run = reproduce("ratio=0.6", "report=true")
    assert (run.status, run.result["n_failed"], run.result["n_files_changed"]) == (1, 3, None)
    assert "exit status 7" in run.stdout
    assert "Warning" not in run.stderr


def test_a_launcher_runs_subjects_and_controls_and_no_secret_is_saved(cli):
    Path("subjects.txt").write_text("p\nq")
    command = ["sh", "-c", 'echo $2 > "$1/x"', "sh", "{out}", "{condition}", "open-sesame"]
    launcher = "hydra/launcher=joblib", "hydra.launcher.n_jobs=1"
    run = cli("reproduce", "subjects=subjects.txt", "detect=1", *launcher, "--", *command)
    assert (run.status, run.result["n_controls"], run.result["n_files_changed"]) == (0, 1, 1)
    saved = (path.read_bytes() for path in run.folder.rglob("*") if path.is_file())
    assert not any(b"open-sesame" in content for content in saved)
    assert {log.stat().st_mode & 0o077 for log in run.folder.rglob("run-*.log")} == {0}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("ratio=30", "at most 1"),
        ("ratio=0.05", "at least 1/10"),
        ("detect=10", "such as 0.1"),
        ("confidence=0.9", "belongs to a goal"),
        ("pilots=0", "1 or more"),
        ("subjects=null", "needs subjects="),
    ],
)
def test_bad_options_are_refused_before_any_run(reproduce, cli, option, message):
    subjects = [] if option.startswith("subjects") else ["subjects=subjects.txt"]
    run = cli("reproduce", *subjects, option, *COMMAND)
    assert (run.status, message in run.stderr) == (2, True), run.stderr
    assert not Path("starts").exists()


def test_plan_counts_the_time_that_execute_measured(reproduce, cli):
    Path("pilot.csv").write_text("subject,n_files\nsub-0,all\nsub-1,all\n")
    executed = cli("execute", "pilot.csv", "out=study", *COMMAND)
    assert read_record(executed.folder).tables["matrix"]["sub-0"].tolist() == [0, 1, 1, 1]
    Path("study/result.json").rename("result.json")
    assert "begun by `retest execute`" in reproduce().stderr
    Path("result.json").rename("study/result.json")
    planned = cli("plan", "study", "subjects=subjects.txt", "ratio=0.55")
    seconds = read_record(planned.folder).tables["plan"]["cost"].sum()
    assert seconds == pytest.approx(1.5 * executed.result["seconds_spent"])
    assert "50.0% of the time" in planned.stdout
