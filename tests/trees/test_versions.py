"""One study never holds the runs of two versions of a pipeline."""

import os
import sys
from pathlib import Path

import pytest

from retest import InputError
from retest.reproducibility.execute import Pipeline, Target, execute_plan

SHELL = '#!/bin/sh\necho 1 > "$1/x"\n'
PYTHON = "import sys\nopen(sys.argv[1] + '/x', 'w')\n"
EACH_STEP = 'for step in steps/*.sh; do sh "$step" "$1"; done'
PY = [sys.executable, "-S", "-B"]
CONTAINER = '#!/bin/sh\n[ "$1" = images ] && exec cat tags\necho 1 > "$3/x"\n'

# The command, its files, and the one that is edited, which is the last.
PIPELINES = {
    "script": (["bash", "run.sh", "{out}"], {"run.sh": SHELL}),
    "program": (["./run", "{out}"], {"run": SHELL}),
    "on the PATH": (["tool", "{out}"], {"bin/tool": SHELL}),
    "python": ([*PY, "pipe.py", "{out}"], {"pipe.py": PYTHON}),
    "inside sh -c": (["sh", "-c", "cd src && sh 'my run.sh' {out}"], {"src/my run.sh": SHELL}),
    "image": (["run", "{out}", "{condition}.sif"], {"bin/run": SHELL, "a.sif": "", "b.sif": "\0"}),
    "image chosen by a script": (
        ["sh", "run.sh", "{out}", "{condition}"],
        {"run.sh": SHELL + 'cat "$2.sif"', "a.sif": "", "b.sif": "\0"},
    ),
    "settings": (["./run", "{out}", "--config=c.yaml"], {"run": SHELL, "c.yaml": "a: 1"}),
    "sourced": (
        ["sh", "src/run.sh", "{out}"],
        {"src/run.sh": '. "$(dirname "$0")/setup"', "src/setup": 'echo 1 > "$1/x"'},
    ),
    "called by a script": (["sh", "run.sh", "{out}"], {"run.sh": 'tool "$1"', "bin/tool": SHELL}),
    "imported": (
        [*PY, "src/pipe.py", "{out}"],
        {
            "src/pipe.py": "from lab import steps",
            "src/lab/steps.py": "from . import (\n    write,\n)",
            "src/lab/write.py": PYTHON,
        },
    ),
    "module": ([*PY, "-m", "lab.pipe", "{out}"], {"lab/pipe.py": PYTHON}),
    "no suffix": (["sh", "run", "{out}"], {"run": 'sh step.sh "$1"', "step.sh": SHELL}),
    "variable": (
        ["sh", "run.sh", "{out}"],
        {"run.sh": 'D=a; sh $D/c.sh "$1"', "a/c.sh": SHELL},
    ),
    "pattern": (["sh", "run.sh", "{out}"], {"run.sh": EACH_STEP, "steps/a.sh": SHELL}),
    "make": (["make", "{out}"], {"bin/make": SHELL, "Makefile": "all:"}),
    "a folder to run": ([*PY, "app", "{out}"], {"app/__main__.py": PYTHON}),
    "python -c": ([*PY, "-c", "import os; import step", "{out}"], {"step.py": PYTHON}),
    "sys.path": (
        [*PY, "pipe.py", "{out}"],
        {"pipe.py": "import sys\nsys.path.insert(0, 'src')\nimport step", "src/step.py": PYTHON},
    ),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(0o755)


def execute(subjects, command, **options):
    return execute_plan(list(map(Target, subjects)), Pipeline(command, **options), "study")


@pytest.mark.parametrize("kind", PIPELINES)
def test_an_edit_between_rounds_is_refused_until_it_is_undone(kind):
    command, files = PIPELINES[kind]
    write(files)
    assert not execute("p", command).failed
    edited = list(files)[-1]
    write({edited: files[edited] + "\n# edited"})
    with pytest.raises(InputError, match=f"{Path(edited).name}' changed"):
        execute("q", command)
    assert not Path("study/trees/a/q").exists()
    write(files)
    assert len(execute("p", command).runs) == 2


@pytest.mark.parametrize(
    ("script", "code"), [(EACH_STEP, []), ('ls steps | xargs -I% sh steps/% "$1"', ["steps"])]
)
def test_adding_or_removing_a_step_is_an_edit(script, code):
    write({"run.sh": script, "steps/a.sh": SHELL, "steps/b.sh": SHELL})
    command = ["sh", "run.sh", "{out}"]
    assert not execute("p", command, code=code).failed
    for edit in (Path("steps/b.sh").unlink, lambda: write({"steps/c.sh": SHELL})):
        edit()
        with pytest.raises(InputError, match=r"'steps.*' changed"):
            execute("q", command, code=code)


def test_another_program_of_the_same_name_is_refused(monkeypatch):
    write({"bin/tool": SHELL, "newer/tool": SHELL + "true"})
    execute("p", ["tool", "{out}"])
    monkeypatch.setenv("PATH", str(Path("newer").absolute()))
    with pytest.raises(InputError, match="newer/tool' changed"):
        execute("q", ["tool", "{out}"])


def test_an_image_whose_tag_has_moved_is_refused():
    command = ["podman", "lab:{condition}", "-v", "{out}"]
    write({"bin/podman": CONTAINER, "tags": "localhost/lab:a 1\nlocalhost/lab:b 2\nother:b 3\n"})
    assert not execute("p", command).failed
    write({"tags": "localhost/lab:a 1\nlocalhost/lab:b 2\nother:b 4\n"})
    execute("p", command)
    write({"tags": "localhost/lab:a 1\nlocalhost/lab:b 5\n"})
    with pytest.raises(InputError, match="'lab:b' changed"):
        execute("q", command)


def test_an_edit_during_a_round_ends_it_and_that_run_is_not_kept():
    files = {"run.sh": SHELL + 'if [ "$2" = q ] && rm once; then echo >> run.sh; fi\n'}
    write(files | {"once": ""})
    command = ["sh", "run.sh", "{out}", "{subject}"]
    with pytest.raises(InputError, match=r"'run\.sh' changed"):
        execute("pqr", command)
    write(files)
    assert execute("pqr", command).runs["subject"].tolist() == list("ppqqqrr")


def test_files_that_the_pipeline_writes_are_not_part_of_it():
    write({"run.sh": SHELL + 'echo >> "$2"; echo >> calls', "run.log": "", "calls": ""})
    for subject in "pq":
        done = execute(subject, ["sh", "run.sh", "{out}", "run.log"])
    assert (len(done.runs), done.failed) == (4, [])


def test_a_script_that_never_worked_can_be_mended():
    write({"run.sh": "exit 1"})
    assert execute("p", ["sh", "run.sh", "{out}"]).failed == ["p"]
    write({"run.sh": SHELL})
    assert not execute("p", ["sh", "run.sh", "{out}"]).failed


def test_code_adds_a_folder_and_the_suggested_option_allows_an_edit(cli):
    write({"run.sh": SHELL, "lib/table.txt": "1", "plan.csv": "subject,n_files\np,all\n"})
    arguments = ["out=study", "code=[lib]", "--", "sh", "run.sh", "{out}"]
    assert cli("execute", "plan.csv", *arguments).status == 0
    write({"lib/table.txt": "2", "plan.csv": "subject,n_files\nq,all\n"})
    refused = cli("execute", "plan.csv", *arguments)
    assert (refused.status, "'allow_edits=[lib/table.txt]'" in refused.stderr) == (2, True)
    run = cli("execute", "plan.csv", "allow_edits=[lib/table.txt]", *arguments)
    assert (run.result["n_observed"], "more than one version" in run.stdout) == (2, True)
    assert cli("execute", "plan.csv", *arguments).status == 2
