import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from retest import InputError
from retest.data.file_matrix import CellState, FileMatrix
from retest.data.target import Target
from retest.io.matrices.plans import read_plan
from retest.io.records import read_record
from retest.io.writing import write_csv
from retest.reproducibility.predict.merging import merge_matrices
from retest.reproducibility.predict.planning import plan_round
from retest.reproducibility.verdicts import predict_files

M = np.fromfunction(lambda f, s: (s % 4 >> f % 2) & 1, (12, 16), dtype=int)
FILES = tuple("zyxwvutsrqpo")
SUBJECTS = tuple(f"{number:03}" for number in range(16))
LENGTHS = np.array([12] * 4 + [4] * 12)


def known(lengths=LENGTHS, truth=M):
    return FileMatrix.of(np.where(np.arange(12)[:, None] < lengths, truth, np.nan), FILES, SUBJECTS)


def test_a_plan_before_any_value_takes_prefixes_in_the_pipeline_s_order(cli):
    Path("subjects.txt").write_text("\n".join(SUBJECTS))
    Path("files.txt").write_text("\n".join(FILES))
    arguments = ["subjects=subjects.txt", "order=files.txt", "ratio=0.5", "sampler=rfnu"]
    first, again, other = (
        read_plan(cli("plan", *arguments, f"seed={s}").folder) for s in (1, 1, 2)
    )
    assert first == again != other
    assert sum(target.n_files for target in first) == 96
    assert all(target.last_file == FILES[target.n_files - 1] for target in first)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.txt", "\ufeff001\r\n002\r\n\r\n003\r\n004"),
        ("s.txt", "subject\n001\n002\n003\n004\n"),
        ("participants.tsv", "participant_id\tage\n001\t9\n002\t9\n003\t9\n004\t9\n"),
        ("s.csv", "001\n002\n003\n004\n"),
    ],
)
def test_a_pilot_is_planned_within_the_budget_from_any_list(cli, name, text):
    Path(name).write_text(text)
    plan = read_plan(cli("plan", f"subjects={name}", "ratio=1").folder)
    assert sorted(target.subject for target in plan) == ["001", "002", "003", "004"]
    assert [target.n_files for target in plan] == [None, None, 0, 0]


