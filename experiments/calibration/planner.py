"""How well plans from pilots of 20 items foretell studies of 50 to 200 items.

python experiments/calibration/planner.py [PILOTS [STUDIES [KIND...]]]

For each kind of data, many simulated studies give each design's true mean width.
`bias` is the mean predicted width over the true one, less 1, at the design where that is worst:
with the pilot's repeats, and with others. `miss` is the mean absolute error of a single pilot.
The ledger checks the ranges.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import retest
from retest.reliability import plan_study
from retest.reliability.inputs import as_dataset
from retest.utils.processes import map_processes

ITEMS, REPEATS = (50, 100, 200), (2, 4)
Scales = Callable[[np.random.Generator, int, int], np.ndarray]


def even(rng: np.random.Generator, items: int, repeats: int) -> np.ndarray:
    return np.ones((items, repeats))


def heavy_tails(rng: np.random.Generator, items: int, repeats: int) -> np.ndarray:
    """Student's t on 3 degrees of freedom."""
    return np.sqrt(3 / rng.chisquare(3, (items, repeats)))


def noisy_items(rng: np.random.Generator, items: int, repeats: int) -> np.ndarray:
    return rng.lognormal(0, 0.4, (items, 1))


def bad_scans(rng: np.random.Generator, items: int, repeats: int) -> np.ndarray:
    return np.where(rng.random((items, repeats)) < 0.1, 3, 1)


@dataclass(frozen=True)
class Kind:
    signal_features: int
    features: int
    noise: float
    scales: Scales = even
    pilot_repeats: int = 2
    statistic: str = "discriminability"

    def draw(self, rng: np.random.Generator, items: int, repeats: int) -> np.ndarray:
        centres = rng.normal(size=(items, 1, self.features))
        centres[..., self.signal_features :] = 0
        errors = self.noise * rng.normal(size=(items, repeats, self.features))
        return centres + self.scales(rng, items, repeats)[..., None] * errors


KINDS = {
    "one_feature": Kind(1, 1, 0.6),
    "gaussian": Kind(5, 5, 0.9),
    "weak": Kind(5, 5, 3.2),
    "many_features": Kind(8, 100, 0.8),
    "heavy_tails": Kind(10, 10, 0.7, heavy_tails),
    "noisy_items": Kind(30, 30, 1.2, noisy_items),
    "bad_scans": Kind(30, 30, 1.0, bad_scans),
    "four_repeats": Kind(10, 10, 0.9, noisy_items, pilot_repeats=4),
    "near_ceiling": Kind(10, 10, 0.6),
    "i2c2": Kind(5, 5, 0.7, statistic="i2c2"),
}


def study(kind: Kind, rng: np.random.Generator) -> list[float]:
    """The width of each design's interval."""
    statistic, drawn = retest.component("statistic", kind.statistic), kind.draw(rng, 200, 4)
    studies = (as_dataset(drawn[:items, :repeats]) for items in ITEMS for repeats in REPEATS)
    return [np.ptp(data.estimate(statistic).interval()) for data in studies]


def plan(kind: Kind, rng: np.random.Generator) -> pd.DataFrame:
    return plan_study(
        kind.draw(rng, 20, kind.pilot_repeats).reshape(-1, kind.features),
        np.repeat(np.arange(20), kind.pilot_repeats),
        statistic=kind.statistic,
        n_items=ITEMS,
        n_repeats=REPEATS,
        rng=rng,
    ).grid


def calibrate(kind: Kind, pilots: int, studies: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    truth = np.mean(map_processes(partial(study, kind), rng.spawn(studies), ""), axis=0)
    plans = map_processes(partial(plan, kind), rng.spawn(pilots), "")
    errors = np.array([grid["width"] for grid in plans]) / truth - 1
    same = plans[0]["repeats"].to_numpy() == kind.pilot_repeats
    return {
        "bias": max(errors.mean(axis=0)[same], key=abs),
        "bias_other_repeats": max(errors.mean(axis=0)[~same], key=abs),
        "miss": np.abs(errors).mean(),
    }


if __name__ == "__main__":
    pilots, studies = map(int, [*sys.argv[1:3], *(100, 400)[len(sys.argv) - 1 :]])
    table = {name: calibrate(KINDS[name], pilots, studies) for name in sys.argv[3:] or KINDS}
    print(pd.DataFrame(table).T.round(2).to_string())
