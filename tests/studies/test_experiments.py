import pandas as pd
import pytest

from retest.io import published

HOLDS, PARTLY, FAILS, UNTESTED = "holds", "partly holds", "does not hold", "not tested"


@pytest.fixture
def run_study(cli):
    def run(name, *options):
        run = cli("experiment", name, *options, "report=true")
        assert run.status == 0, run.stderr
        assert list(run.folder.glob("figures/*.png"))
        return lambda table="verdicts": pd.read_csv(run.folder / f"{table}.csv")

    return run


@pytest.fixture(scope="module")
def unconverted(data, tmp_path_factory):
    """What a download gives: the published files, without the converted ones."""
    folder = tmp_path_factory.mktemp("published")
    for name in published.checksums():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((data / name).read_bytes())
    return f"data={folder}"


def test_figure1(run_study):
    table = run_study("figure1", "repetitions=4", "levels=3", "n_resamples=19")
    power = (
        table("power").query("setting == 'Cross' and noise == 0").set_index("statistic")["power"]
    )
    assert power["discriminability"] == power["mmd"] == 1
    assert power["picc"] <= 0.25
    assert len(table()) == 8


def test_figure1e(run_study):
    table = run_study(
        "figure1e", "repetitions=2", "size_repetitions=2", "levels=2", "n_resamples=40"
    )
    last = table("power").query("setting == 'Ball' and statistic == 'discriminability'").iloc[-1]
    assert last["convex_combination"] == last["paired_jackknife"] == 1


def test_theory(run_study):
    assert list(run_study("theory", "repetitions=40")()["verdict"]) == [HOLDS] * 4 + [FAILS]


def test_fmri_pipelines(run_study, unconverted):
    table = run_study("fmri_pipelines", unconverted)
    assert table("results")["pipeline"][0] == "FNNNCP"
    assert "".join(table("stages")["leader"]) == "FNNGCP"


def test_connectomes_with_and_without_the_converted_graphs(run_study, unconverted, data):
    table = run_study("connectomes", unconverted, "studies=KKI2009")
    assert table("scores")["value"][0] == pytest.approx(0.872619, abs=1e-6)
    assert list(table()["verdict"][3:6]) == [UNTESTED, UNTESTED, FAILS]
    table = run_study("connectomes", f"data={data}", "studies=KKI2009")
    assert list(table()["verdict"][3:6]) == [HOLDS, HOLDS, FAILS]


def test_effect_size(run_study, unconverted):
    table = run_study("effect_size", unconverted)
    assert set(table("points")["study"]) == {"BNU1"}
    assert table("points")["pipeline"].nunique() == 6
    assert UNTESTED not in set(table()["verdict"])


def test_dmri_pipelines(run_study, unconverted):
    table = run_study("dmri_pipelines", unconverted)
    means = table("scores")[["raw", "rank", "log"]].mean()
    assert list(means) == pytest.approx([0.963884, 0.967303, 0.968019], abs=1e-6)
    assert "BNU1 0.38, HNU1 0.79, NKI24 0.31, SWU4 0.77" in table()["ours"][2]
    assert list(table()["verdict"]) == [HOLDS, FAILS, HOLDS, HOLDS, FAILS, HOLDS]


def test_fmri_effect_size_and_its_reversal(run_study, unconverted):
    table = run_study("fmri_effect_size", unconverted)
    counts = table("counts").query("edges in ['raw', 'rank'] and statistic in ['Discr', 'I2C2']")
    rising = counts.pivot(index=["edges", "statistic"], columns="phenotype", values="rising")
    assert rising[["sex", "age"]].to_numpy().tolist() == [[10, 12], [16, 17], [18, 21], [7, 3]]
    assert list(table()["verdict"][:6]) == [HOLDS] * 4 + [FAILS] * 2
    assert list(table("shuffled")["ours"]) == pytest.approx(table("shuffled")["published"])


def test_kirby21(run_study, unconverted):
    values = run_study("kirby21", unconverted, "steps=trend", "windows=2")("windows")
    assert sorted(values["visits"]) == pytest.approx(
        [0.659211, 0.675658, 0.838158, 0.878947], abs=1e-6
    )


def test_genomics(run_study, unconverted):
    values = run_study("genomics", unconverted, "n_resamples=99")("results").set_index("pipeline")
    assert values["value"][["counts+raw", "CPM+raw"]].tolist() == pytest.approx([29 / 54, 2 / 3])
