from dataclasses import dataclass

import numpy as np
import pytest

import retest
from retest import InputError, NotApplicableError, PluginError
from retest.interfaces import Simulation, Statistic
from retest.reliability import simulate
from retest.reliability.simulating import draw_twice
from retest.utils import processes


@dataclass(frozen=True)
class Gap(Statistic):
    """Between-item distance less within-item distance."""

    name = "_gap $x^{$"

    def __call__(self, distances, design):
        same = design.items[:, None] == design.items
        return distances[~same].mean() - distances[same].sum() / design.n_pairs


@dataclass(frozen=True)
class Steps(Simulation):
    name = "steps"
    repeats: int = 3

    def __call__(self, repeats, rng):
        return np.repeat(np.arange(6.0), repeats).reshape(6, repeats, 1)


def test_the_table_equals_a_plain_loop_over_the_public_functions():
    simulation = retest.component("simulation", "gaussian", items=6, repeats=3)
    items, values, pvalues = np.repeat(range(6), 3), [], []
    for rng in np.random.default_rng(5).spawn(20):
        clean, fresh, errors = (x.reshape(18, 2) for x in draw_twice(simulation, rng))
        result = retest.compare(clean, fresh + 2 * errors, items, alternative="greater")
        values.append(result.values[1])
        pvalues.append(result.pvalue)
    table = simulate(simulation, ["discriminability"], noise=[2], repetitions=20, rng=5).table
    assert table.loc[0, ["value", "sd", "comparison_power"]].tolist() == pytest.approx(
        [np.mean(values), np.std(values, ddof=1), np.mean(np.array(pvalues) <= 0.05)]
    )


def test_cross_is_seen_only_by_distances_and_no_signal_keeps_the_level():
    names = ["discriminability", "i2c2", "hsic"]
    cross = simulate("cross", names, noise=[0], repetitions=30, tester=None, rng=0).table
    assert cross["value"][0] == pytest.approx(0.557, abs=0.01)
    assert cross["power"].tolist() == pytest.approx([1, 0.05, 1], abs=0.1)
    simulation = retest.component("simulation", "no_signal", items=10, repeats=3)
    null = simulate(simulation, names[:1], noise=[0], repetitions=500, rng=0).table
    assert 0.025 < null["power"][0] < 0.075
    assert null["comparison_power"][0] < 0.075


def test_third_party_statistics_and_simulations_work_and_are_drawn():
    result = simulate(Steps(), [Gap()], noise=[0.3, 20], repetitions=40, n_resamples=19, rng=0)
    assert result.table["power"].tolist() == pytest.approx([1, 0], abs=0.2)
    assert result.table["bayes_error"].isna().all()
    assert Gap.name in result.plot("power").legends[0].get_texts()[0].get_text()


@pytest.mark.parametrize(("simulation", "statistic"), [("xor", "dbicc"), (Steps(), Gap())])
def test_numbers_depend_on_neither_the_workers_nor_the_other_statistics(
    monkeypatch, simulation, statistic
):
    options = {"noise": [1, 3], "repetitions": 6, "n_resamples": 19, "rng": 1}
    alone = simulate(simulation, [statistic], **options).table
    monkeypatch.setattr(processes, "_WORTH_A_POOL", -1)
    monkeypatch.setattr(processes, "available_cores", lambda: 2)
    assert simulate(simulation, [statistic, "i2c2"], **options).table.head(2).equals(alone)


def test_a_statistic_that_cannot_apply_is_skipped_unless_alone():
    result = simulate("gaussian", ["mmd", "hsic"], noise=[0], repetitions=1)
    assert list(result.table["statistic"]) == ["hsic"]
    assert "Skipped 'mmd'" in result.notes[0]
    with pytest.raises(NotApplicableError, match="two items"):
        simulate("gaussian", ["mmd"])


@pytest.mark.parametrize(
    "options",
    [{"noise": [-1]}, {"noise": [np.nan]}, {"repetitions": 0}, {"alpha": 5}, {"n_resamples": 9}],
)
def test_bad_settings_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        simulate("xor", **options)


def test_a_simulation_of_the_wrong_shape_is_named():
    class Flat(Steps):
        def __call__(self, repeats, rng):
            return np.zeros((repeats, 2))

    with pytest.raises(PluginError, match="items × repeats × features"):
        simulate(Flat())


def test_command_line(cli):
    run = cli("simulate", "simulation=xor", "noise=0,0.5", "repetitions=2", "report=true")
    assert run.status == 0, run.stderr
    assert "discriminability" in run.stdout
    assert {path.stem for path in run.folder.glob("figures/*.png")} == {
        "value",
        "power",
        "comparison_power",
        "example",
    }
    sweep = cli("simulate", "-m", "simulation=gaussian,cross", "statistic=mmd", "repetitions=1")
    assert "skipped" in (sweep.folder / "results.csv").read_text()


@pytest.mark.parametrize(
    "option",
    [
        "repetitions=1000000000",
        "simulation.repeats=1000000000",
        "simulation.items=1000000000",
        "simulation.items=9000",
    ],
)
def test_huge_sizes_are_refused(cli, option):
    run = cli("simulate", option)
    assert run.status == 2
    assert "Traceback" not in run.stderr
