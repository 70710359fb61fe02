"""Runs the `sh` and `python` blocks of each page, in order, with no network for `retest fetch`."""

import contextlib
import doctest
import inspect
import os
import re
import shlex
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from retest.app.cli import main
from retest.io.published import fetching
from retest.registry import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# MLflow adds seconds to each command, so only these pages run with it.
TRACKED = ("README.md", "sweeps.md")
# The shell hands each `retest` command to this process, which has the libraries loaded.
RELAY = r"""
retest() { printf '%q ' "$PWD" "$@" >&$ASK; echo >&$ASK; read -r status; return "$status"; }
"""


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run_shell(script, tracked):
    asked, ask = os.pipe()
    options = {"env": os.environ | {"ASK": str(ask)}, "pass_fds": [ask], "stdin": subprocess.PIPE}
    with subprocess.Popen(["bash", "-euc", RELAY + script], text=True, **options) as shell:
        os.close(ask)
        with os.fdopen(asked) as commands:
            for folder, task, *words in map(shlex.split, commands):
                with contextlib.chdir(folder):
                    untracked = [] if tracked or task == "fetch" else ["tracking=off"]
                    status = main([task, *untracked, *words])
                print(status, file=shell.stdin, flush=True)
    assert shell.returncode == 0


@pytest.fixture(autouse=True)
def _forget_what_was_registered():
    yield
    registry.cache_clear()


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_commands_and_code_run(page, data, tmp_path, monkeypatch, capsys, request):
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(data)
    monkeypatch.setattr(fetching, "_receive", lambda name, to: shutil.copyfile(data / name, to))
    if page.name in TRACKED:
        request.getfixturevalue("store")
    found = blocks(page)
    run_shell("".join(code for language, code in found if language == "sh"), page.name in TRACKED)
    exec("".join(code for language, code in found if language == "python"), {})
    assert "Warning: " not in capsys.readouterr().err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]*)(?:#[^)]*)?\)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_plugin_guide_shows_the_example_package():
    source = (ROOT / "experiments/example_plugin/retest_example.py").read_text()
    assert len(source.splitlines()) < 120
    guide = (ROOT / "docs/writing-a-plugin.md").read_text()
    assert all(part.strip() in guide for part in source.split("\n\n\n"))


PUBLIC = {
    "retest": (
        "score permutation_test compare rank sample predict evaluate "
        "search component register register_configs"
    ),
    "retest.io": "read_measurements",
    "retest.reliability": "rank_pipelines rank_scores plan_study simulate effect_size",
    "retest.reproducibility": "forecast next_round evaluate_many synthetic_matrix",
    "retest.reproducibility.diff": "diff_trees diff_conditions snapshot_tree",
    "retest.reproducibility.execute": "execute_plan",
    "retest.reproducibility.reproduce": "reproduce",
    "retest.reproducibility.verdicts": "predict_files",
}


@pytest.mark.parametrize(
    ("module", "name"),
    [(module, name) for module, names in PUBLIC.items() for name in names.split()],
)
def test_a_public_function_explains_itself_with_an_example_that_runs(
    module, name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    function = getattr(import_module(module), name)
    assert all(
        f"{part}\n---" in inspect.getdoc(function) for part in ("Parameters", "Returns", "Examples")
    )
    (examples,) = doctest.DocTestFinder().find(function)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert (failed, attempted > 0) == (0, True)
