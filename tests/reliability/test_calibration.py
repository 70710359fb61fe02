"""The calibration experiment at a small size, with limits three standard errors wide."""

import runpy

import pytest

import retest


@pytest.fixture(scope="module")
def calibration(root):
    return runpy.run_path(str(root / "experiments" / "calibration" / "reliability.py"))


def test_levels_and_coverage(calibration):
    table = calibration["discriminability"](150)
    assert (table[["permutation_level", "paired_level"]] <= 0.105).all(axis=None)
    assert (table.coverage >= 0.89).all()


@pytest.mark.parametrize("name", ["i2c2", "dbicc"])
def test_variance_ratios_cover_under_heavy_tails(calibration, name):
    statistic = retest.component("statistic", name)
    assert calibration["rates"](statistic, "heavy-tailed, 30 × 2", 300)["coverage"] >= 0.92


def test_every_statistic_holds_its_level_under_session_effects(calibration):
    assert (calibration["sessions"](100).permutation_level <= 0.115).all()


def test_the_tied_set_holds_the_best(calibration):
    assert calibration["tied_set"](40).holds_the_best.mean() >= 0.92