@pytest.mark.parametrize("resumable", [True, False])
@pytest.mark.parametrize("sampler", ["adaptive", "rfnu"])
def test_rounds_end_within_the_budget_with_reruns_counted(sampler, resumable):
    costs = np.arange(1.0, 13)
    lengths, repeats, paid = np.array([12] * 2 + [0] * 14), np.zeros(12), 2 * costs.sum()
    for _ in range(40):
        options = {"sampler": sampler, "costs": costs, "resumable": resumable, "repeats": repeats}
        plan = plan_round(known(lengths), 0.5, rng=0, **options)
        if np.array_equal(plan.n_files, lengths):
            break
        for old, new in zip(lengths, plan.n_files, strict=True):
            assert new >= old
            if new > old:
                paid += costs[old * resumable : new].sum()
                repeats[:old] += not resumable
        lengths = plan.n_files
    assert "Nothing more" in str(plan)
    assert plan.spent == pytest.approx(paid)
    assert 0.4 < paid / (16 * costs.sum()) <= 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,n_files\na,1\na,2\n", "more than once"),
        ("subject,n_files\na,1\nb,-2\n", "row 3"),
        ("subject,n_files\na,1\nb,\n", "row 3"),
        ("subject,cost\na,1\n", "n_files"),
    ],
)
def test_bad_plans_are_refused(tmp_path, text, message):
    (tmp_path / "plan.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_plan(tmp_path)


def test_a_plan_may_name_just_the_last_file(tmp_path):
    (tmp_path / "plan.csv").write_text("subject,last_file\n01,mask.nii\n")
    assert read_plan(tmp_path) == [Target("01", None, "mask.nii")]


def test_a_prediction_is_marked_and_never_comes_back_as_observed(cli):
    write_csv(Path("known.csv"), known().to_frame())
    run = cli("predict", "known.csv", "report=true")
    tables = read_record(run.folder).tables
    hidden = np.isnan(known().values)
    assert np.array_equal(tables["matrix"].iloc[:, 1:] > 0.5, M)
    assert np.array_equal(tables["sources"].iloc[:, 1:] == "predicted", hidden)
    assert (run.folder / "report.html").exists()
    for source in (run.folder, run.folder / "matrix.csv"):
        assert cli("predict", source).result["n_observed"] == 96
        planned = cli("plan", source, "ratio=0.9", "report=true").folder
        assert pd.read_csv(planned / "plan.csv")["done"].sum() == 96


@pytest.mark.parametrize("truth", [M, M * 0, M * 0.25])
def test_a_prediction_copied_out_of_its_folder_is_refused(cli, truth):
    write_csv(Path("known.csv"), known(truth=truth).to_frame())
    shutil.copy(cli("predict", "known.csv").folder / "matrix.csv", "copy.csv")
    for task in ("predict", "plan"):
        run = cli(task, "copy.csv")
        assert run.status == 2
        assert "observed.csv" in run.stderr


def test_a_full_matrix_of_fractions_is_read_once_it_is_said_to_hold_sizes(cli):
    write_csv(Path("sizes.csv"), known(12, M * 0.25).to_frame())
    assert cli("predict", "sizes.csv", "sizes=true").result["n_observed"] == M.size


def test_verdicts_and_cells_that_are_neither_observed_nor_predicted():
    truth = M.copy()
    truth[0], truth[1], truth[2] = 0, 1, 0
    matrix = known(truth=truth)
    matrix.values[2, 5], matrix.states[2, 5] = np.nan, CellState.UNREADABLE
    record = predict_files(merge_matrices([matrix], ["new"]), rng=0).to_record()
    verdicts = ["no_difference_seen", "not_reproducible", "unknown", "depends_on_subject"]
    assert record.tables["verdicts"]["verdict"][:4].tolist() == verdicts
    assert record.tables["matrix"]["005"][2] == "unreadable"
    assert set(record.tables["sources"]["new"]) == {"fallback"}
    chances = record.tables["matrix"].iloc[:, 1:].apply(pd.to_numeric, errors="coerce")
    assert record.figures["expected_errors"] == pytest.approx(
        np.nansum(np.minimum(chances, 1 - chances))
    )
    assert "Run next: 'new'" in record.notes[0]


def test_which_files_a_subject_has_tells_its_branch():
    took = np.arange(16) % 2 == 1
    truth = np.where(np.arange(12)[:, None] >= 4, took, 0)
    truth[[1, 6]] = 1
    matrix = known(np.array([12] * 8 + [4] * 8), truth)
    skipped = np.isin(np.arange(12), (1, 6))[:, None] & ~took & (matrix.states == 0)
    matrix.values[skipped], matrix.states[skipped] = np.nan, CellState.ABSENT
    verdicts = predict_files(matrix, rng=0)
    assert np.array_equal(verdicts.calls[7:], truth[7:])
    firsts = verdicts.to_record().tables["subjects"]["first_divergence"]
    assert firsts.tolist() == ["", FILES[1]] * 8


def test_sizes_are_predicted_beside_probabilities():
    tables = predict_files(known(truth=M * 0.25), rng=0).to_record().tables
    assert np.array_equal(tables["probabilities"].iloc[:, 1:] > 0.5, M)
    assert tables["matrix"].iloc[:, 1:].to_numpy(float) == pytest.approx(M * 0.25, abs=0.1)


def test_rounds_merge_by_name_and_must_agree():
    pilot = FileMatrix.of([[0], [1], [0]], ("c", "b.gz", "a"), ("p",))
    later = FileMatrix.of([[1, 0], [0, np.nan]], ("c", "b"), ("q", "p"))
    merged = merge_matrices([pilot, later], ["r", "q", "p"])
    assert (merged.files, merged.subjects) == (("c", "b", "a"), ("p", "q", "r"))
    np.testing.assert_equal(merged.values.T, [[0, 1, 0], [1, 0, np.nan], [np.nan] * 3])
    with pytest.raises(InputError, match="'a' of 'p' is 0 in one and 1"):
        merge_matrices([pilot, FileMatrix.of([[1]], ("a",), ("p",))])
