import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import retest
from retest.results.plots import panels

ODD = ["<script>alert(1)</script>", "=1+1", "$x^{$", "_under", "007", "NA"]
VOICES = "item=ID", "session=Recording", "exclude=[Status,Gender]"


def table(noise, seed=0, n_items=12):
    names = np.repeat([*ODD, *(f"s{n}" for n in range(n_items - 6))], 2)
    signal = np.repeat(np.random.default_rng(0).normal(size=(n_items, 4)), 2, 0)
    X = signal + noise * np.random.default_rng(seed + 1).normal(size=signal.shape)
    return pd.DataFrame(X, columns=list("abcd")).assign(subject=names, visit=[1, 2] * n_items)


def save(path, frame):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False)


@pytest.fixture
def voices(data):
    return next((data / "uci_parkinson_replicated").glob("*.csv"))


@pytest.mark.parametrize(("transform", "expected"), [("raw", 0.791456), ("zscore", 0.891210)])
def test_score_on_real_voices(cli, voices, transform, expected):
    result = cli("score", voices, *VOICES, f"transform={transform}").result
    assert result["value"] == pytest.approx(expected, abs=1e-6)
    assert result["interval"][0] < expected < result["interval"][1]
    assert (result["pvalue"], result["n_items"], result["n_measurements"]) == (0.001, 80, 240)


def test_rank_transforms_of_one_input(cli, voices):
    run = cli("rank", voices, *VOICES, "transform=raw,zscore")
    ranking = pd.read_csv(run.folder / "results.csv")
    assert (list(ranking.pipeline), list(ranking.tied_with_best)) == (
        ["zscore", "raw"],
        [True, False],
    )


def test_rank_the_published_scores(cli, data):
    path = data / "corr_connectomes" / "reference" / "discr_fmri_results.csv"
    stages = "stages=[Reg,FF,Scr,GSR,Parcellation,xfm]"
    result = cli("rank", path, "scores=discr", "study=Dataset", "weight=nsub", stages).result
    assert result["best"] == "FNNNCP"
    assert result["best_options"] == {"GSR": "G", "Parcellation": "C", "xfm": "P"}


def test_score_with_strata_and_odd_names_draws_everything(cli, tmp_path):
    save(tmp_path / "t.csv", table(0.5).assign(site=["x"] * 12 + ["y"] * 12))
    run = cli("score", "t.csv", "item=subject", "session=visit", "strata=site", "report=true")
    assert "within strata" in run.stdout
    assert "pooled" in run.stdout
    drawn = {path.stem for path in run.folder.rglob("*.png")}
    assert drawn == {"distances", "matrix", "null", "worst_items"}
    assert ODD[0] not in (run.folder / "report.html").read_text()


def test_score_without_a_test_and_an_undefined_value(cli, tmp_path):
    save(tmp_path / "t.csv", table(0.5))
    assert (
        cli("score", "t.csv", "item=subject", "session=visit", "n_resamples=0").result["pvalue"]
        is None
    )
    save(tmp_path / "flat.csv", table(0).assign(a=1, b=1, c=1, d=1))
    run = cli(
        "score", "flat.csv", "item=subject", "session=visit", "statistic=dbicc", "report=true"
    )
    assert (run.result["value"], run.result["reason"]) == (None, "all distances are 0")


def test_rank_matches_files_by_label_and_says_what_it_left_out(cli, tmp_path):
    good, poor = table(0.3), table(2, seed=1)
    save(tmp_path / "good" / "t.csv", good)
    save(tmp_path / "poor" / "t.csv", poor[1:].sample(frac=1, random_state=0))
    run = cli("rank", "poor/t.csv", "good/t.csv", "item=subject", "session=visit")
    ranking = pd.read_csv(run.folder / "results.csv")
    expected = retest.compare(good[1:], poor[1:], "subject", sessions="visit")
    assert list(ranking.pipeline) == ["good", "poor"]
    assert [*ranking.value, ranking.pvalue[1]] == pytest.approx([*expected.values, expected.pvalue])
    assert "23 shared measurements, fewer than the 24" in run.stdout


def test_rank_studies_and_stages_from_paths(cli, tmp_path):
    paths = []
    for atlas, noise in (("fine", 0.3), ("coarse", 1.5)):
        for seed, (study, n_items) in enumerate((("one", 8), ("two", 16))):
            paths.append(tmp_path / atlas / f"{study}.csv")
            save(paths[-1], table(noise, seed, n_items))
    options = "item=subject", "session=visit", "layout={atlas}/{study}.csv", "transform=raw,rank"
    run = cli("rank", *paths, *options, "report=true")
    own = [
        retest.score(pd.read_csv(p, keep_default_na=False), "subject", sessions="visit").value
        for p in paths[:2]
    ]
    assert run.result["value"] == pytest.approx(np.average(own, weights=[8, 16]))
    assert run.result["best_options"] == {"atlas": "fine"}
    assert {path.stem for path in run.folder.rglob("*.png")} == {"ranking", "stages", "studies"}


def test_rank_studies_from_a_column(cli, tmp_path):
    parts = [table(0.5, seed).assign(cohort=name) for seed, name in enumerate("xy")]
    parts[1]["subject"] += "y"
    save(tmp_path / "t.csv", pd.concat(parts))
    run = cli(
        "rank", "t.csv", "item=subject", "session=visit", "study=cohort", "transform=raw,rank"
    )
    own = [retest.score(part[list("abcd")], part.subject).value for part in parts]
    assert (run.result["n_studies"], run.result["value"]) == pytest.approx((2, np.mean(own)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t.csv"], "alone is one pipeline"),
        (["t.csv", "t.csv"], "same pipeline and study"),
        (["t.csv", "transform=raw,zscore", "layout={a}_{b}.tsv"], "does not fit"),
        (["t.csv", "transform=raw,zscore", "tester=permutation"], "against chance"),
        (["t.csv", "scores=a", "pipeline=subject"], "several scores"),
    ],
)
def test_rank_refusals(cli, tmp_path, arguments, message):
    save(tmp_path / "t.csv", table(0.5))
    run = cli("rank", *arguments, "item=subject", "session=visit")
    assert run.status == 2
    assert message in run.stderr


def test_python_results_draw_and_stay_bounded():
    X, items = np.random.default_rng(0).normal(size=(2000, 2)), np.arange(2000) // 2
    record = retest.score(X, items).to_record()
    assert len(record.arrays["distances"]) <= 300
    assert "Drawn from 300 measurements" in panels(record)[0].caption
    X, items = X[:20], items[:20]
    for result in (
        retest.compare(X, X**2, items),
        retest.permutation_test(X, items),
        retest.score(cdist(X, X), items, distance="precomputed"),
    ):
        assert result.plot().axes
        assert "<table" in result._repr_html_()


def test_rank_does_not_lose_items_to_leading_zeros(cli, tmp_path):
    for name, width in (("a.csv", 1), ("b.csv", 2)):
        save(
            tmp_path / name, table(width).assign(subject=[f"s{n // 2:0{width}}" for n in range(24)])
        )
    arguments = "a.csv", "b.csv", "item=subject", "session=visit"
    assert "loose_ids=true" in cli("rank", *arguments).stderr
    assert cli("rank", *arguments, "loose_ids=true").result["n_measurements"] == 24


def test_strings_of_digits_stay_text(cli, tmp_path):
    codes = ["0001", "1001", "0110", "1110"]  # as numbers, each is nearer the other item
    save(tmp_path / "t.csv", pd.DataFrame({"subject": list("aabb"), "code": codes}))
    assert cli("score", "t.csv", "distance=edit").result["value"] == 1
