"""Which components a design gets, what is refused, and the command."""

import pickle
from itertools import product

import nibabel
import numpy as np
import pandas as pd
import pytest

import retest
from retest.io.records import read_record
from retest.results.plots import panels

NESTED = ["item", "session", "item:session", "session:run", "residual"]


@pytest.fixture
def runs():
    """The ICC is 0.4 between sessions, and 0.8 within one."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(product(range(30), (1, 2), (1, 2, 3)), columns=["item", "session", "run"])
    visits = 2 * table["item"] + table["session"] - 1
    item, state, noise = rng.normal(size=(3, 180, 20))
    X = item[table["item"]] + state[visits] + 0.5**0.5 * noise
    return table.join(pd.DataFrame(X).add_prefix("f"))


@pytest.mark.parametrize(
    "facets",
    [None, ["session/run"], ["session", "run"], ["session"], ["run"], ["session+run"]],
    ids=str,
)
def test_runs_never_pass_for_retests(runs, facets):
    found = retest.variance(runs, "item", facets=facets, sessions="session", runs="run")
    assert found.value == pytest.approx(0.4, abs=0.05)
    assert "item:session" in found.components


def test_a_session_joined_to_its_runs_is_taken_apart(runs):
    joined, nested = (retest.variance(runs, "item", facets=f"session{s}run") for s in "+/")
    pd.testing.assert_frame_equal(joined.components, nested.components)


@pytest.mark.parametrize(
    "model",
    [
        {"covariates": ["session"], "facets": ["session/run"]},
        {"covariates": ["session"], "sessions": "session", "runs": "run"},
        {"covariates": {"dose": np.arange(180) // 3 % 2}, "facets": ["session/run"]},
    ],
)
def test_a_planned_shift_is_no_error_but_the_sessions_state_is(runs, model):
    random = retest.variance(runs, "item", facets=["session/run"])
    shifted = runs.assign(**runs.filter(like="f").add(5 * runs["session"], axis=0))
    fixed = retest.variance(shifted, "item", **model)
    assert list(fixed.components) == [name for name in NESTED if name != "session"]
    assert fixed.value == pytest.approx(random.coefficients.loc["consistency", "value"], abs=0.005)
    assert any("those are fixed effects" in note for note in fixed.notes)


def test_the_codes_of_a_categorical_are_groups(runs):
    sites = runs["item"] % 4
    coded, named = (
        retest.variance(runs.assign(site=own), "item", facets="session/run", covariates="site")
        for own in (sites.astype("category"), sites.map("site {}".format))
    )
    pd.testing.assert_frame_equal(coded.components, named.components)


def test_runs_that_are_numbered_through_are_nested(runs):
    stated = retest.variance(runs, "item", facets=["session/run"])
    renumbered = runs.assign(run=runs["run"] + 3 * runs["session"])
    for facets in (["session", "run"], ["run"]):
        found = retest.variance(renumbered, "item", facets=facets, sessions="session")
        assert list(found.components) == NESTED
        assert found.levels == {"session": 2, "run": 3}
        pd.testing.assert_frame_equal(found.features, stated.features, atol=1e-5)


def test_an_item_that_lacks_a_session_still_counts(runs):
    partial = runs[(runs["item"] > 9) | (runs["session"] == 1)]
    found = retest.variance(partial, "item", facets=["session/run"])
    complete = retest.variance(runs[runs["item"] > 9], "item", facets=["session/run"])
    assert (found.n_items, found.n_measurements) == (30, 150)
    assert found.value != pytest.approx(complete.value, abs=1e-4)


def test_facets_that_change_together_are_one(runs):
    found = retest.variance(
        runs.assign(scanner=3 - runs["session"]), "item", facets=["session", "scanner", "run"]
    )
    assert "item:session+scanner" in found.components
    assert not {"session", "scanner"} & set(found.components)


def test_a_counterbalanced_design_splits_only_what_it_can(runs):
    table = runs.assign(scanner=(runs["item"] + runs["session"]) % 2).drop(columns="run")
    found = retest.variance(table, "item", facets=["session", "scanner"])
    merged = "item:session + item:scanner + item:session:scanner"
    assert {"session", "scanner", merged} < set(found.components)
    assert any(f"'{merged}' holds their sum" in note for note in found.notes)
    assert found.error_weights()[0][list(found.components).index(merged)] == 1 / 2


def test_raters_of_an_item_alone_have_no_main_effect(runs):
    table = runs.rename(columns={"session": "rater", "item": "subject"}).drop(columns="run")
    stated = retest.variance(table, "subject", facets=["subject/rater"])
    proved = retest.variance(
        table.assign(rater=table["rater"] + 2 * table["subject"]), "subject", facets=["rater"]
    )
    assert list(stated.components) == ["item", "item:rater", "residual"]
    pd.testing.assert_frame_equal(stated.components, proved.components, atol=1e-6)


def test_a_covariate_does_not_pass_for_reliability():
    rng, items = np.random.default_rng(0), np.repeat(np.arange(60), 2)
    age, site = rng.normal(size=60)[items], items % 3
    X = (2 * age + 3 * (site == 1))[:, None] + rng.normal(size=(120, 30))
    assert retest.variance(X, items).value > 0.7
    assert retest.variance(X, items, covariates={"age": age}, strata=site).value < 0.05


@pytest.mark.parametrize(
    ("added", "model", "message"),
    [
        ({"site": "item % 2"}, {"facets": ["site"]}, "No item has more than one 'site'"),
        ({}, {"strata": "item"}, "nothing of 'item'"),
        (
            {},
            {"facets": ["session"], "covariates": {"session": np.arange(180)}},
            "names a facet and a covariate",
        ),
        ({}, {"facets": ["session/run", "run/session"]}, "nested in each other"),
        ({}, {"facets": ["session/"]}, "is not a facet"),
        ({}, {"facets": list("abcde")}, "the limit is 4"),
        ({}, {"facets": ["sesion"]}, "no column 'sesion'"),
        ({"age": "item / item"}, {"covariates": ["age"]}, "'age' is missing"),
    ],
)
def test_refusals(runs, added, model, message):
    table = runs.assign(**{name: runs.eval(formula) for name, formula in added.items()})
    with pytest.raises(retest.InputError, match=message):
        retest.variance(table, "item", sessions="session", runs="run", **model)


def test_a_split_that_the_data_cannot_make_is_refused():
    """In a Latin square, each main effect is also the interaction of the other two."""
    table = pd.DataFrame(product(range(10), (0, 1), (0, 1)), columns=["item", "scanner", "coil"])
    table = table.assign(operator=table["scanner"] ^ table["coil"], y=np.sin(np.arange(40)))
    with pytest.raises(retest.InputError, match="cannot tell apart the variances"):
        retest.variance(table, "item", facets=["scanner", "coil", "operator"])


def test_planned_levels_are_checked_and_a_result_pickles(runs):
    found = pickle.loads(pickle.dumps(retest.variance(runs, "item", facets="session/run")))
    assert len(found.decide(session=[1, 2, 3], run=[1, 2])) == 6
    for wrong in ({"rater": 2}, {"run": 0}, {"run": "two"}):
        with pytest.raises(retest.InputError):
            found.decide(**wrong)


def test_the_command_saves_what_python_returns(cli, runs):
    runs.to_csv("t.csv", index=False)
    run = cli("variance", "t.csv", "facets=[session/run]")
    expected = retest.variance(runs, "item", facets=["session/run"])
    assert run.result["value"] == pytest.approx(expected.value)
    saved = pd.read_csv(run.folder / "components.csv", index_col="feature")
    pd.testing.assert_frame_equal(saved, expected.components, atol=1e-6)
    drawn = [panel.name for panel in panels(read_record(run.folder))]
    assert drawn[:3] == ["components", "decision", "shares"]


def test_a_folder_of_images_gives_maps_that_overlay_it(cli, tmp_path):
    rng, affine = np.random.default_rng(0), np.diag([-2.0, 2, 2, 1])
    (tmp_path / "scans").mkdir()
    for item in range(8):
        own = 5 * rng.normal(size=(4, 3, 2)) * (np.arange(4) == 0)[:, None, None]
        for session, run in product((1, 2), (1, 2)):
            image = nibabel.Nifti1Image(own + rng.normal(size=own.shape), affine)
            image.to_filename(f"scans/sub-{item}_ses-{session}_run-{run}.nii")
    run = cli("variance", "scans", "facets=[session/run]")
    assert run.result["levels"] == {"session": 2, "run": 2}
    icc = nibabel.load(run.folder / "maps" / "icc.nii.gz")
    assert np.array_equal(icc.affine, affine)
    assert icc.get_fdata()[0].min() > icc.get_fdata()[1:].max()
    assert (run.folder / "maps" / "variance_item_by_session.nii.gz").exists()
