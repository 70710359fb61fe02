"""No race."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import Race, Step, Strategy


@dataclass(frozen=True)
class Uniform(Strategy):
    """Run every pipeline on as many items as the budget allows, and drop none.

    It picks less well than `halving`, but says more of each stage's effect.
    """

    name = "uniform"

    def __call__(self, race: Race, rng: np.random.Generator) -> Step | None:
        if race.rounds:
            return None
        each = race.runs_left // len(np.unique(race.variants))
        return Step(np.arange(len(race.options)), min(each, race.n_items))
