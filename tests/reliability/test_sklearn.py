"""scikit-learn's transformers and SciPy's metrics in retest, and retest in scikit-learn."""

import doctest
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from scipy.spatial import distance
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import SpectralEmbedding
from sklearn.metrics import DistanceMetric, pairwise, pairwise_distances
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.utils.estimator_checks import check_estimator

import retest
from retest import InputError, NotApplicableError
from retest.adapters import ALIASES, METRICS
from retest.interfaces import Design
from retest.reliability import Pipeline, dataset, rank_pipelines
from retest.sklearn import ReliabilitySelector, scorer

ITEMS = np.repeat(np.arange(40), 3)
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(120, 60))
X = NOISE + 2 * RNG.normal(size=(40, 60))[ITEMS] * (np.arange(60) < 4)


def value(features, items=ITEMS, **options):
    return retest.score(features, items, **{"transform": "raw", **options}).value


def test_a_function_is_a_transform_and_cannot_change_the_input():
    def clip(values):
        return np.clip(values, -1, 1, out=values)

    given = X.copy()
    result = retest.score(given, ITEMS, transform=["zscore_rows", clip])
    assert result.transform.label == "zscore_rows+clip"
    assert value(given, transform=clip) == value(X.clip(-1, 1))
    assert np.array_equal(given, X)
    assert value(X, transform=lambda values: values[:, 0]) == value(X[:, 0])


@pytest.mark.parametrize("wrong", [lambda X: None, lambda X: X[1:], np.fft.fft])
def test_a_function_must_give_a_real_row_per_measurement(wrong):
    with pytest.raises(InputError, match="must return a row of real numbers for each of the 120"):
        value(X, transform=wrong)


def test_a_transformer_is_cloned_and_scored_on_held_out_items_too():
    steps = make_pipeline(StandardScaler(), PCA(3))
    result = retest.score(X, ITEMS, transform=steps)
    assert not hasattr(steps[-1], "components_")
    assert result.value == pytest.approx(value(steps.fit_transform(X)))
    assert result.transform.label == "StandardScaler+PCA(n_components=3)"
    ours, theirs = (retest.score(X, ITEMS, transform=t) for t in ("zscore", StandardScaler()))
    assert theirs.held_out == pytest.approx(ours.held_out)


def test_a_column_transformer_chooses_features_by_name():
    table = pd.DataFrame(X).add_prefix("c")
    chosen = make_pipeline(make_column_transformer(("passthrough", ["c1", "c7"])))
    assert value(table, transform=chosen) == value(X[:, [1, 7]])


def test_a_fit_that_needs_items_without_saying_so_is_told_how_to():
    class Quiet(StandardScaler):
        def fit(self, X, y=None):
            return super().fit(X[: len(y)])

    with pytest.raises(InputError, match="without a default for y"):
        value(X, transform=Quiet())


def test_random_sparse_and_transductive_transformers():
    projection = GaussianRandomProjection(3)
    assert value(X, transform=projection) == value(X, transform=projection)
    svd, counts = TruncatedSVD(3), X.clip(0)
    expected = value(counts, transform=svd)
    assert value(sparse.csr_array(counts), transform=svd) == pytest.approx(expected)
    embedded = SpectralEmbedding(random_state=0).fit_transform(X)
    assert value(X, transform=SpectralEmbedding()) == value(embedded)


def test_what_does_not_suit_is_refused():
    with pytest.raises(NotApplicableError, match=r"PCA\(n_components=99\)' failed on 120"):
        value(X, transform=PCA(99))
    with pytest.raises(InputError, match=r"pipeline\[:-1\]"):
        value(X, transform=make_pipeline(PCA(), LogisticRegression()))
    with pytest.raises(NotApplicableError, match="needs 6 unrelated items"):
        value(X[:15], ITEMS[:15], transform=LDA())


class Spy(TransformerMixin, BaseEstimator):
    """Supervised, though no tag says so."""

    taught = None

    def fit(self, X, y):
        Spy.taught = X
        return self

    def transform(self, X):
        return X


