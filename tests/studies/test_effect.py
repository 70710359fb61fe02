from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from retest import InputError
from retest.measurements import Measurements
from retest.reliability import Pipeline, distance_correlation, effect_size
from retest.reliability.covariate import u_centred
from retest.reliability.slopes import fisher

NOISES = (0.3, 0.6, 0.9, 1.2, 1.6, 2.0)


def study(rng, n_items, gap):
    group, items = np.arange(n_items) % 2, np.repeat(np.arange(n_items), 2)
    centres = (rng.normal(size=(n_items, 30)) + gap * group[:, None])[items]
    noisy = [centres + noise * rng.normal(size=centres.shape) for noise in NOISES]
    return [Measurements(X, items.astype(str)) for X in noisy], group[items]


def effect(studies, **options):
    pipelines = [
        Pipeline(f"noise {noise}", {name: data[index] for name, (data, _) in studies.items()})
        for index, noise in enumerate(NOISES)
    ]
    phenotype = {name: y for name, (_, y) in studies.items()}
    return effect_size(pipelines, {"y": phenotype}, statistics=["dbicc"], rng=0, **options)


def test_a_real_effect_is_found_and_studies_are_combined():
    rng = np.random.default_rng(0)
    result = effect({"small": study(rng, 20, 1), "large": study(rng, 60, 1)}, n_resamples=99)
    (row,), slopes = result.combined.itertuples(), result.slopes
    assert row.slope == pytest.approx(slopes["slope"] @ [0.25, 0.75])
    assert row.pvalue == pytest.approx(fisher(slopes["pvalue"]))
    assert str(result).startswith("There is evidence")
    assert result.plot().axes


def test_only_the_shuffle_test_keeps_its_level_for_a_random_phenotype():
    rng = np.random.default_rng(1)
    found = pd.concat(effect({"": study(rng, 16, 0)}, n_resamples=39).slopes for _ in range(150))
    assert 0.01 < (found["shuffle_pvalue"] <= 0.05).mean() < 0.09
    assert (found["pvalue"] <= 0.05).mean() > 0.2


@pytest.mark.parametrize("y", [[1.0, 7, 2, 4, 3], list("abacb")])
def test_the_shuffle_test_matches_recomputing_every_dcorr(y):
    data, _ = study(np.random.default_rng(2), 5, 0)
    result = effect({"": (data, np.repeat(y, 2))}, n_resamples=4000)
    datasets = [Pipeline("", {"": each}).dataset("") for each in data]
    slopes = [
        np.polyfit(
            result.points["value"],
            [distance_correlation(d, np.repeat(order, 2), categorical="a" in y) for d in datasets],
            1,
        )[0]
        for order in permutations(y)
    ]
    exact = np.mean(np.array(slopes) >= slopes[0] - 1e-12)
    assert result.slopes["shuffle_pvalue"].item() == pytest.approx(exact, abs=0.025)


def test_too_few_pipelines_and_a_constant_phenotype():
    data, group = study(np.random.default_rng(0), 8, 0)
    with pytest.raises(InputError, match="at least 4 pipelines"):
        effect_size([Pipeline("only", {"": data[0]})], {"y": {"": group}})
    with pytest.raises(InputError, match="all alike"):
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
        "n_resamples=19",
    )


def test_command_line_reads_decimal_commas_and_gaps(cli, voices, tmp_path):
    table, options = voices
    table.loc[:2, "age"] = np.nan
    table.to_csv(tmp_path / "v.csv", index=False, sep=";", decimal=",")
    run = cli("effect", "v.csv", *options, "report=true")
    assert "'age' is unknown for 3 measurements" in run.stdout, run.stderr
    points = pd.read_csv(run.folder / "points.csv").set_index(["phenotype", "pipeline"])
    X = table.iloc[:, 4:-1].to_numpy()
    A, B = (u_centred(squareform(pdist(x[3:]))) for x in (X, table[["age"]].to_numpy()))
    expected = np.sum(A * B) / np.linalg.norm(A) / np.linalg.norm(B)
    assert points.loc[("age", "raw"), "dcorr"] == pytest.approx(expected)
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
