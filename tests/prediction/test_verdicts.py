"""Verdicts say what was seen, and ranges how many subjects may differ."""

from math import comb
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import retest
from retest.data.file_matrix import CellState, FileMatrix
from retest.io.records import read_record
from retest.io.writing import write_csv
from retest.reproducibility.verdicts import predict_files


def prefixes(truth, lengths):
    return FileMatrix.of(np.where(np.arange(len(truth))[:, None] < lengths, truth, np.nan))


def ranges(known):
    files = predict_files(known, factorizer="dummy").files()
    return files[["differing_low", "differing_high"]].to_numpy()


def test_five_of_twenty_subjects_do_not_make_a_file_reproducible(cli):
    truth = np.zeros((15, 20))
    truth[14] = 1
    write_csv(Path("known.csv"), prefixes(truth, [15] * 5 + [1] * 15).to_frame())
    run = cli("predict", "known.csv", "report=true")
    files = read_record(run.folder).tables["verdicts"]
    columns = ["verdict", "observed", "differing_low", "differing_high"]
    assert files.loc[[0, 1, 14], columns].to_numpy().tolist() == [
        ["reproducible", 20, 0, 0],
        ["no_difference_seen", 5, 0, 8],
        ["not_reproducible", 5, 11, 20],
    ]
    assert (run.result["n_reproducible"], run.result["n_no_difference_seen"]) == (1, 13)
    assert "13 with no difference seen, in 5 of 20 subjects (up to 8 may" in run.stdout
    assert "1 different wherever observed, in 5 of 20 subjects (at least 11" in run.stdout
    assert run.result["expected_errors"] > 2
    assert (run.folder / "figures/ranges.png").exists()


def test_a_prediction_never_decides_a_verdict():
    truth = np.tile(np.arange(20) % 2, (8, 1))
    verdicts = predict_files(prefixes(truth, np.where(truth[0], 7, 8)), factorizer="biases_only")
    verdicts.probabilities[7, 1::2] = 0.99
    assert verdicts.files()["verdict"][7] == "no_difference_seen"


@pytest.mark.parametrize("n", [2, 7, 20, 45])
def test_a_random_sample_has_95_percent_for_any_truth(n):
    for k in range(1, n + 1):
        # Row d is a file that differs in d of the same k subjects.
        low, high = ranges(prefixes(np.tri(k + 1, n, -1), (k + 1) * (np.arange(n) < k))).T
        assert high[0] == max(D for D in range(n + 1) if 20 * comb(n - D, k) > comb(n, k))
        for D in range(n + 1):
            holding = [d for d in range(k + 1) if low[d] <= D <= high[d]]
            assert 20 * sum(comb(D, d) * comb(n - D, k - d) for d in holding) >= 19 * comb(n, k)
        for d in range(1, k + 1):  # and the upper end is no higher than its tail asks for
            tail = sum(comb(high[d], x) * comb(n - high[d], k - x) for x in range(d + 1))
            assert 40 * tail > comb(n, k)


def test_subjects_chosen_for_their_differences_do_not_speak_for_the_others():
    truth = np.zeros((3, 100))
    truth[:2, :20], truth[2, 25:45] = 1, 1
    _, copy, late = ranges(prefixes(truth, [3] * 25 + [1] * 75))
    assert copy[0] == 20 < copy[1] < 60
    assert late[1] >= 20


def test_a_cell_that_could_not_be_compared_counts_either_way():
    known = prefixes(np.array([[1, 0, 0, 0, 0]]), 1)
    known.values[0, 2:] = np.nan
    known.states[0, 2:] = CellState.UNREADABLE, CellState.ONLY_IN_A, CellState.ABSENT
    assert ranges(known).tolist() == [[1, 3]]


@given(st.integers(0, 9999))
def test_weights_match_a_plain_loop(seed):
    from retest.reproducibility.predict.ranges import stand_in_weights

    rng = np.random.default_rng(seed)
    truth, lengths = rng.random((5, 9)) < 0.3, np.r_[5, rng.integers(0, 6, 8)]

    def heirs(subject, file):
        """The share of a subject that each one with this file holds in the end."""
        if (length := lengths[subject]) > file:
            return np.eye(9)[subject]
        apart = np.sum(truth[:length] != truth[:length, [subject]], axis=0)
        further = np.flatnonzero(lengths > length)
        return np.mean([heirs(j, file) for j in further if apart[j] == apart[further].min()], 0)

    naive = [sum((heirs(j, i) for j in range(9) if lengths[j] <= i), np.zeros(9)) for i in range(5)]
    np.testing.assert_allclose(stand_in_weights(prefixes(truth, lengths)), naive)


def test_thousands_of_subjects_are_all_stood_in_for():
    rng = np.random.default_rng(0)
    truth = np.tile(rng.random(5000) < 0.1, (3, 1))
    low, high = ranges(prefixes(truth, np.where(truth[0] | (rng.random(5000) < 0.4), 3, 1)))[2]
    assert low == truth[2].sum() < high < low + 20


@pytest.mark.parametrize("sampler", ["rfnu", "adaptive"])
@pytest.mark.parametrize("changed", [3, 10])
def test_the_errors_of_a_change_in_2_of_20_subjects_are_foreseen(sampler, changed):
    truth = np.zeros((15, 20))
    truth[-changed:, :2] = 1
    trials = [retest.evaluate(truth, 0.3, sampler=sampler, rng=seed) for seed in range(30)]
    true, expected = np.mean([(trial.errors, trial.expected_errors) for trial in trials], axis=0)
    assert 0.5 <= expected / true <= 2
    assert min(trial.expected_errors for trial in trials if not truth[trial.mask].any()) > 3