def test_a_supervised_fit_sees_no_scored_item_or_relative():
    numbered = np.c_[ITEMS, X]
    scored = dataset(numbered, ITEMS, clusters=ITEMS // 4, transform=Spy()).features
    assert len(scored) == len(Spy.taught) == 60
    assert not set(scored[:, 0] // 4) & set(Spy.taught[:, 0] // 4)
    order = RNG.permutation(120)
    assert value(X[order], ITEMS[order], transform=LDA()) == value(X, transform=LDA())


@pytest.mark.parametrize(
    "transform",
    [
        LDA(n_components=4),
        make_pipeline(StandardScaler(), SelectKBest(k=4)),
        ["zscore", ReliabilitySelector(k=4)],
        RFE(LDA(), n_features_to_select=4, step=30),
    ],
    ids=["LDA", "Pipeline", "chain", "RFE"],
)
def test_a_supervised_transform_finds_signal_and_not_noise(transform):
    noise, signal = (
        retest.score(each, ITEMS, transform=transform, n_resamples=99, rng=0) for each in (NOISE, X)
    )
    assert noise.value < 0.6
    assert noise.pvalue > 0.01 == signal.pvalue
    assert any("half of the items" in note for note in noise.to_record().notes)


def test_selecting_nothing_is_chance():
    nothing = ReliabilitySelector(threshold=0.95)
    with pytest.warns(UserWarning, match="No features"):
        result = retest.score(NOISE, ITEMS, transform=nothing, n_resamples=19)
    assert (result.value, result.pvalue) == (0.5, 1)


def test_rivals_of_a_supervised_transform_are_scored_on_the_same_items():
    studies = {"": dataset(X, ITEMS).measurements}
    rivals = {"raw": None, "selected": ReliabilitySelector(k=4), "spy": Spy()}
    result = rank_pipelines([Pipeline(name, studies, t) for name, t in rivals.items()])
    table = result.table.set_index("pipeline")
    assert table["tied_with_best"].to_dict() == {"selected": True, "raw": False, "spy": False}
    assert table.at["raw", "value"] == table.at["spy", "value"]


@pytest.mark.parametrize("name", [*METRICS, *ALIASES])
def test_a_metric_by_name_is_the_library_s(name):
    given = np.abs(X[:30, : 2 if name == "haversine" else 8]) / 5
    if name in ("matching", "rogerstanimoto", "russellrao", "sokalsneath", "yule"):
        given = np.c_[given > 0.15, np.ones(30, bool)]
    if name in ("haversine", "l1", "l2", "nan_euclidean"):
        expected = pairwise_distances(given, metric=name)
    else:
        expected = distance.squareform(distance.pdist(given, name))
    found = retest.component("distance", name).prepare(given.astype(float))(np.arange(30))
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize(
    "metric",
    [
        distance.cityblock,
        partial(distance.minkowski, p=1),
        pairwise.manhattan_distances,
        partial(pairwise_distances, metric="l1"),
        DistanceMetric.get_metric("manhattan"),
        retest.component("distance", "minkowski", p=1),
    ],
)
def test_a_metric_in_any_form(metric):
    given, items = X[:30], ITEMS[:30]
    result = retest.score(given, items, transform="raw", distance=metric)
    assert pickle.loads(pickle.dumps(result)).distance.label == result.distance.label
    assert result.value == value(given, items, distance="manhattan")


def test_metrics_that_cannot_work_are_refused():
    with pytest.raises(NotApplicableError, match="more measurements than features"):
        value(X[:30], ITEMS[:30], distance=distance.mahalanobis)
    with pytest.raises(InputError, match="similarity"):
        value(X, distance=pairwise.rbf_kernel)


def test_the_selector_passes_the_estimator_checks():
    results = check_estimator(ReliabilitySelector(k=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_selector_scores_by_icc_and_keeps_names():
    rows = np.flatnonzero(RNG.random(120) < 0.8)
    table = pd.DataFrame(np.c_[X[rows, :6] + 1e6, np.ones(len(rows))], columns=list("abcdefg"))
    selector = ReliabilitySelector(threshold=0.5).fit(table, rows % 2, groups=ITEMS[rows])
    icc, design = retest.component("statistic", "icc", model=1), Design.of(ITEMS[rows])
    expected = [icc(X[rows][:, [column]], design) for column in range(6)]
    np.testing.assert_allclose(selector.scores_, [*expected, np.nan], atol=1e-8)
    assert list(selector.get_feature_names_out()) == list("abcd")
    assert selector.set_params(k=2).transform(table).shape[1] == 2
    assert selector.set_params(k=9, threshold=None).transform(table).shape[1] == 6


def test_a_grid_search_finds_the_reliable_features():
    search = GridSearchCV(
        ReliabilitySelector(), {"k": [1, 4, 30]}, scoring=scorer(), cv=GroupKFold()
    )
    assert search.fit(X, ITEMS, groups=ITEMS).best_params_ == {"k": 4}
    fitted = search.best_estimator_.fit(X[:60], ITEMS[:60])
    for name in ("discriminability", "icc", "i2c2"):
        expected = value(fitted.transform(X[60:]), ITEMS[60:], statistic=name)
        assert scorer(name)(fitted, X[60:], ITEMS[60:]) == pytest.approx(expected)


def test_groups_are_routed_to_the_selector_and_the_scorer():
    model, diagnosis = make_pipeline(ReliabilitySelector(k=4), LogisticRegression()), ITEMS % 2
    options = {"cv": GroupKFold(), "scoring": scorer()}
    expected = cross_val_score(model[0], X, ITEMS, groups=ITEMS, **options)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_val_score(model, X, diagnosis, params={"groups": ITEMS}, **options)
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("estimator", [ReliabilitySelector(), make_pipeline(PCA(9), LDA())])
def test_items_that_taught_the_fit_do_not_judge_it(estimator):
    fitted = estimator.fit(X[:61], ITEMS[:61])
    with pytest.raises(InputError, match="GroupKFold"):
        scorer()(fitted, X[:60], ITEMS[:60])
    with pytest.warns(UserWarning, match="Left out 2 rows"):
        assert scorer()(fitted, X[61:], ITEMS[61:]) == scorer()(fitted, X[63:], ITEMS[63:])


@pytest.mark.parametrize("public", [scorer, ReliabilitySelector])
def test_the_examples_run(public):
    examples = doctest.DocTestFinder().find(public)[0]
    assert doctest.DocTestRunner().run(examples).failed == 0 < len(examples.examples)
