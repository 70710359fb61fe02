import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import retest
from retest.data.file_matrix import FileMatrix
from retest.io.writing import write_csv
from retest.reproducibility import evaluate_many, synthetic_matrix

PATTERN = np.fromfunction(lambda f, s: (s % 4 >> f % 2) & 1, (12, 16), dtype=int)
CORNER = np.fromfunction(lambda f, s: (f < 4) | (s < 4), (12, 16))


def save(path, values):
    write_csv(path, FileMatrix.of(values, subjects=tuple(f"s{j}" for j in range(16))).to_frame())
    return path


def test_a_plan_needs_no_values_and_repeats_by_seed():
    first, again, other = (retest.sample((12, 16), 0.5, rng=seed) for seed in (1, 1, 2))
    assert first.sum() == 96
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.array_equal(first, retest.evaluate(PATTERN, 0.5, rng=1).mask)


@pytest.mark.parametrize("seed", range(10))
def test_four_whole_subjects_are_enough_for_four_types(seed):
    found = retest.evaluate(PATTERN, mask=CORNER, rng=seed)
    assert (found.accuracy, found.sensitivity, found.specificity, found.errors) == (1, 1, 1, 0)


def test_observed_cells_do_not_flatter_the_score():
    noise = np.random.default_rng(3).integers(2, size=(12, 16))
    found = retest.evaluate(noise, mask=CORNER)
    assert found.accuracy == pytest.approx(0.5, abs=0.1)
    assert found.expected_errors == pytest.approx(found.errors, rel=0.5)


def test_measures_match_scikit_learn():
    matrix = synthetic_matrix(4, (30, 30), noise=0.05, rng=0)
    matrix[20:] = 1
    found = retest.evaluate(matrix, 0.4, rng=0)
    truth, chances = matrix[~found.mask], found.predicted[~found.mask]
    assert found.accuracy == pytest.approx(metrics.accuracy_score(truth, chances > 0.5))
    assert found.sensitivity == pytest.approx(metrics.recall_score(truth, chances > 0.5))
    assert found.specificity == pytest.approx(metrics.recall_score(1 - truth, chances <= 0.5))
    assert found.rmse == pytest.approx(metrics.root_mean_squared_error(truth, chances))
    right = (found.predicted > 0.5) == matrix
    assert found.errors == (~right).sum()
    assert found.varying_accuracy == pytest.approx(right[:20][~found.mask[:20]].mean())


@pytest.mark.filterwarnings("error")
def test_a_measure_without_cells_is_undefined():
    same = retest.evaluate(np.zeros((6, 8), dtype=bool), 0.5, rng=0)
    assert (same.accuracy, same.specificity) == (1, 1)
    assert np.isnan([same.sensitivity, same.varying_accuracy]).all()
    whole = retest.evaluate(PATTERN, 1, rng=0)
    assert np.isnan(whole.accuracy)
    assert whole.errors == 0
    assert "none is predicted" in str(whole)
    assert whole.plot().axes


def test_cells_without_a_value_are_not_scored_and_fallbacks_are():
    matrix, mask = PATTERN.astype(float), CORNER.copy()
    matrix[8, 8], mask[:, 15] = np.nan, False
    found = retest.evaluate(matrix, mask=mask)
    assert found.errors > 0
    assert found.accuracy == pytest.approx(1 - found.errors / (96 - 1 + 4))
    notes = " ".join(found.to_record().notes)
    assert "value: 1 cell" in notes
    assert "12 cells" in notes


def test_rivals_get_the_same_samples_in_one_call_or_several():
    matrix = synthetic_matrix(4, (20, 20), noise=0.1, rng=0)
    options = {"repetitions": 3, "rng": 5}
    together = evaluate_many(matrix, [0.3, 0.6], factorizers=["nonnegative_als", "als"], **options)
    alone = evaluate_many(matrix, [0.6], factorizers=["als"], **options)
    shared = together.runs.query("ratio == 0.6 and factorizer != 'nonnegative_als'")
    pd.testing.assert_frame_equal(shared.reset_index(drop=True), alone.runs)
    assert alone.runs.query("factorizer == 'als'")["rmse"].nunique() == 3


def test_the_command_prints_the_baselines_beside_a_given_sample(cli, tmp_path):
    partial = save(tmp_path / "part.csv", np.where(CORNER, PATTERN, np.nan))
    run = cli("evaluate", save(tmp_path / "full.csv", PATTERN), f"known={partial}")
    assert [run.result[key] for key in ("accuracy", "errors", "ratio")] == [1, 0, 0.5]
    assert run.result["file_majority_accuracy"] == 0.5
    assert all(word in run.stdout for word in ("file_majority", "dummy", "sensitivity"))


@pytest.mark.parametrize(
    ("scale", "figures"), [(1, {"accuracy", "roc", "error_map"}), (0.3, {"rmse", "error_map"})]
)
def test_one_job_draws_several_ratios(cli, tmp_path, scale, figures):
    path = save(tmp_path / "matrix.csv", scale * PATTERN)
    run = cli("evaluate", path, "ratio=0.6,0.3", "repetitions=2", "report=true")
    means = pd.read_csv(run.folder / "means.csv")
    assert len(means) == 2 * 3
    assert run.result["ratio"] == 0.6
    assert run.result["rmse"] == pytest.approx(means["rmse"][0])
    assert (run.result["accuracy"] is None) == (scale != 1)
    assert {file.stem for file in run.folder.glob("figures/*.png")} == figures


def test_a_sweep_pairs_its_jobs(cli, tmp_path):
    path = save(tmp_path / "matrix.csv", synthetic_matrix(4, (12, 16), noise=0.2, rng=0))
    run = cli("evaluate", path, "-m", "factorizer=als,propagation", "repetitions=2")
    results = pd.read_csv(run.folder / "results.csv")
    assert results["rmse"].nunique() == 2
    assert results["file_majority_accuracy"].nunique() == 1


def test_costs_are_matched_to_files_by_name(cli, tmp_path):
    path, costs = save(tmp_path / "matrix.csv", PATTERN), tmp_path / "costs.csv"
    rows = [f"{file},{100 if file == 11 else 1}\n" for file in reversed(range(12))]
    costs.write_text("File,Cost\n" + "".join(rows))
    run = cli("evaluate", path, f"costs={costs}", "sampler=complete_rows", "ratio=0.16")
    assert np.load(run.folder / "arrays.npz")["error_map"][:11].max() <= 1  # all computed
    costs.write_text("File,Cost\n" + "".join(rows[1:]))
    run = cli("evaluate", path, f"costs={costs}")
    assert run.status == 2
    assert "no cost of 0 or more for '11'" in run.stderr


def test_huge_sizes_are_refused_at_once(cli, tmp_path):
    run = cli("evaluate", save(tmp_path / "matrix.csv", PATTERN), "repetitions=1000000000000")
    assert (run.status, "limit is 100,000" in run.stderr) == (2, True)
    with pytest.raises(retest.InputError, match="limit of 20,000,000 cells"):
        synthetic_matrix(8, (10**6, 10**6))
    with pytest.raises(retest.InputError, match="limit of 20,000,000 cells"):
        retest.sample((10**6, 10**6), 0.5)
