"""On the matrices of Barghi et al. The full check is experiments/calibration/prediction.py."""

import numpy as np
import pandas as pd
import pytest

from retest.io import read_matrix
from retest.reproducibility import evaluate_many, synthetic_matrix
from retest_studies.barghi import FOLDER, MATRICES, REAL


@pytest.fixture
def means(data):
    def run(name, ratios, **options):
        matrix = read_matrix(data / FOLDER / MATRICES[name])
        runs = evaluate_many(matrix, ratios, rng=0, **options).runs
        return runs.groupby(["factorizer", "ratio"]).mean(numeric_only=True)

    return run


@pytest.mark.parametrize("types", [2, 4, 8, 16, 32, 64])
def test_the_generator_gives_the_published_matrices(data, types):
    published = read_matrix(data / FOLDER / MATRICES[f"{types}_types"]).values
    assert np.mean(synthetic_matrix(types) != published) <= 0.02  # a block may start a file later


def test_als_on_the_command_line(cli, data):
    run = cli("evaluate", data / FOLDER / REAL["PFS_5v6"], "factorizer=als", "ratio=0.5")
    assert run.result["file_majority_accuracy"] > run.result["accuracy"] >= 0.95


@pytest.mark.parametrize(("name", "gap"), [("8_types", 0.05), ("PFS_5v6", 0.1)])
def test_nonnegative_als_follows_the_published_curve(data, means, name, gap):
    theirs = pd.read_csv(data / FOLDER / "published_means.csv").query(
        "study == 'samplers' and model == 'als' and sampler == 'rfnu' and matrix == @name"
    )
    ours = means(name, theirs["ratio"], factorizers=["nonnegative_als"], repetitions=3)
    gaps = ours.loc["nonnegative_als", "accuracy"] - theirs.set_index("ratio")["accuracy"]
    assert gaps.abs().mean() <= gap


@pytest.mark.parametrize("name", REAL)
def test_the_default_needs_a_twentieth_of_a_real_matrix(means, name):
    found = means(name, [0.05, 0.1])
    ours, majority = found.loc["propagation"], found.loc["file_majority"]
    assert (ours["accuracy"] >= np.maximum(0.965, majority["accuracy"] - 0.005)).all()
    assert 0.5 <= ours.loc[0.1, "expected_errors"] / ours.loc[0.1, "errors"] <= 2


def test_adaptive_halves_the_errors(means):
    ours = means("PFS_5v7", [0.3], samplers=["adaptive"]).loc["propagation", "errors"]
    majority = means("PFS_5v7", [0.3], factorizers=["dummy"]).loc["file_majority", "errors"]
    assert ours.item() <= majority.item() / 2


def test_the_study_at_a_small_size(cli, data):
    small = ["repetitions=1", "matrices=[PFS_5v6]", "ratios=[]", "factors=[]", "iterations=[1]"]
    run = cli(
        "experiment", "barghi", f"data={data}", "out=study", "tracking=off", "report=true", *small
    )
    verdicts = pd.read_csv(run.folder / "verdicts.csv").set_index("claim")["verdict"]
    assert verdicts["The curves of ALS with RFNU"] == "holds"
    assert verdicts["Biases hurt on the synthetic ones"] == "holds"
    assert verdicts["Table I within 0.07: rfnu"] == "not tested"  # it needs all the matrices
    assert len(list(run.folder.glob("figures/*.png"))) == 13
