from dataclasses import dataclass

import numpy as np
import pytest

from retest.interfaces import Factorizer, Sampler
from retest.registry import component, installed
from retest.testing import check_factorizer, check_sampler

BIASED = [component("factorizer", name, biases=True) for name in ("als", "nonnegative_als")]


@pytest.mark.parametrize("sampler", installed("sampler"), ids=lambda c: c.label)
def test_built_in_samplers_conform(sampler):
    check_sampler(sampler)


@pytest.mark.parametrize("factorizer", installed("factorizer") + BIASED, ids=lambda c: c.label)
def test_built_in_factorizers_conform(factorizer):
    check_factorizer(factorizer)


def broken(interface, function):
    members = {"name": "broken", "__call__": staticmethod(function)}
    return dataclass(frozen=True)(type("Broken", (interface,), members))()


def scribbles(budget, rng):
    budget.known[:] = 0
    return budget.spend(rng.random(budget.shape))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda b, rng: b.spend(rng.random(b.shape), in_order=False), "prefix rule"),
        (lambda b, rng: b.spend(np.random.default_rng().random(b.shape)), "one seed gives two"),
        (lambda b, rng: b.spend(np.random.default_rng(0).random(b.shape)), "all seeds give one"),
        (lambda b, rng: b.taken, "when asked for"),
        (lambda b, rng: np.zeros(b.shape, dtype=bool), "leaves out"),
        (lambda b, rng: b.taken.sum(axis=0), "boolean mask"),
        (scribbles, "changes its input"),
    ],
)
def test_broken_samplers_are_caught(function, cause):
    with pytest.raises(AssertionError, match=cause):
        check_sampler(broken(Sampler, function))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda known, rng: np.nan_to_num(known, copy=False, nan=1), "changes its input"),
        (lambda known, rng: np.random.default_rng().random(known.shape), "ignores its seed"),
        (lambda known, rng: known, "leaves NaN"),
        (lambda known, rng: np.nanmean(known, axis=0), "shape"),
        (lambda known, rng: np.nan_to_num(known), "read NaN as 0"),
    ],
)
def test_broken_factorizers_are_caught(function, cause):
    with pytest.raises(AssertionError, match=cause):
        check_factorizer(broken(Factorizer, function))
