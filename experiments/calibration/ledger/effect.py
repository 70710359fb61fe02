"""The claim of `effect`."""

from functools import cache, partial

import numpy as np

from retest import NotApplicableError
from retest.io.from_python import as_measurements
from retest.reliability import Pipeline, effect_size

from .claims import REJECTS, Claim, Rate, generator, named
from .designs import DESIGNS
from .scoring import rejects

UNEQUAL = (0.5, 0.7, 1.0, 1.4, 2.0, 2.8)


@cache
def pvalues(name: str, noises: tuple[float, ...], real: bool, trials: int) -> np.ndarray:
    """Relatives share their phenotype. A real one is the item's first feature."""
    design, rng, found = DESIGNS[name], generator("effect", name), []
    for _ in range(trials):
        signal = design.signal(rng)
        phenotype = (
            signal[:, 0]
            if real
            else rng.normal(size=len(signal))[np.arange(len(signal)) // design.family]
        )
        versions = (design.measured(signal, noise * design.errors(rng)) for noise in noises)
        pipelines = [
            Pipeline(str(number), {"": as_measurements(X, **design.labels)}, "raw")
            for number, X in enumerate(versions)
        ]
        given = {"y": {"": phenotype[design.items]}}
        try:
            result = effect_size(pipelines, given, statistics=["discriminability"], rng=rng)
            found.append(result.combined["pvalue"].iloc[0])
        except NotApplicableError:
            found.append(np.nan)
    return np.array(found)


def level(noises: tuple[float, ...], real: bool, name: str, trials: int) -> Rate:
    power = pvalues(name, UNEQUAL, True, max(trials // 10, 1))
    return rejects(pvalues(name, noises, real, trials), power)


COVERS = ("effect.pvalue", "effect.*.pvalue", "effect.combined.significant")
CLAIMS = [
    Claim(
        says,
        COVERS,
        REJECTS,
        list(DESIGNS),
        partial(level, noises, real),
        quick_designs=["Gaussian"],
    )
    for says, noises, real in (
        ("Reliability pays off, for a random phenotype", UNEQUAL, False),
        ("Reliability pays off, among equal pipelines", (1.0,) * 6, True),
    )
]

DESCRIPTIVE = (
    *named("effect", "slope n_pipelines n_studies"),
    *named(
        "effect.*", "phenotype statistic study studies slope positive n_items pipeline value dcorr"
    ),
)
