import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from reliability import naive
from retest import InputError
from retest.data.measurements import Measurements
from retest.reliability import Pipeline, effect_size

NOISES = (0.3, 0.6, 0.9, 1.2, 1.6, 2.0)


def study(rng, n_items, gap):
    group, items = np.arange(n_items) % 2, np.repeat(np.arange(n_items), 2)
    centres = (rng.normal(size=(n_items, 30)) + gap * group[:, None])[items]
    noisy = [centres + noise * rng.normal(size=centres.shape) for noise in NOISES]
    return [Measurements(X, items.astype(str)) for X in noisy], group[items]


def dcorr(X, y):
    A, B = (naive.centred(squareform(pdist(np.c_[x])), biased=False) for x in (X, y))
    return np.sum(A * B) / np.linalg.norm(A) / np.linalg.norm(B)


def effect(studies, **options):
    pipelines = [
        Pipeline(f"noise {noise}", {name: data[index] for name, (data, _) in studies.items()})
        for index, noise in enumerate(NOISES)
    ]
    phenotype = {name: y for name, (_, y) in studies.items()}
    return effect_size(pipelines, {"y": phenotype}, statistics=["dbicc"], rng=0, **options)


def test_a_real_effect_is_found_and_studies_are_combined():
    rng = np.random.default_rng(0)
    result = effect({"small": study(rng, 20, 1), "large": study(rng, 60, 1)})
    (row,), slopes = result.combined.itertuples(), result.slopes
    assert row.slope == pytest.approx(slopes["slope"] @ [0.25, 0.75])
    assert row.pvalue < slopes["pvalue"].max()
    assert str(result).startswith("There is evidence")
    assert result.plot().axes


def test_a_random_phenotype_shows_no_effect():
    rng = np.random.default_rng(1)
    found = pd.concat(effect({"": study(rng, 16, 0)}).slopes for _ in range(40))
    assert (found["pvalue"] <= 0.05).mean() < 0.08


@pytest.mark.parametrize("family", [1, 2])
def test_the_test_matches_recomputing_everything_without_each_unit(family):
    rng, visits = np.random.default_rng(2), np.arange(36) % 2
    data, _ = study(rng, 18, 0)
    items, y = data[0].items, data[0].values[:, 0] + rng.normal(size=36)
    units = np.arange(36) // (2 * family)
    data = [
        Measurements(each.values, items, visits, clusters=units if family > 1 else None)
        for each in data
    ]

    def trend(kept):
        x = [naive.dbicc(naive.distances(each.values[kept]), items[kept]) for each in data]
        rounds = [kept & (np.arange(36) % (2 * family) == n) for n in range(2 * family)]
        dcorrs = [np.mean([dcorr(each.values[r], y[r]) for r in rounds]) for each in data]
        return (x - np.mean(x)) @ dcorrs

    left, error = naive.jackknife(trend, units)
    corrected = len(left) * trend(units >= 0) - (len(left) - 1) * left.mean()
    expected = stats.t.sf(corrected / error, len(left) - 1)
    assert effect({"": (data, y)}).slopes["pvalue"].item() == pytest.approx(expected)


def test_too_few_pipelines_and_a_constant_phenotype():
    data, group = study(np.random.default_rng(0), 8, 0)
    with pytest.raises(InputError, match="at least 4 pipelines"):
        effect_size([Pipeline("only", {"": data[0]})], {"y": {"": group}})
    with pytest.raises(InputError, match="must vary"):
        effect({"": (data, 0 * group)})


@pytest.fixture
def voices(data, tmp_path):
    table = pd.read_csv(next((data / "uci_parkinson_replicated").glob("*.csv")))
    table["age"] = table["ID"].str[-2:].astype(int) / 2 + 40
    return table, (
        "item=ID",
        "session=Recording",
        "exclude=[Gender]",
        "transform=raw,log,zscore,rank_features",
        "statistic=discriminability",
        "phenotype=Status,age",
    )


def test_command_line_reads_decimal_commas_and_gaps(cli, voices, tmp_path):
    table, options = voices
    table.loc[:2, "age"] = np.nan
    table.to_csv(tmp_path / "v.csv", index=False, sep=";", decimal=",")
    run = cli("effect", "v.csv", *options, "report=true")
    assert "'age' is unknown for 3 measurements" in run.stdout, run.stderr
    points = pd.read_csv(run.folder / "points.csv").set_index(["phenotype", "pipeline"])
    X = table.iloc[:, 4:-1].to_numpy()
    expected = np.mean([dcorr(X[first::3], table["age"][first::3]) for first in (3, 4, 5)])
    assert points.loc[("age", "raw"), "dcorr"] == pytest.approx(expected, abs=1e-6)
    assert (run.folder / "figures" / "slopes.png").exists()


def test_a_stray_word_among_numbers_is_not_taken_for_a_category(cli, voices, tmp_path):
    table, options = voices
    table.assign(age=table["age"].mask(table["ID"] == "PARK-03", "ninety")).to_csv(
        tmp_path / "v.csv", index=False
    )
    run = cli("effect", "v.csv", *options)
    assert run.status == 2
    assert "ninety" in run.stderr
    assert "categorical=age" in run.stderr
