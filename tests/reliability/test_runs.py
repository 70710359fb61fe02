"""Runs of one session are not retests."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import retest
from retest.interfaces import Design
from retest.reliability import dataset

DISCRIMINABILITY = retest.component("statistic", "discriminability")


def study(n_items, n_runs, features=3, variances=(0.45, 0.43, 0.12), seed=0):
    """Two sessions. One run has an ICC of 0.45, and the mean of 2 × 4 has 0.66."""
    rng = np.random.default_rng(seed)
    items, sessions, runs = np.indices((n_items, 2, n_runs)).reshape(3, -1)
    parts = rng.normal(size=(3, len(items), features)) * np.sqrt(variances)[:, None, None]
    X = parts[0][items] + parts[1][2 * items + sessions] + parts[2]
    return X, {"items": items, "sessions": sessions, "runs": runs}


def uneven():
    """Few distinct values, shuffled rows, and unequal numbers of sessions and of runs."""
    layout = [(2, 1), (1, 3, 1), (2,), (1, 2), (1, 1)]
    rows = [(i, s, r) for i, own in enumerate(layout) for s, n in enumerate(own) for r in range(n)]
    rng = np.random.default_rng(1)
    items, sessions, runs = rng.permutation(rows).T
    X = rng.integers(3, size=(len(rows), 2)) + items[:, None] // 2
    return X, {"items": items, "sessions": sessions, "runs": runs}


def test_discriminability_is_over_the_pairs_from_different_sessions():
    X, labels = study(5, 3)
    d, items, sessions = cdist(X, X), labels["items"], labels["sessions"]
    expected = np.mean(
        [
            np.mean(d[a, items != items[a]] > d[a, b])
            for a, b in permutations(range(len(X)), 2)
            if items[a] == items[b] and sessions[a] != sessions[b]
        ]
    )
    result = retest.score(X, **labels)
    assert result.value == pytest.approx(expected)
    assert (result.n_items, result.n_measurements) == (5, 30)
    assert result.measurements["discriminability"].mean() == pytest.approx(expected)


@pytest.mark.parametrize("weights", ["pairs", "items"])
def test_value_permutations_and_jackknife_are_means_over_every_choice_of_runs(weights):
    X, labels = uneven()
    data, statistic = dataset(X, **labels), type(DISCRIMINABILITY)(weights=weights)
    fast, design = data.estimate(statistic).parts[0].prepared, data.design
    cells = [np.flatnonzero(design.cells == cell) for cell in range(len(design.n_runs))]
    each = [
        statistic.prepare(data.distances.take(np.array(rows)), fast.design)
        for rows in product(*cells)
    ]
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(len(cells)), (5, 1)), axis=1)
    for answer in (lambda p: p.value, lambda p: p.permuted(orders), lambda p: p.without_items()):
        assert answer(fast) == pytest.approx(np.mean([answer(one) for one in each], axis=0))


@pytest.mark.parametrize(
    "name",
    ["discriminability", "dbicc", "dcorr", "disco", "fingerprint", "hsic", "i2c2", "icc", "picc"],
)
def test_every_statistic_ignores_copies_of_a_run_and_the_order_of_rows(name):
    X, labels = study(12, 1)
    options = {"statistic": name, "n_resamples": 19, "rng": 0}
    rows = np.repeat(np.arange(24), 3)
    copied = {key: own[rows] for key, own in labels.items()} | {"runs": np.arange(72) % 3}
    plain, found = retest.score(X, **labels, **options), retest.score(X[rows], **copied, **options)
    assert (found.value, *found.interval) == pytest.approx((plain.value, *plain.interval))
    assert found.pvalue == plain.pvalue

    X, labels = study(12, 3)
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = {key: own[order] for key, own in labels.items()}
    first, second = (
        retest.score(X, **labels, **options),
        retest.score(X[order], **shuffled, **options),
    )
    assert (first.value, *first.interval) == pytest.approx((second.value, *second.interval))


def test_the_icc_is_that_between_sessions():
    X, labels = study(1500, 4, features=2)
    average = retest.component("statistic", "icc", model=1, average=True)
    for statistic, true in (("icc", 0.45), ("i2c2", 0.45), (average, 0.66)):
        found = dataset(X, **labels).estimate(retest.registry.resolve("statistic", statistic))
        assert found.value == pytest.approx(true, abs=0.025)


def test_a_pipeline_that_keeps_the_sessions_state_does_not_win():
    X, labels = study(60, 3, variances=(1, 0, 1))
    state, _ = study(60, 3, variances=(1, 2, 0.01))
    table = retest.rank({"steady": X, "stateful": state}, **labels)
    assert table["pipeline"][0] == "steady"
    assert any("Only runs of different sessions" in note for note in table.attrs["notes"])


def test_one_session_is_called_what_it_is():
    X, labels = study(8, 2)
    first = labels["sessions"] == 0
    own = {key: column[first] for key, column in labels.items()}
    result = retest.score(X[first], **own)
    assert result.value == DISCRIMINABILITY(cdist(X[first], X[first]), Design.of(own["items"]))
    assert "within a session" in result.to_record().summary


@pytest.mark.parametrize("part", ["run", "block", "take"])
def test_what_is_joined_to_a_visit_is_a_run(part):
    X, labels = study(8, 2)
    table = pd.DataFrame(X).add_prefix("f").assign(visit=labels["sessions"])
    table[part] = labels["runs"]
    joined = retest.score(table, labels["items"], sessions=f"visit+{part}")
    assert joined.value == pytest.approx(retest.score(X, **labels).value)


@pytest.mark.parametrize(
    "named",
    [("session=visit+run",), ("session=visit", "run=run"), ("session=visit",), ()],
)
def test_the_command_line(named, cli, tmp_path):
    X, labels = study(8, 2)
    table = pd.DataFrame(X, columns=["left", "right", "depth"])
    about = {"subject": labels["items"], "visit": labels["sessions"], "run": labels["runs"]}
    table = table.assign(**{key: [f"{key[0]}{n}" for n in own] for key, own in about.items()})
    table.to_csv(tmp_path / "a.csv", index=False)
    table[::-1].assign(left=0.0).to_csv(tmp_path / "b.csv", index=False)
    expected = retest.score(X, **labels).value
    scored = pd.read_csv(cli("score", "a.csv", *named).folder / "score.csv")
    ranked = pd.read_csv(cli("rank", "a.csv", "b.csv", *named).folder / "results.csv")
    assert scored["value"][0] == pytest.approx(expected)
    assert ranked.set_index("pipeline")["value"]["a.csv"] == pytest.approx(expected)


def test_the_test_across_runs_streams_a_matrix_that_does_not_fit(monkeypatch):
    items, sessions, runs = np.indices((8, 2, 3)).reshape(3, -1)
    X = np.random.default_rng(0).normal(size=(len(items), 3))

    def null():
        options = {"sessions": sessions, "runs": runs, "n_resamples": 19, "rng": 0}
        return retest.permutation_test(X, items, **options).null_distribution

    held = null()
    monkeypatch.setattr("retest.inference.row_matrix.KEPT_SIZE", 0)
    monkeypatch.setattr("retest.inference.row_matrix.MOST_HELD_BYTES", 0)
    monkeypatch.setattr("retest.inference.row_matrix.RowMatrix.whole", None)
    assert null() == pytest.approx(held)
