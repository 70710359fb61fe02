"""Tasks from other packages, and the example package."""

import json
import subprocess
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from retest.app.cli import main
from retest.app.usage import BUILT_IN
from retest.interfaces import Task
from retest.registry import TASKS, Registry
from retest.results import Record
from retest.testing import check_statistic, check_task

ROUNDS = '''
import os
from dataclasses import dataclass
from retest.interfaces import Task, hookimpl
from retest.options import command_option
from retest.results import Record

@dataclass(frozen=True, kw_only=True)
class Rounds(Task):
    """Uses all that a task can do."""
    name, takes, resumes, launches = "rounds", "none", True, True
    program: tuple[str, ...] = command_option("Any program.")

    def run(self, context):
        with (context.folder / "state").open("a") as state:
            state.write("x")
        n = len((context.folder / "state").read_text())
        [worker] = context.map(lambda _: os.getpid(), [0])
        return Record(
            self.name,
            "Done.",
            {"rounds": n, "words": len(self.program), "launched": worker != os.getpid()},
            curves={"left": [(step, 1 / (step + 1)) for step in range(n)]},
            files={"maps/round.txt": lambda path: path.write_text(str(n))},
        )

@hookimpl
def retest_components():
    return [Rounds]
'''
APP = """
import hydra, numpy as np, retest
from hydra.utils import instantiate

retest.register_configs()

@hydra.main(version_base="1.3", config_path=".", config_name="app")
def main(config):
    X, items = np.array([[1.0], [2], [5], [7], [12], [13]]), list("aabbcc")
    statistic = instantiate(config.statistic)
    print("found", statistic.label, retest.score(X, items, statistic=statistic).value)

main()
"""


@pytest.fixture
def example(plugin, root):
    plugin("retest-example", (root / "experiments/example_plugin/retest_example.py").read_text())
    return import_module("retest_example")


def test_the_built_in_tasks_are_those_that_the_help_lists():
    registry = Registry()
    assert registry.names("task") == []
    registry.load(TASKS)
    assert registry.names("task") == list(BUILT_IN)


def test_the_help_lists_a_new_task_and_loads_it_only_when_it_has_changed(
    install, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    code = "import sys; from retest.app.cli import main; main([]); print('numpy' in sys.modules)"

    def ask(summary):
        install("lab", ROUNDS.replace("Uses all that a task can do.", summary))
        shown = subprocess.check_output([sys.executable, "-c", code], text=True)
        assert f"rounds      {summary}" in shown
        return shown.split()[-1]

    assert [ask("Old."), ask("Old."), ask("Newer.")] == ["True", "False", "True"]


def test_a_task_can_take_a_command_resume_launch_and_write_files(cli, plugin, runs, store):
    plugin("lab", ROUNDS)
    command = ["rounds", "out=s", "--", "run", "open-sesame"]
    assert cli(*command).result["launched"] is False
    run = cli("rounds", "tracking=mlflow", "hydra/launcher=joblib", *command[1:])
    assert [run.result[name] for name in ("rounds", "words", "launched")] == [2, 2, True]
    assert "open-sesame" not in json.dumps(run.result)
    assert [Path(f"s/{at}maps/round.txt").read_text() for at in ("earlier/1/", "")] == ["1", "2"]
    assert runs()[0].data.metrics["left"] == 0.5
    assert list(Path("retest-runs").glob("mlflow-artifacts/*/artifacts/maps/round.txt"))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [('= "rounds"', '= "report"', "'report'"), ("program:", "out:", "'out'")],
)
def test_a_task_that_takes_a_reserved_name_is_set_aside(cli, plugin, study, old, new, said):
    plugin("lab", ROUNDS.replace(old, new))
    run = cli("score", study(), "item=id")
    assert (run.status, f"uses {said}, which retest reserves" in run.stderr) == (0, True)
    assert (main(["--help"]), main(["plugins"])) == (0, 0)


def test_a_task_cannot_replace_a_built_in_one(cli, plugin):
    plugin("lab", ROUNDS.replace('= "rounds"', '= "demo"'))
    assert "'lab', 'retest'" in cli("demo").stderr


def test_the_example_task_is_swept_drawn_and_optimised(cli, example, study, capsys):
    command = ["spread", study(), "item=id"]
    run = cli(*command, "-m", "distance=euclidean,chebyshev", "quantile=0.5,1")
    rows = pd.read_csv(run.folder / "results.csv")
    gaps = np.diff(pd.read_csv("study.csv", index_col="id").to_numpy().reshape(12, 2, 4), axis=1)
    expected = [np.linalg.norm(gaps, order, axis=2).mean() for order in (2, 2, np.inf, np.inf)]
    assert list(rows["mean"]) == pytest.approx(expected)
    assert "2 scales" in run.result["summary"]
    assert main(["report", str(run.folder / rows.folder[0])]) == 0
    assert (run.folder / rows.folder[0] / "figures/spreads.png").exists()
    assert main(["spread", "--help"]) == 0
    assert "Reading the input:" in capsys.readouterr().out

    table = pd.read_csv("study.csv")
    table.assign(id=table.index // 4).to_csv("study.csv", index=False)
    run = cli(
        *command, "quantile=interval(0,1)", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4"
    )
    lowest = pd.read_csv(run.folder / "results.csv")["quantile"].idxmin()
    assert (run.result["done"], run.result["best"]) == (4, run.result["jobs"][lowest]["name"])


def test_the_example_statistic_has_a_fast_path_that_agrees_with_its_formula(example, monkeypatch):
    import retest

    check_statistic(statistic := example.Separation(exponent=1.5))
    X, items = np.random.default_rng(0).normal(size=(21, 3)), np.arange(21) % 9
    fast = retest.score(X, items, statistic=statistic, n_resamples=49, rng=0)
    monkeypatch.delattr(example.Separation, "prepare")
    plain = retest.score(X, items, statistic=statistic, n_resamples=49, rng=0)
    assert (fast.value, *fast.interval) == pytest.approx((plain.value, *plain.interval))
    assert fast.pvalue == plain.pvalue


def test_a_users_own_hydra_app_gets_the_groups(example, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "app.yaml").write_text("defaults: [{statistic: separation}]")

    def app(*words):
        return subprocess.check_output([sys.executable, "app.py", *words], cwd=tmp_path, text=True)

    lines = app("-m", "statistic.exponent=1,2").splitlines()
    found = dict(line.split()[1:] for line in lines if line.startswith("found"))
    assert list(found) == ["separation(exponent=1)", "separation(exponent=2)"]
    assert float(found["separation(exponent=1)"]) == pytest.approx(1 - (4 / 3) / (88 / 12))
    assert "kernel: gaussian" in app("statistic=hsic", "--cfg", "job")


@pytest.mark.parametrize("fault", ["other figures", "writes into"])
def test_check_task_catches_a_fault(example, study, tmp_path, fault):
    @dataclass(frozen=True, kw_only=True)
    class Faulty(Task):
        name = "faulty"

        def run(self, context):
            if fault == "writes into":
                (context.folder / "own.txt").touch()
            return Record(self.name, "", {"value": np.random.default_rng().random()})

    check_task(example.Spread(inputs=(tmp_path / study(),), item="id"))
    with pytest.raises(AssertionError, match=fault):
        check_task(Faulty())
