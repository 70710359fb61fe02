"""The wheel and the example plugin, in an environment that has never seen the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment(root, tmp_path_factory):
    """CI installs every dependency afresh; elsewhere they are borrowed, which is quicker."""
    home = tmp_path_factory.mktemp("installed")
    call(sys.executable, "-m", "build", "--outdir", home, root)
    call(sys.executable, "-m", "venv", home / "venv")
    programs = home / "venv/bin"
    pip = [programs / "pip", "install", "--quiet", "--no-compile"]
    call(*pip, *([] if os.environ.get("CI") else ["--no-deps"]), *home.glob("*.whl"))
    call(*pip, root / "experiments/example_plugin")
    if not os.environ.get("CI"):
        [packages] = home.glob("venv/lib/*/site-packages")
        (packages / "borrowed.pth").write_text(str(Path(pd.__file__).parents[1]))
    origin = call(programs / "python", "-c", "import retest; print(retest.__file__)", cwd=home)
    assert origin.startswith(str(home))
    return programs


def test_the_demo_works_from_any_folder(environment, tmp_path):
    shown = call(environment / "retest", "demo", cwd=tmp_path)
    assert "simulated" in shown.lower()
    assert len(list(tmp_path.glob("retest-runs/*-demo/report.html"))) == 1
    assert (tmp_path / "retest-runs/mlflow.db").exists()


def test_the_studies_ship_in_the_wheel(environment, root, tmp_path):
    shown = call(environment / "retest", "experiment", "--help", cwd=tmp_path)
    names = [path.stem for path in root.glob("conf/retest_conf/experiment/*.yaml")]
    assert names
    assert all(name in shown for name in names)


def test_the_example_components_sweep_beside_the_built_ins(environment, study, data, tmp_path):
    matrix = data / "reproducibility_matrices/real/PFS_5v7_utility_matrix.txt"
    sweeps = {
        "score": [study(), "item=id", "statistic=dbicc,separation", "statistic.exponent=2"],
        "evaluate": [matrix, "sampler=rfnu,staircase", "repetitions=2"],
    }
    sweeps["score"].append("distance=euclidean,chebyshev")
    for task, options in sweeps.items():
        options += ["hydra/launcher=joblib"] if task == "score" else []
        options += ["-m", "tracking=off", "report=false", f"out={task}"]
        call(environment / "retest", task, *options, cwd=tmp_path)
    scores = pd.read_csv(tmp_path / "score/results.csv").set_index(["statistic", "distance"]).value
    # With squared distances, the example's formula is that of dbICC.
    assert scores["separation"].to_dict() == pytest.approx(scores["dbicc"].to_dict())
    assert scores["separation"].nunique() == 2
    assert (pd.read_csv(tmp_path / "evaluate/results.csv").accuracy > 0.9).all()
