"""A sweep compares only what can be compared, and names no winner."""

import re

import numpy as np
import pandas as pd

from retest.io.records import read_record
from retest.results import Record
from retest.results.plots import panels
from retest.results.sweep import SweepJob, scales
from retest.tasks.score import Score


def ranges(run):
    found = re.findall(r"from (-?[\d.]+) to (-?[\d.]+)", run.result["summary"])
    return sorted((float(low), float(high)) for low, high in found)


def plotted(run):
    """The values on each axis of the report's first figure, sorted."""
    figure = panels(read_record(run.folder))[0].figure
    marks = [[c for c in axes.collections if hasattr(c, "get_sizes")] for axes in figure.axes]
    return sorted(sorted(x for c in own for x in c.get_offsets()[:, 0]) for own in marks)


def assert_grouped(run, groups):
    groups = sorted(sorted(values) for values in groups)
    assert np.allclose(ranges(run), [(own[0], own[-1]) for own in groups], rtol=0, atol=1e-6)
    assert np.allclose(plotted(run), groups)


def test_each_statistic_has_its_own_range_and_axis(cli, study):
    swept = ["-m", "statistic=discriminability,disco", "transform=raw,zscore"]
    run = cli("score", study(noise=2), "item=id", "n_resamples=0", *swept)
    rows = pd.read_csv(run.folder / "results.csv")
    assert_grouped(run, [values for _, values in rows.groupby("statistic").value])
    assert not re.search("raw|zscore|best", run.result["summary"])
    assert "does not test" in run.result["summary"]


def test_a_statistic_in_the_units_of_the_distance_is_not_compared_over_distances(cli, study):
    choices = ["statistic=hsic", "statistic.kernel=distance", "distance=euclidean,sqeuclidean"]
    run = cli("score", study(), "item=id", "n_resamples=0", "-m", *choices)
    assert (run.result["done"], ranges(run)) == (2, [])
    assert [len(values) for values in plotted(run)] == [1, 1]


def test_accuracy_and_rmse_are_kept_apart_and_so_are_the_rmses_of_two_inputs(cli, tmp_path):
    cells = np.random.default_rng(0).random((8, 10)) < np.linspace(0.1, 0.9, 10)
    for name, size in {"binary": 1, "mm": 2.5, "ml": 700}.items():
        table = pd.DataFrame(cells * size, [f"f{n}" for n in range(8)]).add_prefix("s")
        table.rename_axis("file").to_csv(tmp_path / f"{name}.csv")
    swept = ["-m", "factorizer=dummy,biases_only", "repetitions=2"]
    run = cli("evaluate", "binary.csv", "mm.csv", "ml.csv", *swept)
    rows = pd.read_csv(run.folder / "results.csv")
    assert_grouped(run, [rows.accuracy[:2], rows.rmse[2:4], rows.rmse[4:]])
    assert "rmse" in run.stdout.splitlines()[0].split()


def test_a_stated_scale_decides_and_an_undefined_headline_is_left_out():
    varied = [{"distance": name} for name in "abcd"]
    figures = [
        {"value": 0.8, "pvalue": 0.1, "scale": "x"},
        {"value": 0.9, "pvalue": 0.1, "scale": "y"},
        {"value": 0.7, "pvalue": 0.1, "scale": "x"},
        {"value": None, "pvalue": 0.1, "scale": "x"},
    ]
    jobs = [
        SweepJob(own, {}, "", record=Record("score", "", found))
        for own, found in zip(varied, figures, strict=True)
    ]
    assert [scale["rows"] for scale in scales(Score, jobs)] == [[0, 2], [1]]


def test_a_sweep_of_rankings_names_each_winner(cli, study):
    run = cli("rank", study("tidy.csv", noise=0.1), study("noisy.csv", noise=3), "-m", "seed=0,1")
    header, first, second = run.stdout.splitlines()[:3]
    assert {"best", "n_tied"} <= set(header.split())
    assert "tidy" in first
    assert "tidy" in second
