from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import retest
from retest import interfaces
from retest.registry import installed
from retest.testing import check_distance, check_statistic, check_tester, check_transform

CHECKS = {
    "statistic": check_statistic,
    "distance": check_distance,
    "transform": check_transform,
    "tester": check_tester,
}
VARIANTS = [
    retest.component(kind, name, **parameters)
    for kind, name, parameters in [
        ("statistic", "discriminability", {"drop_singletons": True}),
        ("statistic", "discriminability", {"weights": "items"}),
        ("statistic", "discriminability", {"rivals": "session"}),
        ("statistic", "dbicc", {"weights": "items"}),
        ("statistic", "icc", {"model": 2, "summary": "median"}),
        ("statistic", "icc", {"model": 3, "average": True}),
        ("statistic", "i2c2", {"two_way": True}),
        ("statistic", "fingerprint", {"method": "nearest"}),
        ("statistic", "hsic", {"kernel": "distance"}),
        ("statistic", "dcorr", {"biased": True}),
        ("statistic", "mmd", {"biased": True}),
        ("distance", "edit", {"normalised": True}),
        ("tester", "convex_combination", {"variant": "paper"}),
    ]
]
PERMUTATION = retest.component("tester", "permutation")
JACKKNIFE = retest.component("tester", "paired_jackknife")


@pytest.mark.parametrize(
    "component", [c for kind in CHECKS for c in installed(kind)] + VARIANTS, ids=lambda c: c.label
)
def test_built_ins_pass(component):
    CHECKS[component.kind](component)


def build(kind, function, **members):
    members |= {"name": "mine", "__call__": lambda self, *given: function(*given)}
    return dataclass(frozen=True)(type("Mine", (getattr(interfaces, kind),), members))()


def gap(d, design):
    same = design.items[:, None] == design.items
    return 1 - d[same].sum() / design.n_pairs / d[~same].mean()


class Stale(interfaces.Prepared):
    def without_items(self):
        return np.full(self.design.n_items, self.value)


def reseeded(seed):
    return lambda s, data, q: PERMUTATION(s, data, replace(q, rng=np.random.default_rng(seed)))


def strict(statistic, datasets, question):
    found = PERMUTATION(statistic, datasets, question)
    return replace(found, pvalue=np.mean(found.null_distribution > found.statistic))


@pytest.mark.parametrize(
    ("component", "fault"),
    [
        (build("Statistic", lambda d, design: gap(d, design) + d[0, 1] / 99), "order of the rows"),
        (
            build("Statistic", lambda d, design: gap(np.square(d, out=d), design)),
            "changes its input",
        ),
        (build("Statistic", lambda d, design: np.random.default_rng().random()), "called again"),
        (build("Statistic", lambda d, design: -gap(d, design)), "higher with little noise"),
        (build("Statistic", gap, bounds=(2, 3)), "outside its bounds"),
        (build("Statistic", gap, prepare=lambda *given: Stale(*given)), "prepared `without_items`"),
        (build("Distance", lambda A, B: A @ B.T), "not 0 from a row to itself"),
        (build("Distance", lambda A, B: np.maximum(A[:, None] - B, 0).sum(2)), "not symmetric"),
        (build("Distance", lambda A, B: cdist(A, B) / A.std()), "block of rows"),
        (build("Transform", lambda X, about: np.sqrt(X, out=X)), "changes its input"),
        (build("Transform", lambda X, about: X - X[0]), "order of the rows"),
        (build("Transform", lambda X, about: X[1:]), "a row per measurement"),
        (build("Transform", lambda X, about: X + about.items[:, None]), "uses the item labels"),
        (build("Tester", reseeded(None), n_datasets=1), "one seed gives two"),
        (build("Tester", reseeded(0), n_datasets=1), "two seeds give one"),
        (build("Tester", strict, n_datasets=1), "constant data"),
        (
            build("Tester", lambda s, d, q: JACKKNIFE(s, d, replace(q, alternative="two-sided"))),
            "alternative",
        ),
    ],
)
def test_faults_are_caught(component, fault):
    with pytest.raises(AssertionError, match=fault):
        CHECKS[component.kind](component)


def test_a_plain_statistic_works_everywhere():
    mine, rng, items = build("Statistic", gap), np.random.default_rng(0), np.arange(36) // 3
    check_statistic(mine)
    good, bad = (rng.normal(size=(12, 4))[items] + s * rng.normal(size=(36, 4)) for s in (0.2, 3))
    for options in (
        {"statistic": mine, "rng": 0},
        {"statistic": mine, "rng": 0, "strata": items % 2},
    ):
        result = retest.score(good, items, n_resamples=99, **options)
        assert result.interval[0] < result.value < result.interval[1]
        assert (result.pvalue, result.chance) == pytest.approx((0.01, 0), abs=0.02)
        for tester in ("paired_jackknife", "convex_combination"):
            ranking = retest.rank(
                {"bad": bad, "good": good}, items, tester=tester, n_resamples=39, **options
            )
            assert dict(zip(ranking.pipeline, ranking.tied_with_best, strict=True)) == {
                "good": True,
                "bad": False,
            }


@pytest.mark.parametrize("exact", [False, True])
def test_a_sign_flip_test_is_not_said_to_ignore_its_seed(exact):
    def flips(statistic, datasets, question):
        a, b = (data.estimate(statistic).jackknife for data in datasets)
        gap = a - b
        gains = gap.value + 11 * (gap.value - gap.replicates)
        every = np.array(list(product([-1, 1], repeat=12)))
        null = (every if exact else question.rng.choice(every, question.n_resamples)) @ gains
        side = -1 if question.alternative == "less" else 1
        pvalue = (1 + np.sum(side * null >= side * gains.sum())) / (1 + len(null))
        return interfaces.Outcome(gap.value, pvalue, null_distribution=null)

    check_tester(build("Tester", flips))
