"""REML components against lme4, the ANOVA formulas and the dense likelihood."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.optimize import minimize

import retest


def grid(**levels):
    return pd.DataFrame(product(*map(range, levels.values())), columns=list(levels))


def codes(rows, component):
    factors = list(rows) if component == "residual" else component.split(":")
    return rows.groupby(factors).ngroup().to_numpy()


def draw(rows, variances, features, seed=0):
    rng = np.random.default_rng(seed)
    shape = len(rows), features
    return sum(v**0.5 * rng.normal(size=shape)[codes(rows, name)] for name, v in variances.items())


def deviance(variances, matrices, X, y):
    V = np.tensordot(variances, matrices, 1)
    VX = np.linalg.solve(V, X)
    errors = y - X @ np.linalg.solve(X.T @ VX, VX.T @ y)
    logs = np.linalg.slogdet(V)[1] + np.linalg.slogdet(X.T @ VX)[1]
    return logs + errors @ np.linalg.solve(V, errors)


@pytest.mark.parametrize(
    ("table", "model"),
    [
        ("covariates", {"covariates": ["age", "sex", "motion"]}),
        ("scanners", {"facets": ["scanner"]}),
        ("sessions_runs", {"facets": ["session", "run"]}),
    ],
)
def test_components_are_those_of_lme4(data, table, model):
    folder = data / "mixed_models"
    expected = pd.read_csv(folder / "expected.csv").query("table == @table")
    found = retest.variance(pd.read_csv(folder / f"{table}.csv"), "item", **model).components
    wanted = expected.set_index(["feature", "component"])["variance"].to_dict()
    assert found.stack().to_dict() == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("facets", [[], ["session"], ["session/run"], ["session", "run"]], ids=str)
def test_no_optimiser_improves_on_the_dense_likelihood(facets, seed):
    rng = np.random.default_rng(seed)
    rows = grid(item=6, session=2, run=3, repeat=2).sample(40, random_state=seed)
    y = draw(rows, {"item": 1, "session": 0.3, "item:session": 0.3, "residual": 0.5}, 1, seed)[:, 0]
    age = rng.normal(size=40)
    given = {name: rows[name].to_numpy() for text in facets for name in text.split("/")}
    if facets == ["session/run"]:
        given["session/run"] = given.pop("run")
    found = retest.variance(y, rows["item"].to_numpy(), facets=given, covariates={"age": age})
    ours = found.components.iloc[0]
    matrices = [np.equal.outer(*[codes(rows, name)] * 2) * 1.0 for name in ours.index]
    arguments = np.array(matrices), np.column_stack([np.ones(40), age]), y
    bounds = [(0, None)] * (len(ours) - 1) + [(1e-6, None)]
    best = minimize(deviance, ours.to_numpy() + 0.1, arguments, bounds=bounds)
    assert deviance(ours.to_numpy(), *arguments) <= best.fun + 1e-7
    assert found.whole["variance"].to_numpy() == pytest.approx(ours.to_numpy(), abs=1e-4)


def mean_square(rows, y, *factors):
    """Of the highest interaction of these factors, in a balanced design."""
    effect = pd.Series(0.0, rows.index)
    for kept in product([False, True], repeat=len(factors)):
        by = [rows[name] for name, is_kept in zip(factors, kept, strict=True) if is_kept]
        means = y.groupby(by).transform("mean") if by else y.mean()
        effect += (-1) ** (len(factors) - sum(kept)) * means
    return (effect**2).sum() / np.prod([rows[name].nunique() - 1 for name in factors])


@pytest.fixture
def balanced():
    rows = grid(item=15, session=3, run=4)
    names = ["item", "session", "run", "item:session", "item:run", "session:run", "residual"]
    y = pd.Series(draw(rows, dict(zip(names, [3, 4, 4, 1, 1, 1, 0.5], strict=True)), 1, 1)[:, 0])
    order = [name.split(":") for name in names[:-1]] + [list(rows)]
    return rows.assign(y=y), [mean_square(rows, y, *factors) for factors in order]


def test_a_balanced_crossed_design_gives_the_anova_estimates(balanced):
    table, (i, s, r, i_s, i_r, s_r, e) = balanced
    expected = {
        "item": (i - i_s - i_r + e) / 12,
        "session": (s - i_s - s_r + e) / 60,
        "run": (r - i_r - s_r + e) / 45,
        "item:session": (i_s - e) / 4,
        "item:run": (i_r - e) / 3,
        "session:run": (s_r - e) / 15,
        "residual": e,
    }
    found = retest.variance(table, "item", facets=["session", "run"])
    assert found.components.loc["y"].to_dict() == pytest.approx(expected)
    assert list(found.components) == list(expected)

    item, session, run, item_session, item_run, session_run, _ = expected.values()
    relative = item_session / 2 + item_run / 5 + e / 10
    absolute = relative + session / 2 + run / 5 + session_run / 10
    row = found.decide(session=2, run=5).iloc[0]
    assert row["generalizability"] == pytest.approx(item / (item + relative))
    assert row["dependability"] == pytest.approx(item / (item + absolute))
    assert row["sem"] == pytest.approx(absolute**0.5)
    weights = np.array(found.error_weights(session=2, run=5))
    assert weights @ found.whole["variance"].to_numpy() == pytest.approx([relative, absolute])
    assert found.value == pytest.approx(item / sum(expected.values()))


def test_a_balanced_nested_design_gives_the_anova_estimates(balanced):
    table, (i, s, r, i_s, i_r, s_r, e) = balanced
    runs, error = (r + 2 * s_r) / 3, (i_r + 2 * e) / 3
    found = retest.variance(table, "item", facets=["session/run"]).components.loc["y"]
    assert found.to_dict() == pytest.approx(
        {
            "item": (i - i_s) / 12,
            "session": (s - i_s - runs + error) / 60,
            "item:session": (i_s - error) / 4,
            "session:run": (runs - error) / 15,
            "residual": error,
        }
    )


def test_the_test_and_the_covariance_are_those_of_anova():
    rows = grid(item=20, session=3)
    y = pd.Series(draw(rows, {"item": 0.5, "session": 1, "residual": 1}, 1)[:, 0])
    between, error = mean_square(rows, y, "item"), mean_square(rows, y, "item", "session")
    found = retest.variance(rows.assign(y=y), "item", sessions="session")
    assert found.features.loc["y", "pvalue"] == pytest.approx(stats.f.sf(between / error, 19, 38))
    normal = 2 * error**2 / 38
    assert normal * 0.999 <= found.uncertainty.covariance[-1, -1] < 2 * normal
    low, high = found.whole.iloc[-1][["low", "high"]]
    assert low <= error * 38 / stats.chi2.ppf(0.975, 38) * 1.0001
    assert high >= error * 38 / stats.chi2.ppf(0.025, 38) * 0.9999


def test_the_stroop_figures(data):
    rows = []
    for path in (data / "hedge_stroop" / "trials").glob("*.csv"):
        _, _, _, condition, correct, time = np.loadtxt(path, delimiter=",", encoding="utf-8-sig").T
        means = [time[(condition == c) & (correct == 1) & (time > 0.1)].mean() for c in (0, 2)]
        rows.append([*path.stem.split("Stroop"), means[0], means[1] - means[0]])
    table = pd.DataFrame(rows, columns=["item", "session", "congruent", "effect"])
    two_way = retest.variance(table, "item", facets=["session"]).features
    one_way = retest.variance(table.drop(columns="session"), "item").features
    assert list(one_way["icc"]) == pytest.approx([0.663022, 0.431499], abs=1e-6)
    assert list(two_way["icc"]) == pytest.approx([0.675090, 0.470834], abs=1e-6)
    assert list(two_way["consistency"]) == pytest.approx([0.727174, 0.546454], abs=1e-6)


def test_many_features_take_a_shortcut_to_the_same_figures():
    rng = np.random.default_rng(0)
    items = np.repeat(np.arange(24), [1, 2, 3, 6] * 6)
    signal = rng.normal(size=(24, 200))[items] * np.geomspace(0.01, 1000, 200)
    X = signal + rng.standard_t(4, signal.shape)
    model = {"covariates": {"age": rng.normal(size=len(items))}, "clusters": items // 2}
    many = retest.variance(X, items, **model).features.drop(columns="pvalue_fdr")
    few = retest.variance(X[:, ::10], items, **model).features.drop(columns="pvalue_fdr")
    assert many[::10].to_numpy() == pytest.approx(few.to_numpy(), rel=1e-4, abs=1e-6)


def test_the_whole_measurement_is_not_biased_by_components_held_at_zero():
    rows = grid(item=12, session=2).iloc[1:]
    X = draw(rows, {"residual": 1}, 3000)
    found = retest.variance(X, rows["item"].to_numpy())
    assert found.features["icc"].mean() > 0.08
    assert found.value < 0.02
    assert found.interval.low == 0


def test_on_a_balanced_design_the_whole_is_the_sum_of_the_features():
    rows = grid(item=20, session=4)
    X = draw(rows, {"item": 5, "residual": 1}, 200) * np.linspace(1, 3, 200)
    found = retest.variance(X, rows["item"].to_numpy())
    assert list(found.whole["variance"]) == pytest.approx(list(found.components.sum()))


def test_order_units_and_storage_change_nothing():
    rows = grid(item=12, session=3, run=2).sample(60, random_state=0).reset_index(drop=True)
    X = draw(rows, {"item": 1, "item:session": 0.5, "run": 0.3, "residual": 0.5}, 3)
    order = np.random.default_rng(0).permutation(60)

    def fit(X, rows):
        return retest.variance(X, rows["item"].to_numpy(), facets=rows[["session", "run"]])

    first = fit(X, rows).features.filter(regex="^(?!sem)").to_numpy()
    for other in (fit(X[order], rows.iloc[order]), fit(sparse.csr_array(1e-9 * X + 1e-3), rows)):
        assert other.features.filter(regex="^(?!sem)").to_numpy() == pytest.approx(first, abs=1e-5)


@pytest.mark.parametrize("noise", [1e-2, 1e-4])
def test_a_tiny_error_beside_large_effects_is_found(noise):
    rows = grid(item=15, session=3, run=2).sample(75, random_state=0)
    X = draw(rows, {"item": 1, "session": 1, "item:session": 1, "residual": noise**2}, 30)
    found = retest.variance(X, rows["item"].to_numpy(), facets=rows[["session", "run"]])
    assert found.components["residual"].mean() == pytest.approx(noise**2, rel=0.3)
    assert found.components["item:session"].mean() == pytest.approx(1, rel=0.3)
    assert found.features.notna().all(axis=None)


@pytest.mark.parametrize("copies", [1, 10])
def test_features_without_error_or_variance_get_no_interval(copies):
    items = np.repeat(np.arange(12), 2)
    rare = np.isin(np.arange(24), [0, 1, 4])
    X = np.column_stack([np.full(24, 0.1), items**2.0, rare, np.sin(np.arange(24))])
    found = retest.variance(np.tile(X, copies), items)
    assert list(found.features["icc"][:2]) == pytest.approx([np.nan, 1], nan_ok=True)
    assert list(found.features["low"][:4].isna()) == [True, True, True, False]
    assert found.components.iloc[1].to_numpy() == pytest.approx(
        [np.var(np.arange(12) ** 2, ddof=1), 0], rel=1e-3
    )
    assert any("no variance to split" in note for note in found.notes)


def test_wide_blocks_give_the_same_without_a_table(monkeypatch):
    rows = grid(item=10, session=3, run=4).sample(90, random_state=0)
    X = draw(rows, {"item": 1, "run": 0.5, "item:session": 0.5, "residual": 0.5}, 3)
    model = {"items": rows["item"].to_numpy(), "facets": rows[["session", "run"]]}
    tabulated = retest.variance(X, **model)
    monkeypatch.setattr("retest.reliability.variance.columns._MOST_TABULATED", 0)
    pd.testing.assert_frame_equal(retest.variance(X, **model).features, tabulated.features)


def test_a_residual_without_degrees_of_freedom_may_be_zero():
    """The other terms have more levels than there are rows."""
    rows = grid(item=8, a=3, b=3).sample(30, random_state=0)
    X = draw(rows, {"item": 1, "item:a": 1, "item:b": 1, "residual": 0.01}, 20)
    found = retest.variance(X, rows["item"].to_numpy(), facets=rows[["a", "b"]])
    assert (found.components["residual"] == 0).any()
    assert found.features.notna().all(axis=None)
