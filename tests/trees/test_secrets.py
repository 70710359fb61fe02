"""Any word of `execute`'s command may be a secret."""

from pathlib import Path

import pytest

from retest.app.cli import main

SECRET = "open-sesame"
WRITE = 'echo > "$1/x"'
COMMAND = ["/bin/sh", "-c", f"{WRITE}; : login {SECRET}", "sh", "{out}", "-u", f"ada:{SECRET}"]
COMMAND += ["-H", f"X-API-Key: {SECRET}", "--in={subject}"]
QUIET = ["tracking=off", "report=false"]


@pytest.fixture(autouse=True)
def _a_plan(cli):
    Path("plan.csv").write_text("subject,n_files\np,all\n")


def holders():
    files = (path for path in Path().rglob("*") if path.is_file())
    return [path for path in files if SECRET.encode() in path.read_bytes()]


def test_only_the_program_the_placeholders_and_a_digest_are_saved(cli, store):
    run = cli("execute", "plan.csv", "report=true", "tracking=mlflow", "--", *COMMAND)
    *words, digest = run.result["config"]["command"]
    assert (run.status, words) == (0, ["sh", "***", "{out}", "{subject}"])
    assert list(Path().glob("retest-runs/mlflow-artifacts/*"))
    assert not holders()
    assert SECRET not in run.stdout + run.stderr
    other = cli("execute", "plan.csv", "--", *COMMAND, "more")
    assert other.result["config"]["command"][-1] != digest


@pytest.mark.parametrize("file", ["settings.txt", "run.log"])
def test_reproduce_quotes_no_output_that_holds_a_secret(cli, file, monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
    given = f"--token={SECRET}" if file == "settings.txt" else ""
    Path("subjects.txt").write_text("p")
    Path("run.sh").write_text(f'echo "$2 with $KEY" > "$1/{file}"')
    command = "sh", "run.sh", "{out}", "{condition}", given
    run = cli("reproduce", "subjects=subjects.txt", "ratio=1", "out=study", "--", *command)
    assert run.result["n_files_changed"] == 1
    assert {path.parts[1] for path in holders()} == {"trees"}
    assert SECRET not in run.stdout + run.stderr


def test_logs_are_for_their_owner_and_are_not_uploaded(cli, store):
    command = ["sh", "-c", f"{WRITE}; echo {SECRET}", "sh", "{out}"]
    run = cli("execute", "plan.csv", "out=study", "tracking=mlflow", "--", *command)
    assert run.status == 0
    assert sorted(holders()) == sorted(Path("study/state/p").glob("run-[12].log"))
    assert [log.stat().st_mode & 0o077 for log in holders()] == [0, 0]


@pytest.mark.parametrize(
    "sweep",
    [
        ["atol=0,nonsense", "--", *COMMAND],
        [f"command=[sh,-c,'{WRITE}',{SECRET},{{out}}],[nowhere,{SECRET},{{out}}],[{SECRET} x]"],
        [f"command_b=[env,A={SECRET},touch,{{out}}/x]", "atol=0,1", "--", "touch", "{out}/x"],
    ],
)
def test_a_sweep_saves_no_command_of_a_job_that_ran_or_failed(cli, sweep):
    run = cli("execute", "plan.csv", "-m", *sweep)
    assert run.result["done"] >= 1
    assert not holders()
    assert SECRET not in run.stdout + run.stderr


@pytest.mark.parametrize("command", [[f"run -u {SECRET} {{out}}"], [f"A={SECRET}", "run", "{out}"]])
def test_a_refusal_does_not_repeat_the_command(cli, command):
    run = cli("execute", "plan.csv", "--", *command)
    assert (run.status, SECRET in run.stderr) == (2, False)


def test_a_rerun_asks_for_the_command_unless_it_was_saved(cli, capsys):
    cli("execute", "plan.csv", "out=first", "--", *COMMAND)
    assert main(["experiment", "first", *QUIET]) == 2
    assert "Give it again, after two dashes" in capsys.readouterr().err
    assert (
        main(["experiment", "first", "out=kept", "save_command=true", *QUIET, "--", *COMMAND]) == 0
    )
    assert Path("kept/result.json") in holders()
    assert main(["experiment", "kept", *QUIET]) == 0
