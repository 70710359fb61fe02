"""The `propagation` factorizer, the default."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import Factorizer, is_binary


@dataclass(frozen=True)
class Propagation(Factorizer):
    """A difference propagates: each file may follow an earlier one. Gives probabilities.

    Cell (i, j) shows a bit z[i, j], flipped with probability ε. The bits of file i are either
    drawn at a rate of their own, or through a 2×2 table P(z[i, j] | z[k, j]) from an earlier
    file k, or through such a table from the subjects that resemble j so far. The prediction
    averages over all these hypotheses, whose prior, like ε, is learnt from the matrix. A file
    that few subjects reached keeps some doubt, for a change that none of them had.

    For sizes, it is P(size ≠ 0) × a ridge regression of the size on the files before.
    """

    name = "propagation"
    calibrated = True

    def __call__(self, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        from retest_plugins.factorizers.propagation.doubts import with_doubts
        from retest_plugins.factorizers.propagation.inference import infer
        from retest_plugins.factorizers.propagation.sizes import expected_sizes

        if is_binary(known):
            return with_doubts(known, infer(known).probabilities)
        differs = np.where(np.isnan(known), np.nan, known != 0)
        chances = infer(differs).probabilities if (known == 0).any() else np.ones(known.shape)
        return expected_sizes(known, chances)
