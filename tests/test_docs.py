"""Runs the `sh` and `python` blocks of each page, in order, where `data/` is the real data."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# MLflow adds seconds to each command, so only these pages run with it.
TRACKED = ("README.md", "sweeps.md")
UNTRACKED = 'retest() { command retest "$1" tracking=off "${@:2}"; }\n'


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_commands_and_code_run(page, data, tmp_path):
    (tmp_path / "data").symlink_to(data)
    (tmp_path / "experiments").symlink_to(ROOT / "experiments")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    found = blocks(page)
    python = "\n".join(code for language, code in found if language == "python")
    shell = "\n".join(code for language, code in found if language == "sh")
    shell = shell if page.name in TRACKED else UNTRACKED + shell
    (tmp_path / "page.py").write_text(python)
    for command in (["bash", "-euc", shell], [sys.executable, "page.py"]):
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr
        assert "Warning: " not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]*)(?:#[^)]*)?\)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_plugin_guide_shows_the_example_package():
    source = (ROOT / "experiments/example_plugin/retest_example.py").read_text()
    assert len(source.splitlines()) < 60
    guide = (ROOT / "docs/writing-a-plugin.md").read_text()
    assert all(part.strip() in guide for part in source.split("\n\n\n"))


PUBLIC = {
    "retest": "score permutation_test compare rank sample predict evaluate",
    "retest.io": "read_measurements",
    "retest.reliability": "rank_pipelines rank_scores plan_study simulate effect_size",
    "retest.reproducibility": "forecast next_round evaluate_many synthetic_matrix",
    "retest.reproducibility.diff": "diff_trees",
    "retest.reproducibility.execute": "execute_plan",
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
