"""The claims of `power`."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

import retest
from retest.reliability import plan_study

from .claims import HOLDS, REJECTS, Claim, Rate, generator, named, share
from .designs import DESIGNS, HardDesign
from .scoring import ALPHA

ITEMS = (30, 60, 120, 240)
MEASURES = ("width", "power_chance", "power_threshold", "power_difference")
WORSE = 1.15
USUAL = "Gaussian; near the ceiling; heavy tails; bad scans; binary; session shift; families"
WIDE = HardDesign(features=300)
PILOTS = {
    **{name: (DESIGNS[name], "discriminability") for name in [*USUAL.split("; "), "three sites"]},
    "close relatives": (HardDesign(noise=0.3, family=4, kinship=0.9), "discriminability"),
    "I2C2, many features": (WIDE, "i2c2"),
    "mean ICC, many features": (WIDE, "icc"),
}


def _pair(name: str, n_items: int, rng: np.random.Generator) -> tuple[list, dict]:
    design, statistic = PILOTS[name]
    design = replace(design, sizes=(2,) * n_items)
    options = design.labels | {"transform": "raw", "statistic": statistic}
    return design.pipelines(rng, [1, WORSE]), options


@cache
def truths(name: str, studies: int) -> tuple[float, pd.DataFrame]:
    """A threshold that 60 items clear half of the time, and what each size of study gives."""
    rng, rows = generator("studies", name), []
    for n_items in np.repeat(ITEMS, studies):
        (a, b), labels = _pair(name, n_items, rng)
        compared = retest.compare(a, b, **labels)
        chance = retest.permutation_test(a, **labels, n_resamples=99, rng=rng).pvalue
        rows.append((n_items, *compared.intervals[0], chance <= ALPHA, compared.pvalue <= ALPHA))
    found = pd.DataFrame(rows, columns=["items", "low", "high", "power_chance", "power_difference"])
    threshold = found.loc[found["items"] == 60, "low"].median()
    found = found.assign(
        width=found["high"] - found["low"], power_threshold=found["low"] > threshold
    )
    return threshold, found.groupby("items")[list(MEASURES)].mean()


@cache
def plans(name: str, trials: int) -> pd.DataFrame:
    """From pilots of 20 items, beside the truth."""
    (threshold, true), rng, grids = (
        truths(name, min(max(4 * trials, 25), 500)),
        generator("plan", name),
        [],
    )
    for _ in range(trials):
        pilots, labels = _pair(name, 20, rng)
        options = {"threshold": threshold, "n_items": ITEMS, "n_repeats": [2], "rng": rng}
        with suppress(retest.NotApplicableError):
            grids.append(plan_study(dict(zip("ab", pilots, strict=True)), **labels, **options).grid)
    return pd.concat(grids, keys=range(len(grids))).join(true.add_prefix("true_"), on="items")


def ranges(measure: str, name: str, trials: int) -> Rate:
    """At the size where it holds least often. A true power is only known from the studies."""
    grid = plans(name, trials)
    low, high, true = (
        grid[column] for column in (f"{measure}_low", f"{measure}_high", f"true_{measure}")
    )
    slack = 0 if measure == "width" else 0.01
    held = ((low - slack <= true) & (true <= high + slack)).groupby(grid["items"])
    return share(held.get_group(held.mean().idxmin()), f"width {(high - low).median():.2g}")


def meets_target(name: str, trials: int) -> Rate:
    """For one pilot and a threshold."""
    grid = plans(name, trials)
    said = (grid[["power_chance_low", "power_threshold_low"]] >= 0.8).all(axis=1)
    wrong = said & (grid[["true_power_chance", "true_power_threshold"]] < 0.8).any(axis=1)
    named = said.groupby(level=0).any().mean()
    return share(wrong.groupby(level=0).any(), f"names a design in {named:.0%}")


PLAN = partial(Claim, designs=list(PILOTS), quick_trials=4, quick_designs=["Gaussian"])
CLAIMS = [
    *(
        PLAN(
            f"The range of `{measure}`",
            (f"power.*.{measure}_*", "power.*interval"),
            HOLDS,
            simulate=partial(ranges, measure),
        )
        for measure in MEASURES
    ),
    PLAN(
        "A design wrongly meets the target",
        ("power.meets_target", "power.*.meets_target"),
        REJECTS,
        simulate=meets_target,
    ),
]

DESCRIPTIVE = (
    *named("power", "value difference threshold target_width target_power cost items repeats"),
    *named("power", "items_at_pilot_value repeats_at_pilot_value"),
    *named("power", " ".join(MEASURES)),
    *named("power.*", " ".join(["items repeats cost enough_at_pilot_value", *MEASURES])),
    # These are themselves rates in a simulation, printed with their standard error.
    *named("simulate", "value power comparison_power repetitions alpha"),
    *named("simulate.means", "statistic mean_value mean_power mean_comparison_power"),
    *named(
        "simulate.curves",
        "statistic noise value sd standard_error power comparison_power bayes_error",
    ),
)
