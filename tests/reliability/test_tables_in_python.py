"""A DataFrame gives what the same table gives as a file, and notes reach every result."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import retest
from retest.io import ReadOptions, read_measurements
from retest.io.from_python import as_measurements
from retest.reliability import Pipeline, dataset, effect_size, plan_study

RNG = np.random.default_rng(0)
ITEMS = np.arange(48) // 2
X = RNG.normal(size=(24, 12))[ITEMS] + 0.9 * RNG.normal(size=(48, 12))
FEATURES = pd.DataFrame(X, columns=[f"{name}_size" for name in "abcdefghijkl"])
TABLE = FEATURES.assign(ID=ITEMS + 5)
GAPPY = TABLE.mask(X[3, 1] == TABLE)
LONG = TABLE.assign(nth=np.arange(48) % 2).melt(["ID", "nth"], var_name="roi", value_name="mm")
WIDE = LONG.pivot(index="ID", columns=["roi", "nth"], values="mm")
WIDE = WIDE.set_axis([f"{roi}_{nth + 1}" for roi, nth in WIDE], axis=1).reset_index()

SCORED = {
    "text": (TABLE.assign(note="fine", day=pd.Timestamp("2020-01-01")), {}),
    "a session in text": (TABLE.assign(visit=["pre", "post"] * 24), {}),
    "exclude": (TABLE.assign(age=ITEMS + 20), {"exclude": ["AGE", "a_*"]}),
    "include": (TABLE.assign(age=ITEMS / 9), {"include": ["age"]}),
    "median": (GAPPY, {"missing": "median"}),
    "drop_features": (GAPPY, {"missing": "drop_features"}),
    "drop_measurements": (GAPPY, {"missing": "drop_measurements"}),
    "a code for a gap": (GAPPY.fillna(-999), {"missing": "median"}),
    "numbers as text": (TABLE.astype(str), {}),
    "mixed objects": (GAPPY.astype(object).where(GAPPY.notna(), "n/a"), {"missing": "median"}),
    "many strata": (TABLE.assign(site=ITEMS // 2), {"strata": "site"}),
    "families": (TABLE.assign(family=ITEMS // 2), {"cluster": "family"}),
    "long": (LONG, {"feature": "roi", "value": "mm", "session": "nth", "exclude": ["b_size"]}),
    "a row per item": (WIDE, {"exclude": ["b_size"]}),
    "pattern": (
        TABLE.assign(ID=[f"s{item}_{row % 2}" for row, item in enumerate(ITEMS)]),
        {"pattern": "{item}_{session}"},
    ),
}
REFUSED = {
    "a gap": (GAPPY, {}),
    "a label": (TABLE.assign(weight=ITEMS + 60), {}),
    "a word": (TABLE.astype(object).mask(X[3, 1] == TABLE, "<LOD"), {}),
    "infinity": (GAPPY.fillna(np.inf), {"missing": "median"}),
    "a duplicate": (TABLE.assign(nth=1), {"session": "nth"}),
    "no item": (TABLE.assign(ID=TABLE.ID.mask(TABLE.index == 4)), {}),
    "a slip": (TABLE.assign(ID=["S0", *(f"s{item}" for item in ITEMS[1:])]), {}),
    "no such column": (TABLE, {"exclude": ["a_sise"]}),
    "one large feature": (TABLE.assign(c_size=X[:, 2] * 1000), {}),
}


def from_file(table, options, folder):
    table.to_csv(folder / "t.csv", index=False)
    return read_measurements(folder / "t.csv", ReadOptions(item="ID", **options))


def gist(text):
    """Without what must differ: the source's name, the rows' numbers, and the quoting."""
    return re.sub(r"\S*t\.csv:?|DataFrame:?|row \d+|[\s'\"]", "", str(text))


@pytest.mark.parametrize("case", SCORED)
def test_a_table_scores_as_its_file_does(case, tmp_path):
    table, options = SCORED[case]
    saved = retest.score(from_file(table, options, tmp_path), n_resamples=49, rng=0)
    given = retest.score(table, "ID", n_resamples=49, rng=0, **options)
    assert [given.value, *given.interval] == pytest.approx([saved.value, *saved.interval])
    assert given.null_distribution == pytest.approx(saved.null_distribution)
    assert list(map(gist, given.notes)) == list(map(gist, saved.notes))


@pytest.mark.parametrize("case", REFUSED)
def test_a_table_is_refused_as_its_file_is(case, tmp_path):
    table, options = REFUSED[case]
    with pytest.raises(retest.InputError) as saved:
        retest.score(from_file(table, options, tmp_path))
    with pytest.raises(retest.InputError) as given:
        retest.score(table, "ID", **options)
    assert gist(given.value) == gist(saved.value)


def test_every_function_takes_the_options_and_keeps_the_notes(tmp_path):
    options = {"session": "nth", "missing": "median", "exclude": ["a_size"]}
    a, b = (t.assign(nth=np.arange(48) % 2, note="x") for t in (GAPPY, TABLE.round()))
    files = [from_file(table, options, tmp_path) for table in (a, b)]
    grid = {"n_items": [20], "n_repeats": [2], "rng": 0}

    def answers(a, b, *items, **options):
        test = retest.permutation_test(a, *items, n_resamples=19, rng=0, **options)
        gap = retest.compare(a, b, *items, **options)
        ranks = retest.rank({"a": a, "b": b}, *items, **options)
        plan = plan_study(a, *items, **grid, **options)
        for notes in (test.notes, gap.notes, ranks.attrs["notes"], plan.notes):
            assert sum("Filled 1 missing value" in note for note in notes) == 1
        assert any(note.startswith("'a': Filled") for note in gap.notes)
        return [test.statistic, gap.difference, gap.pvalue, *ranks["value"], *plan.grid["width"]]

    assert answers(a, b, "ID", **options) == pytest.approx(answers(*files))
    pipelines = [Pipeline(t, {"": files[0]}, t) for t in ("raw", "rank", "zscore", "unit")]
    effect = effect_size(pipelines, {"age": {"": ITEMS}}, statistics=["discriminability"])
    assert any("Filled 1 missing value" in note for note in effect.notes)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_rows_that_one_pipeline_loses_leave_them_all(form):
    a, b = X.copy(), X.round()
    a[3, 0] = b[8, 5] = np.nan
    found = retest.compare(form(a), form(b), ITEMS, missing="drop_measurements")
    kept = np.delete(np.arange(48), [3, 8])
    assert found.difference == pytest.approx(
        retest.compare(a[kept], b[kept], ITEMS[kept]).difference
    )


def test_labels_given_apart_take_exclude_and_missing():
    expected = retest.score(X[:, 2:], ITEMS).value
    gappy = GAPPY.drop(columns="ID").assign(note="x")
    assert (
        retest.score(gappy, ITEMS, exclude=["note", "a_*"], missing="drop_features").value
        == expected
    )
    assert retest.score(X, ITEMS, exclude=[0, 1]).value == expected
    with pytest.raises(TypeError, match="Did you mean 'exclude'"):
        retest.score(X, ITEMS, exlude=[0])


def test_pipelines_that_spell_an_id_differently_are_refused():
    padded = TABLE.assign(ID=TABLE.ID.map("{:03}".format))
    with pytest.raises(retest.InputError, match="leading zeros"):
        retest.compare(TABLE, padded, "ID")
    assert retest.compare(TABLE, padded, "ID", loose_ids=True).difference == 0


def test_what_only_python_has_keeps_its_meaning():
    expected = retest.score(X, ITEMS)
    assert list(retest.score(TABLE, "ID").items["item"]) == list(range(5, 29))
    for index in (pd.Index(X[:, 0] * 99, name="foo"), [f"s{item}" for item in ITEMS]):
        assert retest.score(TABLE.set_axis(index), "ID").value == expected.value
    assert retest.score(TABLE.set_index("ID"), "ID").value == expected.value
    masks = (FEATURES > 0).assign(ID=ITEMS)
    assert retest.score(masks, "ID").value == retest.score(X > 0, ITEMS).value
    sparse = FEATURES.astype(pd.SparseDtype(float, 0)).assign(ID=ITEMS)
    assert hasattr(dataset(sparse, "ID").features, "toarray")
    distances = pd.DataFrame(np.linalg.norm(X[:, None] - X, axis=2)).assign(ID=ITEMS)
    for table in (distances, distances.iloc[:, np.roll(np.arange(49), 1)]):
        assert retest.score(table, "ID", distance="precomputed").value == expected.value
    sets = pd.DataFrame({"ID": list("aabb"), "words": [{1}, {1, 2}, {7, 8}, {7, 8, 9}]})
    assert retest.score(sets, "ID", distance=lambda u, v: len(u ^ v)).value == 1


def test_numbers_are_never_turned_into_text(tmp_path):
    """As text beside decimal commas, 1.234 would be in doubt."""
    cells = [1.234, 5.0, 7.125, 2.0]
    table = pd.DataFrame({"id": list("aabb"), "x": ["0,5", "1,5", "2,25", "9,5"]})
    table = table.assign(y=list(map(Decimal, map(str, cells))), dose=cells)
    table.to_parquet(tmp_path / "t.parquet")
    saved = read_measurements(tmp_path / "t.parquet", covariates=["dose"])
    given = as_measurements(table.astype(object), "id", covariates=["dose"])
    for data in (saved, given):
        assert data.values[:, 1].tolist() == data.covariates["dose"].tolist() == cells


def test_covariates_follow_their_rows():
    about = pd.DataFrame({"age": ITEMS + 0.5, "scanner": np.where(ITEMS % 2, "GE", None)})
    options = {"missing": "drop_measurements"}
    for data in (
        as_measurements(GAPPY.join(about), "ID", covariates=list(about), options=options),
        as_measurements(GAPPY, "ID", covariates=about, options=options),
        as_measurements(GAPPY.to_numpy()[:, :-1], ITEMS, covariates=about, options=options),
    ):
        assert data.values.shape == (47, 12)
        found = data.covariates
        assert found["age"][1:4].tolist() == [0.5, 1.5, 2.5]
        assert found["scanner"][1:4].tolist() == ["", "GE", ""]
